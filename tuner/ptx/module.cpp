#include "ptx/module.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_ptx_word_character(char c) { return is_word_character(c) || c == '.' || c == '%' || c == '$'; }

const char* end_of(std::string_view token) { return token.data() + token.size(); }

// Most end with a semicolon or with their body, and a few directives with their line.
std::size_t declaration_length(Tokens tokens) {
  const bool is_one_line = is_among(tokens[0], ".version .target .address_size .file");
  bool has_body = false;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    if (is_one_line && std::string_view(end_of(token), tokens[i + 1].data()).find('\n') != std::string_view::npos)
      return i + 1;
    if (depth == 0) has_body = has_body || token == ".entry" || token == ".func" || token == ".section";
    depth += int{token == "{"} - int{token == "}"};
    const bool ends_pragma_of_head = has_body && i >= 2 && tokens[i - 2] == ".pragma";
    if (depth == 0 && ((token == ";" && !ends_pragma_of_head) || (token == "}" && has_body))) return i + 1;
  }
  return tokens.size();
}

PtxDeclaration declaration_of(Tokens tokens) {
  using Kind = PtxDeclaration::Kind;
  PtxDeclaration declaration{.text = {tokens.front().data(), end_of(tokens.back())}, .tokens = tokens};
  int parentheses = 0;
  for (const std::string_view token : tokens) {
    parentheses += int{token == "("} - int{token == ")"};
    if (parentheses > 0 || token == ")") continue;
    if (token == ".entry") declaration.kind = Kind::kernel;
    if (token == ".func" || token == ".alias") declaration.kind = Kind::function;
    if (is_among(token, ".global .const .shared")) declaration.kind = Kind::variable;
    if (token[0] == '.' || (token[0] >= '0' && token[0] <= '9')) continue;
    if (declaration.kind != Kind::directive) declaration.name = token;
    break;
  }
  return declaration;
}

// `is_finished` has the functions visited so far, and is false for those that the search is still inside.
bool leads_to_recursion(const PtxModule& module, const PtxDeclaration& function,
                        std::map<std::string_view, bool>& is_finished) {
  if (const auto [seen, is_new] = is_finished.emplace(function.name, false); !is_new) return !seen->second;
  for (const std::string_view token : Tokens(std::ranges::find(function.tokens, "{"), function.tokens.end())) {
    const PtxDeclaration* callee = module.find(token);
    if (callee == nullptr || callee->kind != PtxDeclaration::Kind::function) continue;
    if (leads_to_recursion(module, *callee, is_finished)) return true;
  }
  is_finished[function.name] = true;
  return false;
}

}  // namespace

std::vector<std::string_view> ptx_tokens(std::string_view text) {
  std::vector<std::string_view> tokens;
  const auto end_after = [&](std::string_view closing, std::size_t from) {
    return std::min(text.find(closing, from), text.size() - closing.size()) + closing.size();
  };
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    const char first = text[start];
    const char second = start + 1 < text.size() ? text[start + 1] : ' ';
    end = start + 1;
    if (first == '/' && (second == '/' || second == '*')) {
      end = end_after(second == '/' ? "\n" : "*/", start + 2);
      continue;
    }
    if (first == '"') end = end_after("\"", end);
    while (is_ptx_word_character(first) && end < text.size()) {
      const bool is_qualifier = text.substr(end).starts_with("::");  // as in ld.shared::cta
      if (!is_qualifier && !is_ptx_word_character(text[end])) break;
      end += is_qualifier ? 2 : 1;
    }
    if (first > ' ') tokens.push_back(text.substr(start, end - start));
  }
  return tokens;
}

bool PtxDeclaration::has(std::string_view token) const { return std::ranges::find(tokens, token) != tokens.end(); }

PtxModule::PtxModule(std::string_view text) : text_(text), tokens_(ptx_tokens(text)) {
  for (Tokens rest = tokens_; !rest.empty(); rest = rest.subspan(declarations_.back().tokens.size())) {
    const PtxDeclaration& added = declarations_.emplace_back(declaration_of(rest.first(declaration_length(rest))));
    if (!added.name.empty()) positions_[added.name] = declarations_.size() - 1;
  }
}

const PtxDeclaration* PtxModule::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &declarations_[found->second];
}

std::vector<const PtxDeclaration*> PtxModule::reached_from(std::span<const std::string> names) const {
  std::vector<const PtxDeclaration*> reached;
  std::set<const PtxDeclaration*> seen;
  const auto visit = [&](std::string_view name) {
    const PtxDeclaration* declaration = name[0] == '%' ? nullptr : find(name);
    if (declaration != nullptr && seen.insert(declaration).second) reached.push_back(declaration);
  };
  std::ranges::for_each(names, visit);
  for (std::size_t done = 0; done < reached.size();) std::ranges::for_each(reached[done++]->tokens, visit);
  return reached;
}

std::string PtxModule::only(std::span<const std::string> names) const {
  std::set<std::string_view> kept;
  for (const PtxDeclaration* declaration : reached_from(names)) kept.insert(declaration->name);
  std::string text;
  for (const PtxDeclaration& declaration : declarations_) {
    if (declaration.tokens[0] == ".target" && declaration.has("debug")) return std::string(text_);
    if (declaration.name.empty() || kept.contains(declaration.name)) (text += declaration.text) += '\n';
  }
  return text;
}

bool PtxModule::has_unbounded_stack(std::span<const std::string> kernels) const {
  const auto is_dynamic = [](std::string_view token) {
    return token == ".callprototype" || token == ".calltargets" || token.starts_with("alloca.");
  };
  std::map<std::string_view, bool> is_finished;
  return std::ranges::any_of(reached_from(kernels), [&](const PtxDeclaration* each) {
    return std::ranges::any_of(each->tokens, is_dynamic) ||
           (each->kind == PtxDeclaration::Kind::function && leads_to_recursion(*this, *each, is_finished));
  });
}

}  // namespace memtune
