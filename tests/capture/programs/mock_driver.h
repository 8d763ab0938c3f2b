// A driver and a CUPTI for a program without a GPU. Its memory is the host's, and its kernels are functions. It loads
// the injected library as the real driver does, and the library finds these functions in the program.
#pragma once

#include <cupti.h>
#include <cupti_profiler_target.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

struct MockKernel {
  std::string symbol;
  std::vector<std::size_t> parameter_bytes;
  std::uint64_t takes_ns = 1000;
};

struct MockDriver {
  std::map<CUdeviceptr, std::size_t> allocations;
  std::map<std::string, std::pair<void*, std::size_t>> variables;
  CUpti_CallbackFunc callback = nullptr;
  CUpti_BuffersCallbackRequestFunc lend = nullptr;
  CUpti_BuffersCallbackCompleteFunc take = nullptr;
  std::mutex mutex;  // for the records
  std::vector<CUpti_ActivityKernel9> records;
  CUpti_ActivityKind traced = CUPTI_ACTIVITY_KIND_INVALID;
  CUDA_RESOURCE_DESC texture{};
  CUstream stream = nullptr;  // for the next launch
  CUstream busy_stream = nullptr;
  std::function<void()> wait_for_kernels = [] {};

  void start() const {
    void* library = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  }

  template <typename T>
  T* allocate(std::size_t count) {
    auto* memory = static_cast<T*>(std::aligned_alloc(512, count * sizeof(T) / 512 * 512 + 1024));
    std::memset(static_cast<void*>(memory), 0, count * sizeof(T));
    allocations[reinterpret_cast<CUdeviceptr>(memory)] = count * sizeof(T);
    return memory;
  }

  void call(
      CUpti_CallbackId id, const void* parameters, const char* symbol = nullptr,
      const std::function<void()>& work = [] {}) const {
    CUresult result = CUDA_SUCCESS;
    CUpti_CallbackData data{};
    data.functionParams = parameters;
    data.functionReturnValue = &result;
    data.symbolName = symbol;
    for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
      if (site == CUPTI_API_EXIT) work();
      data.callbackSite = site;
      if (callback != nullptr) callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    }
  }

  void launch(MockKernel& kernel, unsigned blocks, unsigned threads, std::vector<void*> arguments,
              const std::function<void()>& work) {
    const cuLaunchKernel_params parameters{
        reinterpret_cast<CUfunction>(&kernel), blocks, 1, 1, threads, 1, 1, 0, stream, arguments.data(), nullptr};
    call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, kernel.symbol.c_str(), work);
    if (traced == CUPTI_ACTIVITY_KIND_INVALID) return;
    const std::lock_guard lock(mutex);
    CUpti_ActivityKernel9& record = records.emplace_back();
    record.kind = traced;
    record.name = strdup(kernel.symbol.c_str());
    record.start = 1;
    // To let kernels overlap, CUPTI adds code to each block.
    record.end = 1 + kernel.takes_ns + (traced == CUPTI_ACTIVITY_KIND_KERNEL ? 0 : blocks / 1000 * 100);
    record.gridX = static_cast<int>(blocks);
    record.blockX = static_cast<int>(threads);
    record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
  }
};

// It outlives the injected library's exit handler.
inline MockDriver& driver = *new MockDriver;

CUresult cuCtxSynchronize() {
  driver.wait_for_kernels();
  return CUDA_SUCCESS;
}
CUresult cuStreamQuery(CUstream stream) { return stream == driver.busy_stream ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; }
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  std::memcpy(to, reinterpret_cast<void*>(from), bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemGetAddressRange(CUdeviceptr* start, std::size_t* bytes, CUdeviceptr inside) {
  for (const auto& [its_start, its_bytes] : driver.allocations) {
    *start = its_start;
    *bytes = its_bytes;
    if (inside - its_start < its_bytes) return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}
CUresult cuPointerGetAttribute(void* start, CUpointer_attribute /*attribute*/, CUdeviceptr inside) {
  CUdeviceptr found = 0;
  std::size_t bytes = 0;
  if (cuMemGetAddressRange(&found, &bytes, inside) != CUDA_SUCCESS) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(start, &found, sizeof found);
  return CUDA_SUCCESS;
}
CUresult cuFuncGetParamInfo(CUfunction function, std::size_t position, std::size_t* offset, std::size_t* bytes) {
  const auto& all = reinterpret_cast<MockKernel*>(function)->parameter_bytes;
  if (position >= all.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = 0;
  *bytes = all[position];
  return CUDA_SUCCESS;
}
CUresult cuFuncGetModule(CUmodule* /*module*/, CUfunction /*function*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUmodule /*module*/, const char* name) {
  if (driver.variables.count(name) == 0) return CUDA_ERROR_NOT_FOUND;
  *address = reinterpret_cast<CUdeviceptr>(driver.variables[name].first);
  *bytes = driver.variables[name].second;
  return CUDA_SUCCESS;
}
CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject /*texture*/) {
  *resource = driver.texture;
  return CUDA_SUCCESS;
}
CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* /*reading*/, CUtexObject /*texture*/) { return CUDA_SUCCESS; }

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc callback, void* /*user*/) {
  driver.callback = callback;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(std::uint32_t /*enable*/, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** /*text*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*parameters*/) {
  return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (driver.traced != CUPTI_ACTIVITY_KIND_INVALID) return CUPTI_ERROR_NOT_COMPATIBLE;
  driver.traced = kind;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (kind == driver.traced) driver.traced = CUPTI_ACTIVITY_KIND_INVALID;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take) {
  driver.lend = lend;
  driver.take = take;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t bytes, CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + sizeof(CUpti_ActivityKernel9);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
CUptiResult cuptiActivityFlushAll(std::uint32_t /*flags*/) {
  std::uint8_t* buffer = nullptr;
  std::size_t room = 0;
  std::size_t most = 0;
  const std::lock_guard lock(driver.mutex);
  driver.lend(&buffer, &room, &most);
  const std::size_t bytes = driver.records.size() * sizeof(CUpti_ActivityKernel9);
  std::memcpy(buffer, driver.records.data(), bytes);
  driver.take(nullptr, 0, buffer, room, bytes);
  driver.records.clear();
  return CUPTI_SUCCESS;
}
