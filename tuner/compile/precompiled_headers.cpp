#include "compile/precompiled_headers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <optional>
#include <thread>

#include "base/process.h"
#include "compile/nvrtc_program.h"

namespace memtune {
namespace {

// A batch compiles a few kernels at a time. More would only take up the disk.
constexpr std::size_t most_precompiled = 3;
// NVRTC's default of 256 MiB is too little for all of CUB. Only the part in use takes memory.
constexpr std::size_t precompiling_heap_bytes = gibibyte;
// A header with CUB takes about a quarter of this, and the temporary folder must not be filled.
constexpr std::uint64_t free_bytes_per_core = gibibyte;

struct Precompiled {
  std::string key;
  Descriptor file;  // none if the prefix could not be precompiled
};

// Takes a file's name away as soon as NVRTC has created it, so that a worker that is killed leaves nothing behind.
// NVRTC cannot be handed a file with no name, since it begins by deleting what is there.
class FileCatcher {
 public:
  explicit FileCatcher(Path path)
      : path_(std::move(path)), watcher_([this](const std::stop_token& stop) {
          while (!try_to_catch() && !stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }) {}

  Descriptor finish() {
    watcher_ = {};
    if (!file_) try_to_catch();
    return std::move(file_);
  }

 private:
  bool try_to_catch() {
    file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
    if (file_) ::unlink(path_.c_str());
    return static_cast<bool>(file_);
  }

  Path path_;
  Descriptor file_;
  std::jthread watcher_;
};

std::optional<Path> place_for_precompiled() {
  static const bool has_heap = nvrtcSetPCHHeapSize(precompiling_heap_bytes) == NVRTC_SUCCESS;
  std::error_code unusable;
  const Path folder = std::filesystem::temp_directory_path(unusable);
  if (unusable || !has_heap || ::access(folder.c_str(), W_OK) != 0) return std::nullopt;
  const std::uintmax_t free_bytes = space(folder, unusable).available;
  if (unusable || free_bytes < free_bytes_per_core * available_cores()) return std::nullopt;
  return folder / ("memtune-" + unique_token() + ".pch");
}

}  // namespace

CompilerOutput run_nvrtc_precompiling(const std::string& prefix, const std::string& text,
                                      const std::vector<std::string>& name_expressions,
                                      const std::vector<std::string>& options) {
  static std::list<Precompiled> precompiled;  // the latest used first
  std::string key = prefix;
  // A cap on registers may be tuned, and does not concern the headers.
  for (const std::string& option : options)
    key += option.find("maxrregcount") == std::string::npos ? option + '\n' : "";
  const auto compile_with = [&](const std::string& option) {
    std::vector<std::string> all = options;
    if (!option.empty()) all.insert(all.end(), {option, "--pch-messages=false"});
    return run_nvrtc_after(prefix, text, name_expressions, all);
  };

  if (const auto found = std::ranges::find(precompiled, key, &Precompiled::key); found != precompiled.end()) {
    precompiled.splice(precompiled.begin(), precompiled, found);
    return compile_with(found->file ? fmt::format("--use-pch=/proc/self/fd/{}", found->file.get()) : "");
  }
  if (precompiled.size() == most_precompiled) precompiled.pop_back();
  Precompiled& made = precompiled.emplace_front(Precompiled{std::move(key), Descriptor()});
  const std::optional<Path> path = place_for_precompiled();
  if (!path) return compile_with("");
  FileCatcher catcher(*path);
  CompilerOutput output = compile_with("--create-pch=" + path->string());
  made.file = catcher.finish();
  if (output.is_ok()) return output;
  // A failure to write the file must not pass for the variant's.
  output = compile_with("");
  if (output.is_ok()) made.file = Descriptor();
  return output;
}

}  // namespace memtune
