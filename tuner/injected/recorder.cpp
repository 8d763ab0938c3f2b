// Records launches of one kernel. Which launch is typical shows only when the program has ended, so it keeps a few of
// the largest shapes, and of each the first launch and two later ones. memtune chooses among them.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <future>
#include <mutex>
#include <set>

#include "injected/kernel_names.h"
#include "injected/module_symbols.h"
#include "injected/observer.h"
#include "injected/snapshot.h"

namespace memtune::injected {
namespace {

using Bytes = std::vector<std::uint8_t>;

// A new shape displaces the smallest that is kept only if it has this many times the threads. So a launch that grows
// a little each time is recorded a logarithmic number of times.
constexpr double displacing_ratio = 1.5;
// A shape is recorded again at its 2nd, 4th, 8th... launch, unless that would cost more than a fraction of a second.
constexpr std::uint64_t most_bytes_to_record_again = 128 << 20;
constexpr std::size_t recordings_per_shape = 3;
// Bounds on what is remembered of a long run.
constexpr std::size_t most_tallied_shapes = 4096;
constexpr std::size_t most_tensor_maps = 65536;

// The runtime launches a CUkernel, for which most of the driver's functions need its CUfunction in this context.
CUfunction function_of(CUfunction launched) {
  std::size_t offset = 0;
  std::size_t size = 0;
  CUfunction function = launched;
  if (MEMTUNE_CALL(cuFuncGetParamInfo, launched, 0, &offset, &size) != CUDA_SUCCESS &&
      MEMTUNE_CALL(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(launched)) != CUDA_SUCCESS)
    return launched;
  return function;
}

std::vector<Bytes> parameters_of(const KernelLaunch& launch) {
  const std::uint8_t* packed = nullptr;
  for (void** key = launch.extra; key != nullptr && *key != CU_LAUNCH_PARAM_END; key += 2) {
    if (*key == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const std::uint8_t*>(key[1]);
  }
  std::vector<Bytes> parameters;
  if (launch.parameters == nullptr && packed == nullptr) return parameters;
  CUfunction function = function_of(launch.function);
  std::size_t offset = 0;
  std::size_t size = 0;
  while (MEMTUNE_CALL(cuFuncGetParamInfo, function, parameters.size(), &offset, &size) == CUDA_SUCCESS) {
    const auto* start =
        packed != nullptr ? packed + offset : static_cast<std::uint8_t*>(launch.parameters[parameters.size()]);
    parameters.emplace_back(start, start + size);
  }
  return parameters;
}

// Where PyTorch and Python lie says where their headers do.
Json program_files() {
  std::set<std::string> files{std::filesystem::read_symlink("/proc/self/exe").string()};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("/libc10.so")) files.insert(line.substr(line.find('/')));
  }
  return files;
}

// A kernel that waits for a later one never ends while it is recorded. Nothing tells it from a slow one, so the user is
// told and decides.
CUresult wait_until_idle() {
  std::promise<void> is_idle;
  const auto notice = std::async(std::launch::async, [waiting = is_idle.get_future()] {
    if (waiting.wait_for(std::chrono::seconds(5)) == std::future_status::ready) return;
    std::fputs(
        "memtune: still waiting for the program's kernels. No other may start while a launch is recorded, so a kernel "
        "that waits for a later one cannot be captured; Ctrl-C ends the program\n",
        stderr);
  });
  const CUresult result = MEMTUNE_CALL(cuCtxSynchronize);
  is_idle.set_value();
  notice.wait();
  return result;
}

class Recorder : public Observer {
 public:
  Recorder(const Json& order, Path folder)
      : folder_(std::move(folder)),
        wanted_(order.at("kernel")),
        wanted_launch_(order.at("launch")),
        most_shapes_(order.at("shapes")),
        most_bytes_(order.at("most_bytes")),
        declared_variables_(order.at("variables").get<std::vector<std::string>>()) {}

  bool before_launch(const KernelLaunch& launch) override {
    if (!is_wanted(launch)) return false;
    ++launches_;
    const Key key{launch.symbol, launch.grid, launch.block, launch.shared_bytes};
    if (shapes_.size() >= most_tallied_shapes && !shapes_.contains(key) && launches_ != wanted_launch_) return false;
    Shape& shape = shapes_[key];
    shape.threads = 1;
    for (int axis = 0; axis < 3; ++axis) shape.threads *= double(launch.grid[axis]) * launch.block[axis];
    std::vector<Bytes> parameters = parameters_of(launch);
    shape.tally(parameters);
    // A program may end without running its exit handlers.
    if (std::has_single_bit(launches_)) finish();
    if (!is_due(shape)) return false;
    require_success(wait_until_idle(), "the program's earlier work");
    begin_recording(launch, shape, parameters);
    return true;
  }

  void after_launch(const KernelLaunch& /*launch*/, bool was_queued) override {
    const std::unique_ptr<Snapshot> snapshot = std::move(snapshot_);
    if (!was_queued) throw std::runtime_error("the driver refused the program's launch of the kernel");
    require_success(wait_until_idle(), "the program's own launch of the kernel");
    const bool has_changed = snapshot->save_changes();
    description_.update(snapshot->description());
    write_json(snapshot->folder() / "launch.json", description_);
    shape_->keep({snapshot->folder(), has_changed}, snapshot->bytes());
    finish();
  }

  void note_unobservable(const KernelLaunch& launch) override { launches_into_graphs_ += is_wanted(launch) ? 1 : 0; }

  void note_call(CUpti_CallbackId call, const void* parameters) override {
    if (call == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch || call == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz)
      ++graph_launches_;
    if (call == CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate)
      textures_.insert(*static_cast<const cuTexObjectCreate_params*>(parameters)->pTexObject);
    if (call == CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy)
      textures_.erase(static_cast<const cuTexObjectDestroy_params*>(parameters)->texObject);
    if (call == CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled)
      note_tensor_map(*static_cast<const cuTensorMapEncodeTiled_params*>(parameters));
  }

  void note_module(std::string_view cubin) override {
    const ModuleSymbols symbols = symbols_in(cubin);
    const std::string plain = plain_name_of(wanted_);
    const std::lock_guard lock(variables_mutex_);
    for (const std::string& function : symbols.functions) {
      if (function.find(plain) != std::string::npos)
        variables_[function].insert(symbols.variables.begin(), symbols.variables.end());
    }
  }

  void note_end_of(CUcontext /*context*/) override { textures_.clear(); }

  void finish() override {
    Json shapes = Json::array();
    for (const auto& [key, shape] : shapes_) {
      const auto& [symbol, grid, block, shared_bytes] = key;
      shapes.push_back({{"symbol", symbol},
                        {"grid", grid},
                        {"block", block},
                        {"shared_bytes", shared_bytes},
                        {"launches", shape.launches},
                        {"parameters", shape.first_parameters},
                        {"varied_bits", shape.varied_bits}});
    }
    Json others = Json::array();
    for (const auto& [symbol, is_it] : is_wanted_) {
      if (!is_it) others.push_back(symbol);
    }
    write_json(folder_ / "tally.json", {{"shapes", shapes},
                                        {"other_symbols", others},
                                        {"launches_into_graphs", launches_into_graphs_},
                                        {"graph_launches", graph_launches_},
                                        {"program_files", program_files()}});
  }

 private:
  using Key = std::tuple<std::string, std::array<unsigned, 3>, std::array<unsigned, 3>, unsigned>;

  struct Recording {
    Path folder;
    bool has_changed = false;
  };

  struct Shape {
    double threads = 0;
    std::uint64_t launches = 0;
    std::vector<Bytes> first_parameters;
    std::vector<Bytes> varied_bits;  // those in which any launch has differed from the first
    std::vector<Recording> recordings;
    std::uint64_t recorded_bytes = 0;

    void tally(const std::vector<Bytes>& parameters) {
      if (launches++ == 0) {
        first_parameters = varied_bits = parameters;
        for (Bytes& bits : varied_bits) std::ranges::fill(bits, 0);
      }
      for (std::size_t i = 0; i < std::min(parameters.size(), first_parameters.size()); ++i) {
        for (std::size_t at = 0; at < std::min(parameters[i].size(), first_parameters[i].size()); ++at)
          varied_bits[i][at] |= parameters[i][at] ^ first_parameters[i][at];
      }
    }

    // A launch that changed nothing is the first to go, since it shows the least.
    void keep(const Recording& recording, std::uint64_t bytes) {
      recorded_bytes = bytes;
      recordings.push_back(recording);
      if (recordings.size() <= recordings_per_shape) return;
      auto dropped = std::ranges::find(recordings.begin() + 1, recordings.end(), false, &Recording::has_changed);
      if (dropped == recordings.end()) dropped = recordings.begin() + 1;
      remove_all(dropped->folder);
      recordings.erase(dropped);
    }

    bool is_worth_another() const {
      return !recordings.empty() && std::has_single_bit(launches) && recorded_bytes <= most_bytes_to_record_again;
    }
  };

  bool is_wanted(const KernelLaunch& launch) {
    auto known = is_wanted_.find(std::string_view(launch.symbol));
    if (known == is_wanted_.end())
      known = is_wanted_.emplace(launch.symbol, names_kernel(wanted_, kernel_name_of(launch.symbol).entry)).first;
    return known->second;
  }

  // It makes room for a new shape by dropping another. One that has come to outweigh a kept shape displaces that too.
  bool is_due(const Shape& shape) {
    if (wanted_launch_ > 0) return launches_ == wanted_launch_;
    if (!shape.recordings.empty() || !std::has_single_bit(shape.launches)) return shape.is_worth_another();
    std::vector<Shape*> kept;
    for (auto& [key, other] : shapes_) {
      if (!other.recordings.empty()) kept.push_back(&other);
    }
    if (kept.size() < most_shapes_) return true;
    const auto weight = [](const Shape* each) { return each->threads * double(each->launches); };
    Shape& lightest = **std::ranges::min_element(kept, {}, weight);
    if (weight(&shape) < displacing_ratio * weight(&lightest)) return false;
    for (const Recording& recording : std::exchange(lightest.recordings, {})) remove_all(recording.folder);
    return true;
  }

  void note_tensor_map(const cuTensorMapEncodeTiled_params& map) {
    const auto list = [](const auto* values, std::size_t count) { return std::vector(values, values + count); };
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(map.tensorMap);
    const bool skips =
        std::ranges::any_of(list(map.elementStrides, map.tensorRank), [](auto step) { return step != 1; });
    if (tensor_maps_.size() == most_tensor_maps) tensor_maps_.clear();
    tensor_maps_[{bytes, bytes + sizeof(CUtensorMap)}] = {
        {"type", map.tensorDataType},
        {"address", reinterpret_cast<std::uint64_t>(map.globalAddress)},
        {"extents", list(map.globalDim, map.tensorRank)},
        {"stride_bytes", list(map.globalStrides, map.tensorRank - 1)},
        {"box", list(map.boxDim, map.tensorRank)},
        {"is_plain", !skips && map.interleave == 0},
        {"swizzle", map.swizzle},
        {"l2_promotion", map.l2Promotion},
        {"fills_with_nan", map.oobFill != 0}};
  }

  // Any aligned 8 bytes may be a pointer or a texture. memtune knows the parameters' types, and ignores the rest.
  void add_parameter(const Bytes& parameter, std::size_t position) {
    for (std::size_t at = 0; at + 8 <= parameter.size(); at += 8) {
      const auto start = parameter.begin() + static_cast<std::ptrdiff_t>(at);
      const bool has_room = at + sizeof(CUtensorMap) <= parameter.size();
      if (const auto map = has_room ? tensor_maps_.find({start, start + sizeof(CUtensorMap)}) : tensor_maps_.end();
          map != tensor_maps_.end()) {
        description_["tensor_maps"].emplace_back(map->second).update({{"parameter", position}, {"at", at}});
        snapshot_->add_memory_at(map->second.at("address"));
        at += sizeof(CUtensorMap) - 8;
        continue;
      }
      std::uint64_t word = 0;
      std::memcpy(&word, &*start, sizeof word);
      snapshot_->add_memory_at(word);
      snapshot_->add_memory_behind(word);
      if (textures_.contains(word)) snapshot_->add_texture(word);
    }
  }

  void add_variables(const KernelLaunch& launch) {
    CUfunction function = function_of(launch.function);
    CUmodule module = nullptr;
    if (MEMTUNE_CALL(cuFuncGetModule, &module, function) != CUDA_SUCCESS) {
      MEMTUNE_MUST(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(launch.function));
      MEMTUNE_MUST(cuFuncGetModule, &module, function);
    }
    std::unique_lock lock(variables_mutex_);
    std::set<std::string> symbols = variables_[launch.symbol];
    lock.unlock();
    symbols.insert(declared_variables_.begin(), declared_variables_.end());
    for (const std::string& symbol : symbols) {
      CUdeviceptr address = 0;
      std::size_t bytes = 0;
      if (MEMTUNE_CALL(cuModuleGetGlobal, &address, &bytes, module, symbol.c_str()) == CUDA_SUCCESS)
        snapshot_->add_variable(symbol, address, bytes);
    }
  }

  void begin_recording(const KernelLaunch& launch, Shape& shape, const std::vector<Bytes>& parameters) {
    shape_ = &shape;
    snapshot_ = std::make_unique<Snapshot>(folder_ / ("launch-" + std::to_string(launches_)), most_bytes_);
    description_ = {{"symbol", launch.symbol},
                    {"number", launches_},
                    {"occurrence", shape.launches},
                    {"grid", launch.grid},
                    {"block", launch.block},
                    {"shared_bytes", launch.shared_bytes},
                    {"is_cooperative", launch.is_cooperative},
                    {"cluster", launch.cluster},
                    {"parameters", parameters},
                    {"tensor_maps", Json::array()}};
    // A stale pointer in a struct's padding must not use up the room that the real ones need.
    for (const bool is_word : {true, false}) {
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        if ((parameters[i].size() == 8) == is_word) add_parameter(parameters[i], i);
      }
    }
    add_variables(launch);
  }

  Path folder_;
  std::string wanted_;
  std::uint64_t wanted_launch_;  // counted from 1, or 0 for typical ones
  std::size_t most_shapes_;
  std::uint64_t most_bytes_;
  std::vector<std::string> declared_variables_;  // in the source; for a module that is loaded unseen

  std::map<std::string, bool, std::less<>> is_wanted_;  // by symbol
  std::uint64_t launches_ = 0;
  std::uint64_t launches_into_graphs_ = 0;
  std::uint64_t graph_launches_ = 0;
  std::map<Key, Shape> shapes_;
  std::set<CUtexObject> textures_;
  std::map<Bytes, Json> tensor_maps_;
  std::mutex variables_mutex_;
  std::map<std::string, std::set<std::string>> variables_;  // of each wanted kernel's module

  // Of the launch that is being recorded.
  Shape* shape_ = nullptr;
  std::unique_ptr<Snapshot> snapshot_;
  Json description_;
};

}  // namespace

std::unique_ptr<Observer> make_recorder(const Json& order, const Path& folder) {
  return std::make_unique<Recorder>(order, folder);
}

}  // namespace memtune::injected
