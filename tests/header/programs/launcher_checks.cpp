// Calls the headers that launcher_test.cpp writes, against a mock of CUDA. It prints each check that fails.
#include "mock_cuda.h"

#define TILE "the program's own"
#include <thread>

#include "blur.cuh"
#include "join.cuh"
#include "scale.cuh"
#include "scale_fallbacks.cuh"
#include "scale_renamed.cuh"

#define EXPECT(...) (++checks, (__VA_ARGS__) || std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__))

using memtune::Match;

int checks = 0;

template <typename T = float>
T* buffer(int number, int offset_bytes = 0) {
  return reinterpret_cast<T*>((std::uint64_t(number) << 48) + offset_bytes);
}

float* const out = buffer(1);
float* const in = buffer(2);
float* const scratch = buffer(3);

// It runs the general variant alone, since only that has a cubin for it.
const MockDevice old_driver{"Model D", 8, 132, 227 * 1024, false};

void use(const MockDevice& device) {
  devices.push_back(device);
  current_device = int(devices.size()) - 1;
}

// "rows x cols" of the entry that serves the call, or "general".
std::string served_by(long long rows, long long cols, const float* from = in, void* spare = scratch) {
  const auto choice = memtune::scale_choice(out, from, spare, rows, cols, cols, 2.0F);
  if (choice.entry == nullptr) return choice.refusal != nullptr ? choice.refusal : "empty";
  if (choice.match == Match::general) return "general";
  return std::to_string(choice.entry->sizes[0]) + " x " + std::to_string(choice.entry->sizes[1]);
}

cudaError_t scale(long long rows, long long cols, memtune::Launch launch = memtune::Launch::as_tuned) {
  work.clear();
  return memtune::scale(out, in, scratch, rows, cols, cols, 2.0F, cudaStreamPerThread, launch);
}

std::string kinds_of_work() {
  std::string text;
  for (const MockWork& each : work) text += each.what + (each.dependent ? " dependent;" : ";");
  return text;
}

const MockLibrary& last_code() { return *static_cast<const MockLibrary*>(work.back().code); }

void check_shapes() {
  use({});
  const auto exact = memtune::scale_choice(out, in, scratch, 2048, 2048, 2048, 2.0F);
  EXPECT(exact.match == Match::model && exact.distance == 0 && exact.entry->config.vec == 4);
  EXPECT(exact.entry->time_us == 4 && exact.entry->percent_of_ceiling == 75);
  EXPECT(memtune::scale_choice(out, in, scratch, 4096, 2048, 2048, 2.0F).distance == 1);
  EXPECT(served_by(1732, 1732) == "2048 x 2048");
  EXPECT(served_by(1000000, 4) == "500000 x 3");
  EXPECT(served_by(2048, 2047) == "301 x 301");
  EXPECT(served_by(2048, 2048, buffer(2, 4)) == "301 x 301");
  EXPECT(served_by(64, 64) == "64 x 64");
  EXPECT(served_by(64, 68) == "301 x 301");
  // Nothing in the space tells i32 from f32.
  EXPECT(memtune::scale_choice(buffer<int>(1), buffer<int>(2), scratch, 2048, 2048, 2048, 2.0F).entry == exact.entry);
  EXPECT(memtune::scale_choice(buffer<long>(1), buffer<long>(2), scratch, 2048, 2048, 2048, 2.0F).match ==
         Match::general);
  // A grid's y stops at 65,535, which only the narrow entry and the general one avoid.
  EXPECT(served_by(65535, 65536) == "2048 x 2048");
  EXPECT(served_by(65536, 65536) == "500000 x 3");
}

void check_gpus() {
  use({"Model B"});
  EXPECT(served_by(2048, 2048) == "8 x 8");
  EXPECT(served_by(2048, 2046) == "301 x 301");
  use({"Model N"});
  const auto choice_at = [](long long n) { return memtune::scale_choice(out, in, scratch, n, n, n, 2.0F); };
  // The winner, the variant for the sizes around, and the winner again where that is not valid.
  EXPECT(choice_at(100).entry->config.vec == 1 && choice_at(102).entry->config.vec == 2);
  EXPECT(choice_at(101).entry->config.vec == 1 && choice_at(101).match == Match::model);
  // The fallback comes after every winner, though its own problem is nearer than theirs.
  use({"Model F"});
  EXPECT(choice_at(16).entry->config.vec == 4 && choice_at(18).match == Match::architecture);
  // Every result's first fallback comes before any second one, however near that is.
  const auto fallback_at = [](long long n) { return fallbacks::scale_choice(out, in, scratch, n, n, n, 2.0F).entry; };
  EXPECT(fallback_at(20)->config.vec == 4 && fallback_at(4094)->config.vec == 2);
  EXPECT(fallback_at(4095)->config.vec == 1 && fallback_at(4095)->config.flat == 0);
  use({"Namesake", 9, 16});
  EXPECT(served_by(4, 8) == "16 x 8");
  use({"Model C"});
  EXPECT(memtune::scale_choice(out, in, scratch, 2048, 2048, 2048, 2.0F).match == Match::architecture);
  // Another architecture takes the nearest one's winners, as the newest PTX that it can compile.
  for (const int major : {8, 12}) {
    use({"Model A", major});
    EXPECT(memtune::scale_choice(out, in, scratch, 2048, 2048, 2048, 2.0F).match == Match::other_architecture);
    EXPECT(served_by(2048, 2048) == "2048 x 2048" && scale(2048, 2048) == cudaSuccess);
    EXPECT(last_code().code.find(major == 8 ? "sm_75" : "sm_90") != std::string::npos &&
           work[0].dependent == (major == 12));
    use({"Model A", major, 132, 227 * 1024, false});
    EXPECT(served_by(2048, 2048) == "general" && scale(2048, 2048) == cudaSuccess && !last_code().is_ptx());
  }
  use({"Model A", 9, 132, 48 * 1024});
  EXPECT(served_by(2048, 2048) == "301 x 301");
  use({"Model A", 9, 132, 227 * 1024, true, 512});
  EXPECT(served_by(2048, 2048) == "301 x 301");
  use({"Model A", 9, 132, 227 * 1024, true, 1024, cudaErrorNoKernelImageForDevice});
  EXPECT(scale(2048, 2048) == cudaErrorNoKernelImageForDevice && work.empty());
  devices.back().loading_error = cudaSuccess;
  EXPECT(scale(2048, 2048) == cudaSuccess);
}

void check_launches() {
  use({});
  on_launch = [](void** arguments) {
    EXPECT(*static_cast<float**>(arguments[0]) == out && *static_cast<float**>(arguments[1]) == in);
    EXPECT(*static_cast<int*>(arguments[2]) == 2000 && *static_cast<int*>(arguments[3]) == 8192);
    EXPECT(*static_cast<float*>(arguments[5]) == 2.0F && *static_cast<double*>(arguments[6]) == 1.0 / 8192);
  };
  EXPECT(scale(2000, 8192) == cudaSuccess && kinds_of_work() == "launch dependent;");
  EXPECT(work[0].grid.x == 2 && work[0].grid.y == 2000 && work[0].bytes == 65536 &&
         work[0].stream == cudaStreamPerThread);
  on_launch = nullptr;
  queries = 0;
  EXPECT(scale(2000, 8192, memtune::Launch::ordinary) == cudaSuccess && kinds_of_work() == "launch;" && queries == 0);
  EXPECT(scale(2001, 8192) == cudaSuccess && queries == 0);
  devices.back().opted_in_bytes = 0;  // as after cudaDeviceReset
  EXPECT(scale(2000, 8192) == cudaSuccess && work.size() == 1);
  EXPECT(!last_code().is_ptx());
  EXPECT(other::place::scale(out, in, scratch, 2048, 2048, 2048, 2.0F) == cudaSuccess);
}

void check_scratch() {
  use({});
  EXPECT(memtune::scale_scratch_bytes(2048, 2048, 2048) == 0);
  EXPECT(memtune::scale_scratch_bytes(4, 1000000, 1000000) == 4 * 132 * sizeof(float));
  EXPECT(scale(4, 1000000) == cudaSuccess && kinds_of_work() == "zero;launch;launch dependent;");
  EXPECT(work[0].bytes == 4 * 132 * sizeof(float));
  EXPECT(served_by(4, 1000000, in, nullptr) == "2048 x 2048");
  EXPECT(served_by(4, 1000000, in, out) == "a buffer that is written overlaps another");
  // The entry for aligned pointers needs none here, and the next one does.
  EXPECT(served_by(99, 32768) == "2048 x 2048" && served_by(99, 32768, buffer(2, 4)) == "2 x 1000000");
  EXPECT(memtune::scale_scratch_bytes(99, 32768, 32768) == 99 * 132 * sizeof(float));
  use({"Model C", 9, 10});
  EXPECT(memtune::scale_scratch_bytes(4, 1000000, 1000000) == 4 * 10 * sizeof(float));
  // The general variant takes whichever steps a problem calls for.
  use(old_driver);
  EXPECT(scale(3, 5000000) == cudaSuccess && kinds_of_work() == "zero;launch;launch;");
  EXPECT(scale(3, 5) == cudaSuccess && kinds_of_work() == "launch;");
}

void check_refusals() {
  use({});
  EXPECT(scale(1LL << 31, 4) == cudaErrorNotSupported && work.empty());
  EXPECT(scale(1LL << 40, 1LL << 40) == cudaErrorInvalidValue && work.empty());
  EXPECT(scale(-1, 0) == cudaErrorInvalidValue);
  EXPECT(served_by(8, 8, buffer(2, 2)) == memtune::detail::no_valid_variant);
  EXPECT(served_by(8, 8, nullptr) == "a buffer is null");
  EXPECT(memtune::scale(out, in, scratch, 8, 8, 7, 2.0F) == cudaErrorInvalidValue);
  for (const int offset : {-256, -252, 0, 252, 256}) {
    const cudaError_t error = memtune::scale(out, out + offset / 4, scratch, 8, 8, 8, 2.0F);
    EXPECT(error == (std::abs(offset) == 256 ? cudaSuccess : cudaErrorInvalidValue));
  }
  EXPECT(scale(0, 8) == cudaSuccess && scale(8, 0) == cudaSuccess && work.empty() &&
         served_by(0, 0, nullptr) == "empty");
}

void check_macro_style() {
  use({});
  const auto blur = [](long long n, int width, std::string_view edge = "clamp", int bins = 16) {
    work.clear();
    return memtune::blur(out, in, scratch, bins, n, width, edge);
  };
  EXPECT(blur(100, 3) == cudaSuccess && kinds_of_work() == "fill;launch;" && work[0].bytes == 12);
  EXPECT(blur(200, 3) == cudaErrorNotSupported);  // its size is compiled in
  EXPECT(blur(1000, 5, "wrap") == cudaSuccess && work[0].bytes == 20);
  EXPECT(blur(100, 4) == cudaErrorInvalidValue && blur(100, 3, "mirror") == cudaErrorInvalidValue);
  EXPECT(blur(100, 3, "clamp", 17) == cudaErrorInvalidValue);
  EXPECT(blur(0, 3) == cudaSuccess && kinds_of_work() == "zero;" && work[0].bytes == 64);
  EXPECT(memtune::blur(out, buffer(2, 128), scratch, 16, 100, 3, "clamp") == cudaErrorNotSupported);
  EXPECT(std::string(TILE) == "the program's own");
}

void check_private_variables() {
  use({});
  const auto copy_on = [](std::uintptr_t stream) {
    work.clear();
    EXPECT(memtune::blur(out, in, scratch, 16, 100, 3, "clamp", reinterpret_cast<cudaStream_t>(stream)) == cudaSuccess);
    EXPECT(work.size() == 2 && work[0].code == work[1].code);
    return work[0].code;
  };
  is_gpu_busy = true;
  const void* first = copy_on(100);
  const void* second = copy_on(200);
  EXPECT(first != second && copy_on(100) == first && copy_on(200) == second);
  is_gpu_busy = false;
  const std::size_t loaded = libraries.size();
  for (std::uintptr_t stream = 300; stream < 400; ++stream) copy_on(stream);
  EXPECT(libraries.size() == loaded);

  // Two graphs may run at once, also if one stream captured both.
  capture_number = 1;
  const void* in_graph = copy_on(100);
  EXPECT(copy_on(100) == in_graph && copy_on(200) != in_graph);
  capture_number = 2;
  EXPECT(copy_on(100) != in_graph);
  capture_number = 0;
  EXPECT(copy_on(100) != in_graph);
  for (const auto& [destroy, data] : graph_destructors) destroy(data);
  const std::size_t after_graphs = libraries.size();
  for (capture_number = 3; capture_number < 6; ++capture_number) copy_on(100);
  capture_number = 0;
  EXPECT(libraries.size() == after_graphs);
}

void check_nearness_and_empty_inputs() {
  use({});
  const auto block_at = [](long long n, long long m) {
    return memtune::join_choice(out, buffer<char>(2), scratch, n, m).entry->config.block;
  };
  EXPECT(block_at(1023, 8) == 128 && block_at(256, 8) == 32);
  EXPECT(block_at(1024, 8) == 32 && block_at(1024, 16) == 64);  // they share a place
  EXPECT(memtune::join_choice(out, buffer<char>(2), scratch, 2048, 8).distance == 1);
  work.clear();
  EXPECT(memtune::join(out, buffer<char>(2), nullptr, 100, 0) == cudaSuccess && kinds_of_work() == "launch;");
  work.clear();
  EXPECT(memtune::join(out, buffer<char>(2), scratch, 0, 100) == cudaErrorInvalidValue && work.empty());
}

// More shapes than a thread remembers, on two devices at once.
void check_threads() {
  use({});
  use(old_driver);
  bool right[2] = {true, true};
  const auto run = [&](int number) {
    current_device = int(devices.size()) - 1 - number;
    for (int i = 0; i < 2000; ++i) {
      const unsigned rows = 2000 + i * i % 37;
      right[number] &=
          scale(rows, 2048) == cudaSuccess && (number == 0 ? work[0].grid.x == 8 * rows : work[0].grid.y == rows);
    }
  };
  std::thread other(run, 1);
  run(0);
  other.join();
  EXPECT(right[0] && right[1]);
}

void check_no_device() { EXPECT(scale(8, 8) == cudaErrorNoDevice && served_by(8, 8) == "a CUDA error"); }

void check_only_device() {
  use({"Model B"});
  EXPECT(scale(2048, 2048) == cudaSuccess && served_by(2048, 2048) == "8 x 8");
  EXPECT(memtune::scale_scratch_bytes(4, 1000000, 1000000) == 4 * 132 * sizeof(float));
  EXPECT(times_asked_for_device == 0);
}

// A process counts its devices once, so "none" and "one" each need a run of their own.
int main(int argc, char** argv) {
  if (argc > 1) {
    std::string(argv[1]) == "none" ? check_no_device() : check_only_device();
    return std::puts("done") < 0;
  }
  use({"Model D", 8});
  for (const auto check : {check_shapes, check_gpus, check_launches, check_scratch, check_refusals, check_macro_style,
                           check_private_variables, check_nearness_and_empty_inputs, check_threads})
    check();
  std::printf("%s\n", checks > 50 ? "done" : "too few checks ran");
}
