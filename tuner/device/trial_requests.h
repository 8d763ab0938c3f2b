// The worker's answers to the requests that verify variants in one problem's buffers.
#pragma once

#include "device/problem_buffers.h"

namespace memtune {

bool is_trial_request(const std::string& verb);
Json answer_trial_request(const Json& request, ProblemBuffers& buffers);

// What setting the buffers up has shown.
Json opening_reply(const ProblemBuffers& buffers);

}  // namespace memtune
