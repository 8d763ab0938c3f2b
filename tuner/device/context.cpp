#include "device/context.h"

#include <fmt/ranges.h>

namespace memtune {
namespace {

constexpr std::size_t max_loaded_modules = 1024;

DeviceIdentity identify(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "reading the GPU's properties");
  int memory_clock_khz = 0;
  check(cudaDeviceGetAttribute(&memory_clock_khz, cudaDevAttrMemoryClockRate, device), "reading the memory clock");
  int is_under_mps = 0;
  // A driver that does not know this attribute leaves it 0.
  if (cudaDeviceGetAttribute(&is_under_mps, cudaDevAttrMpsEnabled, device) != cudaSuccess) cudaGetLastError();
  const auto* uuid = reinterpret_cast<const unsigned char*>(properties.uuid.bytes);
  return {.gpu = {.name = properties.name,
                  .compute_capability = 10 * properties.major + properties.minor,
                  .multiprocessors = properties.multiProcessorCount,
                  .l2_bytes = properties.l2CacheSize,
                  .shared_bytes_per_block = static_cast<std::int64_t>(properties.sharedMemPerBlockOptin),
                  .shared_bytes_per_multiprocessor = static_cast<std::int64_t>(properties.sharedMemPerMultiprocessor),
                  .max_threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor,
                  .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
                  .peak_gb_per_s = std::round(2.0 * memory_clock_khz * properties.memoryBusWidth / 8 / 1e6)},
          .uuid = fmt::format("{:02x}", fmt::join(uuid, uuid + sizeof properties.uuid.bytes, "")),
          .pci_bus_id = fmt::format("{:08x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                                    properties.pciDeviceID),
          .is_under_mps = is_under_mps != 0};
}

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  cudaDriverGetVersion(&list.driver_cuda_version);
  if (list.driver_cuda_version == 0)
    throw Error(ExitCode::no_gpu, "no NVIDIA driver is installed (libcuda.so.1 is missing)");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error(ExitCode::no_gpu,
                fmt::format("the driver supports CUDA {}, but memtune was built with CUDA {}; update the "
                            "driver or build with an older toolkit",
                            cuda_version_text(list.driver_cuda_version), cuda_version_text(CUDART_VERSION)));
  }
  if (status != cudaSuccess) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw Error(ExitCode::no_gpu,
                fmt::format("the driver offers no GPU: {}{}", cudaGetErrorString(status),
                            visible != nullptr ? fmt::format(" (CUDA_VISIBLE_DEVICES is '{}')", visible) : ""));
  }
  for (int device = 0; device < count; ++device) list.devices.push_back(identify(device));
  return list;
}

Context::Context(int device, Gpu gpu) : gpu_(std::move(gpu)) {
  try {
    check(cudaInitDevice(device, cudaDeviceScheduleSpin, cudaInitDeviceFlagsAreValid), "creating a context");
    check(cudaSetDevice(device), "choosing the GPU");
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
    host_staging_ = allocate_pinned(staging_bytes);
    device_staging_ = allocate(staging_bytes);
  } catch (const CudaError& error) {
    if (error.shortage()) throw;
    throw Error(ExitCode::no_gpu, fmt::format("cannot use the {}: {}", gpu_.name, error.what()));
  }
}

Module Context::module(const std::string& path) {
  if (const auto found = modules_.find(path); found != modules_.end()) return found->second;
  if (modules_.size() == max_loaded_modules) modules_.clear();
  cudaLibrary_t library = nullptr;
  const std::string cubin = read_file(path);
  const cudaError_t status = cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (status == cudaErrorMemoryAllocation) throw CudaError(status, "loading the kernel");
  if (status != cudaSuccess)
    throw job_error("the driver refuses {}: {}; run 'memtune doctor'", path, cudaGetErrorString(status));
  return modules_[path] = Module(library, cudaLibraryUnload);
}

void Context::load_support(const std::vector<Runnable>& kernels) {
  cudaFuncAttributes attributes{};
  for (const Runnable& each : kernels)
    support_.push_back(load_kernel(support_modules_.emplace_back(module(each.module)), each.kernels.at(0), attributes));
}

cudaKernel_t load_kernel(const Module& module, const std::string& symbol, cudaFuncAttributes& attributes) {
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, module.get(), symbol.c_str()), "finding the kernel");
  check(cudaFuncGetAttributes(&attributes, kernel), "loading the kernel");
  return kernel;
}

}  // namespace memtune
