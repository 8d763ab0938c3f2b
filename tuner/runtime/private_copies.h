// A module's variables belong to whoever runs it, so calls that may overlap must not share a loaded copy of it.
#pragma once

#include <initializer_list>

#include "machine_code.h"

namespace memtune {
namespace runtime {
namespace detail {

// One loaded copy of an image. Copies are reused, and last as long as the program.
struct PrivateCopy {
  const Image* image;
  unsigned long long context;
  cudaLibrary_t library;
  cudaEvent_t last_use;  // outside a graph
  cudaStream_t stream;
  unsigned long long capture;  // while a graph holds it
  bool is_in_graph;            // atomic: CUDA's own thread clears it
  PrivateCopy* next;
};

// Unlike a device's number, this changes with cudaDeviceReset, which ends every event.
inline cudaError_t find_context(unsigned long long& context) {
  using Query = int (*)(void*, unsigned long long*);
  static const Query query = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuCtxGetId", &function, 12000, cudaEnableDefault, nullptr);
    return reinterpret_cast<Query>(function);
  }();
  if (query == nullptr) return cudaErrorNotSupported;
  if (query(nullptr, &context) == 0) return cudaSuccess;
  // A thread has no context before its first call that needs one.
  if (const cudaError_t error = cudaFree(nullptr)) return error;
  return static_cast<cudaError_t>(query(nullptr, &context));
}

// Holds a copy for one call's work on a stream. No other thread queues such a call meanwhile.
class CopyInUse {
 public:
  explicit CopyInUse(cudaStream_t stream) : stream_(stream) {}

  cudaError_t begin(const Image& image) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    unsigned long long context = 0;
    if (const cudaError_t error = find_context(context)) return error;
    if (const cudaError_t error = cudaStreamGetCaptureInfo(stream_, &status, &capture_, &graph_)) return error;
    if (status == cudaStreamCaptureStatusInvalidated) return cudaErrorStreamCaptureInvalidated;
    is_captured_ = status == cudaStreamCaptureStatusActive;
    if (const cudaError_t error = choose_copy(image, context)) return error;
    copy_->stream = stream_;
    // One handle can stand for two streams: each thread's own, or one that was destroyed with work still to do.
    if (!is_captured_) return cudaStreamWaitEvent(stream_, copy_->last_use, 0);
    return is_in_graph(*copy_) ? cudaSuccess : lend_to_graph();
  }

  cudaLibrary_t library() const { return copy_->library; }
  cudaError_t end() const { return is_captured_ ? cudaSuccess : cudaEventRecord(copy_->last_use, stream_); }

 private:
  static bool is_in_graph(const PrivateCopy& copy) { return __atomic_load_n(&copy.is_in_graph, __ATOMIC_ACQUIRE); }

  // Whether the stream puts this call after the copy's last one.
  bool follows(const PrivateCopy& copy) const {
    if (copy.stream != stream_ || is_in_graph(copy) != is_captured_) return false;
    return !is_captured_ || (copy.capture == capture_ && stream_ != cudaStreamPerThread);
  }

  static bool is_idle(const PrivateCopy& copy) {
    if (is_in_graph(copy)) return false;
    const cudaError_t state = cudaEventQuery(copy.last_use);
    if (state == cudaErrorNotReady && cudaPeekAtLastError() == state) cudaGetLastError();
    return state == cudaSuccess;
  }

  cudaError_t choose_copy(const Image& image, unsigned long long context) {
    for (const bool takes_idle : {false, true}) {
      for (copy_ = first_copy; copy_ != nullptr; copy_ = copy_->next) {
        if (copy_->image == &image && copy_->context == context && (takes_idle ? is_idle(*copy_) : follows(*copy_)))
          return cudaSuccess;
      }
    }
    PrivateCopy added{&image, context, nullptr, nullptr, nullptr, 0, false, first_copy};
    if (const cudaError_t error = load_image(image, added.library)) return error;
    if (const cudaError_t error = cudaEventCreateWithFlags(&added.last_use, cudaEventDisableTiming)) {
      cudaLibraryUnload(added.library);
      return error;
    }
    copy_ = first_copy = new PrivateCopy(added);
    return cudaSuccess;
  }

  // The copy comes back once the graph, and all that was instantiated from it, has run and been destroyed.
  cudaError_t lend_to_graph() const {
    const cudaHostFn_t give_back = [](void* copy) {
      __atomic_store_n(&static_cast<PrivateCopy*>(copy)->is_in_graph, false, __ATOMIC_RELEASE);
    };
    cudaUserObject_t loan = nullptr;
    if (const cudaError_t error = cudaUserObjectCreate(&loan, copy_, give_back, 1, cudaUserObjectNoDestructorSync))
      return error;
    copy_->capture = capture_;
    __atomic_store_n(&copy_->is_in_graph, true, __ATOMIC_RELEASE);
    return cudaGraphRetainUserObject(graph_, loan, 1, cudaGraphUserObjectMove);
  }

  static inline pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static inline PrivateCopy* first_copy = nullptr;

  Lock lock_{mutex};
  AllowedDuringCapture allowed_;
  cudaStream_t stream_;
  bool is_captured_ = false;
  unsigned long long capture_ = 0;
  cudaGraph_t graph_ = nullptr;
  PrivateCopy* copy_ = nullptr;
};

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
