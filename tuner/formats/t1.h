// The Auto-Tuning Association's T1 format, which Kernel Tuner and KTT read, translated into a space file's document.
#pragma once

#include <string_view>

#include "formats/catalog.h"
#include "formats/document.h"

namespace memtune {

// Every node keeps its place in the JSON text. Reading::without_sources translates only the parameters and conditions,
// so that a file that cannot be tuned here, such as one for OpenCL, can still be counted.
Node translate_t1(std::string_view text, const Path& path, Reading reading);

}  // namespace memtune
