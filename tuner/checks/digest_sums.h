// What the host and the digest kernel share. NVRTC compiles this too, so it includes nothing.
#pragma once

namespace memtune {

// With this many sums, their distance is over twice the outputs' about once in ten million times.
constexpr int digest_sum_count = 16;
constexpr int digest_block = 256;

struct DigestSums {
  double signed_sums[digest_sum_count];
  double squares;
  unsigned long long numbers;  // that went into those
  unsigned long long exact_hash;
};

}  // namespace memtune
