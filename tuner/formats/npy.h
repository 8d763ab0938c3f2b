#pragma once

#include <string>
#include <string_view>

#include "space/call.h"

namespace memtune {

bool is_npy(std::string_view file_bytes);

// The array's elements, little-endian and in C order. Throws if its type or its shape is not the buffer's.
std::string npy_elements(std::string file_bytes, const Buffer& buffer);

}  // namespace memtune
