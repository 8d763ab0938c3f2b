#include "rewrite/polling_loops.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "ptx/module.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

std::string_view opcode_name(const FlowStep& step) {
  return step.instruction.words.empty() ? std::string_view() : step.instruction.words[0];
}

// -1 stands for the function's end.
std::vector<int> successors_of(std::span<const FlowStep> steps, int position) {
  const FlowStep& step = steps[position];
  if (!is_among(opcode_name(step), "bra brx ret exit trap")) return {position + 1};
  return step.instruction.guard.empty() ? std::vector{step.target} : std::vector{step.target, position + 1};
}

// The steps that lie on a way from a backward branch's target to that branch. Compilers also branch backwards where
// there is no loop, and then there are none.
std::set<int> loop_closed_by(std::span<const FlowStep> steps, int last) {
  const int first = steps[last].target;
  std::map<int, std::vector<int>> previous{{first, {}}};
  for (std::vector waiting{first}; !waiting.empty();) {
    const int from = waiting.back();
    waiting.pop_back();
    for (const int next : successors_of(steps, from)) {
      if (next < first || next > last) continue;
      if (!previous.contains(next)) waiting.push_back(next);
      previous[next].push_back(from);
    }
  }
  std::set<int> members;
  for (std::vector waiting(previous.count(last), last); !waiting.empty();) {
    const int position = waiting.back();
    waiting.pop_back();
    if (members.insert(position).second) std::ranges::copy(previous[position], std::back_inserter(waiting));
  }
  return members;
}

// What a register holds from round to round, the least changeable first.
enum class Constancy { constant, polled, changing };

class LoopRegisters {
 public:
  LoopRegisters(std::span<const FlowStep> steps, const std::set<int>& members) {
    for (const int position : members) {
      const PtxInstruction& instruction = steps[position].instruction;
      if (instruction.operands.empty() || instruction.operands[0].starts_with('[')) continue;
      for (const std::string_view name : ptx_tokens(instruction.operands[0])) {
        if (is_ptx_name_character(name[0])) setters_[name].push_back(&instruction);
      }
    }
  }

  Constancy of_guard(const PtxInstruction& instruction) {
    const std::string_view guard = instruction.guard;
    return guard.empty() ? Constancy::constant : of(guard.substr(guard[1] == '!' ? 2 : 1));
  }

 private:
  Constancy of(std::string_view name) {
    const auto setters = setters_.find(name);
    if (setters == setters_.end()) return Constancy::constant;
    // One that is met again on the way is made from its own last value.
    const auto [place, is_new] = known_.try_emplace(name, Constancy::changing);
    if (!is_new) return place->second;
    Constancy found = Constancy::constant;
    for (const PtxInstruction* setter : setters->second) found = std::max(found, of_result(*setter));
    return place->second = found;
  }

  Constancy of_result(const PtxInstruction& setter) {
    Constancy found = of_guard(setter);
    if (is_among(setter.words[0], "ld ldu") && !setter.has("const")) {
      // A block's own threads write its shared memory, and a parameter here is what a call has returned.
      if (setter.has("shared") || setter.has("local") || setter.has("param")) return Constancy::changing;
      found = std::max(found, Constancy::polled);
    }
    for (const std::string& operand : std::span(setter.operands).subspan(1)) {
      for (const std::string_view name : ptx_tokens(operand)) found = std::max(found, of(name));
    }
    return found;
  }

  std::map<std::string_view, std::vector<const PtxInstruction*>> setters_;
  std::map<std::string_view, Constancy> known_;
};

bool is_polling(std::span<const FlowStep> steps, const std::set<int>& members) {
  LoopRegisters registers(steps, members);
  Constancy of_exits = Constancy::constant;
  for (const int position : members) {
    if (!std::ranges::all_of(successors_of(steps, position), [&](int next) { return members.contains(next); }))
      of_exits = std::max(of_exits, registers.of_guard(steps[position].instruction));
  }
  return of_exits == Constancy::polled;
}

}  // namespace

std::vector<FlowStep> flow_steps(std::span<const PtxStatement> statements) {
  std::vector<FlowStep> steps(statements.size());
  // Inline assembly may use one label in several pairs of braces, so each is known with the brace that opens its own.
  std::map<std::pair<int, std::string>, int> labels;
  std::map<int, std::vector<int>> scopes_of_branches;
  std::vector<int> scopes{-1};
  for (int i = 0; i < std::ssize(statements); ++i) {
    const PtxStatement& statement = statements[i];
    if (statement.kind == PtxStatement::Kind::open) scopes.push_back(i);
    if (statement.kind == PtxStatement::Kind::close && scopes.size() > 1) scopes.pop_back();
    if (statement.kind == PtxStatement::Kind::label)
      labels[{scopes.back(), std::string(trimmed(split(statement.text, ':')[0]))}] = i;
    if (statement.kind == PtxStatement::Kind::instruction) steps[i].instruction = parse_instruction(statement.text);
    if (opcode_name(steps[i]) == "bra") scopes_of_branches[i] = scopes;
  }
  for (const auto& [position, around] : scopes_of_branches) {
    for (const int scope : around) {
      const auto label = labels.find({scope, steps[position].instruction.operands.at(0)});
      if (label != labels.end()) steps[position].target = label->second;
    }
  }
  return steps;
}

bool has_polling_loop(std::span<const FlowStep> steps) {
  for (int i = 0; i < std::ssize(steps); ++i) {
    if (steps[i].target >= 0 && steps[i].target < i && is_polling(steps, loop_closed_by(steps, i))) return true;
  }
  return false;
}

}  // namespace memtune
