#include "init/cpp_expression.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>

#include "base/text.h"
#include "expression/element_type.h"

namespace memtune {
namespace {

struct NotArithmetic {};

struct BinaryOperator {
  std::string_view spelling;
  int precedence;
  Op op;
};
// Of two that begin alike, the longer comes first.
constexpr BinaryOperator binary_operators[] = {
    {"||", 1, Op::logical_or}, {"&&", 2, Op::logical_and},   {"|", 3, Op::bit_or},      {"&", 4, Op::bit_and},
    {"==", 5, Op::equal},      {"!=", 5, Op::not_equal},     {"<<", 7, Op::shift_left}, {">>", 7, Op::shift_right},
    {"<=", 6, Op::less_equal}, {">=", 6, Op::greater_equal}, {"<", 6, Op::less},        {">", 6, Op::greater},
    {"+", 8, Op::add},         {"-", 8, Op::subtract},       {"*", 9, Op::multiply},    {"/", 9, Op::floor_divide},
    {"%", 9, Op::modulo}};

bool is_real(const Expression& value) {
  if (value.op() == Op::literal) return std::holds_alternative<double>(value.literal());
  if (value.op() == Op::to_float || value.op() == Op::divide || value.op() == Op::sqrt) return true;
  const bool keeps_type = value.op() == Op::add || value.op() == Op::subtract || value.op() == Op::multiply;
  return keeps_type && std::ranges::any_of(value.operands(), is_real);
}

std::optional<ElementType> plain_type(Code code) {
  if (text_at(code, 0) == "const") code = code.subspan(1);
  return find_type(text_of_code(code));
}

Expression converted(const Expression& value, ElementType type) {
  if (is_float(type) == is_real(value)) return value;
  return {is_float(type) ? Op::to_float : Op::to_int, {value}};
}

class ArithmeticReader {
 public:
  ArithmeticReader(Code code, const OperandMeaning& meaning) : code_(code), meaning_(meaning) {}

  Expression whole() {
    Expression value = conditional();
    if (at_ != code_.size()) throw NotArithmetic{};
    return value;
  }

 private:
  std::string_view next() const { return text_at(code_, at_); }
  Expression part(Code code) const { return ArithmeticReader(code, meaning_).whole(); }

  // What stands inside the bracket that comes next.
  Code bracketed() {
    const std::size_t closing = closing_of(code_, at_);
    if (closing >= code_.size()) throw NotArithmetic{};
    const std::size_t first = std::exchange(at_, closing + 1) + 1;
    return code_.subspan(first, closing - first);
  }

  Expression conditional() {
    Expression condition = binary(1);
    if (next() != "?") return condition;
    ++at_;
    const Expression if_true = conditional();
    if (text_at(code_, at_++) != ":") throw NotArithmetic{};
    return {Op::conditional, {condition, if_true, conditional()}};
  }

  Expression binary(int least_precedence) {
    for (Expression left = unary();;) {
      const std::string two = std::string(next()) + std::string(text_at(code_, at_ + 1));
      const auto* found = std::ranges::find_if(
          binary_operators, [&](const BinaryOperator& each) { return two.starts_with(each.spelling); });
      if (found == std::end(binary_operators) || found->precedence < least_precedence) return left;
      at_ += found->spelling.size();
      const Expression right = binary(found->precedence + 1);
      const bool divides_reals = found->op == Op::floor_divide && (is_real(left) || is_real(right));
      left = Expression(divides_reals ? Op::divide : found->op, {left, right});
    }
  }

  Expression unary() {
    if (is_among(next(), "- ! ~")) {
      const Op op = next() == "-" ? Op::negate : next() == "!" ? Op::logical_not : Op::bit_not;
      ++at_;
      return {op, {unary()}};
    }
    if (next() == "(") {
      const Code inside = bracketed();
      const auto cast = plain_type(inside);
      return cast ? converted(unary(), *cast) : part(inside);
    }
    if (at_ >= code_.size()) throw NotArithmetic{};
    if (code_[at_].kind == CppToken::Kind::number) return number(std::string(code_[at_++].text));
    if (!code_[at_].is_word()) throw NotArithmetic{};
    return operand();
  }

  static Expression number(std::string text) {
    std::erase(text, '\'');
    const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    if (!is_hexadecimal && text.find_first_of(".eE") != std::string::npos)
      return Expression(std::strtod(text.c_str(), nullptr));
    return Expression(static_cast<std::int64_t>(std::strtoll(text.c_str(), nullptr, 0)));
  }

  Expression operand() {
    const std::size_t first = at_++;
    if (is_among(code_[first].text, "true false")) return Expression(std::int64_t{code_[first].text == "true"});
    if (code_[first].text == "static_cast" && next() == "<") {
      const auto type = plain_type(bracketed());
      if (!type || next() != "(") throw NotArithmetic{};
      return converted(part(bracketed()), *type);
    }
    while (is_among(next(), ". ::") || (next() == "-" && text_at(code_, at_ + 1) == ">")) at_ += next() == "-" ? 3 : 2;
    if (at_ > code_.size()) throw NotArithmetic{};
    if (next() == "(" && text_at(code_, at_ + 1) != ")") return call(std::string(code_[at_ - 1].text));
    if (next() == "(" || next() == "[") bracketed();
    if (const auto known = meaning_(code_.subspan(first, at_ - first))) return *known;
    throw NotArithmetic{};
  }

  Expression call(std::string name) {
    const std::vector<Code> items = items_after(code_, at_);
    bracketed();
    if (name == "sizeof" && items.size() == 1) {
      if (const auto type = plain_type(items[0])) return Expression(std::int64_t{size_of(*type)});
      if (const auto type = meaning_(items[0])) return {Op::size_of, {*type}};
      throw NotArithmetic{};
    }
    std::vector<Expression> values;
    for (const Code item : items) values.push_back(part(item));
    if (const auto type = find_type(name); type && values.size() == 1) return converted(values[0], *type);
    boost::to_lower(name);
    std::erase(name, '_');
    if (values.size() == 1 && is_among(name, "ceil ceilf")) return {Op::ceil, values};
    if (values.size() == 1 && is_among(name, "floor floorf")) return {Op::floor, values};
    if (values.size() == 2 && is_among(name, "min max")) return {name == "min" ? Op::min : Op::max, values};
    const auto says = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    if (values.size() == 2 && says("div") && (says("up") || says("ceil") || name == "cdiv"))
      return {Op::ceil_div, values};
    throw NotArithmetic{};
  }

  Code code_;
  const OperandMeaning& meaning_;
  std::size_t at_ = 0;
};

void add_parts(const Expression& whole, std::vector<Expression>& parts, std::vector<Expression>& divisors) {
  parts.push_back(whole);
  if (whole.op() == Op::divide || whole.op() == Op::floor_divide) {
    const Expression& divisor = whole.operands()[1];
    const bool is_whole_real = divisor.op() == Op::literal && is_real(divisor);
    divisors.push_back(divisor.op() == Op::to_float ? divisor.operands()[0]
                       : is_whole_real              ? substitute({Op::to_int, {divisor}}, Bindings())
                                                    : divisor);
  }
  for (const Expression& operand : whole.operands()) add_parts(operand, parts, divisors);
}

// On small numbers, and on those at and beside a power of two, which a block's extent usually divides.
bool agree(const Expression& a, const Expression& b) {
  static constexpr std::int64_t samples[] = {1, 2, 3, 7, 16, 1023, 1024, 1025, 30720, 100003};
  for (std::size_t round = 0; round < std::size(samples) * std::size(samples); ++round) {
    Bindings values;
    for (const Symbol name : names_in(a))
      values.set(name, samples[(round + values.size() * (round / std::size(samples))) % std::size(samples)]);
    try {
      if (!same_value(evaluate(a, values), evaluate(b, values))) return false;
    } catch (const Error&) {
      return false;
    }
  }
  return true;
}

// Programs round a quotient up in a dozen ways, so the meaning is tested, and not the form.
Expression with_plain_rounding(const Expression& written) {
  constexpr std::size_t most_parts = 40;
  std::vector<Expression> parts;
  std::vector<Expression> divisors;
  add_parts(written, parts, divisors);
  if (names_in(written).empty() || parts.size() > most_parts) return written;
  for (const Expression& divisor : divisors) {
    for (const Expression& dividend : parts) {
      if (Expression plain(Op::ceil_div, {dividend, divisor}); !is_real(dividend) && agree(written, plain))
        return plain;
    }
  }
  return written;
}

}  // namespace

std::optional<Expression> cpp_expression(Code code, const OperandMeaning& meaning) {
  // The reader calls itself for each bracket, and no size is worked out at greater length.
  constexpr std::size_t most_tokens = 200;
  if (code.size() > most_tokens) return std::nullopt;
  try {
    return with_plain_rounding(substitute(ArithmeticReader(code, meaning).whole(), Bindings()));
  } catch (const NotArithmetic&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<std::int64_t> integer_of(Code code) {
  if (code.size() == 3 && code[0].text == "(") code = code.subspan(1, 1);
  if (code.size() != 1) return std::nullopt;
  if (is_among(code[0].text, "true false")) return code[0].text == "true" ? 1 : 0;
  return parse_number<std::int64_t>(code[0].text.substr(0, code[0].text.find_first_of("uUlL")));
}

std::optional<std::int64_t> whole_number(const std::optional<Expression>& meaning) {
  const bool is_whole =
      meaning && meaning->op() == Op::literal && std::holds_alternative<std::int64_t>(meaning->literal());
  return is_whole ? std::optional(to_integer(meaning->literal())) : std::nullopt;
}

std::string text_of_code(Code code) {
  std::string text;
  for (const CodeToken& token : code) {
    if (!text.empty() && is_word_character(text.back()) && is_word_character(token.text[0])) text += ' ';
    text += token.text;
  }
  return text;
}

}  // namespace memtune
