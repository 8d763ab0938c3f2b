// From a buffer's sums to its digest. Nothing here needs a GPU.
#pragma once

#include "checks/digest_sums.h"
#include "results/answer_digest.h"
#include "space/call.h"

namespace memtune {

// The kernel that makes the sums.
Build digest_kernel_build();

// Whether two right answers may differ in this output.
bool may_round(const Buffer& output);

OutputDigest digest_of(const Buffer& output, const DigestSums& sums);

}  // namespace memtune
