#include <set>

#include "kernels/cpu_check.h"
#include "space/other_sizes.h"

namespace memtune {
namespace {

Bindings transposed(const char* dtype, std::int64_t rows, std::int64_t cols, std::int64_t planes = 1) {
  return {{"dtype", Symbol(dtype)}, {"rows", rows}, {"cols", cols}, {"planes", planes}};
}

Config transpose_method(const char* method, const Config& pinned = {}) {
  return pinned.with({{"method", Symbol(method)}});
}

// Every method and layout with the widest vectors, at shapes of one, several and partial tiles.
std::string transpose_fault(const char* dtype, std::int64_t vec) {
  const Symbol padded("padded");
  const Symbol swizzled("swizzled");
  const auto at = [&](std::int64_t rows, std::int64_t cols, std::int64_t planes = 1) {
    return transposed(dtype, rows, cols, planes);
  };
  return first_fault(
      {.space = "transpose",
       .problems = {at(1040, 3, 2), at(3, 1040, 2), at(1031, 4), at(6, 1031), at(144, 80), at(131, 67), at(33, 35, 3),
                    at(2053, 67), at(2, 40), at(1, 48), at(3, 5, 37), at(1, 1)},
       .tuned_at = {at(4099, 3001), at(8191, 1021), at(8192, 8192)},
       .variants = 4,
       .including = {
           transpose_method("naive", {{"order", Symbol("down")}}), transpose_method("gather", {{"vec", vec}}),
           transpose_method("tiled", {{"vec", vec}, {"seam", 0}, {"layout", swizzled}, {"grid_dims", 1}}),
           transpose_method("tiled", {{"vec", vec}, {"shifted", 1}, {"seam", 32}, {"layout", padded}}),
           transpose_method(
               "tiled",
               {{"vec", vec}, {"shifted", 1}, {"seam", 32}, {"layout", swizzled}, {"order", Symbol("grouped")}}),
           transpose_method("narrow", {{"layout", swizzled}}), transpose_method("registers", {{"vec", vec}})}});
}

}  // namespace

TEST_CASE("transpose is right for 1-byte elements") { CHECK(transpose_fault("u8", 16) == ""); }
TEST_CASE("transpose is right for 2-byte elements") { CHECK(transpose_fault("f16", 8) == ""); }
TEST_CASE("transpose is right for 4-byte elements") { CHECK(transpose_fault("f32", 4) == ""); }
TEST_CASE("transpose is right for 8-byte elements") { CHECK(transpose_fault("f64", 2) == ""); }

TEST_CASE("transpose is right in stages") {
  for (const auto& [dtype, word] : {std::pair{"u8", 4}, std::pair{"f16", 2}}) {
    const auto staged = [](int vec, int items, int seam) {
      return transpose_method("staged", {{"vec", vec}, {"items", items}, {"seam", seam}});
    };
    // Several tiles each way, a last row in the overlap, aligned sides, and the narrowest and lowest planes.
    CHECK(first_fault({.space = "transpose",
                       .problems = {transposed(dtype, 515, 35), transposed(dtype, 131, 133, 2),
                                    transposed(dtype, 255, 34), transposed(dtype, 96, 65), transposed(dtype, 129, 32),
                                    transposed(dtype, 37, 4 * word + 1, 3), transposed(dtype, 1, 19),
                                    transposed(dtype, 2, 4 * word, 2)},
                       .tuned_at = {transposed(dtype, 4099, 3001)},
                       .variants = 0,
                       .including = {staged(word, 1, 64 / word), staged(word, 3, 32), staged(2 * word, 2, 32),
                                     staged(word, 4, 0)}}) == "");
  }
}

TEST_CASE("transpose is right with few rows") {
  for (const char* dtype : {"u8", "f16", "f64"}) {
    CHECK(first_fault({.space = "transpose",
                       .problems = {transposed(dtype, 3, 1040, 2), transposed(dtype, 32, 301),
                                    transposed(dtype, 6, 1031, 2), transposed(dtype, 1, 2)},
                       .variants = 0,
                       .including = {transpose_method("narrow", {{"layout", Symbol("swizzled")}}),
                                     transpose_method("registers")}}) == "");
  }
}

TEST_CASE("transpose offers the classic 64 x 64 tile with and without padding") {
  const Workload workload = workload_of("transpose");
  for (const char* layout : {"plain", "padded"}) {
    CHECK_FALSE(
        workload
            .variants({{"tile_rows", 64}, {"tile_cols", 64}, {"vec", 1}, {"block", 256}, {"layout", Symbol(layout)}})
            .empty());
  }
}

TEST_CASE("transpose lets a slow variant be pinned, and names only the parameters of its method") {
  const Workload workload = workload_of("transpose");
  const Config oblong = transpose_method("tiled", {{"tile_rows", 32}, {"tile_cols", 64}, {"layout", Symbol("plain")}});
  const VariantSet pinned = workload.variants(oblong);
  REQUIRE_FALSE(pinned.empty());
  const Config config = pinned.config_of(pinned.at(0));
  CHECK_FALSE(workload.variants().find(config));
  CHECK(config.size() == workload.space().parameters.size());

  const Config applied = applied_parameters(workload.space(), workload.scope(), config);
  CHECK(applied.size() == config.size() - 2);
  CHECK(applied.find("span") == nullptr);
  CHECK(applied.find("items") == nullptr);
  CHECK(to_string(applied_parameters(workload.space(), workload.scope(), workload.baseline().value())) ==
        "method=naive block=256 block_x=32 order=across dependent=0");
}

TEST_CASE("a transpose does not serve shapes at which it would be several times slower") {
  const auto serves = [](const Bindings& tuned_at, const Config& pinned, const Bindings& other) {
    const Workload workload = workload_of("transpose", tuned_at);
    const VariantSet variants = workload.variants(pinned);
    Random random(1);
    const Config config = variants.config_of(variants.sample(random).value());
    return all_hold(validity_conditions(workload, config), workload_of("transpose", other).problem());
  };
  const Config wide_tile = transpose_method("tiled", {{"tile_cols", 256}, {"vec", 1}});
  CHECK(serves(transposed("f32", 6352, 1104), wide_tile, transposed("f32", 177344, 130)));
  CHECK_FALSE(serves(transposed("f32", 6352, 1104), wide_tile, transposed("f32", 177344, 30)));
  const Config staged = transpose_method("staged", {{"seam", 32}});
  CHECK(serves(transposed("u8", 4099, 3001), staged, transposed("u8", 4099, 3002)));
  CHECK_FALSE(serves(transposed("u8", 4099, 3001), staged, transposed("u8", 4099, 3004)));
  for (const Config& pinned : {transpose_method("gather"), transpose_method("narrow", {{"span", 64}})}) {
    CHECK(serves(transposed("f32", 500009, 9), pinned, transposed("f32", 500009, 11)));
    CHECK_FALSE(serves(transposed("f32", 500009, 9), pinned, transposed("f32", 500009, 101)));
  }
}

TEST_CASE("transpose variants stay within the grid's limits past 2^32 elements") {
  constexpr std::int64_t huge = 5'000'000'000;
  for (const Bindings& problem : {transposed("u8", huge, 3), transposed("u8", 3, huge), transposed("u8", 70001, 70001),
                                  transposed("u8", 2, 2, huge / 4), transposed("u8", 300, 300, 70000)}) {
    const Workload workload = workload_of("transpose", problem);
    const VariantSet variants = workload.variants();
    CAPTURE(to_string(problem));
    std::set<std::string> methods;
    Random random(1);
    for (int i = 0; i < 100; ++i) {
      const Config config = i == 0 ? workload.baseline().value() : variants.config_of(variants.sample(random).value());
      CHECK(exceeded_limit(workload.call(workload.space().kernel, config), workload.gpu()).value_or("") == "");
      methods.insert(to_string(*config.find("method")));
    }
    CHECK(methods.size() > 1);
  }
}

}  // namespace memtune
