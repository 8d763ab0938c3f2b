// The rules that say why a variant is slow. Each looks at measurements only, and quotes those that made it speak.
#pragma once

#include "explain/evidence.h"

namespace memtune {

enum class CauseKind {
  uncoalesced,
  bank_conflicts,
  spills,
  // Those above are faults in themselves. The rest may be the price of something else.
  dram_traffic,
  atomics,
  repeated_accesses,
  narrow_accesses,
  launches,
  idle_multiprocessors,
  // A slow variant often has these for other reasons, so they are named only where nothing above is.
  low_occupancy,
  partial_wave,
  little_work,
  instructions,
  debug_build,
  gather,
  unknown
};
constexpr auto names_of(CauseKind /*tag*/) {
  return std::array{"uncoalesced",     "bank_conflicts", "spills",
                    "dram_traffic",    "atomics",        "repeated_accesses",
                    "narrow_accesses", "launches",       "idle_multiprocessors",
                    "low_occupancy",   "partial_wave",   "little_work",
                    "instructions",    "debug_build",    "gather",
                    "unknown"};
}

struct Cause {
  CauseKind kind = CauseKind::uncoalesced;
  std::string evidence;  // "bank conflicts: 31 a shared load, against 0"
  std::string advice;    // for where no parameter cures it
  std::string step;      // that it concerns, in a call of several kernels
};

// What `slow` suffers from and `fast` does not.
std::vector<Cause> causes_between(const Evidence& evidence, const Specimen& slow, const Specimen& fast);

// The strides, bank conflicts and spills that `faulty` has and `sound` has not, whichever of them is the faster.
std::vector<Cause> faults_between(const Evidence& evidence, const Specimen& faulty, const Specimen& sound);

// The faults that show with no other variant to compare with. None for a variant that is close to the ceiling.
std::vector<Cause> faults_of(const Evidence& evidence, const Specimen& specimen);

bool is_close_to_ceiling(const Evidence& evidence, const Specimen& specimen);

// Whether it is no fault in itself, and is named only as what keeps every variant from the ceiling.
bool is_shared_limit(CauseKind kind);

}  // namespace memtune
