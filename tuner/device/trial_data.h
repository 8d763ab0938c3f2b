#pragma once

#include "device/verifier.h"

namespace memtune {

// Chooses the data that a problem's variants are verified on, and keeps the reference's answers to it at hand.
class TrialData {
 public:
  // At a tuned problem it first shows that verifying means something: that the data exercises the kernel, and that the
  // comparison rejects planted mistakes. Throws an Error that says what to change if not, or if the reference is wrong.
  TrialData(const BuffersSpec& spec, Verifier& verifier);

  void draw_afresh();
  // Where the dataset's answers are. Nothing if it would show no more than the first, or the reference is not fit for
  // it.
  std::optional<Slot> load(Dataset dataset);
  Distribution distribution_of(Dataset dataset) const;

  ReferenceFacts facts() const { return {distribution_, verifier_.facts(Slot::first).untouched}; }
  // For each buffer, whether the second dataset holds it to exact whole numbers.
  const std::vector<bool>& exact_outputs() const { return exact_; }

 private:
  bool varies_with(Distribution distribution) const;
  void answer(Slot slot, Distribution distribution);
  void answer_twice();
  void choose_distribution();
  std::optional<std::string> find_loose_comparison();
  void load_second();
  bool load_further(Distribution distribution);

  const BuffersSpec& spec_;
  Verifier& verifier_;
  bool has_stated_answers_;
  Distribution distribution_ = Distribution::plain;  // of the first dataset
  bool tries_whole_numbers_;
  std::vector<bool> exact_;
  std::optional<Dataset> in_second_slot_;
};

}  // namespace memtune
