#include "init/name_hints.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "base/text.h"
#include "expression/element_type.h"
#include "source/cpp_tokens.h"

namespace memtune {

bool sounds_like(const std::string& name, std::string_view parts) {
  const std::string lower = boost::to_lower_copy(name);
  return std::ranges::any_of(split(parts, ' '),
                             [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

std::optional<int> axis_in(const std::string& name) {
  const std::string lower = boost::to_lower_copy(name);
  if (name.ends_with('W') && !is_in_capitals(name)) return 0;
  if (name.ends_with('H') && !is_in_capitals(name)) return 1;
  if (is_among(lower, "w h")) return lower == "w" ? 0 : 1;
  for (const int axis : {0, 1, 2}) {
    if (lower.ends_with("xyz"[axis]) || sounds_like(name, std::array{"col width", "row height", "depth plane"}[axis]))
      return axis;
  }
  return std::nullopt;
}

bool sounds_like_threads(const std::string& name) {
  const bool counts_blocks = sounds_like(name, "blocks") && !sounds_like(name, "blocksize blocksz");
  return sounds_like(name, "block threads work_group workgroup wg_size local_size cta_size tpb") && !counts_blocks &&
         !sounds_like(name, "per_thread perthread tile");
}

bool sounds_like_thread_work(const std::string& name) {
  return sounds_like(name, "per_thread perthread items vec tile_size_ coarse");
}

bool sounds_tunable(const std::string& name) {
  return sounds_like_threads(name) || sounds_like_thread_work(name) ||
         sounds_like(name, "tile unroll pad chunk stages");
}

std::string entry_name(const std::string& name) {
  static constexpr std::string_view flags =
      "against arch automatic budget cache caption compare count device format fresh from gpu help json namespace "
      "output quiet results seed set stale strategy timeout tolerance";
  static constexpr std::string_view words_of_expressions_and_yaml =
      "i in and or not if else for min max abs len sum range list pow any all True False null Null NULL";
  const bool is_taken = is_among(name, flags) || is_among(name, words_of_expressions_and_yaml) || find_type(name);
  return is_taken ? "n_" + name : name;
}

std::string take_name(std::string name, std::set<std::string>& taken) {
  while (!taken.insert(name).second) name += '_';
  return name;
}

std::string commented(const std::string& line, std::string_view comment) {
  return comment.empty() ? line + "\n" : fmt::format("{:<44}  # {}\n", line, comment);
}

}  // namespace memtune
