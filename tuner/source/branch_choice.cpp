#include "source/branch_choice.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace memtune {
namespace {

// Nothing where it is not known.
using KnownNumber = std::optional<std::int64_t>;
using DirectiveWords = std::span<const CppToken>;

KnownNumber truth_of(KnownNumber number) { return number ? KnownNumber(*number != 0) : std::nullopt; }

// A single decimal one with no suffix.
KnownNumber number_in(DirectiveWords words) {
  if (words.size() != 1 || (words[0].text.size() > 1 && words[0].text[0] == '0')) return std::nullopt;
  return parse_number<std::int64_t>(words[0].text);
}

// What the directives so far have made of each macro.
class MacroStates {
 public:
  explicit MacroStates(const OuterMacros& outer) : outer_(outer) {}

  // A number, or a test made of `defined`, macros, comparisons, !, && and ||. Anything else is not known.
  KnownNumber value_of(DirectiveWords words, int depth = 0) const {
    constexpr int most_depth = 64;
    if (words.empty() || depth > most_depth) return std::nullopt;
    const auto part = [&](DirectiveWords some) { return value_of(some, depth + 1); };
    if (find_sign(words, "?") < words.size()) return std::nullopt;
    for (const std::string_view sign : {"||", "&&"}) {
      const std::size_t at = find_sign(words, sign);
      if (at == words.size()) continue;
      const KnownNumber left = truth_of(part(words.first(at)));
      const KnownNumber right = truth_of(part(words.subspan(at + 2)));
      const KnownNumber settling = sign == "||";
      return left == settling || right == settling ? settling : left && right ? left : std::nullopt;
    }
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">"}) {
      const std::size_t at = find_sign(words, sign);
      if (at == words.size()) continue;
      const KnownNumber left = part(words.first(at));
      const KnownNumber right = part(words.subspan(at + sign.size()));
      if (!left || !right) return std::nullopt;
      if (sign == "!=") return *left != *right;
      return *left == *right ? sign.ends_with('=') : sign[0] == (*left < *right ? '<' : '>');
    }
    if (words[0].text == "!") {
      const KnownNumber operand = part(words.subspan(1));
      return operand ? KnownNumber(*operand == 0) : std::nullopt;
    }
    const bool asks_if_defined = words[0].text == "defined";
    const DirectiveWords operand = words.subspan(asks_if_defined ? 1 : 0);
    const bool is_bracketed = operand.size() > 2 && operand.front().text == "(" && operand.back().text == ")";
    const DirectiveWords inner = is_bracketed ? operand.subspan(1, operand.size() - 2) : operand;
    if (asks_if_defined) return inner.size() == 1 ? is_defined(inner[0].text) : std::nullopt;
    if (is_bracketed) return part(inner);
    if (words.size() > 1) return std::nullopt;
    const std::string_view word = words[0].text;
    if (words[0].kind == CppToken::Kind::number) return number_in(words);
    if (outer_.varying.contains(std::string(word))) return std::nullopt;
    if (const auto given = outer_.defined.find(std::string(word)); given != outer_.defined.end())
      return number_in(cpp_tokens(given->second));
    const auto state = states_.find(word);
    return state == states_.end() ? std::nullopt : state->second.value;
  }

  KnownNumber is_defined(std::string_view name, bool is_include_guard = false) const {
    if (outer_.defined.contains(std::string(name))) return 1;
    if (outer_.varying.contains(std::string(name))) return std::nullopt;
    if (const auto state = states_.find(name); state != states_.end()) return state->second.is_defined;
    return outer_.others_are_undefined && (is_include_guard || !name.starts_with('_')) ? KnownNumber(0) : std::nullopt;
  }

  // Of a #define or an #undef.
  void note(DirectiveWords words, bool is_certain) {
    const std::string name(words[1].text);
    if (outer_.defined.contains(name) || outer_.varying.contains(name)) return;
    // A body that names another macro follows that one's later changes, so only a number is kept.
    states_[words[1].text] = is_certain ? State{words[0].text == "define", number_in(words.subspan(2))} : State{};
  }

  // Of any other directive.
  void note_hidden_changes(DirectiveWords words) {
    // A system header may define again what the source has undefined.
    if (directive_is(words, "include"))
      std::erase_if(states_, [](const auto& each) { return each.second.is_defined == 0; });
    if (!directive_is(words, "pragma", "pop_macro")) return;
    for (auto& [name, state] : states_) state = {};
  }

 private:
  struct State {
    KnownNumber is_defined;
    KnownNumber value;
  };

  // The first such operator outside brackets, or words.size().
  static std::size_t find_sign(DirectiveWords words, std::string_view sign) {
    int depth = 0;
    for (std::size_t i = 0; i + sign.size() <= words.size(); ++i) {
      depth += int{words[i].text == "("} - int{words[i].text == ")"};
      if (depth == 0 && words[i].text == sign.substr(0, 1) && (sign.size() == 1 || words[i + 1].text == sign.substr(1)))
        return i;
    }
    return words.size();
  }

  const OuterMacros& outer_;
  std::map<std::string_view, State> states_;
};

// Whether the test of the first of these directives holds.
KnownNumber outcome_of(DirectiveWords directives, const MacroStates& macros) {
  const std::vector<CppToken> words = directive_tokens(directives[0]);
  if (words[0].text == "else") return 1;
  if (!words[0].text.ends_with("def")) return truth_of(macros.value_of(DirectiveWords(words).subspan(1)));
  const KnownNumber is_defined =
      words.size() > 1 ? macros.is_defined(words[1].text, opens_include_guard(directives)) : std::nullopt;
  return is_defined ? KnownNumber(words[0].text.ends_with("ndef") != (*is_defined == 1)) : std::nullopt;
}

// An #if that has not ended yet.
struct Conditional {
  bool was_left_out = false;  // where it began
  bool was_certain = true;
  bool has_held = false;  // a test has, so no later branch is taken
  bool is_in_doubt = false;
  std::vector<std::size_t> directives = {};
};

}  // namespace

BranchChoices::BranchChoices(std::span<const CppToken> tokens, const OuterMacros& outer) {
  std::ranges::copy_if(tokens, std::back_inserter(directives_),
                       [](const CppToken& token) { return token.kind == CppToken::Kind::directive; });
  choices_.resize(directives_.size());
  const std::span<const CppToken> directives = directives_;
  MacroStates macros(outer);
  std::vector<Conditional> open;
  bool is_left_out = false;
  bool is_certain = true;
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const std::vector<CppToken> words = directive_tokens(directives[i]);
    const std::string_view verb = directive_verb(directives[i]);
    choices_[i].is_moot = is_left_out;
    if (verb.starts_with("if")) open.push_back({is_left_out, is_certain});
    if (!open.empty() && verb == "endif") {
      const Conditional& ended = open.back();
      choices_[i].is_moot = !ended.is_in_doubt;
      for (const std::size_t own : ended.directives) choices_[own].is_moot = !ended.is_in_doubt;
      is_left_out = ended.was_left_out;
      is_certain = ended.was_certain;
      open.pop_back();
    } else if (!open.empty() && (verb.starts_with("if") || verb.starts_with("el"))) {
      Conditional& current = open.back();
      const KnownNumber holds =
          current.was_left_out || current.has_held ? 0 : outcome_of(directives.subspan(i), macros);
      current.directives.push_back(i);
      current.has_held |= holds == 1;
      current.is_in_doubt |= !holds;
      is_left_out = holds == 0;
      is_certain = current.was_certain && !current.is_in_doubt;
    } else if (is_among(verb, "define undef") && words.size() > 1 && !is_left_out) {
      macros.note(words, is_certain);
    } else if (!is_left_out) {
      macros.note_hidden_changes(words);
    }
    choices_[i].is_left_out = is_left_out;
  }
}

bool BranchChoices::leaves_out(const char* place) const {
  const auto later =
      std::ranges::upper_bound(directives_, place, {}, [](const CppToken& each) { return each.text.data(); });
  return later != directives_.begin() && choices_[later - directives_.begin() - 1].is_left_out;
}

std::vector<CppToken> BranchChoices::in_force(std::span<const CppToken> tokens) const {
  std::vector<CppToken> kept;
  Choice last;
  auto next = choices_.begin();
  for (const CppToken& token : tokens) {
    const bool is_directive = token.kind == CppToken::Kind::directive;
    if (is_directive) last = *next++;
    if (!(is_directive ? last.is_moot : last.is_left_out)) kept.push_back(token);
  }
  return kept;
}

std::vector<CppToken> tokens_in_force(std::string_view text, const OuterMacros& outer) {
  const std::vector<CppToken> tokens = cpp_tokens(text);
  return BranchChoices(tokens, outer).in_force(tokens);
}

bool opens_include_guard(std::span<const CppToken> directives) {
  if (directives.size() < 2) return false;
  const std::vector<CppToken> test = directive_tokens(directives[0]);
  const std::vector<CppToken> next = directive_tokens(directives[1]);
  return test.size() == 2 && test[0].text == "ifndef" && next.size() == 2 && directive_is(next, "define", test[1].text);
}

}  // namespace memtune
