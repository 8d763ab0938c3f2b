#include "capture/profile.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "capture/source_search.h"
#include "mock_program.h"
#include "support/run_program.h"

namespace memtune {

TEST_CASE("a profile adds up each kernel's shapes, and goes on where the counters are forbidden") {
  const TempFolder folder;
  const EndedProgram program = run_injected(mock_program("sizes"), {{"counts", true}}, folder.path());
  CHECK(program.exit_code == 3);
  CHECK(program.failures.empty());
  const Profile profile = read_profile(program.process_folders);
  REQUIRE(profile.kernels.size() == 2);
  CHECK(profile.kernels[0].entry == "image::blur<float, 2>");
  const ProfiledKernel& shift = profile.kernels[1];
  CHECK(std::tuple(shift.calls, shift.total_us, shift.shapes.size()) == std::tuple(23, 46.0, 3));
  CHECK(shift.shapes[0].grid[0] == 4);
  CHECK_CONTAINS(profile.why_uncounted, "keeps them for administrators");
}

TEST_CASE("of very many launches each is counted, few are timed, and a rare one is not missed") {
  const TempFolder folder;
  const Profile profile =
      read_profile(run_injected(mock_program("many"), {{"counts", false}}, folder.path()).process_folders);
  const ProfiledKernel& shift = profile.kernels.at(0);
  CHECK(shift.calls == 30'000);
  CHECK(shift.total_us == doctest::Approx(1000 * 9 + 29'000 * 2));
  CHECK(shift.shapes.at(0).timed_calls < 3000);
  CHECK(shift.shapes.at(1).timed_calls == 1);
}

TEST_CASE("a grid of very many blocks is timed without added code, unless a small one may be waiting for it") {
  using Times = std::map<std::int64_t, double>;
  for (const auto& [way, expected, slowed] : {std::tuple("grids", Times{{10, 50}, {1000, 50.1}, {100'000, 50}}, 0),
                                              std::tuple("streams", Times{{1, 50}, {100'000, 60}, {200'000, 50}}, 1)}) {
    const TempFolder folder;
    const Profile profile =
        read_profile(run_injected(mock_program(way), {{"counts", false}}, folder.path()).process_folders);
    Times times;
    for (const ProfiledShape& shape : profile.kernels.at(0).shapes) times[shape.grid[0]] = shape.total_us;
    CHECK(times == expected);
    CHECK(profile.slowed_launches == std::int64_t{slowed});
    CHECK(profile.unfinished_processes == 0);
  }
}

TEST_CASE("a program that runs no exit handler leaves its times") {
  const TempFolder folder;
  const Profile profile =
      read_profile(run_injected(mock_program("abrupt"), {{"counts", false}}, folder.path()).process_folders);
  CHECK(profile.kernels.at(0).total_us == 2);
  CHECK(profile.unfinished_processes == 1);
}

TEST_CASE("a request to end is passed to the program, and no signal leaves its data behind") {
  const TempFolder folder;
  create_directory(folder / "tmp");
  const std::string program = "trap 'exit 5' TERM; kill $PPID; for i in $(seq 1000); do sleep 0.01; done";
  const Finished run =
      RunningProgram(folder.path(), {"profile", "--", "sh", "-c", program}, {"TMPDIR=" + (folder / "tmp").string()})
          .wait();
  CHECK(run.exit_code == 5);
  CHECK(entries_of(folder / "tmp").empty());

  const pid_t child = ::fork();
  if (child == 0) {
    const WorkFolder work(folder / "tmp/blur.part");
    std::raise(SIGTERM);
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM));
  CHECK(entries_of(folder / "tmp").empty());
}

TEST_CASE("a kernel at the ceiling has nothing to gain, however long it takes") {
  const ProfiledKernel quick{
      .total_us = 100, .shapes = {{.calls = 10, .total_us = 100, .dram_bytes = 1}}, .ceiling_us = 2};
  const ProfiledKernel slow{
      .total_us = 900, .shapes = {{.calls = 1, .total_us = 900, .dram_bytes = 1}}, .ceiling_us = 910};
  CHECK(quick.percent_of_ceiling() == 20);
  CHECK(quick.gain_us() == 80);
  CHECK(slow.gain_us() == 0);
}

TEST_CASE("profile leaves a program its output and its exit code") {
  const TempFolder folder;
  const Finished run = run_memtune(folder.path(), {"profile", "--", "sh", "-c", "echo $0; exit 9", "--help"});
  CHECK(std::pair(run.exit_code, run.out) == std::pair(9, std::string("--help\n")));
  CHECK_CONTAINS(run.err, "never started CUDA");
  CHECK(run_memtune(folder.path(), {"profile", "--", "sh", "-c", "kill $$"}).exit_code == 128 + 15);
  CHECK_CONTAINS(run_memtune(folder.path(), {"profile", "./app"}).err, "comes after --");
  CHECK_CONTAINS(run_memtune(folder.path(), {"profile", "--", "./absent"}).err, "cannot run ./absent");
}

TEST_CASE("capture checks what it can before it runs the program, and overwrites nothing") {
  const TempFolder folder;
  folder.write("src/k.cu", "__global__ void blur(float*) {}");
  const auto error = [&](std::vector<std::string> words) {
    words.insert(words.begin(), "capture");
    words.insert(words.end(), {"--", "touch", "ran"});
    return run_memtune(folder.path(), words).err;
  };
  CHECK_CONTAINS(error({"blurr", "--source", "src/k.cu"}), "did you mean 'blur'?");
  CHECK_CONTAINS(error({"other"}), "name its source with --source");
  CHECK_CONTAINS(error({"blur", "-o", "src"}), "src exists already");
  CHECK_CONTAINS(error({"blur", "-o", ""}), "-o");
  CHECK_CONTAINS(error({"blur", "--launch", "0"}), "at least 1");
  CHECK_FALSE(exists(folder / "ran"));
  folder.write("mine.part/notes", "");
  CHECK_CONTAINS(error_of([&] { const WorkFolder work(folder / "mine.part"); }), "is in the way");
  CHECK(exists(folder / "mine.part/notes"));
}

TEST_CASE("a source gets its build's flags, its project's headers, and the file that it is part of") {
  const TempFolder folder;
  folder.write("CMakeLists.txt", "");
  folder.write("common/deep/helper.h", "");
  folder.write("other_program/helper.h", "");
  folder.write("generated/config.h", "");
  const Path kernel = folder.write("app/kernel.cuh", "");
  CompileSettings settings{
      .source = folder.write("app/main.cu", "#include <helper.h>\n#include <config.h>\n#include \"kernel.cuh\"\n"),
      .defines = {{"MINE", "2"}}};
  folder.write("build/includes.rsp", "-I\"../generated\"\n");
  const Json command{
      {"directory", folder / "build"},
      {"file", "../app/main.cu"},
      {"command",
       "nvcc -DMINE=1 -D FAST --options-file includes.rsp -use_fast_math -std=c++20 -arch=sm_80 -c ../app/main.cu"}};
  folder.write("build/compile_commands.json", json_text(Json::array({command})));
  CHECK(complete_settings(settings, {}).size() == 2);
  CHECK(settings.defines == std::vector<Macro>{{"MINE", "2"}, {"FAST", "1"}});
  CHECK(settings.options == std::vector<std::string>{"--use_fast_math", "--std=c++20"});
  REQUIRE(settings.include_paths.size() == 2);
  CHECK(equivalent(settings.include_paths[1], folder / "common/deep"));
  CHECK(equivalent(files_that_include(kernel, {}).at(0), settings.source));
}

}  // namespace memtune
