#include "results/store.h"

#include <algorithm>
#include <fstream>
#include <future>
#include <thread>

#include "base/hash.h"
#include "results/finalists.h"
#include "results/result_json.h"
#include "space/family.h"
#include "space/problem.h"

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

bool is_there(const Path& path) {
  std::error_code error;
  const bool found = exists(path, error);
  if (error) throw input_error("cannot read {}: {}", path.string(), error.message());
  return found;
}

// Jetson modules of one generation all have one name, so their results get a folder of their model from the start.
// Otherwise two folders that were filled apart could not be merged by copying.
bool shares_its_name(const Gpu& gpu) {
  constexpr std::int64_t jetson_capabilities[] = {53, 62, 72, 87, 101, 110};
  return std::ranges::count(jetson_capabilities, gpu.compute_capability) > 0;
}

std::vector<Path> visible_entries_of(const Path& folder) {
  std::vector<Path> entries = entries_of(folder);
  std::erase_if(entries, [](const Path& path) {
    return path.filename().string().starts_with('.') || path.filename() == "lost+found";
  });
  return entries;
}

// A formatter may have sorted the keys, or written 16 as 16.0. The file's name still has them as the space does, and as
// lookups need them.
Problem as_in_name(const Path& path, const Problem& problem) {
  const std::string name = path.stem().stem().string();
  Problem named;
  for (const std::string_view part : split(name, ',')) {
    const std::size_t equals = part.find('=');
    const std::string list(part.substr(0, equals));
    for (int i = 0; const Value* size = problem.find(fmt::format("{}.{}", list, i)); ++i)
      named.set(fmt::format("{}.{}", list, i), *size);
    const Value* value = problem.find(part.substr(0, equals));
    if (value == nullptr || equals == std::string_view::npos) continue;
    const Value written = parse_value(part.substr(equals + 1));
    named.set(part.substr(0, equals), same_value(written, *value) ? written : *value);
  }
  return named.with(problem.with(named));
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

Path Store::result_path(const Subject& subject) const {
  const auto path_under = [&](const std::string& name) {
    return folder_ / gpu_folder_name(name) / subject.kernel / (file_stem(subject) + ".json");
  };
  Path by_name = path_under(subject.gpu.name);
  Path by_model = path_under(model_of(subject.gpu));
  if (is_there(by_model)) return by_model;
  if (!is_there(by_name)) return shares_its_name(subject.gpu) ? by_model : by_name;
  try {
    return model_of(read(by_name).subject.gpu) == model_of(subject.gpu) ? by_name : by_model;
  } catch (const Error&) {
    return by_name;  // find() says what is wrong with it.
  }
}

Path Store::trials_folder(const Subject& subject) const {
  return folder_ / gpu_folder_name(subject.gpu.name) / subject.kernel / "trials" / file_stem(subject);
}

bool Store::has_place_for(const Path& path) const {
  std::error_code error;
  const Path inside = relative(path, folder_, error);
  if (error || inside.empty() || *inside.begin() == "..") return false;
  const auto depth = std::distance(inside.begin(), inside.end());
  return (depth == 3 && inside.extension() == ".json") || (depth == 5 && inside.extension() == ".jsonl");
}

Result Store::read(const Path& path) const {
  const std::string text = read_file(path, max_result_bytes);
  try {
    Result result = parse_result(text);
    if (!is_identifier(result.subject.kernel)) throw input_error("its kernel has no valid name");
    result.file = path.string();
    result.subject.problem = as_in_name(path, result.subject.problem);
    if (!result.space_file.empty())
      result.space_file = weakly_canonical(absolute(folder_) / result.space_file).string();
    return result;
  } catch (const Error& error) {
    throw input_error("{}: {}", path.string(), error.what());
  }
}

std::optional<Result> Store::find(const Subject& subject) const {
  const Path path = result_path(subject);
  if (!is_there(path)) return std::nullopt;
  try {
    return read(path);
  } catch (const Error& error) {
    throw input_error("{}; it is not overwritten, so mend or remove it", error.what());
  }
}

std::optional<Result> Store::find(const Subject& subject, const Space& space) const {
  std::optional<Result> result = find(subject);
  if (result) spell_as_in(space, *result);
  return result;
}

void Store::save(Result result) const {
  // Relative, so that a project that holds both its spaces and its results can be moved.
  if (!result.space_file.empty())
    result.space_file = proximate(absolute(Path(result.space_file)), absolute(folder_)).string();
  replace_file(result_path(result.subject), json_text(result, 2) + "\n");
}

Listing Store::list(const std::string& kernel) const {
  std::vector<Path> files;
  std::vector<std::string> unreadable_folders;
  for (const Path& gpu : visible_entries_of(folder_)) {
    if (gpu.filename() == written_spaces_folder) continue;
    try {
      for (const Path& kernel_folder : kernel.empty() ? visible_entries_of(gpu) : std::vector{gpu / kernel}) {
        std::ranges::copy_if(visible_entries_of(kernel_folder), std::back_inserter(files),
                             [](const Path& path) { return path.extension() == ".json"; });
      }
    } catch (const Error& error) {
      unreadable_folders.emplace_back(error.what());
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
  std::ranges::move(unreadable_folders, std::back_inserter(listing.unreadable));
  std::ranges::sort(listing.results, comes_before);
  std::ranges::sort(listing.unreadable);
  return listing;
}

Listing Store::list(const Space& space) const {
  Listing listing = list(space.name);
  if (space.has_one_form)
    std::erase_if(listing.results, [&](const Result& result) { return !has_form_of(space, result.subject.problem); });
  for (Result& result : listing.results) spell_as_in(space, result);
  return listing;
}

void spell_as_in(const Space& space, Result& result) {
  const auto respell = [](Bindings& bindings, Symbol name, const std::vector<Value>& values) {
    const Value* stored = bindings.find(name);
    if (stored == nullptr || std::ranges::count(values, *stored) > 0) return;
    const auto same = std::ranges::find_if(values, [&](const Value& value) { return same_value(value, *stored); });
    if (same != values.end()) bindings.set(name, *same);
  };
  const Bindings scope = device_values(result.subject.gpu).with(result.subject.problem);
  for (const Parameter& parameter : space.parameters) {
    std::vector<Value> values;
    try {
      for (const Expression& written : parameter.values)
        std::ranges::move(evaluate_list(written, scope), std::back_inserter(values));
    } catch (const Error&) {
      continue;  // The space has changed since, so the result is stale.
    }
    for (Finalist* finalist : finalists_of(result)) respell(finalist->config, parameter.name, values);
    if (result.automatic) respell(result.automatic->config, parameter.name, values);
    if (result.nearby) respell(result.nearby->config, parameter.name, values);
  }
}

bool holds_result(const Path& path) {
  std::error_code absent;
  if (!is_regular_file(path, absent) || file_size(path) > max_result_bytes) return false;
  try {
    // Not by read_file, which would count it among the inputs.
    std::ifstream file(path);
    parse_result(std::string(std::istreambuf_iterator<char>(file), {}));
  } catch (const Error&) {
    return false;
  }
  return true;
}

std::string tuning_command(const Result& result) {
  const std::string space =
      result.space_file.empty() ? result.subject.kernel : proximate(Path(result.space_file)).string();
  std::string command = "memtune " + shell_word(space);
  command += problem_flags(result.subject.problem);
  return result.subject.cache == CacheMode::cold ? command : command + " --cache warm";
}

}  // namespace memtune
