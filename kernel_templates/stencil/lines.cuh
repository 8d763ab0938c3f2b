// The window as lines along the last axis, worked out by the compiler. Lines that are multiples of each other are of
// one kind, and share one pass along a row of the input. So a separable window of 5 x 5 costs 5 + 5 operations, not 25,
// and a symmetric one about half. In the same way, planes that are all multiples of the first share its sum.
#pragma once

#include "problem.cuh"

struct Lines {
  static constexpr int width = Window::at(2);
  static constexpr int most = Window::at(0) * Window::at(1);

  struct Line {
    int plane = 0;
    int row = 0;
    double scale = 0;
    bool begins_kind = false;
    double weights[width] = {};  // divided by the scale; 0 where there is no tap

    __host__ __device__ constexpr double weight_at(int col, bool is_scaled) const {
      return is_scaled ? weights[col] * scale : weights[col];
    }
  };

  int count = 0;
  Line lines[most] = {};  // those that have taps, with each kind together
  double total = 0;       // of the weights
  bool has_negative = false;
  bool are_whole = true;
  bool has_like_planes = false;  // if so, only the first plane's lines are listed
  double plane_scales[Window::at(0)] = {};

  // Whether no other line is of its kind.
  __host__ __device__ constexpr bool is_alone(int line) const {
    return lines[line].begins_kind && (line + 1 == count || lines[line + 1].begins_kind);
  }
};

__host__ __device__ constexpr double magnitude_of(double x) { return x < 0 ? -x : x; }
__host__ __device__ constexpr bool is_whole_number(double x) {
  return magnitude_of(x) < 1e15 && x == static_cast<long long>(x);
}

// Whole weights stay whole, so that sums of integers stay exact.
__host__ __device__ constexpr double scale_of(const Lines::Line& line, bool are_whole) {
  double first = 0;
  long long common = 0;
  for (const double weight : line.weights) {
    if (first == 0) first = weight;
    for (long long other = are_whole ? static_cast<long long>(magnitude_of(weight)) : 0; other != 0;) {
      const long long rest = common % other;
      common = other;
      other = rest;
    }
  }
  if (are_whole) return static_cast<double>(first < 0 ? -common : common);
  double largest = 0;
  for (const double weight : line.weights) largest = magnitude_of(weight) > magnitude_of(largest) ? weight : largest;
  return largest;
}

// Weights that were multiplied out in double differ from their pattern in the last bits.
__host__ __device__ constexpr bool are_alike(const Lines::Line& a, const Lines::Line& b) {
  for (int col = 0; col < Lines::width; ++col) {
    if (magnitude_of(a.weights[col] - b.weights[col]) > 1e-15 * magnitude_of(a.weights[col])) return false;
  }
  return true;
}

// Whether each plane of `all` is a multiple of the first, and a whole multiple where the weights are whole.
__host__ __device__ constexpr bool find_plane_scales(const Lines::Line (&all)[Lines::most], Lines& window) {
  constexpr int rows = Window::at(1);
  int leading = 0;
  while (leading < rows && all[leading].scale == 0) ++leading;
  if (leading == rows) return false;
  for (int k = 0; k < Lines::most; ++k) {
    const Lines::Line& first = all[k % rows];
    const double ratio = all[k / rows * rows + leading].scale / all[leading].scale;
    const bool is_multiple = magnitude_of(all[k].scale - ratio * first.scale) <= 1e-15 * magnitude_of(all[k].scale);
    if (ratio == 0 || !is_multiple || !are_alike(first, all[k]) || (window.are_whole && !is_whole_number(ratio)))
      return false;
    window.plane_scales[k / rows] = ratio;
  }
  return true;
}

// With `rows_as_planes`, the rows of a window that has one plane become planes of one row.
__host__ __device__ constexpr Lines lines_of_window(bool rows_as_planes) {
  constexpr int taps[] = {TAPS};
  constexpr double weights[] = {WEIGHTS};
  Lines window;
  Lines::Line all[Lines::most] = {};
  for (int tap = 0; tap < tap_count; ++tap) {
    double& weight = all[taps[3 * tap] * Window::at(1) + taps[3 * tap + 1]].weights[taps[3 * tap + 2]];
    weight = operation == Operation::sum ? weight + weights[tap] : 1;
    window.total += weights[tap];
    window.has_negative = window.has_negative || weights[tap] < 0;
    window.are_whole = window.are_whole && is_whole_number(weights[tap]);
  }
  for (int k = 0; k < Lines::most; ++k) {
    Lines::Line& line = all[k];
    line.plane = rows_as_planes ? k : k / Window::at(1);
    line.row = rows_as_planes ? 0 : k % Window::at(1);
    line.scale = scale_of(line, window.are_whole);
    for (double& weight : line.weights) weight = line.scale == 0 ? 0 : weight / line.scale;
  }
  window.has_like_planes = Window::at(0) > 1 && find_plane_scales(all, window);
  for (int k = Window::at(1); k < Lines::most && window.has_like_planes; ++k) all[k].scale = 0;
  for (int first = 0; first < Lines::most; ++first) {
    if (all[first].scale == 0) continue;
    all[first].begins_kind = true;
    for (int k = first; k < Lines::most; ++k) {
      if (all[k].scale == 0 || !are_alike(all[first], all[k])) continue;
      window.lines[window.count++] = all[k];
      all[k].scale = 0;
    }
  }
  return window;
}

template <bool rows_as_planes>
struct WindowLines {
  static constexpr Lines all = lines_of_window(rows_as_planes);
};
