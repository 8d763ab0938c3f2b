// What the two halves of `memtune show` share.
#pragma once

#include "cli/commands.h"
#include "results/store.h"

namespace memtune {

// memtune show --compare.
ExitCode compare_command(Arguments arguments);

// Every kernel's if `kernel` is empty. Files that cannot be read are named on stderr.
std::vector<Result> readable_results(const Store& store, const std::string& kernel);

// Keeps the results of the GPUs that a user's `name` means.
void keep_gpu(std::vector<Result>& results, const std::string& name);

}  // namespace memtune
