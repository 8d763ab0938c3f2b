#include "results/store.h"

#include <algorithm>
#include <cctype>
#include <future>
#include <thread>

#include "base/hash.h"
#include "results/result_json.h"

namespace memtune {
namespace {

constexpr std::uint64_t max_result_bytes = mebibyte;

// "rows=2048,cols=2048,dtype=f32.cold". Where that would be unsafe or too long as a file name, a hash completes it.
std::string file_stem(const Subject& subject) {
  std::string written = subject.problem.empty() ? "default" : to_string(subject.problem);
  std::ranges::replace(written, ' ', ',');
  std::string safe = written.substr(0, 160);
  std::erase_if(safe, [](char c) { return !is_word_character(c) && c != '=' && c != ',' && c != '-'; });
  if (safe != written) safe += "-" + hash_of(written).substr(0, 12);
  return safe + "." + name_of(subject.cache);
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  std::error_code not_a_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, not_a_folder)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  return entries;
}

// A formatter may have sorted the keys. The file's name still has them in the space's order, as lookups need them.
Problem in_order_of(const Path& path, const Problem& problem) {
  const std::string name = path.filename().string();
  Problem ordered;
  for (const std::string_view part : split(name, ',')) {
    const Symbol key = part.substr(0, part.find('='));
    if (const Value* value = problem.find(key)) ordered.set(key, *value);
  }
  return ordered.with(problem);
}

bool comes_before(const Result& a, const Result& b) {
  const Subject& x = a.subject;
  const Subject& y = b.subject;
  if (const auto order = std::tie(x.gpu.name, x.kernel) <=> std::tie(y.gpu.name, y.kernel); order != 0)
    return order < 0;
  if (!(x.problem == y.problem)) return std::ranges::lexicographical_compare(x.problem, y.problem);
  return std::tie(x.cache, a.measured_at) < std::tie(y.cache, b.measured_at);
}

}  // namespace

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

Path Store::result_path(const Subject& subject) const {
  return folder_ / gpu_folder_name(subject.gpu.name) / subject.kernel / (file_stem(subject) + ".json");
}

Path Store::trials_folder(const Subject& subject) const {
  return result_path(subject).parent_path() / "trials" / file_stem(subject);
}

Result Store::read(const Path& path) const {
  const std::string text = read_file(path, max_result_bytes);
  try {
    Result result = parse_result(text);
    if (!is_identifier(result.subject.kernel)) throw input_error("its kernel has no valid name");
    result.file = path.string();
    result.subject.problem = in_order_of(path, result.subject.problem);
    if (!result.space_file.empty())
      result.space_file = weakly_canonical(absolute(folder_) / result.space_file).string();
    return result;
  } catch (const Error& error) {
    throw input_error("{}: {}", path.string(), error.what());
  }
}

std::optional<Result> Store::find(const Subject& subject) const {
  const Path path = result_path(subject);
  std::error_code absent;
  if (!exists(path, absent)) return std::nullopt;
  try {
    return read(path);
  } catch (const Error& error) {
    throw input_error("{}; it is not overwritten, so mend or remove it", error.what());
  }
}

void Store::save(Result result) const {
  // Relative, so that a project that holds both its spaces and its results can be moved.
  if (!result.space_file.empty())
    result.space_file = proximate(absolute(Path(result.space_file)), absolute(folder_)).string();
  replace_file(result_path(result.subject), json_text(result, 2) + "\n");
}

Listing Store::list(const std::string& kernel) const {
  std::vector<Path> files;
  for (const Path& gpu : entries_of(folder_)) {
    for (const Path& kernel_folder : kernel.empty() ? entries_of(gpu) : std::vector{gpu / kernel}) {
      std::ranges::copy_if(entries_of(kernel_folder), std::back_inserter(files),
                           [](const Path& path) { return path.extension() == ".json"; });
    }
  }
  // Parsing dominates, so a large folder is shared among the cores.
  const std::size_t shares =
      std::clamp<std::size_t>(files.size() / 256, 1, std::max(1U, std::thread::hardware_concurrency()));
  const auto read_share = [&](std::size_t share) {
    Listing part;
    for (std::size_t i = share; i < files.size(); i += shares) {
      try {
        part.results.push_back(read(files[i]));
      } catch (const Error& error) {
        part.unreadable.emplace_back(error.what());
      }
    }
    return part;
  };
  std::vector<std::future<Listing>> parts;
  for (std::size_t share = 1; share < shares; ++share)
    parts.push_back(std::async(std::launch::async, read_share, share));
  Listing listing = read_share(0);
  for (auto& future : parts) {
    Listing part = future.get();
    std::ranges::move(part.results, std::back_inserter(listing.results));
    std::ranges::move(part.unreadable, std::back_inserter(listing.unreadable));
  }
  std::ranges::sort(listing.results, comes_before);
  std::ranges::sort(listing.unreadable);
  return listing;
}

std::string tuning_command(const Result& result) {
  const std::string space =
      result.space_file.empty() ? result.subject.kernel : proximate(Path(result.space_file)).string();
  std::string command = "memtune " + shell_word(space);
  for (const auto& [name, value] : result.subject.problem)
    command += " --" + name.str() + " " + shell_word(to_string(value));
  return result.subject.cache == CacheMode::cold ? command : command + " --cache warm";
}

}  // namespace memtune
