// Which GPUs count as one model, and what models are called. A name is not enough: every Jetson Orin is "Orin".
#pragma once

#include <map>
#include <set>
#include <string>

#include "space/gpu.h"

namespace memtune {

// The name with what tells its models apart, such as "Orin 16sm 4096k". Equal for GPUs that may share results.
std::string model_of(const Gpu& gpu);

// A GPU's name as a folder: "NVIDIA H200" is "nvidia-h200".
std::string gpu_folder_name(const std::string& gpu_name);

// The models among `gpu_names` that a user's `written` means: the one of that name or, if there is none, all whose
// names contain it. Case and punctuation do not count.
std::set<std::string> gpus_meant_by(const std::string& written, std::set<std::string> gpu_names);

// Calls each of some GPUs by its name, or by its model where another model has that name.
class GpuLabels {
 public:
  void add(const Gpu& gpu) { models_by_name_[gpu.name].insert(model_of(gpu)); }
  std::string of(const Gpu& gpu) const { return models_by_name_.at(gpu.name).size() > 1 ? model_of(gpu) : gpu.name; }

 private:
  std::map<std::string, std::set<std::string>> models_by_name_;
};

// Of results, or of anything else that has a subject.
template <typename Records>
GpuLabels labels_of(const Records& records) {
  GpuLabels labels;
  for (const auto& record : records) labels.add(record.subject.gpu);
  return labels;
}

}  // namespace memtune
