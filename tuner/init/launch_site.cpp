#include "init/launch_site.h"

#include <algorithm>

#include "expression/element_type.h"
#include "init/name_hints.h"

namespace memtune {
namespace {

bool is_triple(Code code, std::size_t at, std::string_view sign) {
  return text_at(code, at) == sign && text_at(code, at + 1) == sign && text_at(code, at + 2) == sign;
}

// Cut at the commas outside brackets. Unlike items_after, it takes < for an operator.
std::vector<Code> comma_separated_code(Code code) {
  std::vector<Code> items;
  for (std::size_t first = 0, i = 0; i <= code.size() && !code.empty(); ++i) {
    if (i < code.size() && (code[i].text != "," || code[i].depth != code[0].depth)) continue;
    items.push_back(code.subspan(first, i - first));
    first = i + 1;
  }
  return items;
}

Code inside_bracket(Code code, std::size_t opening) {
  return code.subspan(opening + 1, closing_of(code, opening) - opening - 1);
}

// Follows names back from a launch, through the host code before it.
class SiteReader {
 public:
  SiteReader(Code before, const SourceConstants& constants, const std::set<std::string>& kept)
      : before_(before), constants_(constants), kept_(kept) {}

  // From now on, that code stands for the kernel's parameter.
  void name_argument(Code passed, const std::string& parameter) {
    if (text_at(passed, 0) == "(" && closing_of(passed, 0) + 1 < passed.size() &&
        passed[closing_of(passed, 0) + 1].is_word())
      passed = passed.subspan(closing_of(passed, 0) + 1);  // a cast
    if (!kept_.contains(text_of_code(passed))) arguments_[text_of_code(passed)].push_back(parameter);
  }

  // Where one value is passed twice, as a square's side is, it stands for the parameter whose name suits that axis.
  void prefer_axis(int axis) {
    for (auto& [code, names] : arguments_)
      std::ranges::stable_partition(names, [&](const std::string& name) { return axis_in(name) == axis; });
  }

  std::optional<Expression> number(Code code, std::size_t end) {
    if (++steps_ > most_steps) return std::nullopt;
    return cpp_expression(code, [&](Code operand) { return meaning_of(operand, end); });
  }

  // Of code that is a dim3 or a number.
  std::optional<Expression> extent(Code code, int axis, std::size_t end) {
    const Expression one(std::int64_t{1});
    if (++steps_ > most_steps) return std::nullopt;
    const std::size_t opening = is_among(text_at(code, 0), "dim3 make_uint3") ? 1 : 0;
    if (text_at(code, opening) == "{" || (opening == 1 && text_at(code, 1) == "("))
      return listed(inside_bracket(code, opening), axis, end);
    const bool is_name = code.size() == 1 && code[0].is_word();
    if (const auto given = is_name ? last_value(code[0].text, axis, end) : std::nullopt; given && given->is_dim3) {
      if (given->is_axis) return number(given->code, given->place);
      return listed(given->code, axis, given->place);
    }
    const std::optional<Expression> plain = number(code, end);
    return plain && axis > 0 ? one : plain;
  }

 private:
  static constexpr int most_steps = 2000;

  struct Assignment {
    Code code;  // a dim3's may be a list, or empty
    std::size_t place = 0;
    bool is_dim3 = false;
    bool is_axis = false;  // it is that of .x, .y or .z alone
  };

  std::optional<Expression> listed(Code list, int axis, std::size_t end) {
    const std::vector<Code> items = comma_separated_code(list);
    if (items.size() == 1) return extent(items[0], axis, end);
    return axis < std::ssize(items) ? number(items[axis], end) : Expression(std::int64_t{1});
  }

  Code value_from(std::size_t first) const {
    std::size_t last = first;
    const int depth = before_[first - 1].depth;
    while (last < before_.size() && before_[last].depth >= depth &&
           (before_[last].depth > depth || !is_among(before_[last].text, ", ;")))
      ++last;
    return before_.subspan(first, last - first);
  }

  bool is_declared_dim3(std::size_t name) const {
    for (std::size_t i = name; i-- > 0;) {
      if (before_[i].depth <= before_[name].depth && is_among(before_[i].text, "; { (")) return false;
      if (before_[i].text == "dim3" && before_[i].depth == before_[name].depth) return true;
      if (is_among(before_[i].text, ") }")) {
        while (i > 0 && before_[i - 1].depth > before_[name].depth) --i;
        if (i-- <= 1) return false;
        const bool ends_block = before_[i].text == "{" && before_[i - 1].text != "=" && !before_[i - 1].is_word();
        if (ends_block) return false;
      }
    }
    return false;
  }

  // The last thing that the name was given before `end`. One that cannot be followed has an unreadable `code`.
  std::optional<Assignment> last_value(std::string_view name, int axis, std::size_t end) const {
    const auto assigns = [&](std::size_t at) { return text_at(before_, at) == "=" && text_at(before_, at + 1) != "="; };
    for (std::size_t i = end; i-- > 0;) {
      if (before_[i].text != name || is_member_at(before_, i)) continue;
      const std::string_view next = text_at(before_, i + 1);
      if (next == "." && text_at(before_, i + 2) == std::string_view(&"xyz"[axis], 1) && assigns(i + 3))
        return Assignment{value_from(i + 4), i, true, true};
      const bool is_declared = is_among(text_at(before_, i - 1), "dim3 ,") && is_declared_dim3(i);
      if (assigns(i + 1))
        return Assignment{value_from(i + 2), i, is_declared || is_among(text_at(before_, i + 2), "dim3 {")};
      if (is_declared) return Assignment{is_among(next, "( {") ? inside_bracket(before_, i + 1) : Code(), i, true};
      const bool is_changed = is_among(next, "+ - * /") && (assigns(i + 2) || text_at(before_, i + 2) == next);
      if (is_changed || (text_at(before_, i - 1) == "&" && is_among(text_at(before_, i - 2), "( ,")))
        return Assignment{before_.subspan(i + 1, 1), i};
    }
    return std::nullopt;
  }

  std::optional<Expression> meaning_of(Code operand, std::size_t end) {
    const std::string text = text_of_code(operand);
    if (const auto argument = arguments_.find(text); argument != arguments_.end())
      return Expression::named(argument->second.front());
    if (kept_.contains(text)) return Expression::named(text);
    if (operand.size() == 3 && operand[1].text == "." && is_among(operand[2].text, "x y z"))
      return extent(operand.first(1), operand[2].text[0] - 'x', end);
    if (operand.size() != 1) return std::nullopt;
    if (const auto given = last_value(text, 0, end)) return number(given->code, given->place);
    return constants_.expression_of(text, kept_);
  }

  Code before_;
  const SourceConstants& constants_;
  const std::set<std::string>& kept_;
  std::map<std::string, std::vector<std::string>> arguments_;
  int steps_ = 0;
};

LaunchSite read_site(SiteReader reader, std::size_t end, const std::vector<Code>& settings,
                     const std::vector<Code>& passed, std::span<const CppType> parameters) {
  LaunchSite site;
  const std::size_t count = std::min(passed.size(), parameters.size());
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = parameters[i].kind == CppType::Kind::element ? reader.number(passed[i], end) : std::nullopt;
    if (value && value->op() == Op::literal) site.values.emplace(parameters[i].own_name, value->literal());
  }
  // A block is followed to its numbers even if the kernel is also passed them.
  for (int axis = 0; axis < 3; ++axis) site.block[axis] = reader.extent(settings[1], axis, end);
  for (std::size_t i = 0; i < count; ++i) {
    const auto type = parameters[i].kind == CppType::Kind::element ? find_type(parameters[i].name) : std::nullopt;
    if (type && !is_float(*type)) reader.name_argument(passed[i], parameters[i].own_name);
  }
  for (int axis = 0; axis < 3; ++axis) {
    reader.prefer_axis(axis);
    site.grid[axis] = reader.extent(settings[0], axis, end);
    if (!site.block[axis]) site.block[axis] = reader.extent(settings[1], axis, end);
  }
  site.shared_bytes = settings.size() > 2 ? reader.number(settings[2], end) : Expression();
  return site;
}

}  // namespace

void LaunchSite::rename(const std::map<std::string, std::string>& new_names) {
  const auto rename_in = [&](std::optional<Expression>& expression) {
    if (!expression) return;
    expression = substitute(*expression, [&](Symbol name) {
      const auto found = new_names.find(name.str());
      return found == new_names.end() ? std::nullopt : std::optional(Expression::named(found->second));
    });
  };
  std::ranges::for_each(grid, rename_in);
  std::ranges::for_each(block, rename_in);
  rename_in(shared_bytes);
}

std::vector<LaunchSite> launch_sites(const Outline& outline, const SourceConstants& constants, std::string_view kernel,
                                     std::span<const CppType> parameters, const std::set<std::string>& kept) {
  // Launches past these hardly say anything new.
  constexpr std::size_t most_sites = 32;
  std::vector<LaunchSite> sites;
  for (const Declaration& function : outline.declarations()) {
    const Code code = function.code;
    for (std::size_t i = 0; i < code.size() && sites.size() < most_sites; ++i) {
      if (code[i].text != kernel || text_at(code, i + 1) != "<") continue;
      const std::size_t opening = is_triple(code, i + 1, "<") ? i + 1 : closing_of(code, i + 1) + 1;
      if (!is_triple(code, opening, "<")) continue;
      std::size_t closing = opening + 3;
      while (closing < code.size() && !(is_triple(code, closing, ">") && text_at(code, closing + 3) == "(")) ++closing;
      if (closing >= code.size()) break;
      const std::vector<Code> settings = comma_separated_code(code.subspan(opening + 3, closing - opening - 3));
      if (settings.size() < 2) continue;
      sites.push_back(read_site(SiteReader(code.first(i), constants, kept), i, settings,
                                comma_separated_code(inside_bracket(code, closing + 3)), parameters));
      if (opening == i + 1) continue;
      for (const Code argument : items_after(code, i + 1))
        sites.back().template_arguments.push_back(text_of_code(argument));
    }
  }
  return sites;
}

std::optional<Expression> following_block(const Expression& grid, std::int64_t number, const Expression& threads) {
  if (grid.op() != Op::ceil_div && grid.op() != Op::floor_divide) return std::nullopt;
  const std::function<std::optional<Expression>(const Expression&)> follow =
      [&](const Expression& divisor) -> std::optional<Expression> {
    if (divisor.op() == Op::multiply) {
      const auto factors = divisor.operands();
      if (const auto first = follow(factors[0])) return Expression(Op::multiply, {*first, factors[1]});
      if (const auto second = follow(factors[1])) return Expression(Op::multiply, {factors[0], *second});
    }
    const auto* written = divisor.op() == Op::literal ? std::get_if<std::int64_t>(&divisor.literal()) : nullptr;
    if (written == nullptr || number < 1 || *written % number != 0) return std::nullopt;
    return *written == number ? threads : Expression(Op::multiply, {threads, Expression(*written / number)});
  };
  const std::optional<Expression> divisor = follow(grid.operands()[1]);
  return divisor ? std::optional(Expression(grid.op(), {grid.operands()[0], *divisor})) : std::nullopt;
}

}  // namespace memtune
