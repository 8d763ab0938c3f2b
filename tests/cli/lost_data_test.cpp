// No command loses a user's file, or takes a file that is not whole for one that is.
#include <sys/syscall.h>
#include <unistd.h>

#include "base/json.h"
#include "base/shell.h"
#include "batch/batch_project.h"
#include "compile/cubin_cache.h"
#include "formats/catalog.h"

namespace {
thread_local bool closing_exceeds_quota = false;
}

// In this test program, it takes the place of the C library's.
extern "C" int close(int file) {
  const auto status = static_cast<int>(::syscall(SYS_close, file));
  if (!closing_exceeds_quota) return status;
  errno = EDQUOT;
  return -1;
}

namespace memtune {

TEST_CASE("no command writes over an input, under any of its names") {
  const BatchProject project("budget: 4\nkernels: k.yaml");
  project.folder.write("shared.h", "// shared");
  project.folder.write("k.cu", "#include \"shared.h\"\n" + read_file(project.folder / "k.cu"));
  REQUIRE(project.run(replayed_batch()).exit_code == 0);
  create_symlink(project.folder / "k.cu", project.folder / "link");
  const Path result = project.store.list().results.at(0).file;
  copy_file(result, project.folder / "kept.json");
  using Words = std::vector<std::string>;
  for (const Path& input : {Path("k.yaml"), Path("k.cu"), Path("shared.h"), Path("link"), Path("kept.json"), result,
                            trial_logs_in(project.store).at(0)}) {
    const std::string before = read_file(project.folder / input);
    for (Words words : {Words{"export", "k.yaml"}, Words{"report", "k.yaml"}, Words{"report"},
                        Words{"header", "k.yaml"}, Words{"explain", "k.yaml"}}) {
      words.insert(words.end(), {"-o", input});
      INFO(shell_line(words));
      CHECK_CONTAINS(project.run(words).err, "give -o another name");
      REQUIRE(read_file(project.folder / input) == before);
    }
  }
  for (int again = 0; again < 2; ++again)
    CHECK(project.run({"export", "k.yaml", "-o", "results/k.json"}).exit_code == 0);
}

TEST_CASE("a results folder that cannot be read does not count as empty") {
  const BatchProject project("kernels: k.yaml");
  Path unreadable = project.folder / "results";
  SUBCASE("as a whole") {}
  SUBCASE("in part") { unreadable /= "gpu"; }
  // Permissions would not stop root, but a link to itself does.
  create_directories(unreadable.parent_path());
  create_symlink(unreadable, unreadable);
  const Finished run = project.run({"header", "k.yaml", "-o", "k.cuh"});
  CHECK(run.exit_code == 2);
  CHECK_CONTAINS(run.err, "cannot read results");
  CHECK_FALSE(exists(project.folder / "k.cuh"));
}

TEST_CASE("a cubin that a quota cuts short as it is closed is not kept") {
  const TempFolder folder;
  closing_exceeds_quota = true;
  const std::string error = error_of([&] { CubinCache(folder.path()).add_module("machine code", ""); });
  closing_exceeds_quota = false;
  CHECK_CONTAINS(error, "quota");
  CHECK(entries_of(folder / "cubins").empty());
}

TEST_CASE("init on a full disk leaves nothing that blocks the retry") {
  const TempFolder folder;
  const Path source = folder.write("k.cu", "__global__ void k(float* out, int n) { out[0] = n; }");
  CHECK_CONTAINS(run_in_shell({"prlimit", "--fsize=0", memtune_program(), "init", source}).output, "cannot write");
  CHECK(run_memtune(folder.path(), {"init", "k.cu"}).exit_code == 0);
}

TEST_CASE("doctor starts without NVRTC, and says so") {
  const TempFolder folder;
  const Finished run =
      RunningProgram(folder.path(), {"doctor"}, {"MEMTUNE_NVRTC=/absent", "CUDA_VISIBLE_DEVICES="}).wait();
  CHECK_CONTAINS(run.out, "NVRTC cannot be loaded");
  CHECK_CONTAINS(run.out, "driver");
  CHECK(run_in_shell({"ldd", memtune_program()}).output.find("nvrtc") == std::string::npos);
}

TEST_CASE("a result whose whole numbers a tool has written as 16.0 is the same result") {
  const BatchProject project("budget: 4\nkernels: k.yaml");
  REQUIRE(project.run(replayed_batch()).exit_code == 0);
  const Result stored = project.store.list().results.at(0);
  const std::function<void(Json&)> make_real = [&](Json& json) {
    if (json.is_number()) json = json.get<double>();
    if (json.is_structured()) std::for_each(json.begin(), json.end(), make_real);
  };
  Json rewritten = parse_json(read_file(stored.file));
  make_real(rewritten);
  replace_file(stored.file, json_text(rewritten));
  const Result read = project.store.list(*open_space(project.folder / "k.yaml")).results.at(0);
  CHECK(to_string(read.subject.problem) == "n=8 m=1 dtype=f32");
  CHECK(to_string(read.best.config) == to_string(stored.best.config));
  CHECK(project.store.result_path(read.subject) == stored.file);
}

TEST_CASE("check refuses a data file that does not fit its buffer") {
  const TempFolder folder;
  copy(project_path("examples/palette"), folder.path());
  folder.write("palette.raw", "short");
  CHECK_CONTAINS(run_memtune(folder.path(), {"check", "space.yaml"}).err, "palette.raw: it holds 5 bytes");
}

}  // namespace memtune
