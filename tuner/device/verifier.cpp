#include "device/verifier.h"

#include <algorithm>
#include <cmath>

#include "device/buffer_rules.h"
#include "formats/array_file.h"

namespace memtune {
namespace {

constexpr int support_block = 256;
constexpr unsigned slow_producer_delay_ns = 50'000;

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

}  // namespace

Verifier::Verifier(Context& context, const BuffersSpec& spec, GuardedSet& set)
    : context_(context), spec_(spec), set_(set), sources_(spec.buffers.size()), exact_(spec.buffers.size()) {
  const std::size_t count = spec.buffers.size();
  if (count * (sizeof(BufferView) + sizeof(Findings)) > staging_bytes) throw input_error("there are too many buffers");
  views_ = {reinterpret_cast<BufferView*>(context.host_staging()), count};
  findings_ = {reinterpret_cast<Findings*>(views_.data() + count), count};

  std::int64_t answer_bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Buffer& buffer = spec.buffers[i];
    answer_offsets_.push_back(answer_bytes);
    if (is_output(buffer.role)) answer_bytes += rounded_up(buffer.bytes_with_padding(), default_alignment);
    if (buffer.fill.kind != FillKind::file && buffer.fill.kind != FillKind::formula) continue;
    const std::string elements = initial_elements(buffer);
    sources_[i] = allocate(std::ssize(elements));
    check(
        cudaMemcpyAsync(sources_[i].get(), elements.data(), elements.size(), cudaMemcpyHostToDevice, context.stream()),
        "uploading an input");
    context.synchronize();
  }
  if (!spec.verifies) return;
  for (Answers& answers : answers_) answers.memory = allocate(answer_bytes);
  if (!spec.reference) return;
  reference_.emplace(context, *spec.reference, spec.buffers);
  if (const auto limit = reference_->exceeded_limit()) throw input_error("the reference cannot run: {}", *limit);
}

BufferView Verifier::view_of(std::size_t buffer, std::uint64_t address, const Call& call, Dataset dataset) const {
  const Answers& answers = answers_[static_cast<int>(dataset)];
  const bool has_file_answer =
      std::ranges::any_of(spec_.buffers, [](const Buffer& each) { return each.has_stated_answer(); });
  const bool whole_numbers = uses_whole_numbers_ && dataset == Dataset::second;
  // An answer from a file belongs to one input, so then the data cannot vary.
  const std::uint64_t draw = has_file_answer ? 0 : 2 * draws_ + static_cast<int>(dataset);
  BufferView view =
      buffer_view(spec_.buffers[buffer], call.scratch_bytes[buffer], {draw, whole_numbers, exact_[buffer]});
  view.data = reinterpret_cast<unsigned char*>(address);
  view.source = sources_[buffer].get();
  if (!is_output(spec_.buffers[buffer].role)) return view;
  if (answers.are_known) {
    view.expected = answers.memory.get() + answer_offsets_[buffer];
  } else {
    view.comparison = Comparison::none;
  }
  return view;
}

void Verifier::upload_views(const Addresses& memory, const Call& call, Dataset dataset) {
  // An upload that is still queued would read what is written here.
  context_.synchronize();
  for (std::size_t i = 0; i < views_.size(); ++i) views_[i] = view_of(i, memory[i], call, dataset);
  std::ranges::fill(findings_, Findings{});
  check(cudaMemcpyAsync(context_.device_staging(), context_.host_staging(),
                        views_.size_bytes() + findings_.size_bytes(), cudaMemcpyHostToDevice, context_.stream()),
        "describing the buffers");
}

void Verifier::launch_prepare(const Addresses& memory, bool is_slow) {
  // A slow producer leaves half the GPU empty, so that the variant's blocks have room to start early.
  const std::int64_t multiprocessors = context_.gpu().multiprocessors;
  const dim3 grid = support_grid(views_, is_slow ? multiprocessors / 2 / std::ssize(views_) : 8 * multiprocessors);
  context_.launch(SupportKernel::prepare, grid, support_block, context_.device_staging(),
                  is_slow ? slow_producer_delay_ns : 0U);
  set_.fill_textures(memory);
}

std::span<const Findings> Verifier::inspect(bool surveys) {
  unsigned char* findings = context_.device_staging() + views_.size_bytes();
  context_.launch(SupportKernel::inspect, support_grid(views_, 8 * context_.gpu().multiprocessors), support_block,
                  context_.device_staging(), findings, surveys);
  check(cudaMemcpyAsync(findings_.data(), findings, findings_.size_bytes(), cudaMemcpyDeviceToHost, context_.stream()),
        "running the kernel");
  context_.synchronize();
  return findings_;
}

Addresses Verifier::prepare(const Call& call, Dataset dataset, Placement placement) {
  Addresses memory = set_.place(call, placement);
  upload_views(memory, call, dataset);
  launch_prepare(memory, placement == Placement::least_aligned && call.is_dependent());
  return memory;
}

Verdict Verifier::verify(const LoadedCall& call, Dataset dataset, Placement placement) {
  const Addresses memory = prepare(call.call(), dataset, placement);
  call.set_constants(memory);
  Verdict verdict;
  // An event between the producer and the variant would keep them from overlapping.
  const bool is_timed = placement == Placement::aligned;
  if (is_timed) check(cudaEventRecord(start_.get(), context_.stream()), "recording an event");
  call.enqueue(set_.operands(memory), !is_timed);
  if (is_timed) check(cudaEventRecord(stop_.get(), context_.stream()), "running the kernel");
  verdict.answers_damaged = checksum_of(inspect(false)) != answers_[static_cast<int>(dataset)].checksum;
  if (is_timed) verdict.rough_time_us = elapsed_us(start_, stop_);
  for (std::size_t i = 0; i < views_.size() && !verdict.mistake; ++i) verdict.mistake = describe(i, dataset);
  return verdict;
}

std::optional<std::string> Verifier::describe(std::size_t buffer, Dataset dataset) const {
  const BufferView& view = views_[buffer];
  const Findings& findings = findings_[buffer];
  if (findings.stray_writes > 0) return describe_stray_write(spec_.buffers[buffer], view, findings);
  if (findings.mismatches == 0) return std::nullopt;
  const auto index = static_cast<std::int64_t>(~findings.first_mismatch_complement);
  const Mismatch mismatch{.index = index,
                          .count = findings.mismatches,
                          .expected = view.expected != nullptr ? element_at(context_, view.expected, view, index) : 0,
                          .found = element_at(context_, view.data, view, index),
                          .on_whole_numbers = exact_[buffer] && dataset == Dataset::second};
  return describe_mismatch(spec_.buffers[buffer], mismatch);
}

// Runs the reference and keeps its outputs. Its findings, with a survey of those outputs, are left in findings_.
void Verifier::answer(Dataset dataset) {
  Answers& answers = answers_[static_cast<int>(dataset)];
  answers.are_known = false;
  const std::size_t count = spec_.buffers.size();
  const Call call =
      reference_ ? reference_->call() : Call{{}, std::vector<std::int64_t>(count), std::vector<std::int64_t>(count)};
  const Addresses memory = prepare(call, dataset);
  if (reference_) {
    reference_->set_constants(memory);
    reference_->enqueue(set_.operands(memory), false);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Buffer& buffer = spec_.buffers[i];
    if (!is_output(buffer.role)) continue;
    if (buffer.has_stated_answer()) {
      const std::string elements = expected_elements(buffer);
      const std::size_t row_bytes = buffer.extent[2] * size_of(buffer.type);
      check(cudaMemcpy2DAsync(views_[i].data, buffer.pitch * size_of(buffer.type), elements.data(), row_bytes,
                              row_bytes, elements.size() / row_bytes, cudaMemcpyHostToDevice, context_.stream()),
            "uploading an answer");
      context_.synchronize();
    }
    check(cudaMemcpyAsync(answers.memory.get() + answer_offsets_[i], views_[i].data, buffer.bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "running the kernel");
  }
  answers.are_known = true;
  upload_views(memory, call, dataset);
  answers.checksum = checksum_of(inspect(true));
  for (std::size_t i = 0; i < count; ++i) {
    if (const auto mistake = describe(i, dataset)) throw job_error("the reference is wrong: {}", *mistake);
  }
}

bool Verifier::find_exact_outputs() {
  for (std::size_t i = 0; i < exact_.size(); ++i) {
    exact_[i] = wants_whole_numbers(spec_.buffers[i]) && findings_[i].expected_fractions == 0;
  }
  return std::ranges::count(exact_, true) > 0;
}

void Verifier::draw_data() {
  ++draws_;
  if (!spec_.verifies) return;
  answer(Dataset::first);
  for (std::size_t i = 0; i < findings_.size(); ++i) {
    const Buffer& buffer = spec_.buffers[i];
    if (!is_output(buffer.role) || !is_float(buffer.type) || findings_[i].expected_numbers > 0) continue;
    throw job_error(
        "the reference leaves nothing but NaN in '{}'; it does not write it, or the inputs need a 'fill' range",
        buffer.name);
  }
  // Now that the poison is the opposite of the answer, an element that the reference skips shows.
  const bool is_from_files =
      std::ranges::any_of(spec_.buffers, [](const Buffer& buffer) { return buffer.has_stated_answer(); });
  if (reference_ && !is_from_files) {
    const Verdict verdict = verify(*reference_, Dataset::first);
    reference_us_ = verdict.rough_time_us;
    if (const auto& mistake = verdict.mistake) {
      throw job_error(
          "the reference does not agree with itself: {}; if it leaves part of an output alone, give that output a "
          "'check' range",
          *mistake);
    }
  }
  uses_whole_numbers_ = !is_from_files && std::ranges::any_of(spec_.buffers, wants_whole_numbers);
  answer(Dataset::second);
  if (!uses_whole_numbers_ || find_exact_outputs()) return;
  uses_whole_numbers_ = false;
  answer(Dataset::second);
}

}  // namespace memtune
