#include "results/gpu_models.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace memtune {

std::string model_of(const Gpu& gpu) {
  return fmt::format("{} {}sm {}k", gpu.name.substr(0, 80), gpu.multiprocessors, gpu.l2_bytes / 1024);
}

std::string gpu_folder_name(const std::string& gpu_name) {
  std::string name;
  for (const unsigned char c : gpu_name.substr(0, 100)) {
    if (std::isalnum(c) != 0) {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "gpu" : name;
}

std::set<std::string> gpus_meant_by(const std::string& written, std::set<std::string> gpu_names) {
  const std::string wanted = gpu_folder_name(written);
  const bool is_whole_name = std::ranges::count(gpu_names, wanted, gpu_folder_name) > 0;
  std::erase_if(gpu_names, [&](const std::string& name) {
    const std::string folder = gpu_folder_name(name);
    return is_whole_name ? folder != wanted : folder.find(wanted) == std::string::npos;
  });
  return gpu_names;
}

}  // namespace memtune
