#include "source/host_code.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "source/definitions.h"

namespace memtune {
namespace {

// A copy of a text from which parts are taken out, except for their line ends.
class Eraser {
 public:
  explicit Eraser(std::string_view original) : original_(original), text_(original) {}

  void erase(const CppToken& first, const CppToken& last) {
    const auto end = text_.begin() + (last.text.data() - original_.data()) + std::ssize(last.text);
    std::replace_if(
        text_.begin() + (first.text.data() - original_.data()), end, [](char c) { return c != '\n'; }, '\0');
  }
  void restore(const CppToken& token) {
    std::ranges::copy(token.text, text_.begin() + (token.text.data() - original_.data()));
  }

  std::string finish() {
    std::erase(text_, '\0');
    return std::move(text_);
  }

 private:
  std::string_view original_;
  std::string text_;
};

bool uses_host_facilities(Code code) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    const std::string_view text = code[i].text;
    const bool is_launch = text == "<" && text_at(code, i + 1) == "<" && text_at(code, i + 2) == "<";
    const bool is_runtime_call =
        text.size() > 4 && text.starts_with("cuda") && text[4] <= 'Z' && text_at(code, i + 1) == "(";
    const bool is_qualified = text_at(code, i - 1) == "::" || text_at(code, i + 1) == "<";
    if (is_launch || is_runtime_call || is_among(text, "throw cout cerr ostream fprintf")) return true;
    if (is_qualified && is_among(text, "vector string chrono unique_ptr shared_ptr")) return true;
  }
  return false;
}

// What device code uses, found by following names from the declarations that are marked for the device.
class Reach {
 public:
  Reach(const Outline& outline, const std::set<std::string>& wanted) : outline_(outline) {
    for (const Declaration& declaration : outline.declarations()) {
      if (is_for_device(declaration)) device_names_.insert(declaration.names.begin(), declaration.names.end());
    }
    for (const std::string& name : wanted) note(name, true);
    while (grow(outline.declarations(), nullptr)) {
    }
  }

  bool keeps(const Declaration& declaration) const { return kept_.contains(&declaration); }
  bool has_word(std::string_view word) const { return words_.contains(word); }

 private:
  using Kind = Declaration::Kind;

  bool is_for_device(const Declaration& declaration) const {
    for (const char* mark : {"__global__", "__device__", "__constant__", "__shared__", "__managed__"}) {
      if (outline_.is_marked(declaration, mark)) return true;
    }
    // A library's own macro, such as CUTLASS_HOST_DEVICE.
    return declaration.kind == Kind::function &&
           std::ranges::any_of(declaration.code.first(declaration.head),
                               [](const CodeToken& token) { return token.text.ends_with("_DEVICE"); });
  }

  void note(std::string_view word, bool is_called) {
    if (is_called) called_.insert(word);
    if (words_.insert(word).second && outline_.macros().contains(word)) unread_macros_.push_back(word);
  }

  void note_words(Code code) {
    for (std::size_t i = 0; i < code.size(); ++i) {
      if (code[i].is_word()) note(code[i].text, i + 1 == code.size() || is_among(code[i + 1].text, "( <"));
      pastes_ = pastes_ || code[i].text == "##";
    }
  }

  bool is_named(const Declaration& declaration, const std::set<std::string_view>& used) const {
    return std::ranges::any_of(declaration.names, [&](std::string_view name) {
      // A pasted name, such as Pack##N, begins with a word that is written out.
      for (std::size_t length = 2; pastes_ && length < name.size(); ++length) {
        if (words_.contains(name.substr(0, length))) return true;
      }
      return used.contains(name);
    });
  }

  // NVRTC takes an unmarked function for a device function, so one that device code calls stays.
  bool needs_function(const Declaration& function, const Declaration* owner) const {
    const std::string_view name = function.names[0];
    if (outline_.is_marked(function, "__host__") || uses_host_facilities(function.code)) return false;
    if (name == "operator") return owner != nullptr || outline_.is_marked(function, "constexpr");
    if (owner != nullptr) return called_.contains(name) || std::ranges::count(owner->names, name) > 0;
    if (outline_.is_marked(function, "constexpr") || function.code.back().text == ";")
      return is_named(function, words_) && !device_names_.contains(name);
    return called_.contains(name) && !device_names_.contains(name);
  }

  bool needs(const Declaration& declaration, const Declaration* owner) const {
    if (is_for_device(declaration)) return true;
    if (declaration.kind == Kind::function) return needs_function(declaration, owner);
    if (owner != nullptr) return true;
    if (declaration.kind == Kind::type) return is_named(declaration, words_);
    if (uses_host_facilities(declaration.code)) return false;
    if (declaration.kind == Kind::variable) {
      return is_named(declaration, words_) &&
             (outline_.is_marked(declaration, "const") || outline_.is_marked(declaration, "constexpr"));
    }
    const auto macro = outline_.macros().find(declaration.code[0].text);
    if (macro != outline_.macros().end()) return !uses_host_facilities(macro->second);
    // What is left is a static_assert, or a namespace's alias or using-directive.
    if (declaration.code[0].text == "namespace") return has_word(text_at(declaration.code, 1));
    return declaration.code[0].text != "using" || !is_among(text_at(declaration.code, 2), "thrust torch at cv");
  }

  // Uses follow definitions, so going backwards finds most in one pass.
  bool grow(const std::vector<Declaration>& declarations, const Declaration* owner) {
    bool grew = false;
    for (auto declaration = declarations.rbegin(); declaration != declarations.rend(); ++declaration) {
      if (!keeps(*declaration) && needs(*declaration, owner)) {
        grew = kept_.insert(&*declaration).second;
        note_words(declaration->members.empty() ? declaration->code : declaration->code.first(declaration->head));
      }
      while (!unread_macros_.empty()) {
        const Code body = outline_.macros().at(unread_macros_.back());
        unread_macros_.pop_back();
        note_words(body);
        grew = true;
      }
      if (keeps(*declaration) && grow(declaration->members, &*declaration)) grew = true;
    }
    return grew;
  }

  const Outline& outline_;
  std::set<const Declaration*> kept_;
  std::set<std::string_view> device_names_;
  std::set<std::string_view> words_;
  std::set<std::string_view> called_;
  std::vector<std::string_view> unread_macros_;
  bool pastes_ = false;
};

void erase_unreached(const std::vector<Declaration>& declarations, const Reach& reach, Eraser& eraser) {
  for (const Declaration& declaration : declarations) {
    if (reach.keeps(declaration)) {
      erase_unreached(declaration.members, reach, eraser);
    } else {
      eraser.erase(declaration.code.front(), declaration.code.back());
    }
  }
}

// An #if may reach out of the erased code that it begins in, but a loop's pragma goes with its loop.
bool outlives_its_code(const std::vector<CppToken>& words) {
  return words.size() < 2 || words[0].text != "pragma" || !is_among(words[1].text, "unroll nounroll omp acc");
}

bool is_host_header(std::string_view name, const Reach& reach) {
  if (name.starts_with("thrust/")) return name.ends_with("_vector.h") || !reach.has_word("thrust");
  // Of the C++ library. Those from C, such as <cstdint>, also give names outside std.
  if (is_identifier(name) && !name.starts_with('c')) return !reach.has_word("std");
  const auto libraries = split(
      "sys/ unistd.h getopt.h pthread.h omp.h mpi.h windows.h cub/device/ cublas cudnn cufft cusparse "
      "cusolver curand.h nccl.h nvtx3/ nvToolsExt cuda_profiler_api.h helper_cuda.h helper_functions.h "
      "torch/ ATen/ c10/ pybind11/ Python.h opencv2/ gtest/",
      ' ');
  return std::ranges::any_of(libraries, [&](std::string_view library) { return name.starts_with(library); });
}

// Host code can do nothing with a variable of the device but hand it to CUDA, perhaps through wrappers of its own. So
// whichever it names, it is taken to fill, unless it plainly only reads it or asks for its size.
class HostAccesses {
 public:
  HostAccesses(const Outline& outline, Source& source)
      : outline_(outline),
        reach_(outline, {}),
        source_(source),
        reads_any_(source.text.find("cudaMemcpyFromSymbol") != std::string::npos) {}

  void note(const std::vector<Declaration>& declarations, const std::set<std::string_view>& variables) {
    for (const Declaration& declaration : declarations) {
      if (declaration.members.empty()) {
        if (!reach_.keeps(declaration)) note(declaration.code, variables);
        continue;
      }
      std::set<std::string_view> unhidden = variables;
      for (const Declaration& member : declaration.members) {
        for (const std::string_view name : member.names) unhidden.erase(name);
      }
      note(declaration.members, unhidden);
    }
  }

 private:
  void note(Code code, const std::set<std::string_view>& variables) {
    std::set<std::string_view> hidden;
    std::size_t read_until = 0;
    for (std::size_t i = 0; i < code.size(); ++i) {
      const std::string_view word = code[i].text;
      const bool is_call = text_at(code, i + 1) == "(";
      if (is_call && is_among(word, "sizeof decltype")) i = position_of_partner(code, i + 1);
      if (is_call && word.starts_with("cudaMemcpyFromSymbol")) read_until = position_of_partner(code, i + 1);
      const auto macro = outline_.macros().find(word);
      if (macro != outline_.macros().end() && followed_.insert(word).second) note(macro->second, variables);
      if (!variables.contains(word) || is_member_at(code, i)) continue;
      if (declares_variable_at(code, i)) hidden.insert(word);
      if (hidden.contains(word) && text_at(code, i - 1) != "::") continue;
      if (i >= read_until) source_.written_by_host.emplace(word);
      if (i < read_until ||
          (reads_any_ && !is_among(text_at(code, i - 2), "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync")))
        source_.read_by_host.emplace(word);
    }
  }

  // The tokens of a macro have no depths.
  static std::size_t position_of_partner(Code code, std::size_t opening) {
    std::size_t i = opening;
    for (int open = 1; open > 0 && ++i < code.size();) open += int{code[i].text == "("} - int{code[i].text == ")"};
    return i;
  }

  const Outline& outline_;
  Reach reach_;
  Source& source_;
  bool reads_any_;  // then a wrapper may be one that reads
  std::set<std::string_view> followed_;
};

}  // namespace

void note_host_accesses(Source& source) {
  const Outline outline(source.text);
  std::set<std::string_view> variables;
  for (const Declaration& declaration : outline.declarations()) {
    const bool is_on_device =
        outline.is_marked(declaration, "__device__") || outline.is_marked(declaration, "__constant__");
    if (declaration.kind == Declaration::Kind::function || !is_on_device || outline.is_marked(declaration, "constexpr"))
      continue;
    // Of a declaration that a macro makes, any word may be the name.
    const bool is_by_macro = declaration.kind == Declaration::Kind::other;
    for (const CodeToken& token : is_by_macro ? declaration.code.subspan(1) : Code()) {
      if (token.is_word()) variables.insert(token.text);
    }
    const bool is_read_only = outline.is_marked(declaration, "const") && mentions(declaration.code, "=") &&
                              !mentions(declaration.code.first(declaration.head), "*");
    if (!is_read_only) variables.insert(declaration.names.begin(), declaration.names.end());
  }
  // Where the brackets do not pair up, only a plain call can be told.
  for (std::size_t i = 0; outline.declarations().empty() && i < outline.code().size(); ++i) {
    if (outline.code()[i].text.starts_with("cudaMemcpyToSymbol"))
      source.written_by_host.emplace(text_at(outline.code(), i + 2));
  }
  if (!variables.empty()) HostAccesses(outline, source).note(outline.declarations(), variables);
}

void remove_other_kernels(Source& source, const std::set<std::string>& wanted) {
  // A pasted name could be any.
  if (source.text.find("##") != std::string::npos) return;
  const std::string original = source.text;
  const Outline outline(original);
  std::map<std::string_view, int> uses;
  for (const CodeToken& token : outline.code()) ++uses[token.text];
  for (const auto& [name, body] : outline.macros()) {
    ++uses[name];
    for (const CodeToken& token : body) ++uses[token.text];
  }
  Eraser eraser(original);
  for (const Declaration* kernel : outline.kernels()) {
    const std::string_view name = kernel->names[0];
    if (uses[name] != 1 || wanted.contains(std::string(name))) continue;
    eraser.erase(kernel->code.front(), kernel->code.back());
    for (const CppToken& directive : outline.directives()) {
      const bool is_inside = directive.text.data() > kernel->code.front().text.data() &&
                             directive.text.data() < kernel->code.back().text.data();
      if (is_inside && outlives_its_code(directive_tokens(directive))) eraser.restore(directive);
    }
  }
  source.text = eraser.finish();
}

void remove_includes(Source& source, const std::set<std::string>& headers) {
  const std::string original = std::move(source.text);
  Eraser eraser(original);
  for (const CppToken& token : cpp_tokens(original)) {
    if (token.kind != CppToken::Kind::directive) continue;
    if (headers.contains(std::string(included_name(directive_tokens(token)).value_or("")))) eraser.erase(token, token);
  }
  source.text = eraser.finish();
}

void remove_host_code(Source& source, const std::set<std::string>& wanted) {
  const std::string original = std::move(source.text);
  const Outline outline(original);
  Eraser eraser(original);
  if (!outline.declarations().empty()) {
    const Reach reach(outline, wanted);
    erase_unreached(outline.declarations(), reach, eraser);
    for (const CppToken& directive : outline.directives()) {
      const std::vector<CppToken> words = directive_tokens(directive);
      if (outlives_its_code(words)) eraser.restore(directive);
      if (const auto header = included_name(words); header && is_host_header(*header, reach))
        eraser.erase(directive, directive);
    }
    std::erase_if(source.system_includes, [&](const std::string& name) { return is_host_header(name, reach); });
  }
  source.text = eraser.finish();
  source.words = words_in(source.text);
  // NVRTC is given these names unasked, and a host header may have brought them; nvcc must be told.
  const auto include_for = [&](std::string_view prefixes, const char* header) {
    const auto is_used = [&](std::string_view prefix) {
      const auto found = source.words.lower_bound(std::string(prefix));
      return found != source.words.end() && found->starts_with(prefix);
    };
    if (std::ranges::any_of(split(prefixes, ' '), is_used) && std::ranges::count(source.system_includes, header) == 0) {
      source.system_includes.emplace_back(header);
    }
  };
  include_for(
      "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t uintptr_t INT32_ INT64_ UINT32_ UINT64_",
      "cstdint");
  include_for("FLT_ DBL_", "cfloat");
}

void remove_fixed_values(Source& source, const std::set<std::string>& macros) {
  const std::string original = std::move(source.text);
  const Outline outline(original);
  Eraser eraser(original);
  for (const CppToken& directive : outline.directives()) {
    const std::vector<CppToken> words = directive_tokens(directive);
    if (words.size() > 1 && words[0].text == "define" && macros.contains(std::string(words[1].text)))
      eraser.erase(directive, directive);
  }
  const auto gives_way = [&](Code declarator) {
    return is_plain_constant(declarator) && macros.contains(std::string(declarator[0].text));
  };
  for (const auto& [statement, declarators] : integer_constants(outline.code())) {
    // A comma stays only between two declarators that do.
    bool any_stays = false;
    for (const Code declarator : declarators) {
      const CodeToken& before = *(declarator.data() - 1);
      if (before.text == "," && (gives_way(declarator) || !any_stays)) eraser.erase(before, before);
      if (gives_way(declarator)) eraser.erase(declarator.front(), declarator.back());
      any_stays = any_stays || !gives_way(declarator);
    }
    if (!any_stays) eraser.erase(statement.front(), statement.back());
  }
  source.text = eraser.finish();
}

}  // namespace memtune
