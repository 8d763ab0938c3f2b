#include "source/cpp_declarations.h"

#include <algorithm>

namespace memtune {
namespace {

constexpr std::size_t max_followed_macros = 256;

// A word whose parentheses hold no parameters.
bool is_attribute(std::string_view word) {
  return (word.starts_with("__") && word.ends_with("__")) || is_among(word, "alignas decltype __declspec _Pragma");
}

std::size_t after_template_head(Code code) {
  std::size_t start = 0;
  while (text_at(code, start) == "template" && text_at(code, start + 1) == "<") start = closing_of(code, start + 1) + 1;
  return start;
}

// The names of a declaration that is no function: each word that ends a declarator, and a plain enum's values.
std::vector<std::string_view> declared_names(Code code) {
  std::vector<std::string_view> names;
  bool in_initializer = false;
  bool in_bases = false;
  for (std::size_t i = after_template_head(code); i < code.size(); ++i) {
    const std::string_view text = code[i].text;
    const std::string_view next = text_at(code, i + 1);
    if (text == "{" && mentions(code.first(i), "enum")) {
      for (const Code item : items_after(code, i)) names.push_back(item[0].text);
    }
    if (text == "(" && next == "*") names.push_back(text_at(code, i + 2));
    const bool is_specialised = next == "<" && is_among(text_at(code, i - 1), "struct class union");
    if (code[i].is_word() && !in_initializer && !in_bases &&
        (is_specialised || is_among(next, "; , [ = { : final __attribute__"))) {
      names.push_back(text);
    }
    in_initializer = text == "=" || (in_initializer && text != ",");
    in_bases = text == ":" || (in_bases && text != "{");
    if (is_among(text, "( [ {") || (text == "<" && !in_initializer)) i = closing_of(code, i);
  }
  return names;
}

// A constructor's `a{1}, b{2} {` has closing braces that end nothing.
std::size_t declaration_length(Code code, bool is_function) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].depth != code[0].depth) continue;
    if (code[i].text == ";" || (is_function && code[i].text == "}" && !is_among(text_at(code, i + 1), ", { ;")))
      return i + 1;
  }
  return code.size();
}

}  // namespace

bool mentions(Code code, std::string_view text) {
  return std::ranges::find(code, text, &CodeToken::text) != code.end();
}

std::size_t closing_of(Code code, std::size_t opening) {
  const bool is_angle = code[opening].text == "<";
  int angles = 1;
  for (std::size_t i = opening + 1; i < code.size(); ++i) {
    if (code[i].depth > code[opening].depth) continue;
    if (!is_angle) {
      if (is_among(code[i].text, ") ] }")) return i;
    } else if (code[i].text == ";") {
      return i - 1;
    } else {
      angles += int{code[i].text == "<"} - int{code[i].text == ">"};
      if (angles == 0) return i;
    }
  }
  return code.size();
}

std::vector<Code> items_after(Code code, std::size_t opening) {
  const std::size_t end = closing_of(code, opening);
  std::vector<Code> items;
  for (std::size_t start = opening + 1, i = start; i <= end; ++i) {
    if (i == end || code[i].text == ",") {
      if (i > start) items.push_back(code.subspan(start, i - start));
      start = i + 1;
    } else if (is_among(code[i].text, "( [ { <")) {
      if (const std::size_t close = closing_of(code, i); close < end) i = close;
    }
  }
  return items;
}

std::vector<IntegerConstants> integer_constants(Code code) {
  std::vector<IntegerConstants> found;
  for (std::size_t name = 1; name + 3 < code.size(); ++name) {
    if (code[name + 1].text != "=") continue;
    std::size_t first = name;
    while (is_among(text_at(code, first - 1),
                    "static inline const constexpr int unsigned long short size_t uint uint32_t int32_t std ::"))
      --first;
    const Code type = code.subspan(first, name - first);
    const bool stands_alone = first == 0 || is_among(code[first - 1].text, "; { }");
    if (!stands_alone || !(mentions(type, "const") || mentions(type, "constexpr"))) continue;
    IntegerConstants constants;
    std::size_t start = name;
    for (std::size_t i = name; i < code.size() && constants.statement.empty(); ++i) {
      if (code[i].text != ";" && (code[i].text != "," || code[i].depth != code[name].depth)) continue;
      constants.declarators.push_back(code.subspan(start, i - start));
      start = i + 1;
      if (code[i].text == ";") constants.statement = code.subspan(first, start - first);
    }
    if (constants.statement.empty()) break;
    found.push_back(std::move(constants));
    name = start;
  }
  return found;
}

bool is_plain_constant(Code declarator) {
  return declarator.size() == 3 && declarator[1].text == "=" && declarator[2].kind == CppToken::Kind::number;
}

Outline::Outline(const std::vector<CppToken>& tokens) {
  for (const CppToken& token : tokens) {
    if (token.kind != CppToken::Kind::directive) continue;
    directives_.push_back(token);
    const std::vector<CppToken> words = directive_tokens(token);
    if (!directive_is(words, "define") || words.size() < 2) continue;
    std::vector<CodeToken>& body = macros_[words[1].text];
    for (const CppToken& word : std::span(words).subspan(2)) body.push_back({word});
  }
  NestedCode nested = nest_by_brackets(tokens);
  code_ = std::move(nested.code);
  if (nested.is_paired) add_declarations(code_, "", declarations_);
}

void Outline::add_declarations(Code code, const std::string& scope, std::vector<Declaration>& found) const {
  while (!code.empty()) {
    std::size_t length = 1;
    const std::size_t first = code[0].text == "inline" ? 1 : 0;
    const bool is_namespace = text_at(code, first) == "namespace" && text_at(code, first + 2) != "=";
    if (is_namespace || (code[0].text == "extern" && text_at(code, 2) == "{")) {
      std::size_t opening = first + 1;
      std::string name;
      while (opening < code.size() && code[opening].text != "{") name += code[opening++].text;
      if (opening == code.size()) return;
      length = closing_of(code, opening) + 1;
      add_declarations(code.subspan(opening + 1, length - opening - 2),
                       is_namespace && !name.empty() ? scope + name + "::" : scope, found);
    } else if (is_among(code[0].text, "public private protected")) {
      length = 2;
    } else if (code[0].text != ";") {
      found.push_back(first_declaration(code));
      found.back().scope = scope;
      length = found.back().code.size();
    }
    code = code.subspan(std::min(length, code.size()));
  }
}

// The length of a use of a macro that stands for whole declarations, or 0.
std::size_t Outline::macro_statement_length(Code code) const {
  const auto macro = macros_.find(code[0].text);
  if (macro == macros_.end()) return 0;
  const std::size_t length = text_at(code, 1) == "(" ? std::min(closing_of(code, 1) + 1, code.size()) : 1;
  const bool is_whole = mentions(macro->second, "{") || mentions(macro->second, "}") || mentions(macro->second, ";");
  return is_whole || text_at(code, length) == ";" ? length : 0;
}

Declaration Outline::first_declaration(Code code) const {
  using Kind = Declaration::Kind;
  if (const std::size_t length = macro_statement_length(code)) return {Kind::other, code.first(length), length};
  Declaration declaration;
  std::string_view name;
  std::size_t& head = declaration.head;
  for (head = after_template_head(code); head < code.size() && !is_among(code[head].text, "= { ;"); ++head) {
    const std::string_view text = code[head].text;
    const bool is_call = text == "(" && !name.empty() && !is_attribute(name) && text_at(code, head + 1) != "*";
    if (text == "operator" ||
        (is_call && (!macros_.contains(name) || is_among(text_at(code, closing_of(code, head) + 1), "( { ;")))) {
      declaration.kind = Kind::function;
      declaration.names = {is_call ? name : text};
      break;
    }
    if (code[head].is_word()) name = text;
    if (text == "(" && text_at(code, head + 1) == "*") name = {};
    if (is_among(text, "( [ <")) head = closing_of(code, head);
  }
  code = declaration.code = code.first(declaration_length(code, declaration.kind == Kind::function));
  head = std::min(head, code.size());
  const Code specifiers = code.first(head).subspan(std::min(after_template_head(code), head));
  if (code[0].text == "static_assert" || text_at(code, 1) == "namespace" || code[0].text == "namespace") {
    return {Kind::other, code, head};
  }
  if (declaration.kind == Kind::function && !mentions(specifiers, "typedef")) return declaration;
  const auto is_type_word = [](const CodeToken& token) {
    return is_among(token.text, "struct class union enum typedef using concept");
  };
  declaration.kind = std::ranges::any_of(specifiers, is_type_word) ? Kind::type : Kind::variable;
  for (const std::string_view declared : declared_names(code)) declaration.names.push_back(declared);
  if (declaration.kind == Kind::type && text_at(code, head) == "{" && !mentions(specifiers, "enum")) {
    add_declarations(code.subspan(head + 1, closing_of(code, head) - head - 1), "", declaration.members);
  }
  return declaration;
}

bool Outline::expands_to(Code code, const WordTest& is_wanted, std::set<std::string_view>& followed) const {
  return std::ranges::any_of(code, [&](const CodeToken& token) {
    if (is_wanted(token.text)) return true;
    const auto macro = macros_.find(token.text);
    return macro != macros_.end() && followed.size() < max_followed_macros && followed.insert(token.text).second &&
           expands_to(macro->second, is_wanted, followed);
  });
}

std::vector<const Declaration*> Outline::kernels() const {
  std::vector<const Declaration*> found;
  for (const Declaration& declaration : declarations_) {
    if (declaration.kind != Declaration::Kind::function || !mentions(declaration.code, "{")) continue;
    if (is_marked(declaration, "__global__")) found.push_back(&declaration);
  }
  return found;
}

bool Outline::expands_to(Code code, const WordTest& is_wanted) const {
  std::set<std::string_view> followed;
  return expands_to(code, is_wanted, followed);
}

bool Outline::is_marked(const Declaration& declaration, std::string_view word) const {
  return expands_to(declaration.code.first(declaration.head), [&](std::string_view each) { return each == word; });
}

}  // namespace memtune
