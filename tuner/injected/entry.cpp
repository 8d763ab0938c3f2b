// The driver loads this library into a program whose CUDA_INJECTION64_PATH names it, and calls InitializeInjection.
// Nothing that goes wrong here may end that program: it is written to a file, which memtune reports afterwards.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <mutex>

#include "injected/kernel_names.h"
#include "injected/observer.h"

namespace memtune::injected {
namespace {

struct Session {
  pid_t process = ::getpid();
  Path folder;
  std::unique_ptr<Observer> observer;
  std::mutex mutex;  // for what follows, and for the observer
  int open_captures = 0;
};

// It is never destroyed, since the driver may call in while the program ends.
Session* session = nullptr;
// The observer's own calls of the driver come back as callbacks.
thread_local bool is_in_callback = false;
// From a launch's entry to its exit, this thread then holds the session's mutex.
thread_local bool awaits_exit = false;

template <typename Work>
void noting_failure(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    std::ofstream(session->folder / "failure.txt", std::ios::app) << error.what() << '\n';
  }
}

template <typename Parameters>
KernelLaunch plain_launch(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  KernelLaunch launch{given.f,
                      {given.gridDimX, given.gridDimY, given.gridDimZ},
                      {given.blockDimX, given.blockDimY, given.blockDimZ},
                      given.sharedMemBytes,
                      given.kernelParams};
  launch.stream = given.hStream;
  if constexpr (requires { given.extra; }) {
    launch.extra = given.extra;
  } else {
    launch.is_cooperative = true;
  }
  return launch;
}

KernelLaunch extended_launch(const void* parameters) {
  const auto& given = *static_cast<const cuLaunchKernelEx_params*>(parameters);
  const CUlaunchConfig& config = *given.config;
  KernelLaunch launch{given.f,
                      {config.gridDimX, config.gridDimY, config.gridDimZ},
                      {config.blockDimX, config.blockDimY, config.blockDimZ},
                      config.sharedMemBytes,
                      given.kernelParams,
                      given.extra};
  launch.stream = config.hStream;
  for (const CUlaunchAttribute* each = config.attrs; each != config.attrs + config.numAttrs; ++each) {
    if (each->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.is_cooperative = each->value.cooperative != 0;
    if (each->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && each->value.clusterDim.x > 0)
      launch.cluster = {each->value.clusterDim.x, each->value.clusterDim.y, each->value.clusterDim.z};
  }
  return launch;
}

// A _ptsz function, for per-thread default streams, has the parameters of the plain one.
struct LaunchFunction {
  CUpti_CallbackId id;
  KernelLaunch (*read)(const void*);
  CUstream default_stream = CU_STREAM_LEGACY;
};
const LaunchFunction launch_functions[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, plain_launch<cuLaunchKernel_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, plain_launch<cuLaunchKernel_params>, CU_STREAM_PER_THREAD},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, extended_launch},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, extended_launch, CU_STREAM_PER_THREAD},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, plain_launch<cuLaunchCooperativeKernel_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz, plain_launch<cuLaunchCooperativeKernel_params>,
     CU_STREAM_PER_THREAD}};
constexpr CUpti_CallbackId capture_beginnings[] = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
constexpr CUpti_CallbackId graph_functions[] = {
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
constexpr CUpti_CallbackId other_functions[] = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,     CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate,      CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy,
    CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled, CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2};

bool has_succeeded(const CUpti_CallbackData& call) {
  return *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
}

void on_launch(const LaunchFunction& function, const CUpti_CallbackData& call) {
  if (call.callbackSite == CUPTI_API_EXIT && !awaits_exit) return;
  KernelLaunch launch = function.read(call.functionParams);
  launch.symbol = call.symbolName != nullptr ? call.symbolName : "";
  launch.context = call.context;
  if (launch.stream == nullptr) launch.stream = function.default_stream;
  if (std::exchange(awaits_exit, false)) {
    const std::lock_guard lock(session->mutex, std::adopt_lock);
    return session->observer->after_launch(launch, has_succeeded(call));
  }
  std::unique_lock lock(session->mutex);
  if (session->open_captures > 0) return session->observer->note_unobservable(launch);
  awaits_exit = session->observer->before_launch(launch);
  if (awaits_exit) lock.release();
}

// The driver loads a module, and may do more, inside the launch that first needs it.
std::unique_lock<std::mutex> lock_unless_held() {
  return awaits_exit ? std::unique_lock<std::mutex>() : std::unique_lock(session->mutex);
}

void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (const auto* function = std::ranges::find(launch_functions, id, &LaunchFunction::id);
      function != std::end(launch_functions))
    return on_launch(*function, call);
  const auto lock = lock_unless_held();
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (std::ranges::count(graph_functions, id) + std::ranges::count(capture_beginnings, id) > 0)
      session->observer->before_graph_work();
    if (id == CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2)
      session->observer->before_end_of(static_cast<const cuStreamDestroy_v2_params*>(call.functionParams)->hStream);
    return;
  }
  // A capture ends even where ending it fails.
  if (id == CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture || id == CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz)
    session->open_captures = std::max(session->open_captures - 1, 0);
  if (!has_succeeded(call)) return;
  session->open_captures += static_cast<int>(std::ranges::count(capture_beginnings, id));
  session->observer->note_call(id, call.functionParams);
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    // The driver may hold a lock of its own here, so the session's is not taken. The observer has one for modules.
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    if (module.pCubin != nullptr) session->observer->note_module({module.pCubin, module.cubinSize});
  } else if (!is_in_callback) {
    const auto lock = lock_unless_held();
    session->observer->note_end_of(resource.context);
  }
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return noting_failure([&] { on_resource(id, *static_cast<const CUpti_ResourceData*>(data)); });
  if (std::exchange(is_in_callback, true)) return;
  noting_failure([&] { on_driver_call(id, *static_cast<const CUpti_CallbackData*>(data)); });
  is_in_callback = false;
}

void subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  MEMTUNE_MUST(cuptiSubscribe, &subscriber, on_callback, nullptr);
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    MEMTUNE_MUST(cuptiEnableCallback, 1, subscriber, domain, id);
  };
  for (const LaunchFunction& function : launch_functions) enable(CUPTI_CB_DOMAIN_DRIVER_API, function.id);
  for (const CUpti_CallbackId id : capture_beginnings) enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (const CUpti_CallbackId id : graph_functions) enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (const CUpti_CallbackId id : other_functions) enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
  enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

void finish_session() {
  // A forked child inherits this handler, but not the driver.
  if (::getpid() != session->process) return;
  is_in_callback = true;
  const auto lock = lock_unless_held();
  noting_failure([] { session->observer->finish(); });
}

void start_session(const Path& folder) {
  const Json order = Json::parse(std::ifstream(folder / "order.json"));
  open_libraries(order.at("cupti"), order.at("driver"));
  session->observer = order.contains("kernel") ? make_recorder(order, session->folder)
                                               : make_tracer(session->folder, order.at("counts"));
  std::atexit(finish_session);
  subscribe();
}

}  // namespace
}  // namespace memtune::injected

// NOLINTNEXTLINE(readability-identifier-naming): the driver knows it by this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace memtune::injected;
  const char* folder = std::getenv(memtune::injected_folder_variable);
  if (folder == nullptr || session != nullptr) return 1;
  // Processes in containers may share a number. A child that starts CUDA after memtune has ended finds no folder.
  std::string own = std::string(folder) + "/process-" + std::to_string(::getpid()) + "-XXXXXX";
  if (::mkdtemp(own.data()) == nullptr) return 1;
  session = new Session;
  session->folder = own;
  noting_failure([&] { start_session(folder); });
  return 1;
}
