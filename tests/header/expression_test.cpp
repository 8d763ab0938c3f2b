// Holds the programs that a header computes with to the tuner's own evaluator.
#include <fmt/ranges.h>

#include <random>

#include "base/error.h"
#include "base/text.h"
#include "header/program_writer.h"
#include "runtime/program.h"
#include "support/support.h"

namespace memtune {
namespace {

class ExpressionDice {
 public:
  std::int64_t number() {
    constexpr std::int64_t edges[] = {INT64_MIN,  INT64_MIN + 1, -(1LL << 32),    -64,       -1,       0, 1, 62, 63, 64,
                                      3037000500, 1LL << 31,     (1LL << 53) + 1, 1LL << 62, INT64_MAX};
    return below(3) == 0 ? edges[below(std::size(edges))] : static_cast<std::int64_t>(below(25)) - 8;
  }

  // In each form, @ is a value and # a list.
  std::string value(int depth) {
    if (depth == 0) return below(6) == 0 ? to_string(Expression(number())) : pick("a;b;c;a;b;c;2;3;-7;0.5;-2.0");
    return filled(
        pick("@ + @;@ - @;@ * @;@ / @;@ // @;@ % @;@ ** @;@ << @;@ >> @;@ & @;@ | @;@ ^ @;-@;~@;not @;@ < @;"
             "@ <= @ < @;@ > @;@ >= @;@ == @;@ != @;@ and @;@ or @;@ if @ else @;min(@, @);max(@, @, @);abs(@);"
             "int(@);float(@);ceil(@ / @);floor(@);sqrt(@);ceil(log2(@));gcd(@, @);ceil_div(@, @);"
             "round_up(@, @);@ in #;#[@];len(#);sum(#);min(#);max(#);sizeof('f16' if @ else 'word');"
             "('a' if @ else 'b') < 'b';('' if @ else 'b') == (@ or 'b')"),
        depth);
  }

 private:
  std::size_t below(std::size_t limit) { return engine_() % limit; }

  std::string pick(std::string_view choices) {
    const auto all = split(choices, ';');
    return std::string(all[below(all.size())]);
  }

  std::string filled(const std::string& form, int depth) {
    std::string text;
    for (const char c : form) {
      text += c == '@' ? "(" + value(static_cast<int>(below(depth))) + ")" : c == '#' ? list(depth) : std::string(1, c);
    }
    return text;
  }

  std::string list(int depth) {
    return filled(
        pick("[@, @, @];list(range(-2, 3));([@] + [4, @]);([@] if @ else []);[k * @ for k in (1, @, 4) if k < @];"
             "[7 for k in [@] if @]"),
        depth);
  }

  std::mt19937_64 engine_{4};
};

std::string evaluated_text(const Expression& expression, const Bindings& scope) {
  try {
    const Value value = evaluate(expression, scope);
    // Adding 0 makes the two zeros one; nothing in a space can tell them apart.
    return std::holds_alternative<double>(value) ? fmt::format("real {:.17g}", to_real(value) + 0.0) : to_string(value);
  } catch (const Error&) {
    return "error";
  }
}

std::string computed_text(const Expression& expression, const Bindings& scope) {
  using namespace runtime::detail;
  std::vector<std::string> words;
  ProgramWriter writer({"a", "b", "c"}, words);
  writer.add_statement(0, {expression});
  std::vector<const char*> texts;
  for (const std::string& word : words) texts.push_back(word.c_str());
  std::vector<Register> registers(writer.registers());
  for (std::size_t i = 0; i < scope.size(); ++i)
    registers[i].number = static_cast<long long>(to_integer(scope.begin()[i].second));
  Number number;
  run_program(writer.instructions().data(), texts.data(), registers.data(), scope.size(),
              [&](unsigned /*code*/, Operands operands) {
                number = operands[0];
                return false;
              });
  if (number.is_numeric())
    return number.is_whole() ? std::to_string(number.whole) : fmt::format("real {:.17g}", number.real + 0.0);
  return number.is_valid() ? number.word : "error";
}

TEST_CASE("a program gives what the evaluator gives, errors included") {
  ExpressionDice dice;
  constexpr int trials = 20000;
  int errors = 0;
  Expression expression;
  for (int i = 0; i < trials; ++i) {
    if (i % 10 == 0) expression = parse_expression(dice.value(3));
    const Bindings scope{{"a", dice.number()}, {"b", dice.number()}, {"c", dice.number()}};
    const std::string computed = computed_text(expression, scope);
    const std::string expected = evaluated_text(expression, scope);
    if (computed != expected) FAIL(to_string(expression), " at ", to_string(scope), ": ", computed, ", not ", expected);
    errors += int{computed == "error"};
  }
  CHECK(errors > trials / 10);
  CHECK(errors < trials / 2);
}

TEST_CASE("a repeated part is computed once") {
  std::vector<std::string> words;
  ProgramWriter writer({"n"}, words);
  writer.add_statement(0, {parse_expression("ceil_div(n, 256) % 2"), parse_expression("ceil_div(n, 256) // 2")});
  CHECK(writer.registers() == 4);
}

TEST_CASE("a range whose length depends on the call is refused by name") {
  CHECK_CONTAINS(error_of([] { computed_text(parse_expression("sum(range(a))"), {}); }), "'range(a)'");
}

}  // namespace
}  // namespace memtune
