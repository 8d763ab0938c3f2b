// Builds a Node tree from yaml-cpp's events. Its own tree would accept duplicate keys and cycles, and lose tags.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/text.h"
#include "formats/document.h"
#include "formats/yaml_mistakes.h"

namespace memtune {
namespace {

constexpr std::size_t max_document_nodes = 100'000;
constexpr std::size_t max_document_depth = 32;
constexpr std::size_t max_expanded_bytes = 16 * mebibyte;

// Parentheses opened and not closed.
std::ptrdiff_t open_parentheses(const std::string& text) {
  return std::ranges::count(text, '(') - std::ranges::count(text, ')');
}

// In [ceil_div(a, b)] the text after the comma has become an item, and in {x: ceil_div(a, b)} a key with no value.
void join_split_calls(Node& flow) {
  Node joined{flow.kind, flow.origin};
  std::ptrdiff_t open = 0;
  for (std::size_t i = 0; i < flow.items.size(); ++i) {
    const Node& piece = flow.is_map() ? flow.keys[i] : flow.items[i];
    if (open > 0 && piece.kind == Node::Kind::scalar && (!flow.is_map() || flow.items[i].kind == Node::Kind::empty)) {
      joined.items.back().text += ", " + piece.text;
      open += open_parentheses(piece.text);
      continue;
    }
    open = open_parentheses(flow.items[i].text);
    if (flow.is_map()) joined.keys.push_back(std::move(flow.keys[i]));
    joined.items.push_back(std::move(flow.items[i]));
  }
  flow = std::move(joined);
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, std::string file_name) : text_(text), file_name_(std::move(file_name)) {
    root_.origin = file_name_;
  }

  Node take_root() { return std::move(root_); }
  std::string origin(const YAML::Mark& mark) const {
    return fmt::format("{}:{}:{}", file_name_, mark.line + 1, mark.column + 1);
  }

  // At a stray comma, yaml-cpp would begin empty documents for ever.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(made(Node::Kind::empty, mark, ""), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node place{.origin = origin(mark)};
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw place.error("an alias refers to a node that contains it");
    count(found->second, place, open_.size());
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag == "!") refuse_unclosed_quote(text_, mark.pos, file_name_);
    add(made(Node::Kind::scalar, mark, tag, text), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open_.push_back({made(Node::Kind::list, mark, tag), anchor, style == YAML::EmitterStyle::Flow});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open_.push_back({made(Node::Kind::map, mark, tag), anchor, style == YAML::EmitterStyle::Flow});
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Node node;
    YAML::anchor_t anchor;
    bool is_flow;
  };

  Node made(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, const std::string& text = "") {
    Node node{kind, origin(mark), text};
    // Quoted text has the tag "!", and so has `! a`.
    if (tag.size() > 1 ||
        (tag == "!" && text_.substr(std::min<std::size_t>(mark.pos, text_.size())).starts_with('!'))) {
      throw node.error("YAML reads '{}' as a tag; for a negation write 'not', and put other text in quotes",
                       excerpt(tag));
    }
    count(node, node, open_.size());
    return node;
  }

  void count(const Node& node, const Node& place, std::size_t depth) {
    if (depth > max_document_depth) throw place.error("the file nests over {} deep", max_document_depth);
    bytes_ += node.text.size();
    if (++nodes_ > max_document_nodes || bytes_ > max_expanded_bytes) {
      throw place.error("the file expands to over {} nodes or {} MiB", with_commas(max_document_nodes),
                        max_expanded_bytes / mebibyte);
    }
    for (const Node& key : node.keys) count(key, place, depth + 1);
    for (const Node& item : node.items) count(item, place, depth + 1);
  }

  // The merged entries stand where `<<` did, since the order of derived values and parameters has meaning.
  static void merge(Node& map, std::set<std::string>& seen) {
    auto place = std::ranges::find(map.keys, "<<", &Node::text) - map.keys.begin();
    const std::vector<Node> sources = map.items[place].list();
    map.keys.erase(map.keys.begin() + place);
    map.items.erase(map.items.begin() + place);
    std::vector<Node> keys;
    std::vector<Node> items;
    for (const Node& source : sources) {
      for (const auto& [key, value] : source.fields()) {
        if (!seen.insert(key->text).second) continue;
        keys.push_back(*key);
        items.push_back(*value);
      }
    }
    map.keys.insert(map.keys.begin() + place, keys.begin(), keys.end());
    map.items.insert(map.items.begin() + place, items.begin(), items.end());
  }

  void close() {
    auto [node, anchor, is_flow] = std::move(open_.back());
    open_.pop_back();
    if (is_flow) join_split_calls(node);
    std::set<std::string> seen;
    for (const Node& key : node.keys) {
      if (!seen.insert(key.scalar()).second) throw key.error("the key '{}' appears twice", excerpt(key.text));
    }
    if (seen.contains("<<")) merge(node, seen);
    add(std::move(node), anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = node;
    if (open_.empty()) {
      if (node.kind == Node::Kind::empty) return;
      if (root_.kind != Node::Kind::empty)
        throw node.error("a second YAML document begins here; the file may hold one");
      root_ = std::move(node);
      return;
    }
    Node& parent = open_.back().node;
    const bool is_key = parent.is_map() && parent.keys.size() == parent.items.size();
    // The parser marks a missing value at whatever follows it.
    if (!is_key && parent.is_map() && node.kind == Node::Kind::empty) node.origin = parent.keys.back().origin;
    (is_key ? parent.keys : parent.items).push_back(std::move(node));
  }

  std::string_view text_;
  std::string file_name_;
  int document_start_ = -1;
  Node root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchored_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Node parse_yaml(std::string_view text, const std::string& file_name) {
  std::istringstream stream{std::string(text)};
  TreeBuilder builder(text, file_name);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const std::size_t position = std::min<std::size_t>(error.mark.pos, text.size());
    refuse_unclosed_quotes_before(text, position, file_name);
    throw input_error("{}: not valid YAML: {}{}", builder.origin(error.mark), excerpt(error.msg, 100),
                      likely_mistake(text, position));
  }
  return builder.take_root();
}

Node read_yaml(const Path& path) {
  std::string text = read_text(path, max_document_bytes);
  std::ranges::replace(text, '\r', '\n');  // A lone one ends a line too, which yaml-cpp does not know.
  return parse_yaml(text, path.string());
}

}  // namespace memtune
