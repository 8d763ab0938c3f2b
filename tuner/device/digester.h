#pragma once

#include "device/verifier.h"
#include "results/answer_digest.h"

namespace memtune {

// Runs the call once, on inputs that are the same on every machine, and digests its outputs. `digest_kernel` is the
// compiled digest_kernel_build().
AnswerDigest digest_answer(Context& context, std::span<const Buffer> buffers, Verifier& verifier,
                           const LoadedCall& call, Distribution distribution, const Runnable& digest_kernel);

}  // namespace memtune
