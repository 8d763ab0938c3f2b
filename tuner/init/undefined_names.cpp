#include "init/undefined_names.h"

#include <algorithm>

#include "base/text.h"
#include "expression/element_type.h"
#include "expression/vector_type.h"
#include "source/definitions.h"

namespace memtune {
namespace {

bool is_builtin_type(std::string_view word) {
  const std::string_view stem = word.substr(0, word.find_last_not_of("1234") + 1);
  return find_type(word) || find_vector_type(word) || find_type(stem) || word.ends_with("_t") ||
         is_among(stem, "void auto signed const dim longlong ulonglong");
}

class NameUses {
 public:
  explicit NameUses(const Outline& outline) : outline_(outline) {
    for (const Declaration& declaration : outline.declarations()) {
      declared_.insert(declaration.names.begin(), declaration.names.end());
      if (declaration.kind == Declaration::Kind::type)
        types_.insert(declaration.names.begin(), declaration.names.end());
      if (text_at(declaration.code, declaration.head) != "(") continue;
      for (const Code parameter : items_after(declaration.code, declaration.head)) {
        if (parameter.size() > 1 && !mentions(parameter, "=")) declared_.insert(parameter.back().text);
      }
    }
    note_code(outline.code(), true);
    const std::span<const CppToken> directives = outline.directives();
    for (std::size_t i = 0; i < directives.size(); ++i) {
      if (!opens_empty_branches(directives.subspan(i))) note_directive(directive_tokens(directives[i]));
    }
  }

  std::vector<UndefinedName> undefined() {
    std::erase_if(used_, [&](const UndefinedName& use) {
      return declared_.contains(use.name) || outline_.macros().contains(use.name);
    });
    return used_;
  }

 private:
  void note_use(std::string_view name, bool is_type, bool is_test) {
    if (is_provided_name(name) || !seen_.insert(name).second) return;
    used_.push_back({std::string(name), is_type, is_test});
  }

  // In `T* p` and `a * b`, only what stands before the star tells a declaration from a product.
  bool follows_type(Code code, std::size_t i) const {
    std::size_t before = i - 1;
    while (is_among(text_at(code, before), "* &")) --before;
    if (text_at(code, before) == ">") return declares_variable_at(code, i);
    if (before >= code.size() || !code[before].is_word()) return false;
    const std::string_view word = code[before].text;
    if (before + 1 == i)
      return !is_among(word, "return else case do and or not const volatile constexpr static __shared__");
    return is_builtin_type(word) || types_.contains(word) || begins_statement(code, before);
  }

  static bool names_template(Code code, std::size_t i) {
    if (text_at(code, i + 1) != "<") return false;
    const std::size_t close = closing_of(code, i + 1);
    return text_at(code, close) == ">" && close + 1 < code.size() && code[close + 1].kind != CppToken::Kind::number;
  }

  static bool begins_statement(Code code, std::size_t i) {
    return is_among(text_at(code, i - 1), "; { } const __shared__");
  }

  // It is declared here, or used as no number or type can be.
  bool names_variable(Code code, std::size_t i, bool may_declare) const {
    const std::string_view after = text_at(code, i + 1);
    const bool is_assigned = after == "=" && text_at(code, i + 2) != "=";
    const bool is_pointer = after == "-" && text_at(code, i + 2) == ">";
    return is_assigned || is_pointer || is_among(after, "[ . ::") || (may_declare && follows_type(code, i));
  }

  // Where a macro takes a parameter for a variable's name, so is the argument of each call. `definition` begins with
  // the parameters.
  void note_variables_passed_to(std::string_view macro, Code definition) {
    const auto parameters = items_after(definition, 0);
    const Code code = outline_.code();
    for (std::size_t place = 0; place < parameters.size(); ++place) {
      bool is_variable = false;
      for (std::size_t i = 0; i + 1 < definition.size() && !is_variable; ++i) {
        const bool may_be_type = definition[i + 1].is_word() || is_among(definition[i + 1].text, "* &");
        is_variable =
            definition[i].text == text_at(parameters[place], 0) && !may_be_type && names_variable(definition, i, true);
      }
      for (std::size_t i = 0; is_variable && i < code.size(); ++i) {
        if (code[i].text != macro || text_at(code, i + 1) != "(") continue;
        const auto arguments = items_after(code, i + 1);
        if (place < arguments.size() && arguments[place].size() == 1) declared_.insert(arguments[place][0].text);
      }
    }
  }

  void note_code(Code code, bool may_declare) {
    for (std::size_t i = 0; i < code.size(); ++i) {
      const std::string_view word = code[i].text;
      const std::string_view before = text_at(code, i - 1);
      const std::string_view after = text_at(code, i + 1);
      const bool is_member = before == "::" || is_member_at(code, i);
      if (!code[i].is_word() || is_member || is_provided_name(word)) continue;
      if (is_among(before, "typename class struct using")) types_.insert(word);
      // A pointer to a function: E (*F)(const E&).
      if (before == "*" && text_at(code, i - 2) == "(" && after == ")" && text_at(code, i + 2) == "(")
        declared_.insert(word);
      if (names_variable(code, i, may_declare)) {
        declared_.insert(word);
      } else if (after != "(" && after != "{" && !names_template(code, i)) {
        const bool names_type = (i + 1 < code.size() && code[i + 1].is_word() && !is_among(after, "and or")) ||
                                (after == "*" && begins_statement(code, i));
        note_use(word, names_type && may_declare, false);
      }
      // The names after the first in `float a, b;`.
      if (declared_.contains(word) && after == "," && follows_type(code, i) && begins_statement(code, i - 1)) {
        for (std::size_t next = i + 1; text_at(code, next) == ","; next += 2) declared_.insert(text_at(code, next + 1));
      }
    }
  }

  // An #if that held only host code, which has been taken out, is nothing to a kernel.
  bool opens_empty_branches(std::span<const CppToken> directives) const {
    const std::vector<CppToken> first = directive_tokens(directives[0]);
    if (first.empty() || !is_among(first[0].text, "if elif")) return false;
    int open = 1;
    for (const CppToken& directive : directives.subspan(1)) {
      const std::vector<CppToken> words = directive_tokens(directive);
      if (directive_is(words, "define") || directive_is(words, "pragma", "unroll")) return false;
      open += int{!words.empty() && words[0].text.starts_with("if")} - int{directive_is(words, "endif")};
      if (open > 0) continue;
      const auto next = std::ranges::upper_bound(outline_.code(), directives[0].text.data(), {},
                                                 [](const CodeToken& token) { return token.text.data(); });
      return next == outline_.code().end() || next->text.data() > directive.text.data();
    }
    return false;
  }

  void note_directive(const std::vector<CppToken>& words) {
    if (words.size() < 2) return;
    const bool is_test = is_among(words[0].text, "if elif");
    std::vector<CodeToken> code;
    for (const CppToken& word : std::span(words).subspan(is_test ? 1 : 2)) code.push_back({word});
    if (words[0].text == "define" && mentions(outline_.code(), words[1].text)) {
      const bool has_parameters =
          !code.empty() && code[0].text == "(" && code[0].text.data() == words[1].text.data() + words[1].text.size();
      for (std::size_t i = 0; has_parameters && i < code.size() && code[i].text != ")"; ++i)
        declared_.insert(code[i].text);
      note_code(code, has_parameters);
      if (has_parameters) note_variables_passed_to(words[1].text, code);
    }
    if (!is_test && !(words[0].text == "pragma" && words[1].text == "unroll")) return;
    // A name under defined() is meant to be absent at times, which no value can express.
    for (std::size_t i = 0; i < code.size(); ++i) {
      const bool is_optional = text_at(code, i - 1) == "defined" || text_at(code, i - 2) == "defined";
      if (code[i].is_word() && !is_optional && text_at(code, i + 1) != "(") note_use(code[i].text, false, is_test);
    }
  }

  const Outline& outline_;
  std::set<std::string_view> declared_;
  std::set<std::string_view> types_;
  std::set<std::string_view> seen_;
  std::vector<UndefinedName> used_;
};

}  // namespace

std::vector<UndefinedName> undefined_names(const Outline& outline) { return NameUses(outline).undefined(); }

bool is_provided_name(std::string_view name) {
  static constexpr std::string_view words =
      "alignas and asm bool break case class constexpr const_cast continue decltype default defined delete do else "
      "enum "
      "explicit extern false final for friend goto if inline mutable namespace new noexcept not nullptr operator or "
      "override private protected public register reinterpret_cast return sizeof static static_cast struct switch "
      "template this true typedef typename union using virtual volatile while std cub thrust nvcuda cooperative_groups "
      "threadIdx blockIdx blockDim gridDim warpSize NULL NAN INFINITY CHAR_BIT kernel_tuner tex1D tex1Dfetch tex2D "
      "tex3D "
      "min max";
  const auto prefixes = split(
      "_ CU_ CUtensorMap cuda CUDA CUB_ cuFloat cuDouble cuComplex curand M_ FLT_ DBL_ INT_ UINT_ INT8_ INT16_ INT32_ "
      "INT64_ "
      "UINT8_ UINT16_ UINT32_ UINT64_ LONG_ LLONG_ ULONG_ ULLONG_ SHRT_ USHRT_ UCHAR_ SIZE_MAX HUGE_VAL MEMTUNE_",
      ' ');
  return is_among(name, words) || is_builtin_type(name) ||
         std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace memtune
