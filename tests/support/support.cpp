#include "support/support.h"

#include "base/error.h"
#include "formats/catalog.h"
#include "space/problem.h"

namespace memtune {

TempFolder::TempFolder() : path_(std::filesystem::temp_directory_path() / ("memtune-test-" + unique_token())) {
  create_directories(path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

Path TempFolder::write(const Path& name, std::string_view contents) const {
  replace_file(path_ / name, contents, Durability::survives_kill);
  return path_ / name;
}

Path project_path(const Path& relative) { return data_folder() / relative; }

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Workload workload_of(const std::string& name_or_path, const Bindings& given) {
  const auto space = open_space(name_or_path);
  return {space, make_problem(*space, given), nominal_gpu()};
}

}  // namespace memtune
