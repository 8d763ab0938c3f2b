#include "cli/output_file.h"

#include <algorithm>

#include "base/error.h"
#include "results/store.h"

namespace memtune {
namespace {

// A command that needs only part of a space leaves some of these unread.
bool is_file_of(const Space& space, const Path& path) {
  std::vector<Path> files{space.kernel.source_path};
  if (space.reference) files.push_back(space.reference->source_path);
  for (const Argument& argument : space.arguments)
    files.insert(files.end(), {argument.fill.file, argument.expected_file});
  return std::ranges::any_of(files, [&](const Path& file) {
    std::error_code absent;
    return equivalent(path, file, absent);
  });
}

}  // namespace

void refuse_to_overwrite_inputs(const Path& output, const CommandLine& line, const Space* space) {
  if (was_read(output) || (space != nullptr && is_file_of(*space, output)))
    throw input_error("{} is one of the kernel's own files, or another input; give -o another name", output.string());
  if (Store(line.results_folder()).has_place_for(output) || holds_result(output))
    throw input_error("{} is where a result or its trials are kept; give -o another name", output.string());
}

}  // namespace memtune
