#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/shared_flags.h"
#include "header/entries.h"
#include "header/header.h"
#include "space/family.h"
#include "space/problem.h"

namespace memtune {
namespace {

// An untouched file keeps its time, so that nothing that includes it is rebuilt.
bool write_if_changed(const Path& path, const std::string& text) {
  std::error_code absent;
  if (is_regular_file(path, absent) && file_size(path) == text.size() && read_file(path) == text) return false;
  replace_file(path, text, Durability::survives_kill);
  return true;
}

// Those of a family's flags that were given, which tuning must be given too.
std::string form_flags(const CommandLine& line, const Space& space) {
  std::string flags;
  if (space.family.expired()) return flags;
  for (const ProblemEntry& entry : entries_to_give(space)) {
    if (const auto text = line.text(entry.name.str())) flags += " " + shell_word("--" + entry.name.str() + "=" + *text);
  }
  return flags;
}

// The form that the flags name. With none, it is the only one that has been tuned.
std::shared_ptr<const Space> form_for_header(const CommandLine& line, const std::shared_ptr<const Space>& family) {
  std::vector<Problem> problems = read_problems(line, *family);
  const auto is_given = [&](const ProblemEntry& entry) { return line.has(entry.name.str()); };
  if (std::ranges::none_of(entries_to_give(*family), is_given)) {
    const std::vector<Result> results = Store(line.results_folder()).list(family->name).results;
    if (!results.empty()) problems.clear();
    for (const Result& result : results) problems.push_back(result.subject.problem);
  }
  auto space = space_for(family, problems[0]);
  for (const Problem& other : problems) {
    if (has_form_of(*space, other)) continue;
    throw input_error("a header serves one form of {}, at any sizes; choose one by its flags, such as{} or{}",
                      family->name, problem_flags(problems[0]), problem_flags(other));
  }
  return space;
}

}  // namespace

ExitCode header_command(Arguments arguments) {
  CommandLine line(arguments, "header KERNEL|SPACE -o FILE [flags]",
                   "Writes a C++ header with a kernel's winners, their machine code and a launcher. It needs no GPU.");
  line.option("output,o", "FILE", "write to this file, not to stdout")
      .option("namespace", "NAME", "the launcher's namespace (default memtune)")
      .option("arch", "SM,...", "further architectures to compile every variant for, such as sm_80,sm_89")
      .flag("config-only", "plain C++ with the table and the lookup, and no kernels")
      .option("cache", "MODE", "cold (default) or warm: the results to take where there are both")
      .flag("no-shipped", "leave out the results that come with memtune")
      .flag("quiet", "say nothing if the file is already up to date");
  // A header serves one form of a family, which the problem's flags name. Other kernels take none.
  auto space = line.first_word() ? named_space(line) : nullptr;
  if (space && !space->family.expired()) declare_problem_flags(line, *space);
  line.parse(1, 1);
  const auto output = line.text("output");
  if (line.wants_json() && !output) throw input_error("--json and the header cannot share stdout; add -o FILE");
  if (!space) space = named_space(line);
  if (!space->family.expired()) space = form_for_header(line, space);
  if (output) refuse_to_overwrite_inputs(*output, line, space.get());

  std::error_code absent;
  if (is_regular_file(Path(line.results_folder()), absent))
    throw input_error("--results takes a folder, and {} is a file", line.results_folder());
  std::vector<Store> stores{Store(line.results_folder())};
  if (is_builtin(*space) && !line.has("no-shipped")) stores.emplace_back(data_folder() / "results");
  CompilePool pool;
  const std::vector<Result> results =
      results_for_header(space, stores, parse_name<CacheMode>(line.text("cache").value_or("cold"), "cache mode"), pool);
  HeaderOptions options{line.text("namespace").value_or("memtune"), line.has("config-only")};
  if (const auto architectures = line.text("arch")) {
    for (const std::string_view each : split(*architectures, ','))
      options.architectures.push_back(nominal_gpu(trimmed(each)).architecture());
  }
  Header header = make_header(space, results, pool, options);
  const auto is_own = [&](const Result& result) { return result.file.starts_with((stores[0].folder() / "").string()); };
  if (std::ranges::none_of(results, is_own)) {
    header.notices.push_back(fmt::format(
        "{} has no results from a GPU in {}, so the header holds {}; run: memtune {}{}", space->name,
        line.results_folder(), results.empty() ? "the general variant alone" : "only those that come with memtune",
        shell_word(line.words()[0]), form_flags(line, *space)));
  }

  const bool has_changed = !output || write_if_changed(*output, header.text);
  const bool speaks = has_changed || !line.has("quiet");
  for (const std::string& notice : header.notices) {
    if (speaks) fmt::print(stderr, "memtune: {}\n", excerpt(notice, 1000));
  }
  if (line.wants_json()) {
    print_json({{"file", *output},
                {"changed", has_changed},
                {"results", results.size()},
                {"nvcc_options", Json::array()},
                {"notices", header.notices}});
  } else if (!output) {
    fmt::print("{}", header.text);
  } else if (speaks) {
    fmt::print("{} {}, from {} result{}\n", has_changed ? "wrote" : "kept", *output, results.size(),
               results.size() == 1 ? "" : "s");
  }
  return ExitCode::done;
}

}  // namespace memtune
