#include <fmt/ranges.h>

#include <cmath>

#include "base/error.h"
#include "support/support.h"

namespace memtune {
namespace {

std::string value_text(std::string_view text, const Bindings& scope = {}) {
  std::vector<std::string> items;
  for (const Value& value : evaluate_list(parse_expression(text), scope)) items.push_back(to_string(value));
  return fmt::format("{}", fmt::join(items, " "));
}

// An expression made at random together with its value, which comes from the definitions by other means than the
// evaluator's: floors of long doubles, which hold these small numbers exactly. Nothing stands for an error.
struct Sample {
  std::string text;
  std::optional<long double> value;
};

class SampleMaker {
 public:
  explicit SampleMaker(std::uint64_t seed) : random_(seed) {
    for (const char* name : {"a", "b", "c"}) scope.set(name, pick(19) - 9);
  }

  Sample make(int depth) {
    if (depth == 0) {
      const std::string name(1, static_cast<char>('a' + pick(3)));
      const std::int64_t number = pick(7);
      return pick(2) == 0 ? Sample{name, to_real(scope.at(name))} : Sample{std::to_string(number), number};
    }
    const Sample x = make(depth - 1);
    const Sample y = make(static_cast<int>(pick(depth)));
    const Sample z = make(0);
    const long double a = x.value.value_or(0);
    const long double b = y.value.value_or(0);
    const auto lazy = [&](const char* form, std::optional<long double> value) {
      return Sample{fmt::format(fmt::runtime(form), x.text, y.text, z.text), x.value ? value : std::nullopt};
    };
    const auto strict = [&](const char* form, long double value) {
      return lazy(form, y.value && std::isfinite(value) ? std::optional(value) : std::nullopt);
    };
    switch (pick(14)) {
      case 0: return strict("({} + {})", a + b);
      case 1: return strict("({} - {})", a - b);
      case 2: return strict("({} * {})", a * b);
      case 3: return strict("({} // {})", std::floor(a / b));
      case 4: return strict("({} % {})", a - b * std::floor(a / b));
      case 5: return strict("ceil_div({}, {})", std::ceil(a / b));
      case 6: return strict("min({}, {})", std::min(a, b));
      case 7: return strict("({} < {} <= {})", a < b && b <= *z.value);
      case 8: return strict("({} not in [{}, {}])", a != b && a != *z.value);
      case 9: return lazy("({} and {})", a != 0 ? y.value : a);
      case 10: return lazy("({} or {})", a != 0 ? a : y.value);
      case 11: return lazy("({1} if {0} else {2})", a != 0 ? y.value : z.value);
      case 12: return lazy("(not {})", a == 0);
      default: return lazy("(-{})", -a);
    }
  }

  Bindings scope;

 private:
  std::int64_t pick(std::int64_t choices) { return static_cast<std::int64_t>(random_() % choices); }
  Random random_;
};

std::optional<long double> outcome_of(const Expression& expression, const Bindings& scope) {
  try {
    return evaluate_integer(expression, scope);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

TEST_CASE("expressions have Python's values") {
  const std::pair<const char*, const char*> cases[] = {{"1 + 2 * 3", "7"},
                                                       {"7 / 2", "3.5"},
                                                       {"8 / 2", "4.0"},
                                                       {"-7 // 2", "-4"},
                                                       {"-7 % 3", "2"},
                                                       {"7 % -3", "-2"},
                                                       {"7.5 // 2", "3.0"},
                                                       {"-7.5 % 2", "0.5"},
                                                       {"32 % (64 / 128)", "0.0"},
                                                       {"-2 ** 2", "-4"},
                                                       {"2 ** 3 ** 2", "512"},
                                                       {"2 ** -1", "0.5"},
                                                       {"(-2) ** 63", "-9223372036854775808"},
                                                       {"1 << 2 + 1", "8"},
                                                       {"-9 >> 70", "-1"},
                                                       {"6 & 3 | 8 ^ 1", "11"},
                                                       {"~5", "-6"},
                                                       {"1 | 2 == 3", "1"},
                                                       {"32 <= 4 * 8 <= 1024", "1"},
                                                       {"3 > 2 > 2", "0"},
                                                       {"2 == 2.0", "1"},
                                                       {"9007199254740993 == 9007199254740992.0", "0"},
                                                       {"not 1 == 2", "1"},
                                                       {"0 or 5", "5"},
                                                       {"0 and 1 // 0", "0"},
                                                       {"1 if 0 else 2 if 0 else 3", "3"},
                                                       {"True + True", "2"},
                                                       {"'a' in ('a', \"b\")", "1"},
                                                       {"0x1F + 0X1 + 1_000", "1032"},
                                                       {"1e3", "1000.0"},
                                                       {"1e-3", "0.001"},
                                                       {".5", "0.5"},
                                                       {"[4, 5, 6][-1]", "6"},
                                                       {"range(3)", "0 1 2"},
                                                       {"range(10, 0, -4)", "10 6 2"},
                                                       {"list(range(1, 3)) + [8]", "1 2 8"},
                                                       {"[2**i for i in range(6) if i != 2]", "1 2 8 16 32"},
                                                       {"sum(k * k for k in (1, 2, 3))", "14"},
                                                       {"max([3, 9, 4])", "9"},
                                                       {"min(3, 2.5)", "2.5"},
                                                       {"len(range(7))", "7"},
                                                       {"int(-2.7)", "-2"},
                                                       {"abs(-3)", "3"},
                                                       {"math.ceil(2.1)", "3"},
                                                       {"floor(-2.1)", "-3"},
                                                       {"log2(8)", "3.0"},
                                                       {"gcd(-12, 18)", "6"},
                                                       {"ceil_div(7, 2)", "4"},
                                                       {"ceil_div(8 / 2, 3)", "2"},
                                                       {"round_up(33, 32)", "64"},
                                                       {"sizeof('bf16')", "2"},
                                                       {"sizeof(unsigned short) * 2", "4"},
                                                       {"1, 2", "1 2"},
                                                       {" 1 +\n 2 ", "3"}};
  for (const auto& [text, value] : cases) {
    const std::string written = text;
    CAPTURE(written);
    CHECK(value_text(text) == value);
    CHECK(value_text(to_string(parse_expression(text))) == value);
  }
}

TEST_CASE("a bad expression names its fault") {
  const std::pair<const char*, const char*> cases[] = {{"9223372036854775807 + 1", "overflows"},
                                                       {"2 ** 63", "overflows"},
                                                       {"1 << 63", "overflows"},
                                                       {"99999999999999999999", "overflows"},
                                                       {"(-2) ** 63 // -1", "overflows"},
                                                       {"abs((-2) ** 63)", "overflows"},
                                                       {"int(1e30)", "overflows"},
                                                       {"1 % 0", "division by zero"},
                                                       {"1 / 0.0", "division by zero"},
                                                       {"sqrt(-1)", "not a finite"},
                                                       {"1 << -1", "negative"},
                                                       {"1.5 & 1", "needs integers"},
                                                       {"'a' + 1", "is text"},
                                                       {"010", "octal"},
                                                       {"12k", "not a number"},
                                                       {"1 && 2", "write 'and'"},
                                                       {"!1", "write 'not'"},
                                                       {"1 = 2", "write '=='"},
                                                       {"1 ? 2 : 3", "a if condition else b"},
                                                       {"2 × 3", "not an ASCII"},
                                                       {"(1", "expected ')'"},
                                                       {"1 +", "ends"},
                                                       {"", "ends"},
                                                       {"1 2", "an operator"},
                                                       {"'a", "never closed"},
                                                       {"ceildiv(1, 2)", "did you mean 'ceil_div'"},
                                                       {"ceil_div(1)", "cannot take 1 argument"},
                                                       {"min([])", "no item"},
                                                       {"[1][1]", "no item 1"},
                                                       {"range(1, 5, 0)", "step"},
                                                       {"1 + [2]", "a list stands"},
                                                       {"1 in 2", "not a list"}};
  for (const auto& bad : cases) CHECK_CONTAINS(error_of([&] { value_text(bad.first); }), bad.second);
}

TEST_CASE("expressions past a limit are refused") {
  CHECK_CONTAINS(error_of([] { value_text(std::string(100'000, '(')); }), "nests over 100");
  CHECK_CONTAINS(error_of([] { value_text(std::string(100'000, '-') + "1"); }), "nests over 100");
  CHECK_CONTAINS(error_of([] { value_text("range(10**12)"); }), "over 65,536 items");
  CHECK_CONTAINS(error_of([] { value_text("[len(range(60000)) for i in range(60000)]"); }), "steps");
}

TEST_CASE("an error in evaluation gives the place and the values") {
  const Expression rule = parse_expression("n // k").from("s.yaml:3:5");
  CHECK(error_of([&] {
          evaluate(rule, {{"n", 8}, {"k", 0}});
        }) == "s.yaml:3:5: in 'n // k' with k=0 n=8: division by zero");
}

TEST_CASE("a comprehension's variable captures no substituted name") {
  const auto meaning = [](Symbol name) {
    return name == Symbol("m") ? parse_expression("i") : Expression::named(name);
  };
  const Expression sum = substitute(parse_expression("sum([i * m for i in range(4)])"), meaning);
  CHECK(evaluate_integer(sum, {{"i", 10}}) == 60);
}

TEST_CASE("random expressions agree with an oracle when evaluated, printed and partly substituted") {
  int errors = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    SampleMaker maker(seed);
    const Sample sample = maker.make(4);
    CAPTURE(sample.text);
    const Expression parsed = parse_expression(sample.text);
    const Expression folded = substitute(parsed, Bindings{{"a", maker.scope.at("a")}, {"c", maker.scope.at("c")}});
    for (const Expression& form :
         {parsed, parse_expression(to_string(parsed)), folded, parse_expression(to_string(folded))}) {
      REQUIRE((outcome_of(form, maker.scope) == sample.value));
    }
    errors += sample.value ? 0 : 1;
  }
  CHECK(errors > 50);
  CHECK(errors < 750);
}

}  // namespace memtune
