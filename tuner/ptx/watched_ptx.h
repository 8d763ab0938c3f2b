// A watched build is a variant's own PTX with two additions. Each access to global memory is first compared with the
// buffers' bounds, and at each barrier the warps can be made to take turns, so that a race strikes for certain.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace memtune {

// Kernels that are not among `kernels` are left out.
std::string watched_ptx(std::string_view ptx, std::span<const std::string> kernels);

}  // namespace memtune
