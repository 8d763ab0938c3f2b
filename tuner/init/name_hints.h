// What a name suggests. It is all that there is to go by where the source does not say.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace memtune {

// Whether the name holds one of `parts`, in any case.
bool sounds_like(const std::string& name, std::string_view parts);

// 0, 1 or 2 where the name says x, y or z.
std::optional<int> axis_in(const std::string& name);

bool sounds_like_threads(const std::string& name);
bool sounds_like_thread_work(const std::string& name);
// Whether a constant of that name may change how fast a kernel is, and not what it computes.
bool sounds_tunable(const std::string& name);

// For an argument as a problem entry. That is a flag and a word in expressions, and must not be one that is taken.
std::string entry_name(const std::string& name);
// `name`, or else one like it that is not in `taken`. It is then added.
std::string take_name(std::string name, std::set<std::string>& taken);

// A line of a space file, with its comment if it has one.
std::string commented(const std::string& line, std::string_view comment);

}  // namespace memtune
