// How a stencil's values are held in registers, combined and turned into outputs. A `Cell` holds `per_cell`
// neighbouring values. `words` is a stretch of a row of the input.
#pragma once

#include "../common/pack.cuh"
#include "lines.cuh"

constexpr bool wants_greater = operation == Operation::max;
constexpr double weights_total = WindowLines<false>::all.total;
constexpr bool has_whole_divisor = is_whole_number(divisor) && divisor >= 1;
constexpr long long whole_divisor = has_whole_divisor ? static_cast<long long>(divisor) : 0;
constexpr bool divides_by_shift = has_whole_divisor && (whole_divisor & (whole_divisor - 1)) == 0;
// Whether every result lies within the inputs' own range, as a mean's does.
constexpr bool stays_in_range =
    is_same_type<In, Out> && !WindowLines<false>::all.has_negative && divisor > 0 && weights_total <= divisor;

// A float whose last bit is worth 1. Adding it rounds a small number to a whole one, which then lies in the low bits.
// This and its reverse are several times as quick as the instructions that convert.
constexpr float rounding_bias = 0x1.8p23F;
constexpr unsigned rounding_bias_bits = 0x4b400000U;

// `selector` is for __byte_perm, and takes an integer from the first word and the rest from the second.
__device__ __forceinline__ float float_of_bits(unsigned word, unsigned selector) {
  return __uint_as_float(__byte_perm(word, rounding_bias_bits, selector)) - rounding_bias;
}

template <class Result = Out>
__device__ __forceinline__ Result output_of_sum(Real sum) {
  constexpr Real factor = static_cast<Real>(1 / divisor);
  // A product with the rounded reciprocal can miss a tie by a bit, which a step of Newton's method mends.
  constexpr bool needs_quotient = !is_real<Result> && !divides_by_shift && (whole_divisor % 2 == 0 || sizeof(In) > 1);
  Real result = divisor == 1 ? sum : sum * factor;
  if constexpr (needs_quotient) result = fma(fma(-result, static_cast<Real>(divisor), sum), factor, result);
  if constexpr (is_real<Result> || is_real<In> || !is_same_type<Real, float>) {
    return rounded(result);
  } else if constexpr (stays_in_range) {
    return static_cast<Result>(
        __float_as_uint(needs_quotient ? result + rounding_bias : fma(sum, factor, Real{rounding_bias})));
  } else {
    return static_cast<Result>(
        __float_as_uint(fminf(fmaxf(result, least_integer<Result>), greatest_integer<Result>) + rounding_bias));
  }
}

struct OneToACell {
  using Cell = Either<operation == Operation::sum, Real, Either<(sizeof(Computed<In>) < 4), int, Computed<In>>>;
  static constexpr int per_cell = 1;

  static __device__ __forceinline__ Cell start() {
    if constexpr (operation == Operation::sum) return -Cell{0};  // adding to -0 changes nothing, so it is left out
    return worst_value<wants_greater, Cell>();
  }

  template <class Stretch>
  static __device__ __forceinline__ Cell cell_at(const Stretch& stretch, int i) {
    using Element = typename Stretch::Element;
    if constexpr (is_same_type<Cell, float> && is_same_type<Element, unsigned char>) {
      return float_of_bits(stretch.words[i / 4], 0x7640 + i % 4);
    } else if constexpr (is_same_type<Cell, float> && is_same_type<Element, unsigned short>) {
      return float_of_bits(stretch.words[i / 2], 0x7610 + 0x22 * (i % 2));
    } else {
      return computed(stretch.at(i));
    }
  }

  static __device__ __forceinline__ Cell with(Cell so_far, double weight, Cell cell) {
    if constexpr (operation == Operation::sum) {
      return weight == 1 ? so_far + cell
                         : fma(static_cast<Real>(weight), static_cast<Real>(cell), static_cast<Real>(so_far));
    } else {
      return extreme_of<wants_greater>(so_far, cell);
    }
  }

  template <int vec>
  static __device__ __forceinline__ Pack<Out, vec> outputs(const Cell* cells) {
    return Pack<Out, vec>::of([&](int i) {
      return operation == Operation::sum ? output_of_sum(static_cast<Real>(cells[i])) : rounded(cells[i]);
    });
  }
};

// Two bytes in the halves of a register, for a least or greatest, or for sums that are whole and stay under 2^16.
struct TwoBytesToACell {
  using Cell = unsigned;
  static constexpr int per_cell = 2;

  static __device__ __forceinline__ Cell start() { return operation == Operation::min ? ~0U : 0U; }

  template <class Stretch>
  static __device__ __forceinline__ Cell cell_at(const Stretch& stretch, int i) {
    const auto word = static_cast<unsigned>(stretch.words[i / 4]);
    if (i % 4 < 3) return __byte_perm(word, 0, 0x4140 + 0x101 * (i % 4));
    return __byte_perm(word, static_cast<unsigned>(stretch.words[i / 4 + 1]), 0x0403) & 0x00ff00ffU;
  }

  static __device__ __forceinline__ Cell with(Cell so_far, double weight, Cell cell) {
    if constexpr (operation == Operation::sum) return so_far + static_cast<unsigned>(weight) * cell;
    return wants_greater ? __vmaxu2(so_far, cell) : __vminu2(so_far, cell);
  }

  template <int vec>
  static __device__ __forceinline__ Pack<Out, vec> outputs(const Cell* cells) {
    if constexpr (is_same_type<Out, unsigned char> &&
                  (operation != Operation::sum || (stays_in_range && divides_by_shift && whole_divisor <= 256))) {
      // The quotient is brought into each half's upper byte. Half less one, and one more after an odd quotient, rounds
      // it.
      const auto scaled = [&](int k) {
        if (operation != Operation::sum || whole_divisor == 1) return cells[k];
        const unsigned sums = cells[k] * static_cast<unsigned>(256 / larger(whole_divisor, 1LL));
        return sums + 0x007f007fU + (sums >> 8 & 0x00010001U);
      };
      Pack<Out, vec> pack;
#pragma unroll
      for (int k = 0; k < vec / 4; ++k) {
        const bool is_in_upper_byte = operation == Operation::sum && whole_divisor > 1;
        pack.words[k] = __byte_perm(scaled(2 * k), scaled(2 * k + 1), is_in_upper_byte ? 0x7531 : 0x6420);
      }
      return pack;
    } else {
      return Pack<Out, vec>::of([&](int i) {
        const float value = float_of_bits(cells[i / 2], 0x7610 + 0x22 * (i % 2));
        return operation == Operation::sum ? output_of_sum(value) : rounded(value);
      });
    }
  }
};

// The least or greatest of 2-byte elements, two at a time and as they are stored. The output has the input's type.
struct TwoHalvesToACell {
  using Cell = unsigned;
  static constexpr int per_cell = 2;

  static __device__ __forceinline__ Cell start() {
    constexpr unsigned infinity = is_same_type<In, HalfBits> ? 0x7c00 : 0x7f80;
    constexpr unsigned greatest = is_real<In> ? infinity : is_same_type<In, short> ? 0x7fff : 0xffff;
    constexpr unsigned least = is_real<In> ? infinity | 0x8000 : greatest ^ 0xffff;
    return 0x10001U * (wants_greater ? least : greatest);
  }

  template <class Stretch>
  static __device__ __forceinline__ Cell cell_at(const Stretch& stretch, int i) {
    return i % 2 == 0 ? stretch.words[i / 2] : __byte_perm(stretch.words[i / 2], stretch.words[i / 2 + 1], 0x5432);
  }

  template <class Element = In>
  static __device__ __forceinline__ Cell with(Cell a, double /*weight*/, Cell b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (is_same_type<Element, HalfBits>) {
      if constexpr (wants_greater) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
      if constexpr (!wants_greater) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
      return a;
    } else if constexpr (is_same_type<Element, BrainBits>) {
      if constexpr (wants_greater) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
      if constexpr (!wants_greater) asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
      return a;
    } else if constexpr (is_same_type<Element, short>) {
      return wants_greater ? __vmaxs2(a, b) : __vmins2(a, b);
    } else {
      return wants_greater ? __vmaxu2(a, b) : __vminu2(a, b);
    }
#else
    using Pair = Pack<Element, 2>;
    const auto half = [&](int i) {
      return converted<Element>(extreme_of<wants_greater>(computed(Pair{{a}}.at(i)), computed(Pair{{b}}.at(i))));
    };
    return Pair::of(half).words[0];
#endif
  }

  template <int vec>
  static __device__ __forceinline__ Pack<Out, vec> outputs(const Cell* cells) {
    Pack<Out, vec> pack;
#pragma unroll
    for (int k = 0; k < vec / 2; ++k) pack.words[k] = cells[k];
    return pack;
  }
};

// Sums of bytes with whole weights from 0 to 255. One instruction takes all the taps that lie in a word of the row.
struct DotsOfBytes {
  using Cell = unsigned;
  static constexpr int per_cell = 1;

  static __device__ __forceinline__ Cell start() { return 0; }
  static __device__ __forceinline__ Cell with(Cell so_far, double weight, Cell cell) {
    return so_far + static_cast<unsigned>(weight) * cell;
  }

  // For the four bytes from the one that lies `first` after an output's first tap.
  __host__ __device__ static constexpr unsigned weights_from(const Lines::Line& line, bool is_scaled, int first) {
    unsigned weights = 0;
    for (int byte = 0; byte < 4; ++byte) {
      const int place = first + byte;
      if (place >= 0 && place % channels == 0 && place / channels < Lines::width)
        weights |= static_cast<unsigned>(line.weight_at(place / channels, is_scaled)) << 8 * byte;
    }
    return weights;
  }

  template <int vec>
  static __device__ __forceinline__ Pack<Out, vec> outputs(const Cell* cells) {
    return Pack<Out, vec>::of([&](int i) { return output_of_sum(static_cast<Real>(cells[i])); });
  }
};

enum class Packing { none, pairs, dots };
template <Packing packing>
using ArithmeticFor =
    Either<packing == Packing::none, OneToACell,
           Either<packing == Packing::dots, DotsOfBytes, Either<sizeof(In) == 1, TwoBytesToACell, TwoHalvesToACell>>>;
