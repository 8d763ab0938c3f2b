#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace memtune {

enum class ExitCode { done = 0, failed = 1, bad_input = 2, no_gpu = 3 };

// Ends a command or a job. The message says where, what, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

template <typename... Args>
Error input_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::bad_input, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error job_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::failed, fmt::format(format, std::forward<Args>(args)...)};
}

// Runs `work`, and puts `origin`, such as "space.yaml:19:5", in front of any error.
template <typename Work>
auto with_origin(std::string_view origin, const Work& work) {
  try {
    return work();
  } catch (const Error& failure) {
    throw input_error("{}: {}", origin, failure.what());
  }
}

}  // namespace memtune
