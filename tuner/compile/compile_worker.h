// The process that runs NVRTC or nvcc. Threads would share NVRTC's locks, and a crash of the compiler would end the
// run.
#pragma once

#include <span>

#include "base/process.h"
#include "space/call.h"

namespace memtune {

constexpr std::string_view compile_role = "compile";

// A request for builds that share their source, defines and options; an exact build comes alone. The reply is
// {"compiled": [...]}, in their order.
Json compile_request(std::span<const Build> builds, const std::string& architecture, const Path& cache_folder);

void serve_compiles(Channel& parent);

}  // namespace memtune
