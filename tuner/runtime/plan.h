// What a variant does at one problem on one GPU, and whether it may.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "number.h"

namespace memtune {
inline namespace runtime_version {

struct Gpu {
  char name[256];
  long long compute_capability;  // 90 for sm_90
  long long multiprocessors;
  long long l2_bytes;
  long long shared_bytes_per_block;
  long long shared_bytes_per_multiprocessor;
  long long max_threads_per_multiprocessor;
};

// Takes a cudaDeviceProp.
template <typename Properties>
Gpu gpu_of(const Properties& device) {
  Gpu gpu{{},
          device.major * 10 + device.minor,
          device.multiProcessorCount,
          device.l2CacheSize,
          static_cast<long long>(device.sharedMemPerBlockOptin),
          static_cast<long long>(device.sharedMemPerMultiprocessor),
          device.maxThreadsPerMultiProcessor};
  std::copy_n(device.name, sizeof gpu.name - 1, gpu.name);
  return gpu;
}

namespace detail {

enum class Role : unsigned char { in, out, inout, scratch };
enum class Action : unsigned char { launch, zero, fill_constant };

struct Buffer {
  Role role;
  short element_bytes;
  short align;
  long long rows;
  long long row_bytes;
  long long pitch_bytes;
  long long bytes;  // from its first element to its last
};

template <typename T>
std::uint64_t bits_of(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

// A value that must have no fraction.
struct Count : Whole {
  template <typename T>
  Count(T number) : Whole(as_whole(Lifted<T>(number))) {}
};

// Arguments are numbered with the buffers first.
template <std::size_t buffer_count, std::size_t argument_count, std::size_t most_steps, std::size_t most_operands>
struct Plan {
  struct Step {
    Action action;
    bool dependent;
    bool opts_in;  // to more shared memory than a kernel has by default
    int symbol;    // the kernel or the __constant__ array
    const void* address;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    std::size_t operand_count;
    std::array<unsigned short, most_operands> operands;
  };

  std::array<Buffer, buffer_count> buffers;
  std::array<std::uint64_t, argument_count> computed;  // 0 for what the caller passes
  std::array<Step, most_steps> steps;
  std::size_t step_count;
  bool is_refused;

  // Leaves what the problem alone decides.
  void forget_variant() {
    for (Buffer& buffer : buffers) {
      if (buffer.role == Role::scratch) buffer = {};
      buffer.align = 1;
    }
    computed = {};
    step_count = 0;
    is_refused = false;
  }

  template <typename T>
  void require(T condition) {
    is_refused |= !Lifted<T>(condition).is_true();
  }

  template <typename T>
  bool runs(T condition) {
    const Whole is_false = !Lifted<T>(condition);
    require(is_false.is_valid);
    return (!is_false).is_true();
  }

  long long within(Count number, long long least, long long most = std::numeric_limits<long long>::max()) {
    const bool fits = number.is_valid && number.value >= least && number.value <= most;
    require(fits);
    return fits ? number.value : least;
  }

  // A buffer with an extent below 1 has no bytes.
  void buffer(std::size_t argument, Role role, short element_bytes, Count planes, Count rows, Count cols, Count pitch) {
    Buffer& described = buffers[argument] = {role, element_bytes, 1, 0, 0, 0, 0};
    if (runs(min(min(planes, rows), cols) < 1)) return;
    described.rows = within(planes * rows, 1);
    described.row_bytes = within(cols * element_bytes, 1);
    described.pitch_bytes = within(pitch * element_bytes, described.row_bytes);
    described.bytes = within(Whole(described.rows - 1) * described.pitch_bytes + described.row_bytes, 1);
  }

  void align(std::size_t argument, Count bytes) {
    const auto stated = static_cast<short>(within(bytes, 1, 256));
    require((stated & (stated - 1)) == 0);
    buffers[argument].align = std::max(stated, buffers[argument].element_bytes);
  }

  template <typename T, typename Value>
  void set(std::size_t argument, Value value) {
    if constexpr (std::is_integral_v<T>) {
      constexpr auto most = std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX);
      computed[argument] = bits_of(static_cast<T>(within(value, std::numeric_limits<T>::min(), most)));
    } else {
      require(Number(value).is_numeric());
      const T rounded = static_cast<T>(Number(value).as_real());
      require(Number(static_cast<double>(rounded)).is_valid());
      computed[argument] = bits_of(rounded);
    }
  }

  Step& add(Action action, int symbol, std::initializer_list<unsigned short> operands) {
    Step& step = steps[step_count++] = {action, false, false, symbol, nullptr, {}, {}, 0, operands.size(), {}};
    std::copy(operands.begin(), operands.end(), step.operands.begin());
    return step;
  }

  template <typename Condition>
  void launch(int kernel, const Count (&grid)[3], const Count (&block)[3], Count shared_bytes, Condition dependent,
              std::initializer_list<unsigned short> operands) {
    Step& step = add(Action::launch, kernel, operands);
    const auto set_axis = [&](int axis, long long most_blocks, long long most_threads) {
      step.grid[axis] = static_cast<unsigned>(within(grid[axis], 1, most_blocks));
      step.block[axis] = static_cast<unsigned>(within(block[axis], 1, most_threads));
    };
    set_axis(0, INT32_MAX, 1024);
    set_axis(1, 65535, 1024);
    set_axis(2, 65535, 64);
    require(step.block[0] * step.block[1] * step.block[2] <= 1024);
    step.shared_bytes = static_cast<unsigned>(within(shared_bytes, 0, INT32_MAX));
    step.dependent = runs(dependent);
  }

  void fit(const Gpu& gpu) {
    for (std::size_t i = 0; i < step_count; ++i) {
      require(steps[i].shared_bytes <= gpu.shared_bytes_per_block);
      steps[i].dependent = steps[i].dependent && gpu.compute_capability >= 90;
    }
  }
};

}  // namespace detail
}  // namespace runtime_version
}  // namespace memtune
