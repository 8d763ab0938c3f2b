// Holds the C++ that a header computes with to the tuner's own evaluator.
#include <fmt/ranges.h>

#include <random>

#include "base/error.h"
#include "header/cpp_expression.h"
#include "header/cpp_text.h"
#include "header_support.h"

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

TEST_CASE("printed C++ gives what the evaluator gives, errors included") {
  ExpressionDice dice;
  std::vector<Bindings> scopes(40);
  std::string calls;
  for (Bindings& scope : scopes) {
    scope = {{"a", dice.number()}, {"b", dice.number()}, {"c", dice.number()}};
    calls += fmt::format("  all({}, {}, {});\n", cpp_literal(scope.at("a")), cpp_literal(scope.at("b")),
                         cpp_literal(scope.at("c")));
  }
  std::vector<Expression> expressions;
  CppBody body({{"a", "x"}, {"b", "y"}, {"c", "z"}});
  while (expressions.size() < 600)
    body.add_line("show($);", {expressions.emplace_back(parse_expression(dice.value(3)))});

  const TempFolder folder;
  const Path source = folder.write("main.cpp", fmt::format(R"(#include <cstdio>
#include "number.h"
namespace memtune::runtime_version::detail {{
void show(Number n) {{
  if (n.is_whole()) std::printf("%lld\n", n.whole);
  else if (n.is_numeric()) std::printf("real %.17g\n", n.real + 0.0);
  else std::puts(n.is_valid() ? n.word : "error");
}}
void all(long long x, long long y, long long z) {{
{}}}
}}
int main() {{
  using memtune::detail::all;
{}}}
)",
                                                           body.text(), calls));
  const std::string output =
      output_of_program(folder, source, "-I" + shell_word(project_path("tuner/runtime").string()));
  const auto lines = split(output, '\n');
  REQUIRE(lines.size() > scopes.size() * expressions.size());
  auto line = lines.begin();
  for (const Bindings& scope : scopes) {
    for (const Expression& expression : expressions) {
      const std::string printed(*line++);
      const std::string expected = evaluated_text(expression, scope);
      if (printed != expected) FAIL(to_string(expression), " at ", to_string(scope), ": ", printed, ", not ", expected);
    }
  }
  const auto errors = std::ranges::count(lines, "error");
  CHECK(errors > std::ssize(lines) / 10);
  CHECK(errors < std::ssize(lines) / 2);
}

TEST_CASE("a repeated or derived part is computed once, under its name") {
  CppBody body(std::map<Symbol, std::string>{{"n", "sizes[0]"}});
  body.suggest_name("blocks", parse_expression("ceil_div(n, 256)"));
  body.add_line("use($, $);",
                {parse_expression("ceil_div(n, 256) % 2 == 0"), parse_expression("ceil_div(n, 256) // 2")});
  CHECK(body.text() ==
        "  const Whole n = sizes[0];\n  const auto blocks = ceil_div(n, 256);\n  use(blocks % 2 == 0, "
        "floor_div(blocks, 2));\n");
}

TEST_CASE("a range whose length depends on the call is refused by name") {
  CHECK_CONTAINS(
      error_of([] { CppBody(std::map<Symbol, std::string>()).add_line("$", {parse_expression("sum(range(n))")}); }),
      "'range(n)'");
}

}  // namespace
}  // namespace memtune
