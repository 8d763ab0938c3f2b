// What compiled code reads besides memory: which special registers, and which bytes of its parameters.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace memtune {

class CodeSummary {
 public:
  CodeSummary() = default;
  // All functions of the module count, so the answers err towards yes.
  explicit CodeSummary(std::string_view ptx);

  // Whether it reads a register whose name begins so, such as "ntid.x" or "clock".
  bool reads(std::string_view special) const;
  // Along axis 0, 1 or 2.
  bool reads(std::string_view special, int axis) const;
  bool reads_clock() const { return reads("clock") || reads("globaltimer"); }
  // Whether it may load that byte of a parameter, as part of a word of at least `word_bytes`.
  bool may_load(std::size_t parameter, std::int64_t at, int word_bytes = 1) const;
  // Atomics that give the old value back, and so can hand out places.
  bool has_atomics() const { return has_atomics_; }

 private:
  struct Load {
    std::size_t parameter;
    std::int64_t first;
    int word_bytes;
    int words;
  };

  std::set<std::string, std::less<>> registers_;
  std::vector<Load> loads_;
  std::set<std::size_t> addressed_parameters_;  // which may be read anywhere
  bool has_atomics_ = false;
};

}  // namespace memtune
