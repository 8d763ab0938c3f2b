#pragma once

#include <array>

#include "device/buffer_view.h"
#include "device/guarded_set.h"

namespace memtune {

struct Verdict {
  std::optional<std::string> mistake;
  bool answers_damaged = false;  // something wrote over the expected outputs, so nothing can be concluded
  double rough_time_us = 0;      // of the one call, with its launch
};

// Runs a call in the guarded set and compares all that it may and may not have written.
class Verifier {
 public:
  Verifier(Context& context, const BuffersSpec& spec, GuardedSet& set);

  // Draws new data and has the reference answer it. Throws if the reference itself fails the checks.
  void draw_data();
  // For each buffer, whether the second dataset holds it to exact whole numbers.
  const std::vector<bool>& exact_outputs() const { return exact_; }
  double reference_us() const { return reference_us_; }

  // Leaves the dataset's inputs in the set.
  Addresses prepare(const Call& call, Dataset dataset, Placement placement = Placement::aligned);
  // With Placement::least_aligned, a dependent launch also races a slow producer of its inputs.
  Verdict verify(const LoadedCall& call, Dataset dataset, Placement placement = Placement::aligned);

 private:
  struct Answers {
    DeviceMemory memory;
    bool are_known = false;
    std::uint64_t checksum = 0;
  };

  BufferView view_of(std::size_t buffer, std::uint64_t address, const Call& call, Dataset dataset) const;
  void upload_views(const Addresses& memory, const Call& call, Dataset dataset);
  void launch_prepare(const Addresses& memory, bool is_slow);
  std::span<const Findings> inspect(bool surveys);
  void answer(Dataset dataset);
  bool find_exact_outputs();
  std::optional<std::string> describe(std::size_t buffer, Dataset dataset) const;

  Context& context_;
  const BuffersSpec& spec_;
  GuardedSet& set_;
  std::optional<LoadedCall> reference_;
  std::vector<DeviceMemory> sources_;         // for inputs from the host
  std::vector<std::int64_t> answer_offsets_;  // for outputs
  std::array<Answers, 2> answers_;
  std::uint64_t draws_ = 0;
  double reference_us_ = 0;
  bool uses_whole_numbers_ = false;
  std::vector<bool> exact_;

  // In the context's staging memory, one after the other.
  std::span<BufferView> views_;
  std::span<Findings> findings_;
  Event start_ = make_event();
  Event stop_ = make_event();
};

}  // namespace memtune
