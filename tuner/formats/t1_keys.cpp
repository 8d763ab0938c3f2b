#include "formats/t1_keys.h"

#include <algorithm>

#include "base/text.h"

namespace memtune {

void refuse_misspelt_keys(const Node& map, std::initializer_list<std::string_view> known) {
  // Short words are near each other by chance, as Note and Name are.
  const auto most_edits = [](std::string_view name) -> std::size_t { return name.size() >= 10 ? 2 : name.size() >= 6; };
  for (const auto& [key, value] : map.fields()) {
    if (std::ranges::count(known, key->text) > 0) continue;
    for (const std::string_view name : known) {
      if (map.find(name) == nullptr && edit_distance(excerpt(key->text), name) <= most_edits(name))
        throw key->error("unknown key '{}'; did you mean '{}'?", excerpt(key->text), name);
    }
  }
}

}  // namespace memtune
