#include "measure/watched_builds.h"

#include "base/hash.h"
#include "base/shell.h"
#include "compile/toolkit.h"
#include "ptx/watched_ptx.h"

namespace memtune {
namespace {

// Gives the path of what the worker is to load.
std::string assemble_watched(const Path& cubin, const std::vector<std::string>& kernels) {
  const std::string ptx = watched_ptx(read_file(Path(cubin).replace_extension(".ptx")), kernels);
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

std::shared_future<std::string> WatchedBuilds::module_for(const Runnable& variant) {
  auto& module = modules_[{variant.module, variant.kernels}];
  if (!module.valid()) module = std::async(std::launch::async, assemble_watched, variant.module, variant.kernels);
  return module;
}

void WatchedBuilds::request(const Runnable& variant) { module_for(variant); }

Runnable WatchedBuilds::get(const Runnable& variant) {
  Runnable watched = variant;
  watched.module = module_for(variant).get();
  // Launches that overlap would share the state of the watch.
  for (Launch& launch : watched.call.launches) launch.dependent = false;
  return watched;
}

}  // namespace memtune
