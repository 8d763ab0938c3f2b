#include "init/cpp_type.h"

#include <algorithm>

#include "base/names.h"
#include "expression/vector_type.h"

namespace memtune {
namespace {

using TypeKind = CppType::Kind;

constexpr int most_type_depth = 6;

bool is_qualifier(std::string_view word) {
  static constexpr std::string_view words =
      "const volatile struct class enum static extern typedef typename register inline constexpr mutable restrict "
      "__restrict alignas";
  return is_among(word, words) || (word.starts_with("__") && word.ends_with("__"));
}

bool is_integer_word(std::string_view word) { return is_among(word, "unsigned signed long short int char"); }

// C++ takes these words in any order.
std::string integer_spelling(const std::vector<std::string_view>& words) {
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  return fmt::format("{}{}", has("unsigned") ? 'u' : 'i', has("char") ? 8 : has("short") ? 16 : has("long") ? 64 : 32);
}

std::int64_t aligned(std::int64_t bytes, std::int64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

std::optional<CppType> provided_type(const std::string& name) {
  if (is_among(name, "cudaTextureObject_t CUtexObject")) return CppType{TypeKind::texture, name, 8, 8};
  if (is_among(name, "cudaSurfaceObject_t CUsurfObject")) return CppType{TypeKind::surface, name, 8, 8};
  if (is_among(name, "CUtensorMap CUtensorMap_st")) return CppType{TypeKind::tensor_map, name, 128, 64};
  if (const auto vector = find_vector_type(name))
    return CppType{TypeKind::vector, vector->cpp_name, vector->lanes * size_of(vector->lane), vector->alignment};
  static const std::map<std::string, std::string> other_spellings{{"clock_t", "i64"},
                                                                  {"c10::Half", "f16"},
                                                                  {"at::Half", "f16"},
                                                                  {"c10::BFloat16", "bf16"},
                                                                  {"at::BFloat16", "bf16"}};
  const auto other = other_spellings.find(name);
  const auto element = find_type(other != other_spellings.end() ? other->second : name);
  if (!element) return std::nullopt;
  return CppType{TypeKind::element, name_of(*element), size_of(*element), size_of(*element)};
}

}  // namespace

CppType CppType::as_elements() const {
  if (kind == Kind::element || kind == Kind::vector) return {kind, name, bytes, alignment};
  CppType byte{Kind::element, "u8", 1, 1};
  if (kind != Kind::structure || parts.empty()) return byte;
  std::set<std::string> lanes;
  std::int64_t filled = 0;
  for (const CppType& member : parts) {
    const CppType elements = member.as_elements();
    lanes.insert(elements.kind == Kind::vector ? name_of(find_vector_type(elements.name)->lane) : elements.name);
    filled += member.bytes * std::max<std::int64_t>(member.count, 1);
  }
  return lanes.size() == 1 && filled == bytes ? provided_type(*lanes.begin()).value_or(byte) : byte;
}

// What comes before a declaration's stars and its name.
struct TypeReader::Specifiers {
  std::string name;  // with its scopes and template arguments
  std::string_view last_word;
  std::vector<Code> template_arguments;
  bool is_const = false;
  std::size_t length = 0;
};

TypeReader::Specifiers TypeReader::specifiers_of(Code code) const {
  Specifiers found;
  std::vector<std::string_view> integer_words;
  for (std::size_t& i = found.length; i < code.size(); ++i) {
    const std::string_view word = code[i].text;
    const std::vector<Code>& macro = constants_.definitions_of(word);
    const bool hides_qualifiers = !macro.empty() && std::ranges::all_of(macro[0], is_qualifier, &CodeToken::text);
    if (is_qualifier(word) || hides_qualifiers) {
      found.is_const = found.is_const || word == "const";
      if (text_at(code, i + 1) == "(" && word != "const") i = closing_of(code, i + 1);
    } else if (is_integer_word(word) && found.name.empty()) {
      integer_words.push_back(word);
    } else if (word == "::" ||
               (code[i].is_word() && integer_words.empty() && (found.name.empty() || found.name.ends_with("::")))) {
      found.name += word;
      found.last_word = word;
    } else if (word == "<" && closing_of(code, i) < code.size()) {
      found.template_arguments = items_after(code, i);
      found.name += text_of_code(code.subspan(i, closing_of(code, i) + 1 - i));
      i = closing_of(code, i);
    } else {
      break;
    }
  }
  found.length = std::min(found.length, code.size());
  if (!integer_words.empty()) found.name = integer_spelling(integer_words);
  return found;
}

std::optional<std::int64_t> TypeReader::number(Code code) const {
  const auto meaning = cpp_expression(code, [&](Code operand) -> std::optional<Expression> {
    const auto given = meanings_.find(text_of_code(operand));
    if (given == meanings_.end()) return constants_.expression_of(operand.back().text);
    return cpp_expression(Outline(given->second).code(), [](Code /*name*/) { return std::nullopt; });
  });
  return whole_number(meaning);
}

CppType TypeReader::declared(CppType type, Code declarator) const {
  // Far past any struct that is passed by value, and small enough that products cannot overflow.
  constexpr std::int64_t most_elements = 1 << 24;
  std::string own_name;
  std::int64_t count = type.count;
  for (std::size_t i = 0; i < declarator.size() && declarator[i].text != "="; ++i) {
    const std::string_view text = declarator[i].text;
    if (text == "*") type = {.kind = TypeKind::pointer, .bytes = 8, .alignment = 8, .parts = {std::move(type)}};
    if (text == "*") count = 0;
    if (text == "const") type.is_const = true;
    if (text == ":" || text == "&") type = {};
    if (declarator[i].is_word() && !is_qualifier(text) && constants_.definitions_of(text).empty()) own_name = text;
    if (declarator[i].is_word() && own_name.empty() && !is_qualifier(text) && i + 1 == declarator.size())
      own_name = text;
    if (text == "(") {
      const std::size_t closing = closing_of(declarator, i);
      const bool is_function = text_at(declarator, closing + 1) == "(";
      type = declared(std::move(type), declarator.subspan(i + 1, closing - i - 1));
      if (is_function) type = {.kind = TypeKind::function, .bytes = 8, .alignment = 8, .own_name = type.own_name};
      return type;
    }
    if (text != "[") continue;
    const std::size_t closing = closing_of(declarator, i);
    const std::int64_t extent = number(declarator.subspan(i + 1, closing - i - 1)).value_or(-1);
    const bool is_known = count >= 0 && extent > 0 && extent <= most_elements / std::max<std::int64_t>(count, 1);
    count = is_known ? std::max<std::int64_t>(count, 1) * extent : -1;
    i = closing;
  }
  type.own_name = own_name;
  type.count = count;
  return type;
}

CppType TypeReader::structure(Code head, std::span<const Declaration> members) const {
  CppType whole{.kind = TypeKind::structure};
  bool is_sized = true;
  for (std::size_t i = 0; i + 1 < head.size(); ++i) {
    if (is_among(head[i].text, "alignas __align__") && head[i + 1].text == "(")
      whole.alignment = std::max<std::int64_t>(
          number(head.subspan(i + 1, std::min(closing_of(head, i + 1), head.size() - 1) - i)).value_or(1), 1);
  }
  for (const Declaration& member : members) {
    if (mentions(member.code.first(member.head), "virtual")) return {};
    const bool defines_type = member.kind == Declaration::Kind::type &&
                              (is_among(member.code[0].text, "typedef using friend") || mentions(member.code, "{"));
    if (member.kind == Declaration::Kind::function || defines_type ||
        mentions(member.code.first(member.head), "static") || member.code[0].text == "static_assert")
      continue;
    const Specifiers specifiers = specifiers_of(member.code);
    const CppType base = named(specifiers);
    for (std::size_t first = specifiers.length, i = first; i < member.code.size(); ++i) {
      if (member.code[i].depth != member.code[0].depth || !is_among(member.code[i].text, ", ;")) continue;
      const Code declarator = member.code.subspan(first, i - first);
      CppType part = declared(base, {declarator.begin(), std::ranges::find(declarator, "{", &CodeToken::text)});
      if (part.kind == TypeKind::unknown || part.count < 0 || part.own_name.empty()) return {};
      is_sized = is_sized && part.bytes > 0;
      part.offset = aligned(whole.bytes, part.alignment);
      whole.bytes = part.offset + part.bytes * std::max<std::int64_t>(part.count, 1);
      if (whole.bytes > INT32_MAX) return {};
      whole.alignment = std::max(whole.alignment, part.alignment);
      whole.parts.push_back(std::move(part));
      first = i + 1;
    }
  }
  whole.bytes = is_sized ? aligned(std::max<std::int64_t>(whole.bytes, 1), whole.alignment) : 0;
  return whole;
}

CppType TypeReader::defined_by(const Declaration& declaration, const Specifiers& use) const {
  Code code = declaration.code;
  TypeReader inner = *this;
  if (text_at(code, 0) == "template" && text_at(code, 1) == "<") {
    const std::vector<Code> parameters = items_after(code, 1);
    for (std::size_t i = 0; i < std::min(parameters.size(), use.template_arguments.size()); ++i) {
      const auto end = std::ranges::find(parameters[i], "=", &CodeToken::text);
      const std::string given = text_of_code(use.template_arguments[i]);
      if (end != parameters[i].begin())
        inner.meanings_[std::string((end - 1)->text)] = meanings_.contains(given) ? meanings_.at(given) : given;
    }
    code = code.subspan(std::min(closing_of(code, 1) + 1, code.size()));
  }
  const Code head(code.begin(),
                  std::ranges::find_if(code, [](const CodeToken& token) { return is_among(token.text, "{ ;"); }));
  if (text_at(code, 0) == "using") return head.size() > 3 ? inner.read(head.subspan(3)) : CppType();
  if (mentions(head, "enum")) {
    const auto base = std::ranges::find(head, ":", &CodeToken::text);
    return base == head.end() ? *provided_type("i32") : inner.read(Code(base + 1, head.end()));
  }
  if (text_at(code, head.size()) != "{") return mentions(head, "typedef") ? inner.read(head) : CppType();
  // Where a union's or a derived class's members lie is not worked out.
  return mentions(head, "union") || mentions(head, ":") ? CppType() : inner.structure(head, declaration.members);
}

CppType TypeReader::named(const Specifiers& specifiers) const {
  const auto look_up = [&]() -> CppType {
    if (const auto given = meanings_.find(specifiers.name); given != meanings_.end())
      return given->second == given->first ? CppType{TypeKind::element, given->first} : read(given->second);
    if (auto provided = provided_type(specifiers.name)) return *provided;
    if (const auto& macro = constants_.definitions_of(specifiers.name); !macro.empty()) return read(macro.back());
    for (const Declaration& declaration : outline_.declarations()) {
      if (declaration.kind != Declaration::Kind::type ||
          std::ranges::count(declaration.names, specifiers.last_word) == 0)
        continue;
      if (CppType type = defined_by(declaration, specifiers); type.kind != TypeKind::unknown) return type;
    }
    return {};
  };
  CppType type = ++depth_ <= most_type_depth ? look_up() : CppType();
  --depth_;
  if (type.name.empty()) type.name = specifiers.name;
  type.is_const = type.is_const || specifiers.is_const;
  return type;
}

CppType TypeReader::read(Code declaration) const {
  const Specifiers specifiers = specifiers_of(declaration);
  return declared(named(specifiers), declaration.subspan(specifiers.length));
}

}  // namespace memtune
