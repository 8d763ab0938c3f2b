#include "formats/catalog.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/installation.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/document.h"
#include "formats/family_entries.h"
#include "formats/family_reader.h"
#include "formats/function_reader.h"
#include "formats/space_reader.h"
#include "formats/t1.h"

namespace memtune {
namespace {

Path builtin_path(const std::string& name) { return data_folder() / "search_spaces" / (name + ".yaml"); }

// Results of format 1 do not say what their machine code was, and later ones go stale with any rule about speed. This
// list shows that an edit has left the code and its launches alone. An entry holds while the built-in is the one that
// was compared with those earlier versions.
void add_earlier_fingerprints(Space& space) {
  const Json all = parse_json(read_file(data_folder() / "search_spaces/released.json"));
  const Json entry = all.value(space.name, Json::object());
  if (entry.value("same_code_as", "") != space.fingerprint) return;
  for (const Json& earlier : entry.at("earlier")) space.former_fingerprints.insert(earlier.get<std::string>());
}

}  // namespace

Path data_folder() {
  static const Path folder = [] {
    const Path prefix = installation_prefix();
    // Installed; built inside the checkout; built elsewhere.
    for (const Path& candidate : {prefix / "share/memtune", prefix, source_folder()}) {
      std::error_code unreadable;
      if (exists(candidate / "search_spaces/copy.yaml", unreadable)) return candidate;
    }
    throw job_error("the built-in kernels are not in {}; install memtune again", (prefix / "share/memtune").string());
  }();
  return folder;
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(data_folder() / "search_spaces")) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

bool is_builtin(const Space& space) {
  std::error_code absent;
  return equivalent(space.path, builtin_path(space.name), absent);
}

Path find_space(const std::string& name_or_path) {
  std::error_code absent;
  if (is_identifier(name_or_path) && exists(builtin_path(name_or_path), absent)) return builtin_path(name_or_path);
  Path path = name_or_path;
  if (exists(path / "space.yaml", absent)) return path / "space.yaml";
  if (path.extension() == ".cu") {
    throw input_error("{0} is a kernel, not a space file; 'memtune init {0}' writes one for it", name_or_path);
  }
  if (name_or_path.find_first_of("./") != std::string::npos) return path;
  throw input_error("unknown kernel or command '{}'{}", excerpt(name_or_path),
                    suggestion(name_or_path, builtin_names()));
}

std::shared_ptr<const Space> open_space(const std::string& name_or_path, Reading reading) {
  const Path path = find_space(name_or_path);
  const Node document = boost::iequals(path.extension().string(), ".json")
                            ? translate_t1(read_text(path, max_document_bytes), path, reading)
                            : with_includes(read_yaml(path), path);
  if (declares_family(document)) return open_family(document, path, reading);
  auto space = std::make_shared<Space>(parse_space(document, path));
  if (is_builtin(*space)) space->has_wide_indices = true;
  if (reading == Reading::whole) attach_files(*space, document);
  if (reading == Reading::whole && is_builtin(*space)) add_earlier_fingerprints(*space);
  return space;
}

}  // namespace memtune
