// The contents of buffers that come from the host: .npy files, raw files and formulas.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "space/call.h"

namespace memtune {

// The elements of a file that holds exactly this buffer, without pitch padding. A .npy file is known by its contents.
std::string array_elements(std::string_view file_bytes, const Buffer& buffer);

std::string read_array(const Path& path, const Buffer& buffer);

// For a buffer whose fill is a file or a formula.
std::string initial_elements(const Buffer& buffer);

// For an output whose answer is stated.
std::string expected_elements(const Buffer& buffer);

// The same two, handed over in order with each piece's offset in bytes. A large raw file is then never in memory whole,
// which takes several times as long. A buffer with pitch padding comes in one piece.
using PieceSink = std::function<void(std::int64_t offset, std::string_view bytes)>;
void stream_initial_elements(const Buffer& buffer, const PieceSink& sink);
void stream_expected_elements(const Buffer& buffer, const PieceSink& sink);

}  // namespace memtune
