// Launches the kernels of kernels.cu on the mock driver, in the way that its argument names.
#include <poll.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "mock_driver.h"

namespace {

MockKernel shift_kernel{"shift", {8, 8, 4, 4}, 2000};

void shift(int* out, const int* in, int n, int step) {
  driver.launch(shift_kernel, (n + 255) / 256, 256, {&out, &in, &n, &step}, [&] {
    for (int i = 0; i < n; ++i) out[i] = in[i] + step;
  });
}

int* counting(int n) {
  int* numbers = driver.allocate<int>(n);
  std::iota(numbers, numbers + n, 0);
  return numbers;
}

float* ramp(int n) {
  auto* numbers = driver.allocate<float>(n);
  std::iota(numbers, numbers + n, 0.F);
  return numbers;
}

// It writes all but the border.
void smooth(float* in, int rows, int cols) {
  auto* out = driver.allocate<float>(rows * cols);
  static MockKernel kernel{"smooth", {8, 8, 4, 4}};
  driver.launch(kernel, rows, 64, {&out, &in, &rows, &cols}, [&] { std::fill_n(out + cols, (rows - 2) * cols, 4.F); });
}

// Until the library has written a time, or for ten seconds.
void wait_until_timed() {
  for (int i = 0; i < 1000; ++i, usleep(10'000)) {
    for (const auto& entry : std::filesystem::directory_iterator(std::getenv("MEMTUNE_INJECTED_FOLDER"))) {
      std::string text;
      std::getline(std::ifstream(entry.path() / "times.json"), text);
      if (text.find("total_ns") != std::string::npos) return;
    }
  }
}

// The GPU stays busy until something is written to stderr, or for nine seconds. Returns whether that named the cause.
bool is_told_of_waiting() {
  int ends[2];
  if (pipe(ends) != 0 || dup2(ends[1], STDERR_FILENO) < 0) return false;
  static char said[512];
  driver.wait_for_kernels = [input = ends[0]] {
    pollfd readable{input, POLLIN, 0};
    if (said[0] == 0 && (poll(&readable, 1, 9000) <= 0 || read(input, said, sizeof said - 1) <= 0)) _exit(1);
  };
  shift(counting(10), counting(10), 10, 1);
  return std::strstr(said, "waits for a later one") != nullptr;
}

void blur() {
  struct {
    const float* in;
    const float* bias;
    int n;
    alignas(8) float range[2];
    char mode;
  } job{ramp(1000), nullptr, 1000, {0.1F, -2}, 3};
  static float weights[3] = {1, 2, 1};
  driver.variables["_ZN5image7weightsE"] = {weights, sizeof weights};
  auto* out = driver.allocate<float>(1000);
  float floor = -INFINITY;
  static MockKernel kernel{"_ZN5image4blurIfLi2EEEvPT_NS_3JobEf", {8, sizeof job, 4}, 50'000};
  driver.launch(kernel, 8, 64, {&out, &job, &floor}, [&] { std::fill_n(out, 1000, 3.F); });
}

void gather() {
  auto* out = driver.allocate<float>(32);
  struct {
    float* used;
    float* stale;
    int words[2];
  } opaque{out, out + 8, {5, 6}};
  auto** rows = driver.allocate<float*>(2);
  for (int row = 0; row < 2; ++row) std::fill_n(rows[row] = driver.allocate<float>(32), 32, float(row + 1));
  driver.texture.resType = CU_RESOURCE_TYPE_LINEAR;
  driver.texture.res.linear = {reinterpret_cast<CUdeviceptr>(driver.allocate<float>(10)), CU_AD_FORMAT_FLOAT, 1, 40};
  CUtexObject table = 7;
  const cuTexObjectCreate_params created{&table, nullptr, nullptr, nullptr};
  driver.call(CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate, &created);
  static MockKernel kernel{"_Z6gather6OpaquePKPKfy", {sizeof opaque, 8, 8}};
  driver.launch(kernel, 1, 32, {&opaque, &rows, &table}, [&] { std::fill_n(out, 32, 2.F); });
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string way = arguments[1];
  if (way == "no_cuda") return 7;
  driver.start();
  if (way == "blur" || way == "sizes") blur();
  if (way == "gather") gather();
  if (way == "waiting") return is_told_of_waiting() ? 0 : 1;
  if (way == "pooled" || way == "overlapping") {
    int* pool = counting(5000);
    way == "pooled" ? shift(pool + 2048, pool + 128, 1000, 7) : shift(pool + 1100, pool + 1099, 1, 7);
  }
  if (way == "sizes") {
    int* out = driver.allocate<int>(4000);
    const int* in = counting(4000);
    for (int step = 1; step <= 20; ++step) shift(out, in, 1000, step);
    for (int step = 1; step <= 2; ++step) shift(out, in, 4000, step);
    shift(out, in, 5, 99);
    return 3;
  }
  for (int i = 0; way == "many" && i < 30'000; ++i) {
    shift_kernel.takes_ns = i < 1000 ? 9000 : 2000;
    shift(nullptr, nullptr, i == 20'000 ? -600 : 0, 0);
  }
  if (way == "offsets") {
    int* out = driver.allocate<int>(2000);
    const int* in = counting(2000);
    for (const int row : {0, 2}) shift(out + 8, in + row, 1000, 7 + row);
  }
  if (way == "neighbours") {
    int* both = driver.allocate<int>(3000);
    for (const int row : {0, 1}) shift(both, both + 1024 + row, 1000, 7);
  }
  if (way == "ramp") smooth(ramp(64 * 64), 64, 64);
  if (way == "flat") {
    auto* in = driver.allocate<float>(64 * 64);
    std::fill_n(in + 64, 63 * 64, -4.F);
    smooth(in, 64, 64);
  }
  if (way == "zeros") shift(driver.allocate<int>(1000), driver.allocate<int>(1000), 1000, 7);
  for (unsigned blocks = 100'000; way == "grids" && blocks > 0; blocks /= 100) {
    static MockKernel kernel{"wide", {}, 50'000};
    driver.launch(kernel, blocks, 256, {}, [] {});
  }
  if (way == "streams") {
    static MockKernel kernel{"wide", {}, 50'000};
    driver.stream = driver.busy_stream = reinterpret_cast<CUstream>(&kernel);
    driver.launch(kernel, 1, 32, {}, [] {});
    driver.stream = nullptr;
    driver.launch(kernel, 100'000, 256, {}, [] {});
    driver.busy_stream = nullptr;
    driver.launch(kernel, 200'000, 256, {}, [] {});
  }
  if (way == "abrupt") {
    shift(nullptr, nullptr, 0, 0);
    wait_until_timed();
    _exit(0);
  }
  if (way == "tally") {
    static int total = 5;
    driver.variables["total"] = {&total, sizeof total};
    static MockKernel kernel{"tally", {8}};
    int* list = counting(64);
    driver.launch(kernel, 1, 64, {&list}, [&] { total = list[0] = 69; });
  }
  if (way == "idle") {
    int* numbers = counting(1000);
    shift(numbers, numbers, 1000, 0);
  }
  if (way == "graph") {
    driver.call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, nullptr);
    shift(counting(10), counting(10), 10, 1);
  }
  return 0;
}
