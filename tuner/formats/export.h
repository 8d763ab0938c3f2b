// Logged trials in the formats that other tools read.
#pragma once

#include <array>
#include <span>
#include <string>

#include "results/trial_log.h"

namespace memtune {

enum class ExportFormat { csv, t4 };
constexpr auto names_of(ExportFormat /*tag*/) { return std::array{"csv", "t4"}; }

// One column a parameter, then time_ms and status: what parse_recording reads. No cell can pass for a formula.
std::string csv_of(std::span<const Trial> trials);

// A line for the top of that file, which says what was measured, where and when.
std::string csv_caption_of(const LoggedSubject& logged);

// The Open Autotuning Results Schema, version 1.0.0.
std::string t4_of(const LoggedSubject& logged, std::span<const Trial> trials);

}  // namespace memtune
