#include "device/verifier.h"

#include <algorithm>

#include "base/text.h"
#include "formats/array_file.h"

namespace memtune {
namespace {

constexpr int support_block = 256;
constexpr unsigned slow_producer_delay_ns = 50'000;
// An output with fewer elements can be near 0 by chance, so a second draw has a say in its signal.
constexpr std::int64_t elements_for_one_draw = 16;

std::uint64_t checksum_of(std::span<const Findings> findings) {
  std::uint64_t sum = 0;
  for (const Findings& each : findings) sum += each.expected_checksum;
  return sum;
}

std::uint64_t element_at(const Context& context, const unsigned char* data, const BufferView& view,
                         std::int64_t index) {
  std::uint64_t bits = 0;
  check(cudaMemcpyAsync(&bits, data + index * view.size, view.size, cudaMemcpyDeviceToHost, context.stream()),
        "reading an element");
  context.synchronize();
  return bits;
}

dim3 support_grid(std::span<const BufferView> views, std::int64_t most_blocks) {
  std::int64_t elements = 0;
  for (const BufferView& view : views)
    elements = std::max<std::int64_t>(elements, view.elements + 2 * guard_bytes / view.size);
  return {static_cast<unsigned>(
              std::clamp<std::int64_t>(elements / support_block / 2, 1, std::max<std::int64_t>(most_blocks, 1))),
          static_cast<unsigned>(views.size())};
}

// Whether an element that equals its poison shows that it was not written. A narrow integer can be written so by
// chance.
bool shows_poison(const Buffer& buffer) { return is_float(buffer.type) || size_of(buffer.type) >= 4; }

bool needs_two_draws(const Buffer& buffer) {
  return buffer.tolerance && (buffer.tolerance->is_automatic || buffer.tolerance->of_signal > 0) &&
         checked_elements(buffer) < elements_for_one_draw;
}

}  // namespace

Verifier::Verifier(Context& context, const BuffersSpec& spec, GuardedSet& set)
    : context_(context),
      spec_(spec),
      set_(set),
      has_stated_answers_(std::ranges::any_of(spec.buffers, &Buffer::has_stated_answer)),
      sources_(spec.buffers.size()),
      plain_signals_(spec.buffers.size()) {
  const std::size_t count = spec.buffers.size();
  if (count * (sizeof(BufferView) + sizeof(Findings) + sizeof(Survey)) > staging_bytes)
    throw input_error("there are too many buffers");
  views_ = {reinterpret_cast<BufferView*>(context.host_staging()), count};
  findings_ = {reinterpret_cast<Findings*>(views_.data() + count), count};
  surveys_ = {reinterpret_cast<Survey*>(findings_.data() + count), count};

  std::int64_t answer_bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Buffer& buffer = spec.buffers[i];
    answer_offsets_.push_back(answer_bytes);
    if (is_output(buffer.role)) answer_bytes += rounded_up(buffer.bytes_with_padding(), default_alignment);
    if (buffer.fill.kind != FillKind::file && buffer.fill.kind != FillKind::formula) continue;
    sources_[i] = allocate(buffer.elements() * size_of(buffer.type));
    stream_initial_elements(buffer, [&](std::int64_t offset, std::string_view piece) {
      check(cudaMemcpyAsync(sources_[i].get() + offset, piece.data(), piece.size(), cudaMemcpyHostToDevice,
                            context.stream()),
            "uploading an input");
      context.synchronize();
    });
  }
  for (Answers& answers : answers_) answers = blank_answers(0, Distribution::plain);
  if (!spec.verifies) return;
  for (Answers& answers : answers_) answers.memory = allocate(answer_bytes);
  if (spec.checker) checker_.emplace(context, *spec.checker, spec.buffers);
  if (!spec.reference) return;
  reference_.emplace(context, *spec.reference, spec.buffers);
  if (const auto limit = reference_->exceeded_limit()) throw input_error("the {} cannot run: {}", spec.judge, *limit);
}

Verifier::Answers Verifier::blank_answers(std::uint64_t draw, Distribution distribution) const {
  const std::size_t count = spec_.buffers.size();
  // A stated answer belongs to one input, so then the data cannot vary.
  return {.facts = {has_stated_answers_ ? 0 : draw, distribution, std::vector<Survey>(count),
                    std::vector<std::int64_t>(count), std::vector<bool>(count)},
          .signals = std::vector<Signal>(count)};
}

Call Verifier::reference_call() const {
  const std::vector<std::int64_t> zeros(spec_.buffers.size());
  return reference_ ? reference_->call() : Call{{}, zeros, zeros};
}

BufferView Verifier::view_of(std::size_t buffer, std::uint64_t address, const Call& call, const Answers& answers,
                             bool forgives_rounding) const {
  const Buffer& described = spec_.buffers[buffer];
  const AnswerFacts& facts = answers.facts;
  const Circumstances circumstances{.distribution = facts.distribution,
                                    .signal = answers.signals[buffer],
                                    .plain_signal = plain_signals_[buffer],
                                    .is_exact = facts.exact[buffer],
                                    .is_larger = spec_.inheritance && spec_.inheritance->is_larger,
                                    .forgives_rounding = forgives_rounding};
  BufferView view = buffer_view(described, call.scratch_bytes[buffer], {facts.draw, circumstances});
  view.data = reinterpret_cast<unsigned char*>(address);
  view.number = static_cast<int>(buffer);
  view.source = sources_[buffer].get();
  if (!is_output(described.role)) return view;
  if (!answers.are_known) {
    view.comparison = Comparison::none;
    return view;
  }
  view.expected = answers.memory.get() + answer_offsets_[buffer];
  if (described.has_stated_answer() || described.is_unordered) return view;
  view.leaves_inside = described.role == Role::out && facts.untouched[buffer] > 0;
  view.leaves_outside =
      facts.surveys[buffer].touched_outside == 0 || (described.role == Role::out && shows_poison(described));
  return view;
}

void Verifier::upload_views(const Addresses& memory, const Call& call, const Answers& answers, bool forgives_rounding) {
  // An upload that is still queued would read what is written here.
  context_.synchronize();
  for (std::size_t i = 0; i < views_.size(); ++i) views_[i] = view_of(i, memory[i], call, answers, forgives_rounding);
  std::ranges::fill(findings_, Findings{});
  std::ranges::fill(surveys_, Survey{});
  check(cudaMemcpyAsync(context_.device_staging(), context_.host_staging(),
                        views_.size_bytes() + findings_.size_bytes() + surveys_.size_bytes(), cudaMemcpyHostToDevice,
                        context_.stream()),
        "describing the buffers");
}

Addresses Verifier::prepare(const Call& call, const Answers& answers, const VerifyOptions& options) {
  Addresses memory = set_.place(call, options.placement);
  upload_views(memory, call, answers, options.forgives_rounding);
  // A slow producer leaves half the GPU empty, so that the variant's blocks have room to start early.
  const bool is_slow = options.placement == Placement::least_aligned && call.is_dependent();
  // An early read must not find these very inputs, left by the variant before.
  for (std::size_t i = 0; is_slow && i < views_.size(); ++i)
    check(cudaMemsetAsync(views_[i].data, 0, views_[i].elements * views_[i].size, context_.stream()),
          "clearing a buffer");
  const std::int64_t multiprocessors = context_.gpu().multiprocessors;
  const dim3 grid = support_grid(views_, is_slow ? multiprocessors / 2 / std::ssize(views_) : 8 * multiprocessors);
  context_.launch(SupportKernel::prepare, grid, support_block, context_.device_staging(),
                  is_slow ? slow_producer_delay_ns : 0U);
  set_.fill_operands(memory);
  if (checker_) checker_->keep_inputs(memory);
  if (options.before_call) options.before_call(views_);
  return memory;
}

Addresses Verifier::prepare(const Call& call, Slot slot) { return prepare(call, answers_of(slot), {}); }

void Verifier::sort_unordered() {
  const unsigned blocks = support_grid(views_, 8 * context_.gpu().multiprocessors).x;
  for (int buffer = 0; buffer < std::ssize(views_); ++buffer) {
    if (!views_[buffer].is_unordered) continue;
    const auto step = [&](long long mask) {
      context_.launch(SupportKernel::sort_step, blocks, support_block, context_.device_staging(), buffer, mask);
    };
    // Two sorted runs are merged by meeting each element with its mirror image, and then with ever nearer ones.
    for (long long run = 1; run < views_[buffer].columns; run *= 2) {
      step(2 * run - 1);
      for (long long distance = run / 2; distance > 0; distance /= 2) step(distance);
    }
  }
}

void Verifier::inspect(bool is_reference) {
  unsigned char* findings = context_.device_staging() + views_.size_bytes();
  context_.launch(SupportKernel::inspect, support_grid(views_, 8 * context_.gpu().multiprocessors), support_block,
                  context_.device_staging(), findings, is_reference);
  check(cudaMemcpyAsync(findings_.data(), findings, findings_.size_bytes(), cudaMemcpyDeviceToHost, context_.stream()),
        "running the kernel");
  context_.synchronize();
}

std::optional<std::string> Verifier::judge(const Addresses& memory, const Answers& answers, bool is_reference) {
  Addresses expected;
  for (const BufferView& view : views_) expected.push_back(reinterpret_cast<std::uint64_t>(view.expected));
  // The check kernel sees the outputs as they were written, before any is sorted.
  const unsigned counted = checker_ ? checker_->count_mistakes(memory, set_.operands(memory), expected) : 0;
  sort_unordered();
  inspect(is_reference);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    if (auto mistake = describe(i, answers)) return mistake;
  }
  if (counted == 0) return std::nullopt;
  return fmt::format("the check kernel counts {} mistake{}", with_commas(counted), counted == 1 ? "" : "s");
}

Verdict Verifier::verify(const LoadedCall& call, const Answers& answers, const VerifyOptions& options,
                         bool is_reference) {
  const Addresses memory = prepare(call.call(), answers, options);
  call.set_constants(memory);
  Addresses operands = set_.operands(memory);
  if (options.aliased) {
    const auto [output, input] = *options.aliased;
    check(cudaMemcpyAsync(views_[output].data, views_[input].data, spec_.buffers[input].bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "copying an input");
    operands[input] = operands[output];
  }
  // An event between the producer and the variant would keep them from overlapping.
  const bool is_timed = options.placement == Placement::aligned || !call.call().is_dependent();
  if (is_timed) check(cudaEventRecord(start_.get(), context_.stream()), "recording an event");
  call.enqueue(operands, !is_timed && !options.aliased);
  if (is_timed) check(cudaEventRecord(stop_.get(), context_.stream()), "running the kernel");
  const std::optional<std::string> stray_write = set_.reduce_outputs(memory);
  Verdict verdict{.mistake = judge(memory, answers, is_reference)};
  if (stray_write) verdict.mistake = stray_write;
  verdict.answers_damaged = checksum_of(findings_) != answers.checksum;
  if (is_timed) verdict.rough_time_us = elapsed_us(start_, stop_);
  return verdict;
}

Verdict Verifier::verify(const LoadedCall& call, Slot slot, const VerifyOptions& options) {
  return verify(call, answers_of(slot), options, false);
}

void Verifier::run_unverified(const LoadedCall& call, Distribution distribution, const VerifyOptions& options) {
  run_on_draw(call, blank_answers(facts(Slot::first).draw, distribution), options);
}

void Verifier::run_on_fixed_inputs(const LoadedCall& call, Distribution distribution, const VerifyOptions& options) {
  run_on_draw(call, blank_answers(0, distribution), options);
}

void Verifier::run_on_draw(const LoadedCall& call, const Answers& blank, const VerifyOptions& options) {
  const Addresses memory = prepare(call.call(), blank, options);
  call.set_constants(memory);
  call.enqueue(set_.operands(memory), false);
  set_.reduce_outputs(memory);
  context_.synchronize();
}

std::optional<bool> Verifier::accepts_planted(std::size_t buffer, Plant plant) {
  const Answers& answers = answers_of(Slot::first);
  const Addresses memory = prepare(reference_call(), Slot::first);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    if (i == buffer || !views_[i].is_output) continue;
    check(cudaMemcpyAsync(views_[i].data, views_[i].expected, spec_.buffers[i].bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "copying an answer");
  }
  context_.launch(SupportKernel::plant, support_grid(views_, 8 * context_.gpu().multiprocessors).x, support_block,
                  context_.device_staging(), context_.device_staging() + views_.size_bytes(), static_cast<int>(buffer),
                  plant, answers_of(Slot::second).memory.get() + answer_offsets_[buffer]);
  const bool is_accepted = !judge(memory, answers);
  return findings_[buffer].planted > 0 ? std::optional(is_accepted) : std::nullopt;
}

std::optional<std::string> Verifier::describe(std::size_t buffer, const Answers& answers) const {
  const BufferView& view = views_[buffer];
  const Findings& findings = findings_[buffer];
  if (findings.stray_writes > 0) return describe_stray_write(spec_.buffers[buffer], view, findings);
  if (findings.overwrites > 0) return describe_overwrite(spec_.buffers[buffer], findings, spec_.judge);
  if (findings.mismatches == 0) return std::nullopt;
  const auto index = static_cast<std::int64_t>(~findings.first_mismatch_complement);
  const Mismatch mismatch{.index = index,
                          .count = findings.mismatches,
                          .expected = view.expected != nullptr ? element_at(context_, view.expected, view, index) : 0,
                          .found = element_at(context_, view.data, view, index),
                          .on_whole_numbers = answers.facts.exact[buffer]};
  return describe_mismatch(spec_.buffers[buffer], mismatch);
}

// Leaves its outputs in the set, and a survey of them in `answers`.
Addresses Verifier::run_reference(Answers& answers) {
  Addresses memory = prepare(reference_call(), answers, {});
  if (reference_) {
    reference_->set_constants(memory);
    reference_->enqueue(set_.operands(memory), false);
    if (const auto mistake = set_.reduce_outputs(memory)) throw job_error("the {} is wrong: {}", spec_.judge, *mistake);
  }
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const Buffer& buffer = spec_.buffers[i];
    if (!buffer.has_stated_answer()) continue;
    const std::size_t row_bytes = buffer.extent[2] * size_of(buffer.type);
    stream_expected_elements(buffer, [&](std::int64_t offset, std::string_view piece) {
      check(buffer.pitch == buffer.extent[2]
                ? cudaMemcpyAsync(views_[i].data + offset, piece.data(), piece.size(), cudaMemcpyHostToDevice,
                                  context_.stream())
                : cudaMemcpy2DAsync(views_[i].data, buffer.pitch * size_of(buffer.type), piece.data(), row_bytes,
                                    row_bytes, piece.size() / row_bytes, cudaMemcpyHostToDevice, context_.stream()),
            "uploading an answer");
      context_.synchronize();
    });
  }
  unsigned char* surveys = context_.device_staging() + views_.size_bytes() + findings_.size_bytes();
  context_.launch(SupportKernel::survey, support_grid(views_, 8 * context_.gpu().multiprocessors), support_block,
                  context_.device_staging(), surveys);
  check(cudaMemcpyAsync(surveys_.data(), surveys, surveys_.size_bytes(), cudaMemcpyDeviceToHost, context_.stream()),
        "running the kernel");
  context_.synchronize();
  answers.facts.surveys.assign(surveys_.begin(), surveys_.end());
  std::ranges::transform(surveys_, answers.signals.begin(), signal_of);
  return memory;
}

// A second run, now that the poison is the opposite of the answer, shows which elements the reference skips, and
// whether it gives the same answer twice.
std::optional<std::string> Verifier::check_reference(Answers& answers, Slot slot) {
  std::vector<std::int64_t> untouched(views_.size());
  bool may_skip = false;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const Buffer& buffer = spec_.buffers[i];
    const bool is_uncertain =
        (buffer.is_unordered || buffer.is_left_to_checker) && buffer.role == Role::out && !shows_poison(buffer);
    if (!is_output(buffer.role) || buffer.has_stated_answer() || is_uncertain) continue;
    untouched[i] = checked_elements(buffer) - static_cast<std::int64_t>(answers.facts.surveys[i].touched);
    may_skip = may_skip || (buffer.role == Role::out && untouched[i] > 0);
  }
  const bool is_like_first = slot == Slot::second && answers.facts.distribution == facts(Slot::first).distribution;
  if (reference_ && !has_stated_answers_ && (may_skip || !is_like_first)) {
    const Verdict verdict = verify(*reference_, answers, {}, true);
    if (slot == Slot::first) reference_us_ = verdict.rough_time_us;
    if (verdict.mistake) {
      return fmt::format("the {} does not agree with itself: {}{}", spec_.judge, *verdict.mistake,
                         checker_ ? "" : "; if the order of an output is free, give it 'order: any'");
    }
    for (std::size_t i = 0; i < views_.size(); ++i) {
      const bool was_compared = !spec_.buffers[i].is_unordered && !spec_.buffers[i].is_left_to_checker;
      if (spec_.buffers[i].role == Role::out && was_compared)
        untouched[i] = static_cast<std::int64_t>(findings_[i].unwritten);
    }
  }
  answers.facts.untouched = untouched;
  return std::nullopt;
}

std::optional<std::string> Verifier::answer(Slot slot, Distribution distribution) {
  Answers other_draw = blank_answers(++draws_, distribution);
  if (std::ranges::any_of(spec_.buffers, needs_two_draws)) run_reference(other_draw);
  Answers& answers = answers_[static_cast<int>(slot)];
  DeviceMemory kept = std::move(answers.memory);
  answers = blank_answers(++draws_, distribution);
  answers.memory = std::move(kept);
  const Addresses memory = run_reference(answers);
  sort_unordered();
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const Buffer& buffer = spec_.buffers[i];
    if (!is_output(buffer.role)) continue;
    check(cudaMemcpyAsync(answers.memory.get() + answer_offsets_[i], views_[i].data, buffer.bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "running the kernel");
    answers.signals[i].size = std::max(answers.signals[i].size, other_draw.signals[i].size);
    if (distribution == Distribution::plain) plain_signals_[i] = answers.signals[i].size;
    answers.facts.exact[i] = distribution == Distribution::whole_numbers && wants_whole_numbers(buffer) &&
                             answers.facts.surveys[i].fractions == 0;
  }
  answers.are_known = true;
  upload_views(memory, reference_call(), answers);
  inspect(false);
  answers.checksum = checksum_of(findings_);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    if (const auto mistake = describe(i, answers)) return fmt::format("the {} is wrong: {}", spec_.judge, *mistake);
  }
  return check_reference(answers, slot);
}

}  // namespace memtune
