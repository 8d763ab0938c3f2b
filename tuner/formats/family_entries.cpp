#include "formats/family_entries.h"

#include <algorithm>

#include "base/names.h"
#include "base/text.h"
#include "expression/list_text.h"
#include "formats/expression_reader.h"
#include "formats/function_reader.h"
#include "source/place_in_line.h"
#include "space/problem.h"

namespace memtune {
namespace {

constexpr std::size_t max_family_entries = 128;
constexpr std::size_t max_sizes_in_list = 128;
constexpr std::size_t max_code_bytes = 4096;

// A form has no sizes of its own, but a header compiles its general variant at some. These are larger than any usual
// window or tile, and their product is far from overflowing.
std::int64_t placeholder_size(std::size_t sizes) { return sizes <= 8 ? 16 : 2; }

Symbol item_name(Symbol list, std::size_t position) { return fmt::format("{}.{}", list.str(), position); }

// The compiler would blame the lines around the text for these, or take the text for more than an expression.
void check_code(std::string_view text) {
  if (text.size() > max_code_bytes) throw input_error("it is over {} characters long", with_commas(max_code_bytes));
  const auto mistake_at = [&](std::size_t place, std::string_view what) {
    return input_error("{}, {}", what, place_in_line(text, place));
  };
  constexpr std::string_view openings = "([{";
  constexpr std::string_view closings = ")]}";
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view pair = text.substr(i, 2);
    if (c < ' ' || c > '~') throw mistake_at(i, "an expression is one line of ASCII characters, and this is none");
    if (c == '#' || c == '\\' || c == '"' || pair == "//" || pair == "/*" || pair == "%:" || (c == ';' && open.empty()))
      throw mistake_at(i, "this cannot be part of an expression");
    if (pair == "**") throw mistake_at(i, "the expression is C++, which has no **; write pow(x, y) or square(x)");
    // After a <, a comma may lie between a template's arguments.
    if (c == ',' && open.empty() && text.find('<') > i) throw mistake_at(i, "a comma drops what is before it");
    if (openings.find(c) != std::string_view::npos) open.push_back(i);
    if (closings.find(c) == std::string_view::npos) continue;
    if (open.empty() || openings.find(text[open.back()]) != closings.find(c))
      throw mistake_at(i, "this bracket closes none");
    open.pop_back();
  }
  if (!open.empty()) throw mistake_at(open.back(), "this bracket is never closed");
  if (!text.empty() && std::string_view("+-*/%&|^~!<>=?:").find(text.back()) != std::string_view::npos)
    throw mistake_at(text.size() - 1, "nothing follows this operator");
}

Expression parsed_entry(const ProblemEntry& entry, const Value& value) {
  const std::string text = to_string(value);
  switch (entry.kind) {
    case EntryKind::sizes:
    case EntryKind::list: return parse_list(text);
    case EntryKind::table: return parse_table(text);
    case EntryKind::code: return Expression(Symbol(trimmed(text)));
    case EntryKind::constant: {
      const Expression items = parse_list(text);
      if (items.operands().size() != 1) throw input_error("it takes one value");
      return items.operands()[0];
    }
    default: return Expression(value);
  }
}

// As a problem holds it; for a list of sizes, as it is shown.
Value stored_entry(const ProblemEntry& entry, const Expression& value) {
  if (entry.kind == EntryKind::table) return Symbol(table_text(value));
  if (entry.kind != EntryKind::sizes && entry.kind != EntryKind::list) return evaluate(value);
  std::string text = list_text(value);
  if (entry.kind == EntryKind::sizes) std::ranges::replace(text, ',', 'x');
  return Symbol(text);
}

// Sizes are whole numbers, and choices are spelt as the file does.
Expression checked_entry(const ProblemEntry& entry, const Expression& value) {
  const ProblemEntry item{.name = entry.name, .choices = entry.choices, .least = entry.least};
  if (entry.kind == EntryKind::plain) return Expression(checked_problem_value(item, evaluate(value)));
  if (entry.kind == EntryKind::sizes && value.operands().size() > max_sizes_in_list)
    throw input_error("--{} takes at most {} sizes", entry.name.str(), max_sizes_in_list);
  if (entry.kind != EntryKind::sizes && (entry.kind != EntryKind::list || entry.choices.empty())) return value;
  std::vector<Expression> items;
  for (const Expression& each : value.operands()) items.emplace_back(checked_problem_value(item, evaluate(each)));
  return {Op::list, std::move(items)};
}

// Sizes that were given one by one, as a stored problem has them, become a list.
Bindings with_sizes_gathered(const Bindings& given, const std::vector<ProblemEntry>& entries) {
  Bindings gathered;
  for (const auto& [name, value] : with_lists_joined(given)) {
    if (gathered.find(name) == nullptr) gathered.set(name, given.find(name) != nullptr ? given.at(name) : value);
  }
  std::vector<std::string> names;
  for (const ProblemEntry& entry : entries) names.push_back(entry.name.str());
  for (const auto& [name, value] : gathered) {
    if (std::ranges::count(names, name.str()) == 0)
      throw input_error("the problem has no entry '{}'{}", excerpt(name.str()), suggestion(name.str(), names));
  }
  return gathered;
}

Expression list_of_numbers(const std::vector<std::int64_t>& numbers) {
  std::vector<Expression> items;
  for (const std::int64_t number : numbers) items.emplace_back(number);
  return {Op::list, std::move(items)};
}

}  // namespace

bool declares_family(const Node& document) {
  const Node* section = document.is_map() ? document.find("problem") : nullptr;
  return section != nullptr && section->is_map() && std::ranges::any_of(section->items, [](const Node& entry) {
           return entry.is_map() && entry.find("kind") != nullptr;
         });
}

FamilyEntries::FamilyEntries(const Node& section, const Space& outline) : functions_(outline.functions) {
  for (const auto& [key, node] : section.fields()) {
    if (entries_.size() == max_family_entries)
      throw key->error("a section may define at most {} names", max_family_entries);
    read_entry(*key, node->is_map() ? *node : node->as_map({{"default", *node}}), outline.path.parent_path());
  }
}

Expression FamilyEntries::read_expression(const Node& node) const {
  const std::string text = expression_text(node);
  return node.placing_errors([&] { return parse_expression(text, function_names(functions_)); }).from(node.origin);
}

void FamilyEntries::read_entry(const Node& key, const Node& node, const Path& folder) {
  node.allow_only({"kind", "default", "values", "min", "help", "filed", "rules", "file", "from_arrays"});
  ProblemEntry entry{read_name(key)};
  if (const Node* kind = node.find("kind")) {
    const std::string& word = kind->scalar();
    entry.kind = kind->placing_errors([&] { return parse_name<EntryKind>(word, "kind of entry"); });
  }
  for (const Node& item : node.section("values").list()) entry.choices.push_back(parse_value(item.scalar()));
  if (const Node* least = node.find("min")) entry.least = evaluate_integer(read_expression(*least));
  if (const Node* help = node.find("help")) entry.help = excerpt(trimmed(help->scalar()), 400);
  entry.is_key = node.find("filed") == nullptr || node.at("filed").boolean();
  const Node& written = node.at("default");
  const bool is_word =
      written.kind == Node::Kind::scalar && std::ranges::count(entry.choices, Value(Symbol(written.text))) > 0;
  entry.default_value = entry.kind == EntryKind::code || is_word ? Expression(Symbol(written.text)).from(written.origin)
                                                                 : read_expression(written);
  Details details;
  for (const auto& [rule, message] : node.section("rules").fields())
    details.rules.emplace_back(read_expression(*rule), message->scalar());
  if (const Node* source = node.find("from_arrays")) details.from_arrays = read_expression(*source);
  if ((entry.kind == EntryKind::code) != (node.find("file") != nullptr))
    throw node.error("an entry has a 'file' if and only if its kind is 'code'");
  if (const Node* file = node.find("file")) {
    std::error_code absent;
    details.file = canonical(folder / file->scalar(), absent);
    if (absent) throw file->error("cannot read {}: {}", (folder / file->text).string(), absent.message());
  }
  entries_.push_back(std::move(entry));
  details_.push_back(std::move(details));
}

Expression FamilyEntries::computed_from(const Expression& expression, const Values& values) const {
  const auto meaning = [&](Symbol name) {
    if (const auto found = values.find(name); found != values.end()) return found->second;
    throw input_error("'{}' is not among the entries above this one", excerpt(name.str()));
  };
  return with_origin(expression.origin().str(), [&] { return unrolled(expression, meaning, functions_); });
}

// A rule that has no value, as where a word stands for a number, is broken too.
bool FamilyEntries::holds(const Expression& rule, const Values& values) const {
  const auto is_known = [&](Symbol name) { return values.contains(name); };
  try {
    const Expression verdict = computed_from(rule, values);
    return verdict.op() == Op::literal && is_true(verdict.literal());
  } catch (const Error&) {
    if (!std::ranges::all_of(names_in(rule), is_known)) throw;  // the file's mistake, and not the value's
    return false;
  }
}

FamilyEntries::Values FamilyEntries::values_from(const Bindings& written) const {
  const Bindings given = with_sizes_gathered(written, entries_);
  Values values;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const ProblemEntry& entry = entries_[i];
    const std::string flag = "--" + entry.name.str();
    const Value* text = given.find(entry.name);
    const Expression read = text != nullptr ? with_origin(flag + " " + shell_word(excerpt(to_string(*text))),
                                                          [&] { return parsed_entry(entry, *text); })
                                            : computed_from(entry.default_value, values);
    with_origin(text != nullptr ? flag : entry.default_value.origin().str(), [&] { return stored_entry(entry, read); });
    const Expression& value = values[entry.name] = checked_entry(entry, read);
    const std::string shown = to_string(stored_entry(entry, value));
    if (entry.kind == EntryKind::code) with_origin(flag, [&] { check_code(shown); });
    for (const auto& [rule, message] : details_[i].rules) {
      if (!holds(rule, values))
        throw input_error("{}{}: {}", flag, shown.empty() ? "" : " " + shell_word(excerpt(shown)), message);
    }
  }
  return values;
}

// What is empty is left out, which keeps the usual problem's name short.
Problem FamilyEntries::problem_of(const Values& values) const {
  Problem problem;
  for (const ProblemEntry& entry : entries_) {
    if (!entry.is_key) continue;
    const Expression& value = values.at(entry.name);
    if (entry.kind == EntryKind::sizes) {
      for (std::size_t i = 0; i < value.operands().size(); ++i)
        problem.set(item_name(entry.name, i), value.operands()[i].literal());
    } else if (const Value stored = stored_entry(entry, value); stored != Value(Symbol())) {
      problem.set(entry.name, stored);
    }
  }
  return problem;
}

// Its default may follow the sizes above it, as a pitch does, or need entries that the form does not keep.
ProblemEntry FamilyEntries::size_in_form(const ProblemEntry& entry, const Space& space) const {
  ProblemEntry size = entry;
  const std::set<Symbol> used = names_in(entry.default_value);
  size.default_value = std::ranges::all_of(used, [&](Symbol name) { return space.knows(name); })
                           ? unrolled(
                                 entry.default_value, [&](Symbol name) { return space.meaning_of(name); }, functions_)
                           : Expression(std::max(entry.least, placeholder_size(1)));
  return size;
}

void FamilyEntries::declare_in(Space& space, const Values& values) const {
  for (const ProblemEntry& entry : entries_) {
    if (!entry.is_key) continue;
    const Expression& value = values.at(entry.name);
    if (entry.kind == EntryKind::sizes) {
      std::vector<Expression> sizes;
      const Expression placeholder(std::max(entry.least, placeholder_size(value.operands().size())));
      for (std::size_t i = 0; i < value.operands().size(); ++i) {
        space.problem.push_back({item_name(entry.name, i), placeholder, {}, entry.least, true});
        sizes.push_back(Expression::named(space.problem.back().name));
      }
      space.derived.emplace(entry.name, Expression(Op::list, std::move(sizes)));
    } else if (entry.kind == EntryKind::plain && entry.choices.empty()) {
      space.problem.push_back(size_in_form(entry, space));
    } else {
      const Value stored = stored_entry(entry, value);
      if (stored != Value(Symbol())) space.problem.push_back({entry.name, Expression(stored), {stored}, 1, true});
      space.derived.emplace(entry.name, value);
    }
  }
}

// The compiler then shows a mistake under the flag's name, at its column in the text.
std::vector<SourceFile> FamilyEntries::files_with_code(const Values& values) const {
  std::vector<SourceFile> files;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Symbol name = entries_[i].name;
    if (details_[i].file.empty() || values.at(name).symbol() == Symbol()) continue;
    files.push_back({details_[i].file, "",
                     fmt::format("{}\n{}\n", line_directive(1, "--" + name.str()), values.at(name).symbol().str())});
  }
  return files;
}

Bindings FamilyEntries::entries_from(const std::vector<ArrayLayout>& arrays, const Bindings& given) const {
  std::vector<Expression> types;
  std::vector<Expression> shapes;
  std::vector<Expression> strides;
  for (const ArrayLayout& array : arrays) {
    types.emplace_back(Symbol(array.type));
    shapes.push_back(list_of_numbers(array.shape));
    strides.push_back(list_of_numbers(array.strides));
  }
  Values call{{"arrays.types", {Op::list, types}},
              {"arrays.shapes", {Op::list, shapes}},
              {"arrays.strides", {Op::list, strides}}};
  // Of the other entries, those can be used that are given, or whose defaults follow from such.
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const ProblemEntry& entry = entries_[i];
    if (const Value* text = given.find(entry.name)) {
      call[entry.name] = with_origin("--" + entry.name.str(), [&] { return parsed_entry(entry, *text); });
    } else if (!details_[i].from_arrays) {
      try {
        call.emplace(entry.name, computed_from(entry.default_value, call));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it follows from one that is still to be read
      }
    }
  }
  Bindings found;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (details_[i].from_arrays)
      found.set(entries_[i].name, stored_entry(entries_[i], computed_from(*details_[i].from_arrays, call)));
  }
  return found.with(given);
}

}  // namespace memtune
