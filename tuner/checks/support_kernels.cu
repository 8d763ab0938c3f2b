// The kernels that prepare buffers, inspect them and hold a stream back. blockIdx.y chooses the buffer.

__device__ inline unsigned short half_bits(float value) {
  unsigned short half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

__device__ inline float half_value(unsigned short bits) {
  float single;
  asm("cvt.f32.f16 %0, %1;" : "=f"(single) : "h"(bits));
  return single;
}

#include "element_rules.cuh"

namespace memtune {

// Narrow integers go a word at a time, which for bytes is several times faster. `visit_word` gets a word of the buffer
// and of its dense contents, and returns false to have that word's elements visited one by one after all.
template <typename VisitWord, typename Visit>
__device__ inline void for_each_element(const BufferView& view, VisitWord visit_word, Visit visit) {
  const bool is_plain = !view.is_unordered && (view.contents == Contents::random_bits ||
                                               (view.contents == Contents::poison && view.expected &&
                                                view.comparison == Comparison::bits && !view.leaves_inside));
  const bool by_words =
      is_plain && view.format == FloatFormat::none && !view.checks_part && reinterpret_cast<Bits>(view.data) % 8 == 0;
  const int step = by_words ? 8 / view.size : 1;
  const long long guard = guard_bytes / view.size;
  const long long end = view.elements + guard;
  const long long thread = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (long long first = thread * step - guard; first < end;
       first += static_cast<long long>(gridDim.x) * blockDim.x * step) {
    if (by_words) {
      const Place place = place_of(view, first);
      if (place.run >= step && shift_in_word(view, place.dense) == 0 &&
          visit_word(word_of(view, first), word_of(view, place.dense)))
        continue;
    }
#pragma unroll 1
    for (long long i = first; i < min(first + step, end); ++i) visit(i, place_of(view, i));
  }
}

__device__ inline Bits clock_ns() {
  Bits now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// With a delay, it lets a dependent launch begin and only then writes, so that an access before the wait goes wrong.
__global__ void prepare(const BufferView* views, unsigned delay_ns) {
  if (delay_ns > 0) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (const Bits start = clock_ns(); clock_ns() - start < delay_ns;) {
    }
  }
  const BufferView view = views[blockIdx.y];
  const auto prepare_word = [&](long long word, long long dense) {
    store(view.data, 8, word,
          view.contents == Contents::poison ? ~load(view.expected, 8, word) : mixed(view.seed, dense));
    return true;
  };
  for_each_element(view, prepare_word, [&](long long i, Place place) {
    store(view.data, view.size, i,
          place.run == 0                      ? guard_of(view, i)
          : view.contents == Contents::poison ? poison_of(view, i, place)
                                              : input_of(view, place.dense));
  });
}

// Linear, so a word's term is the sum of its elements' terms.
__device__ inline Bits checksum_term(Bits bits, long long word) { return bits * (2 * static_cast<Bits>(word) + 1); }

template <typename Number>
__device__ inline Number warp_sum(Number part) {
#pragma unroll 1
  for (int distance = 16; distance > 0; distance /= 2) part += __shfl_xor_sync(~0U, part, distance);
  return threadIdx.x % 32 == 0 ? part : 0;
}

__device__ __noinline__ void add_to(Bits& total, Bits part) {
  if (part = warp_sum(part); part != 0) atomicAdd(&total, part);
}

__device__ __noinline__ void add_to(double& total, double part) {
  if (part = warp_sum(part); part == 0) return;
#if __CUDA_ARCH__ >= 600
  atomicAdd(&total, part);
#else
  auto* const bits = reinterpret_cast<Bits*>(&total);
  for (Bits old = *bits, seen;
       (seen = atomicCAS(bits, old, __double_as_longlong(__longlong_as_double(old) + part))) != old;)
    old = seen;
#endif
}

// With `is_reference`, an element that both runs of the reference left unwritten is counted, and is no mismatch.
__global__ void inspect(const BufferView* views, Findings* all_findings, bool is_reference) {
  const BufferView view = views[blockIdx.y];
  Findings own{};
  const auto is_word_right = [&](long long word, long long dense) {
    if (view.comparison == Comparison::none) return true;
    const Bits found = load(view.data, 8, word);
    if (view.comparison == Comparison::unchanged) return found == mixed(view.seed, dense);
    if (found != load(view.expected, 8, word)) return false;
    own.expected_checksum += checksum_term(found, word);
    return true;
  };
  for_each_element(view, is_word_right, [&](long long i, Place place) {
    const Bits found = load(view.data, view.size, i);
    if (place.run == 0) {
      if (found != guard_of(view, i) && own.stray_writes++ == 0) own.first_stray_complement = ~Bits(i + guard_bytes);
      return;
    }
    if (view.comparison == Comparison::none) return;
    const bool is_input = view.comparison == Comparison::unchanged;
    const Bits expected = is_input ? input_of(view, place.dense) : load(view.expected, view.size, i);
    if (!is_input) own.expected_checksum += checksum_term(expected << shift_in_word(view, i), word_of(view, i));
    if (found == expected || (!is_input && place.is_checked && !view.leaves_inside && matches(view, found, expected)))
      return;
    const Deviation deviation =
        is_input ? Deviation::mismatch : deviation_of(views[blockIdx.y], i, place.is_checked, found, is_reference);
    own.unwritten += deviation == Deviation::unwritten;
    if (deviation == Deviation::overwrite && own.overwrites++ == 0) own.first_overwrite_complement = ~Bits(i);
    if (deviation == Deviation::mismatch && own.mismatches++ == 0) own.first_mismatch_complement = ~Bits(i);
  });
  Findings& all = all_findings[blockIdx.y];
  if (own.mismatches > 0) atomicMax(&all.first_mismatch_complement, own.first_mismatch_complement);
  if (own.stray_writes > 0) atomicMax(&all.first_stray_complement, own.first_stray_complement);
  if (own.overwrites > 0) atomicMax(&all.first_overwrite_complement, own.first_overwrite_complement);
  add_to(all.mismatches, own.mismatches);
  add_to(all.stray_writes, own.stray_writes);
  add_to(all.overwrites, own.overwrites);
  add_to(all.expected_checksum, own.expected_checksum);
  add_to(all.unwritten, own.unwritten);
}

template <typename Visit>
__device__ inline void for_each_index(long long count, Visit visit) {
  const long long threads = static_cast<long long>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads) visit(i);
}

// Follows the reference's first run.
__global__ void survey(const BufferView* views, Survey* all_surveys) {
  const BufferView view = views[blockIdx.y];
  if (!view.is_output) return;
  Survey own{};
  for_each_index(view.elements, [&](long long i) {
    const Place place = place_of(view, i);
    if (place.run == 0) return;
    const Bits found = load(view.data, view.size, i);
    const Bits before = view.contents == Contents::poison ? first_poison(view, i) : input_of(view, place.dense);
    const bool is_touched = found != before;
    own.touched_outside += is_touched && !place.is_checked;
    if (!place.is_checked) return;
    own.touched += is_touched;
    const Bits term = mixed(found, i);
    own.checksum += term;
    own.touched_checksum += is_touched ? term : 0;
    if (view.format == FloatFormat::none || (!is_touched && view.contents == Contents::poison)) return;
    const double value = float_value(view.format, found);
    own.fractions += !(value == rint(value) && fabs(value) <= view.whole_limit);
    own.not_finite += is_touched && !is_finite(value);
    if (!is_finite(value)) return;
    ++own.numbers;
    own.nonzero += value != 0;
    own.sum_of_roots += sqrt(fabs(value));
    const double change = value - float_value(view.format, before);
    if (is_finite(change)) own.sum_of_change_roots += sqrt(fabs(change));
  });
  Survey& all = all_surveys[blockIdx.y];
  add_to(all.touched, own.touched);
  add_to(all.touched_outside, own.touched_outside);
  add_to(all.checksum, own.checksum);
  add_to(all.touched_checksum, own.touched_checksum);
  add_to(all.numbers, own.numbers);
  add_to(all.not_finite, own.not_finite);
  add_to(all.fractions, own.fractions);
  add_to(all.nonzero, own.nonzero);
  add_to(all.sum_of_roots, own.sum_of_roots);
  add_to(all.sum_of_change_roots, own.sum_of_change_roots);
}

// Gives one output its answer with a mistake in it.
__global__ void plant(const BufferView* views, Findings* all_findings, int buffer, Plant kind,
                      const unsigned char* stale) {
  const BufferView view = views[buffer];
  Bits changed = 0;
  for_each_index(view.elements, [&](long long i) {
    const Place place = place_of(view, i);
    if (place.run == 0) return;
    const Bits bits = planted(view, kind, i, place, stale);
    changed += bits != load(view.expected, view.size, i);
    store(view.data, view.size, i, bits);
  });
  add_to(all_findings[buffer].planted, changed);
}

// One step of a bitonic sort of each row: column c meets column c ^ mask, and the lesser value goes first.
__global__ void sort_step(const BufferView* views, int buffer, long long mask) {
  const BufferView view = views[buffer];
  for_each_index(view.elements, [&](long long i) {
    const long long column = view.pitch == view.elements ? i : i % view.pitch;
    const long long partner = column ^ mask;
    if (partner <= column || partner >= view.columns) return;
    const Bits first = load(view.data, view.size, i);
    const Bits second = load(view.data, view.size, i + partner - column);
    // The two zeros have one ordinal, so their bits decide.
    if (ordinal(view, first) != ordinal(view, second) ? ordinal(view, first) < ordinal(view, second) : first <= second)
      return;
    store(view.data, view.size, i, second);
    store(view.data, view.size, i + partner - column, first);
  });
}

// blockIdx.y chooses the copy.
__global__ void replicate(uint4* copies, long long stride, const uint4* source, long long count) {
  for_each_index(count, [&](long long i) { copies[blockIdx.y * stride + i] = source[i]; });
}

// Holds the stream until the host has queued what is to be timed. The bound frees it where launches are serialised, as
// under a profiler.
__global__ void gate(const volatile unsigned* released, unsigned ticket) {
  constexpr Bits bound_ns = 50'000'000;
  for (const Bits start = clock_ns(); static_cast<int>(*released - ticket) < 0 && clock_ns() - start < bound_ns;) {
  }
}

}  // namespace memtune
