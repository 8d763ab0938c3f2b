#pragma once

#include "cli/command_line.h"
#include "space/space.h"

namespace memtune {

// Throws if writing `output` would replace an input, under any of its names: a file that this process has read, one of
// the space's files, or a result or a trial log. Call it once the inputs have been read.
void refuse_to_overwrite_inputs(const Path& output, const CommandLine& line, const Space* space = nullptr);

}  // namespace memtune
