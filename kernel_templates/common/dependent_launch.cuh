// Programmatic dependent launch lets a grid be scheduled while the one before it in the stream still runs.
#pragma once

// Call it before the first global access. It first lets the next grid be launched, and then waits for the previous one
// to finish. A kernel that calls it has no __restrict__ pointers, whose loads the compiler could move above the wait.
// Where blocks are few and long, turn `lets_next_in` off: the next grid's would crowd onto whichever multiprocessors
// had room first.
template <bool dependent, bool lets_next_in = true>
__device__ __forceinline__ void await_previous_grid() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (dependent) {
    if constexpr (lets_next_in) asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
  }
#endif
}
