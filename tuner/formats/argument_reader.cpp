#include "formats/argument_reader.h"

#include <algorithm>

#include "base/names.h"
#include "expression/element_type.h"
#include "formats/expression_reader.h"

namespace memtune {
namespace {

template <NamedEnum Enum>
Enum read_enum(const Node& node, std::string_view what) {
  const std::string& word = node.scalar();
  return node.placing_errors([&] { return parse_name<Enum>(word, what); });
}

Expression read_type(const Node& node, const Space& space) {
  Expression type = ExpressionReader(space).read_value(node, Sees::problem, "a type");
  if (type.op() == Op::literal) node.placing_errors([&] { return to_type(type.literal()); });
  return type;
}

FillRule read_fill(const Node& node, const Space& space) {
  const ExpressionReader reader(space);
  const int own_stream = static_cast<int>(space.arguments.size());
  if (node.kind == Node::Kind::empty || node.text == "random") return {.stream = own_stream};
  if (!node.is_map()) return {FillKind::constant, {reader.read(node, Sees::device, "a fill")}};
  node.allow_only({"constant", "range", "formula", "file", "like"});
  if (node.keys.size() != 1) throw node.error("a fill takes one of constant, range, formula, file and like");
  const Node& value = node.items[0];
  if (node.keys[0].text == "like") {
    const Argument& other = space.arguments[find_argument(value, space)];
    if (!other.is_buffer() || !is_input(other.role)) throw value.error("'{}' is not an input buffer", value.text);
    return other.fill;
  }
  FillRule fill{.kind = read_enum<FillKind>(node.keys[0], "fill"), .stream = own_stream};
  if (fill.kind == FillKind::file) {
    fill.file = space.path.parent_path() / value.scalar();
  } else if (fill.kind == FillKind::range) {
    fill.operands = reader.read_extents(value, Sees::device, "a range");
    if (fill.operands.size() != 2) throw value.error("a range takes two values: [low, high]");
  } else {
    fill.operands = {reader.read(value, Sees::device, "a fill", fill.kind == FillKind::formula ? "i" : "")};
  }
  return fill;
}

ToleranceRule read_tolerance(const Node& node, const ExpressionReader& reader) {
  if (!node.is_map()) {
    if (node.text == "auto") return {.is_automatic = true};
    const Expression both = reader.read(node, Sees::device, "a tolerance");
    return {both, both};
  }
  node.allow_only({"absolute", "relative", "of_signal", "ulps"});
  const auto part = [&](std::string_view key) {
    return reader.read_optional(node, key, Sees::device).value_or(Expression());
  };
  return {part("absolute"), part("relative"), part("of_signal"), part("ulps")};
}

std::optional<Texture> read_texture(const Node& node) {
  if (!node.is_map()) return node.boolean() ? std::optional(Texture{}) : std::nullopt;
  node.allow_only({"filter", "address", "normalized"});
  Texture texture;
  if (const Node* filter = node.find("filter")) texture.filter = read_enum<TextureFilter>(*filter, "filter");
  if (const Node* address = node.find("address")) texture.address = read_enum<TextureAddress>(*address, "address mode");
  if (const Node* normalized = node.find("normalized")) texture.normalized = normalized->boolean();
  if (!texture.normalized && (texture.address == TextureAddress::wrap || texture.address == TextureAddress::mirror)) {
    throw node.error("CUDA ignores the address mode '{}' unless 'normalized' is true", name_of(texture.address));
  }
  return texture;
}

void refuse_keys(const Node& node, std::initializer_list<std::string_view> keys, std::string_view owner) {
  for (const auto& [key, value] : node.fields()) {
    if (std::ranges::count(keys, key->text) > 0) throw key->error("'{}' does not apply to {}", key->text, owner);
  }
}

void read_layout(const Node& node, const ExpressionReader& reader, Argument& buffer) {
  const Node* count = node.find("count");
  const Node* shape = node.find("shape");
  if ((count == nullptr) == (shape == nullptr)) throw node.error("a buffer needs either a 'count' or a 'shape'");
  const Sees sees = buffer.role == Role::scratch ? Sees::parameters : Sees::device;
  buffer.shape = count != nullptr ? std::vector{reader.read(*count, sees, "a count")}
                                  : reader.read_extents(*shape, sees, "a shape");
  if (buffer.shape.size() == 1) refuse_keys(node, {"pitch"}, "a buffer of one dimension");
  buffer.pitch = reader.read_optional(node, "pitch", Sees::device);
  buffer.align = reader.read_optional(node, "align", Sees::parameters);
}

void read_input(const Node& node, const Space& space, Argument& buffer) {
  const Node* fill = node.find("fill");
  buffer.fill = read_fill(fill != nullptr ? *fill : Node{}, space);
  if (const Node* constant = node.find("constant")) buffer.constant = constant->boolean();
  if (const Node* texture = node.find("texture")) buffer.texture = read_texture(*texture);
  if (buffer.constant) refuse_keys(node, {"texture", "pitch", "align"}, "a __constant__ array");
  if (buffer.texture) refuse_keys(node, {"pitch", "align"}, "a texture");
}

void read_expected(const Node& node, const Space& space, Argument& buffer) {
  if (node.is_map()) {
    node.allow_only({"file", "formula"});
    if (node.keys.size() != 1) throw node.error("'expected' takes one of file and formula");
  }
  const Node& value = node.is_map() ? node.items[0] : node;
  if (node.is_map() && node.keys[0].text == "formula") {
    buffer.expected_formula = ExpressionReader(space).read(value, Sees::device, "an expected formula", "i");
  } else {
    buffer.expected_file = space.path.parent_path() / value.scalar();
  }
}

void read_output(const Node& node, const Space& space, Argument& buffer) {
  const ExpressionReader reader(space);
  if (const Node* tolerance = node.find("tolerance")) {
    buffer.tolerance = read_tolerance(*tolerance, reader);
    const bool is_integer = buffer.type.op() == Op::literal && !is_float(to_type(buffer.type.literal()));
    const bool is_in_steps = tolerance->is_map() && tolerance->keys.size() == 1 && tolerance->keys[0].text == "ulps";
    if (is_integer && !is_in_steps)
      throw tolerance->error(
          "this 'tolerance' does not apply to integers, which compare exactly or within {{ulps: N}}");
  }
  if (const Node* order = node.find("order")) buffer.is_unordered = order->one_of({"fixed", "any"}, "order") == "any";
  if (buffer.is_unordered) refuse_keys(node, {"check"}, "an output in any order");
  if (const Node* exact = node.find("exact_on_integers")) buffer.exact_on_integers = exact->boolean();
  if (const Node* expected = node.find("expected")) read_expected(*expected, space, buffer);
  const Node* check = node.find("check");
  if (check == nullptr) return;
  check->allow_only({"from", "to"});
  for (const auto& [key, value] : check->fields()) {
    auto& corner = key->text == "from" ? buffer.check_from : buffer.check_to;
    corner = reader.read_extents(*value, Sees::device, "a checked range");
    if (corner.size() != buffer.shape.size()) throw value->error("'{}' needs one value for each extent", key->text);
  }
}

}  // namespace

Argument read_argument(const Node& node, const Space& space) {
  node.allow_only({"name", "type", "value", "role", "count", "shape", "pitch", "align", "fill", "tolerance",
                   "exact_on_integers", "check", "expected", "order", "constant", "texture"});
  const ExpressionReader reader(space);
  Argument argument{
      .name = read_name(node.at("name")), .origin = node.origin, .type = read_type(node.at("type"), space)};
  if (std::ranges::count(space.arguments, argument.name, &Argument::name) > 0) {
    throw node.at("name").error("two arguments are named '{}'", argument.name.str());
  }
  argument.value = reader.read_optional(node, "value", Sees::parameters);
  if (argument.value) {
    for (const Node& key : node.keys) {
      if (key.text != "name" && key.text != "type" && key.text != "value") refuse_keys(node, {key.text}, "a scalar");
    }
    return argument;
  }
  if (node.find("role") == nullptr) throw node.error("an argument needs a 'value' (a scalar) or a 'role' (a buffer)");
  argument.role = read_enum<Role>(node.at("role"), "role");
  const std::string owner = fmt::format("a buffer whose role is '{}'", name_of(argument.role));
  if (!is_input(argument.role)) refuse_keys(node, {"fill"}, owner);
  if (!is_output(argument.role))
    refuse_keys(node, {"tolerance", "exact_on_integers", "check", "expected", "order"}, owner);
  if (argument.role != Role::in) refuse_keys(node, {"constant", "texture"}, owner);
  if (argument.role == Role::scratch) refuse_keys(node, {"pitch"}, owner);
  read_layout(node, reader, argument);
  if (is_input(argument.role)) read_input(node, space, argument);
  if (is_output(argument.role)) read_output(node, space, argument);
  return argument;
}

std::size_t find_argument(const Node& node, const Space& space) {
  std::vector<std::string> names;
  for (const Argument& argument : space.arguments) {
    if (argument.name.str() == node.scalar()) return names.size();
    names.push_back(argument.name.str());
  }
  throw node.error("unknown argument '{}'{}", excerpt(node.scalar()), suggestion(node.text, names));
}

}  // namespace memtune
