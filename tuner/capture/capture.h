// From a record of a program's launches to a space that gives the program's own answer.
#pragma once

#include "capture/replayer.h"
#include "capture/space_text.h"

namespace memtune {

struct CaptureRequest {
  SpaceOrigin origin;  // its folder does not exist yet
  CompileSettings settings;
  Path work_folder;         // on the same file system
  bool keeps_data = false;  // also an input that is nearly all one value
};

struct Capture {
  Path folder;  // the origin's, unless that has come to exist meanwhile
  std::string entry;
  std::vector<Problem> problems;       // one for each launch that the space holds
  std::vector<std::int64_t> launches;  // their numbers
  std::int64_t data_bytes = 0;
  std::vector<PlannedParameter> parameters;
  std::vector<std::string> notes;
};

// Makes the folder only once the baseline has reproduced the program's answer. Otherwise it throws, naming the cause.
// The record has at least one launch.
Capture capture(const CaptureRequest& request, const ProgramRecord& record, CompilePool& pool, Replayer& replayer);

}  // namespace memtune
