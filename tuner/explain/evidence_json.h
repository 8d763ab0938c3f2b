#pragma once

#include "base/files.h"
#include "explain/evidence.h"
#include "results/result_json.h"

namespace memtune {

MEMTUNE_DECLARE_JSON(Evidence);

// From what `memtune explain --json` printed. Throws an Error that names the file.
Evidence read_evidence(const Path& path);

}  // namespace memtune
