#include "ptx/code_summary.h"

#include <algorithm>

#include "base/text.h"
#include "ptx/statements.h"

namespace memtune {
namespace {

// The 1 of blur_param_1.
std::optional<std::size_t> parameter_position(std::string_view name) {
  constexpr std::string_view mark = "_param_";
  const std::size_t at = name.rfind(mark);
  return at == std::string_view::npos ? std::nullopt : parse_number<std::size_t>(name.substr(at + mark.size()));
}

}  // namespace

CodeSummary::CodeSummary(std::string_view ptx) {
  for (const PtxStatement& statement : ptx_statements(ptx)) {
    if (statement.kind != PtxStatement::Kind::instruction) continue;
    const PtxInstruction instruction = parse_instruction(statement.text);
    has_atomics_ = has_atomics_ || instruction.has("atom");
    for (const std::string_view operand : instruction.operands) {
      if (operand.starts_with('%')) {
        registers_.emplace(operand.substr(1));
      } else if (operand.starts_with('[')) {
        // As in: ld.param.v2.u32 {%r1, %r2}, [blur_param_1+8];
        const std::vector<std::string_view> terms = split(operand.substr(1, operand.size() - 2), '+');
        const auto parameter = terms.empty() ? std::nullopt : parameter_position(terms[0]);
        if (!parameter) continue;
        const std::int64_t first = terms.size() > 1 ? parse_number<std::int64_t>(terms[1]).value_or(0) : 0;
        loads_.push_back({*parameter, first, ptx_type_bytes(instruction.words.back()), instruction.vector_length()});
      } else if (const auto parameter = parameter_position(operand)) {
        addressed_parameters_.insert(*parameter);
      }
    }
  }
}

bool CodeSummary::reads(std::string_view special) const {
  const auto found = registers_.lower_bound(special);
  return found != registers_.end() && found->starts_with(special);
}

bool CodeSummary::reads(std::string_view special, int axis) const {
  return reads(std::string(special) + '.' + "xyz"[axis]);
}

bool CodeSummary::may_load(std::size_t parameter, std::int64_t at, int word_bytes) const {
  return addressed_parameters_.contains(parameter) || std::ranges::any_of(loads_, [&](const Load& load) {
           return load.parameter == parameter && load.word_bytes >= word_bytes && at >= load.first &&
                  at < load.first + std::int64_t{load.words} * load.word_bytes;
         });
}

}  // namespace memtune
