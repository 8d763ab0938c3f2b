#include "source/definitions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "source/preprocessor_branches.h"

namespace memtune {
namespace {

// The position of the bracket that is open at `position`, or code.size().
std::size_t opening_around(Code code, std::size_t position) {
  for (std::size_t i = position; code[position].depth > 0 && i-- > 0;) {
    if (code[i].depth < code[position].depth) return i;
  }
  return code.size();
}

// The tokens of the statement that `position` is in, up to there.
Code statement_before(Code code, std::size_t position) {
  std::size_t first = position;
  for (; first > 0 && code[first - 1].depth >= code[position].depth; --first) {
    const bool ends_block = code[first - 1].text == "}" && code[first].text != ",";
    if (code[first - 1].depth == code[position].depth && (code[first - 1].text == ";" || ends_block)) break;
  }
  return code.subspan(first, position - first);
}

// Where the value that begins at `first` ends. A < opens a template's arguments only if a > closes it.
std::size_t end_of_value(Code code, std::size_t first) {
  std::size_t end = first;
  for (; end < code.size() && code[end].depth >= code[first].depth && !is_among(code[end].text, ", ;"); ++end) {
    const bool may_be_template = code[end].text == "<" && code[end - 1].is_word() && text_at(code, end + 1) != "<";
    if (!may_be_template && !is_among(code[end].text, "( [ {")) continue;
    const std::size_t closing = closing_of(code, end);
    if (!may_be_template || (text_at(code, closing) == ">" && !mentions(code.subspan(end, closing - end), "=")))
      end = closing;
  }
  return std::min(end, code.size());
}

// Whether `head`, which comes before a name, declares it as a constant: `const int`, or `const int a = 1,`.
bool declares_constant(Code head) {
  if (head.empty() || !(head.back().is_word() || is_among(head.back().text, ", > ) ] ::"))) return false;
  bool is_constant = false;
  for (std::size_t i = 0; i < head.size(); ++i) {
    if (head[i].text == "=") return is_constant && head.back().text == ",";
    is_constant = is_constant || is_among(head[i].text, "const constexpr");
    const bool opens_list = is_among(head[i].text, "( [ { <");
    // A list that is still open at the name is a template's parameters.
    if (opens_list) i = closing_of(head, i);
    if (i >= head.size()) return false;
  }
  return is_constant;
}

// The last token of a name that is being declared, with the attributes that follow it.
std::size_t end_of_declared_name(Code code, std::size_t name) {
  while (true) {
    if (text_at(code, name + 1) == "[" && text_at(code, name + 2) == "[") {
      name = closing_of(code, name + 1);
    } else if (text_at(code, name + 1) == "__attribute__" && text_at(code, name + 2) == "(") {
      name = closing_of(code, name + 2);
    } else {
      return name;
    }
  }
}

std::optional<Definition> constant_at(Code code, std::size_t name) {
  const std::size_t opening = opening_around(code, name);
  const std::size_t last = end_of_declared_name(code, name);
  if ((opening != code.size() && code[opening].text != "{") || last + 1 >= code.size()) return std::nullopt;
  const Code head = statement_before(code, name);
  const std::string_view next = code[last + 1].text;
  if (next == ";" && head.size() > 1 && head[0].text == "typedef" && !mentions(head, ","))
    return Definition{text_of(head.subspan(1), head[0]), "", false};
  if (last + 2 >= code.size()) return std::nullopt;
  const auto after_sign = [&](bool decides_the_type) {
    const Code value = code.subspan(last + 2, end_of_value(code, last + 2) - last - 2);
    return Definition{text_of(value, code[last + 1]), "", decides_the_type};
  };
  if (opening != code.size() && mentions(statement_before(code, opening), "enum") &&
      !mentions(statement_before(code, opening), "(")) {
    // The first in a branch of an #if follows the last of the branch before.
    if (!is_among(code[name - 1].text, "{ ,") && (next != "=" || code[last + 2].text == "=")) return std::nullopt;
    return next == "=" ? after_sign(false) : Definition{text_of(Code(), code[last]), " =", false};
  }
  if (text_at(code, name - 1) == "using" && next == "=") return after_sign(false);
  if (!declares_constant(head)) return std::nullopt;
  const bool is_auto = mentions(head, "auto");
  if (next == "=" && code[last + 2].text != "{") return after_sign(is_auto);
  const std::size_t bracket = last + (next == "=" ? 2 : 1);
  if (!is_among(code[bracket].text, "{ (")) return std::nullopt;
  const std::size_t closing = closing_of(code, bracket);
  if (!is_among(text_at(code, closing + 1), ", ;")) return std::nullopt;
  return Definition{text_of(code.subspan(bracket + 1, closing - bracket - 1), code[bracket]), "", is_auto};
}

// `N = `, `N += `, `N <<= `, `++N`, `N--` or `f(&N)`.
bool may_change_at(Code code, std::size_t name) {
  const auto is_step = [&](std::size_t i) {
    return is_among(text_at(code, i), "+ -") && code[i].text == text_at(code, i + 1);
  };
  const std::string_view first = text_at(code, name + 1);
  const std::string_view second = text_at(code, name + 2);
  return (first == "=" && second != "=") || (is_among(first, "+ - * / % & | ^") && second == "=") ||
         (is_among(first, "< >") && second == first && text_at(code, name + 3) == "=") || is_step(name + 1) ||
         is_step(name - 2) || (text_at(code, name - 1) == "&" && is_among(text_at(code, name - 2), "( , ="));
}

// What is a constant in all but spelling: a variable, a member or a template's parameter that is given a number, as in
// `int TILE = 32`, where nothing of that name is ever changed.
std::vector<Definition> unchanged_variables(Code code, std::string_view name) {
  std::vector<Definition> found;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].text != name || !may_change_at(code, i)) continue;
    if (!declares_variable_at(code, i)) return {};
    if (i + 3 < code.size() && code[i + 2].kind == CppToken::Kind::number && is_among(code[i + 3].text, "; , >") &&
        text_at(code, opening_around(code, i)) != "(")
      found.push_back({code[i + 2].text, "", code[i - 1].text == "auto"});
  }
  return found;
}

bool holds(Code code, const char* place) { return code.front().text.data() <= place && place <= end_of(code.back()); }

// `const int N(32);` looks like a function, but has no body.
bool is_function_with_body(const Declaration* declaration) {
  return declaration != nullptr && declaration->kind == Declaration::Kind::function && mentions(declaration->code, "{");
}

// The declaration at namespace scope that holds a place.
const Declaration* owner_of(const Outline& outline, const char* place) {
  const auto found =
      std::ranges::find_if(outline.declarations(), [&](const auto& each) { return holds(each.code, place); });
  return found == outline.declarations().end() ? nullptr : &*found;
}

// Whether the kernel writes `Owner::name` or `Owner<...>::name`.
bool is_named_through(const Declaration& kernel, std::string_view owner, std::string_view name) {
  for (std::size_t i = 0; i < kernel.code.size(); ++i) {
    if (kernel.code[i].text != owner) continue;
    const std::size_t last = text_at(kernel.code, i + 1) == "<" ? closing_of(kernel.code, i + 1) : i;
    if (text_at(kernel.code, last + 1) == "::" && text_at(kernel.code, last + 2) == name) return true;
  }
  return false;
}

// From a definition in a function to the end of its block.
Code scope_of(Code function, const Definition& definition) {
  const auto after =
      std::ranges::find_if(function, [&](const auto& token) { return token.text.data() >= definition.value.data(); });
  const auto name =
      std::find_if(std::make_reverse_iterator(after), function.rend(), std::mem_fn(&CodeToken::is_word)).base() - 1;
  return {name, std::find_if(name, function.end(), [&](const auto& token) { return token.depth < name->depth; })};
}

// Whether the kernel uses the name where none of its own definitions holds, and so means one from outside.
bool looks_outside(const Declaration& kernel, std::string_view name, const std::vector<Definition>& definitions) {
  std::vector<Code> scopes;
  for (const Definition& each : definitions) {
    if (holds(kernel.code, each.value.data())) scopes.push_back(scope_of(kernel.code, each));
  }
  const Code code = kernel.code;
  for (std::size_t i = closing_of(code, kernel.head); i < code.size(); ++i) {
    if (code[i].text != name || is_member_at(code, i)) continue;
    if (code[i - 1].text == "::") {
      // After `using tiles::N;` the plain name means that one.
      const Code statement = statement_before(code, i);
      if (text_at(statement, 0) == "using" && !mentions(statement, "=")) return false;
      continue;
    }
    const auto covers = [&](Code scope) {
      return holds(scope, end_of(code[i])) || scope.data() == code.data() + i + 1;
    };
    if (std::ranges::none_of(scopes, covers)) return true;
  }
  return false;
}

enum Visibility {
  in_other_function,
  in_device_function,
  elsewhere,
  qualified_beside_plain,  // the kernel writes both `Owner::N` and `N`
  around_kernel,
  qualified = 1000,
  in_kernel = 2000
};

// How directly a kernel sees a constant, as C++ looks names up: the higher, the more so.
int visibility(const Outline& outline, const Declaration& kernel, std::string_view name, const Definition& definition,
               bool kernel_looks_outside) {
  const Declaration* owner = owner_of(outline, definition.value.data());
  if (owner == &kernel)
    return kernel_looks_outside ? in_device_function : in_kernel - scope_of(kernel.code, definition)[0].depth;
  if (owner == nullptr) return elsewhere;
  if (is_function_with_body(owner)) {
    const bool is_for_device = outline.is_marked(*owner, "__device__") || outline.is_marked(*owner, "constexpr");
    return is_for_device ? in_device_function : in_other_function;
  }
  std::vector<std::string_view> qualifiers = owner->members.empty() ? split(owner->scope, ':') : owner->names;
  std::erase(qualifiers, "");
  const bool is_named = !qualifiers.empty() && is_named_through(kernel, qualifiers.back(), name);
  const bool is_around = owner->members.empty() && kernel.scope.starts_with(owner->scope);
  if (is_named && !kernel_looks_outside) return qualified;
  if (is_named && !is_around) return qualified_beside_plain;
  return is_around ? around_kernel + static_cast<int>(qualifiers.size()) : elsewhere;
}

// Declarations in one scope are the branches of an #if, and all are meant. In several scopes they must agree.
void refuse_ambiguity(const Outline& outline, std::string_view name, const std::vector<Definition>& definitions) {
  std::set<std::pair<std::string, std::string_view>> scopes;
  std::set<std::string_view> values;
  for (const Definition& definition : definitions) {
    const Declaration* owner = owner_of(outline, definition.value.data());
    const bool is_scope = owner != nullptr && !owner->names.empty() &&
                          (owner->kind == Declaration::Kind::function || !owner->members.empty());
    scopes.emplace(owner != nullptr ? owner->scope : "", is_scope ? owner->names[0] : "");
    values.insert(definition.value);
  }
  if (scopes.size() < 2 || values.size() < 2) return;
  std::vector<std::string> owners;
  for (const auto& [scope, owner] : scopes) owners.push_back(scope + std::string(owner));
  throw input_error(
      "'{}' has different values in {}, and the kernel names none of them directly; rename all but the one to tune",
      name, excerpt(fmt::to_string(fmt::join(owners, " and in ")), 200));
}

}  // namespace

std::vector<Definition> constant_definitions(const Outline& outline, std::string_view name,
                                             std::span<const Declaration* const> kernels) {
  std::vector<Definition> all;
  const Code code = outline.code();
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].text != name) continue;
    if (const auto definition = constant_at(code, i)) all.push_back(*definition);
  }
  if (all.empty()) all = unchanged_variables(code, name);
  if (kernels.empty() || all.empty()) return all;
  std::vector<Definition> seen;
  for (const Declaration* kernel : kernels) {
    std::map<int, std::vector<Definition>> by_visibility;
    const bool kernel_looks_outside = looks_outside(*kernel, name, all);
    for (Definition each : all) {
      const int level = visibility(outline, *kernel, name, each, kernel_looks_outside);
      each.is_seen_by_kernel = level > elsewhere;
      by_visibility[level].push_back(each);
    }
    const auto use = std::ranges::find(kernel->code.rbegin(), kernel->code.rend(), name, &CodeToken::text);
    for (auto each = by_visibility.rbegin(); each != by_visibility.rend(); ++each) {
      const auto& [level, best] = *each;
      if (each != by_visibility.rbegin() && level <= elsewhere) break;
      // What only host functions declare does nothing to a kernel, whichever is meant.
      if (level > in_other_function) refuse_ambiguity(outline, name, best);
      seen.insert(seen.end(), best.begin(), best.end());
      // Where their branches are not taken, the kernel sees the next ones.
      if (use == kernel->code.rend() || !may_all_be_skipped(outline, name, best, end_of(*use))) break;
    }
  }
  return seen;
}

void refuse_doubtful_hiding(const Outline& outline, const Declaration& kernel, std::string_view name,
                            std::span<const Definition> tuned) {
  std::vector<Definition> own;
  std::ranges::copy_if(tuned, std::back_inserter(own),
                       [&](const Definition& each) { return holds(kernel.code, each.value.data()); });
  if (!may_all_be_skipped(outline, name, own, end_of(kernel.code.back()))) return;
  const auto outer = std::ranges::find_if(tuned, [&](const Definition& each) {
    return !holds(kernel.code, each.value.data()) && each.value != own[0].value;
  });
  const auto uses_it = [&](const Declaration& other) {
    return outer != tuned.end() && mentions(other.code, name) && !holds(other.code, outer->value.data()) &&
           !outline.is_marked(other, "__global__") && !is_in_host_function(outline, other.code[0].text.data());
  };
  if (std::ranges::none_of(outline.declarations(), uses_it)) return;
  throw input_error(
      "'{}' is {} in a branch of an #if in {}, and {} outside it, where other code uses it too; rename the one that "
      "is not to be tuned",
      name, excerpt(own[0].value), kernel.names[0], excerpt(outer->value));
}

bool is_in_host_function(const Outline& outline, const char* place) {
  const Declaration* owner = owner_of(outline, place);
  return is_function_with_body(owner) &&
         std::ranges::none_of(std::array{"__global__", "__device__", "constexpr"},
                              [&](const char* mark) { return outline.is_marked(*owner, mark); });
}

bool declares_variable_at(Code code, std::size_t i) {
  const std::string_view next = text_at(code, end_of_declared_name(code, i) + 1);
  if (i == 0 || !is_among(next, "= ; , ) [ ( { >")) return false;
  std::size_t type = i - 1;
  while (type > 0 && is_among(code[type].text, "* &")) --type;
  if (is_among(code[type].text,
               "void bool char short int long unsigned float double auto size_t __restrict__ typename class"))
    return true;
  if (next == ">" || is_among(code[type].text, "return case else do sizeof throw new and or not operator"))
    return false;
  // `Tile const name` declares it, and `const Name` does not.
  if (is_among(code[type].text, "const volatile"))
    return type > 0 && (code[type - 1].text == "*" ||
                        (code[type - 1].is_word() && !is_among(code[type - 1].text, "static constexpr const")));
  if (type + 1 == i && code[type].is_word()) return true;
  // As in `Tile<4> name;` or `Tile* name = 0;`, which as expressions would do nothing.
  const auto is_of_type = [](const CodeToken& token) {
    return token.kind != CppToken::Kind::punctuation ? token.text != "return" : is_among(token.text, ":: < > , * &");
  };
  const bool ends_type = code[type].text == ">" || (type + 1 < i && code[type].is_word());
  return ends_type && is_among(next, "= ;") && text_at(code, opening_around(code, i)) != "(" &&
         std::ranges::all_of(statement_before(code, i), is_of_type);
}

}  // namespace memtune
