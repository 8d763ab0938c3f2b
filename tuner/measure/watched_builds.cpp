#include "measure/watched_builds.h"

#include "base/hash.h"
#include "base/shell.h"
#include "compile/toolkit.h"
#include "ptx/module.h"
#include "ptx/watched_ptx.h"

namespace memtune {
namespace {

// The watch's own calls need stack too, and can enlarge the kernel's frames. Only a watched build gets this: a variant
// must run in CUDA's default stack, as it will in a program.
constexpr int stack_bytes_for_watch = 8192;

// Gives the path of what the worker is to load.
std::string assemble_watched(const Path& cubin, const std::string& ptx) {
  const Path stem = cubin.parent_path() / Hasher().add(ptx).add(toolkit().identity).finish();
  const Path source = stem.string() + ".watched.ptx";
  const Path module = stem.string() + ".watched.cubin";
  if (exists(module)) return module;
  replace_file(source, ptx, Durability::survives_kill);
  // The driver can assemble it too, but one at a time, and only if it is as new as the toolkit.
  const Path assembler = toolkit().nvcc.parent_path() / "ptxas";
  if (toolkit().nvcc.empty() || !exists(assembler)) return source;
  const std::size_t target = ptx.find("sm_", ptx.find(".target"));
  const Path unfinished = stem.string() + "." + unique_token() + ".part";
  const ShellReply reply =
      run_in_shell({assembler, "--gpu-name", ptx.substr(target, ptx.find_first_of(", \n", target) - target), source,
                    "-o", unfinished});
  if (reply.exit_code != 0) throw job_error("ptxas refuses its watched build: {}", excerpt(reply.output, 300));
  replace_file(module, read_file(unfinished));
  remove(unfinished);
  return module;
}

}  // namespace

std::shared_future<WatchedBuilds::Build> WatchedBuilds::build_for(const Runnable& variant) {
  auto& build = builds_[{variant.module, variant.kernels}];
  if (build.valid()) return build;
  return build = std::async(std::launch::async, [cubin = Path(variant.module), kernels = variant.kernels] {
           const std::string ptx = read_file(Path(cubin).replace_extension(".ptx"));
           return Build{assemble_watched(cubin, watched_ptx(ptx, kernels)),
                        PtxModule(ptx).has_unbounded_stack(kernels)};
         });
}

void WatchedBuilds::request(const Runnable& variant) { build_for(variant); }

Runnable WatchedBuilds::get(const Runnable& variant) {
  Runnable watched = variant;
  const Build build = build_for(variant).get();
  watched.module = build.module;
  if (build.has_unbounded_stack) watched.spare_stack_bytes = stack_bytes_for_watch;
  // Launches that overlap would share the state of the watch.
  for (Launch& launch : watched.call.launches) launch.dependent = false;
  return watched;
}

}  // namespace memtune
