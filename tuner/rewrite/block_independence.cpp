#include "rewrite/block_independence.h"

#include <algorithm>

#include "ptx/statements.h"
#include "rewrite/polling_loops.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

// Every instruction of a loop lies between some label and a later branch to it.
std::vector<bool> repeated_steps(std::span<const FlowStep> steps) {
  std::vector<bool> is_repeated(steps.size());
  for (int i = 0; i < std::ssize(steps); ++i) {
    // A branch through a table may lead anywhere.
    const int first = steps[i].instruction.has("brx") ? 0 : steps[i].target;
    for (int each = first; each >= 0 && each < i; ++each) is_repeated[each] = true;
  }
  return is_repeated;
}

const char* sign_of_waiting(const PtxInstruction& instruction, bool is_repeated, const PtxDeclaration& function) {
  const std::string& name = instruction.words.at(0);
  if (name == "membar" || (name == "fence" && !instruction.has("proxy") && !instruction.has("cta")))
    return "it has a memory fence";
  if (name == "nanosleep") return "it sleeps";
  if (instruction.has("cluster")) return "its blocks form clusters";
  if (name == "atom" && is_repeated && std::ranges::count(function.tokens, instruction.operands.at(0)) != 1)
    return "it reads an atomic's result in a loop";
  if (is_among(name, "atom red") &&
      (instruction.has("acquire") || instruction.has("release") || instruction.has("acq_rel")))
    return "it orders its accesses by atomics";
  if (!is_among(name, "ld st") || instruction.has("shared") || instruction.has("local")) return nullptr;
  for (const std::string_view word : {"volatile", "relaxed", "acquire", "release", "mmio", "cv"}) {
    if (instruction.has(word)) return "it has volatile or ordered accesses to global memory";
  }
  const bool polls = name == "ld" && is_repeated && instruction.has("cg") && !instruction.has("nc");
  return polls ? "it reads past the L1 cache in a loop" : nullptr;
}

}  // namespace

std::optional<std::string> why_blocks_may_wait(std::span<const PtxDeclaration* const> reached) {
  for (const PtxDeclaration* function : reached) {
    if (function->kind == PtxDeclaration::Kind::variable) continue;
    if (function != reached[0] && function->kind == PtxDeclaration::Kind::kernel) return "it launches other kernels";
    const std::vector<FlowStep> steps = flow_steps(ptx_statements(function->text));
    const std::vector<bool> is_repeated = repeated_steps(steps);
    const char* sign = nullptr;
    for (std::size_t i = 0; i < steps.size() && sign == nullptr; ++i) {
      // A function may be called in a loop.
      if (!steps[i].instruction.words.empty())
        sign = sign_of_waiting(steps[i].instruction, is_repeated[i] || function != reached[0], *function);
    }
    if (sign == nullptr && has_polling_loop(steps)) sign = "it reads one address until that changes";
    if (sign != nullptr) return std::string(sign) + ", so its blocks may wait for each other";
  }
  return std::nullopt;
}

}  // namespace memtune
