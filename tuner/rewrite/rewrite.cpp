#include "rewrite/rewrite.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/names.h"
#include "rewrite/block_independence.h"
#include "rewrite/fused_products.h"
#include "rewrite/new_body.h"
#include "source/cpp_tokens.h"
#include "space/gpu.h"

namespace memtune {
namespace {

bool has_token_with(const PtxDeclaration& declaration, std::string_view start, std::string_view part = "") {
  return std::ranges::any_of(declaration.tokens, [&](std::string_view token) {
    return token.starts_with(start) && token.find(part) != std::string_view::npos;
  });
}

// Whether all of a warp take part in this shuffle or barrier, by a mask that is written out.
bool is_for_whole_warp(const KernelCode& code, const CodeInstruction& instruction) {
  const auto is_full = [](const CodeOperand& operand) {
    return (ptx_number(operand.text).value_or(0) & 0xffffffff) == 0xffffffff;
  };
  const CodeOperand& members = instruction.inputs.back();
  if (members.reg < 0) return is_full(members);
  for (const CodeBlock& block : code.blocks) {
    for (const CodeInstruction& setter : block.instructions) {
      const bool sets_full = setter.words[0] == "mov" && setter.inputs.size() == 1 && is_full(setter.inputs[0]);
      if (!sets_full && std::ranges::count(setter.results, members.reg) > 0) return false;
    }
  }
  return true;
}

// Its definition, and any prototype.
void erase_declarations(std::string& ptx, const std::string& name) {
  for (;;) {
    const PtxModule module(ptx);
    const PtxDeclaration* declaration = module.find(name);
    if (declaration == nullptr) return;
    ptx.erase(declaration->text.data() - ptx.data(), declaration->text.size());
  }
}

class KernelRewriter {
 public:
  KernelRewriter(std::string_view ptx, const PtxModule& module, const std::string& symbol, const KernelRewrite& rewrite)
      : rewrite_(rewrite), reached_(module.reached_from({&symbol, 1})) {
    if (reached_.empty()) throw job_error("the PTX has no kernel '{}'", excerpt(symbol));
    survey_.has_atomics = reaches("atom.") || reaches("red.");
    const std::string_view target = ptx.substr(ptx.find(".target"));
    const std::string_view target_line = target.substr(0, target.find('\n'));
    const auto reason = target_line.find("debug") != std::string_view::npos ? "it is a debug build"
                        : rewrite.blocks_work_together                      ? "its blocks are launched to work together"
                                                                            : why_blocks_may_wait(reached_);
    if (reason) {
      for (std::size_t i = 0; i < names_of(Transformation()).size(); ++i)
        forbid({static_cast<Transformation>(i)}, *reason);
      return;
    }
    survey_dependent_launch(compute_capability_of(ptx_tokens(target_line).at(1)).value_or(0));
    // It waits until the registers that it asks for are free, which counts on how many it was launched with.
    if (reaches("setmaxnreg")) forbid({Transformation::resources}, "it deals its registers out among its warps itself");
    try {
      read_body(module);
      survey_body();
    } catch (const NotApplicable& obstacle) {
      using enum Transformation;
      forbid({threads_x, threads_yz, blocks, packed, band, persistent, loads, stores}, obstacle.what());
    }
  }

  const RewriteSurvey& survey() const { return survey_; }

  std::string rewritten(const std::string& name) const {
    const Automatic automatic = automatic_of(rewrite_.parameters, 0);
    for (const Transformation each : transformations_in(automatic)) {
      if (!survey_.allows(each))
        throw input_error("{} cannot be applied, because {}", name_of(each), survey_.obstacles.at(each));
    }
    std::array<std::int64_t, 3> block = rewrite_.block;
    std::array<std::int64_t, 3> grid{1, 1, 1};
    std::int64_t shared_bytes = 0;
    if (!automatic.regrid.apply(grid, block, shared_bytes, 1))
      throw input_error("its block cannot be divided among the merged threads, or is too large when packed");
    // Only once this has waited may the next kernel begin, since that may count on all before this one having ended.
    const std::string opening =
        automatic.is_dependent ? "griddepcontrol.wait;\ngriddepcontrol.launch_dependents;\n" : "";
    return heading(name, automatic, block) + "{\n" +
           (automatic.needs_new_body() ? new_body(kernel_, automatic, opening) : old_body(opening)) + "}\n";
  }

 private:
  const PtxDeclaration& entry() const { return *reached_[0]; }

  bool reaches(std::string_view start) const {
    return std::ranges::any_of(reached_, [&](const PtxDeclaration* each) { return has_token_with(*each, start); });
  }

  // The first reason stands.
  void forbid(std::initializer_list<Transformation> transformations, const std::string& reason) {
    for (const Transformation each : transformations) survey_.obstacles.try_emplace(each, reason);
  }

  void survey_dependent_launch(int compute_capability) {
    const auto refuse = [&](const char* reason) { forbid({Transformation::dependent}, reason); };
    if (compute_capability < runtime::detail::first_with_dependent_launch) refuse("it needs sm_90 or later");
    if (reaches("griddepcontrol")) refuse("the kernel already controls that itself");
    const bool callee_caches = std::ranges::any_of(
        std::span(reached_).subspan(1), [](const PtxDeclaration* each) { return has_token_with(*each, "ld.", ".nc"); });
    if (callee_caches || reaches("tex.") || reaches("tld4.") || reaches("suld.") || reaches("ldu."))
      refuse("it reads through a cache that would not see the previous kernel's last writes");
  }

  void read_body(const PtxModule& module) {
    kernel_.code = read_kernel(module, entry());
    if (kernel_.code.parameters.size() != rewrite_.facts.size())
      throw NotApplicable("its parameters are not the space's arguments");
    survey_.gathers = has_gather(kernel_.code);
    fix_fused_products(kernel_.code, flow_of(kernel_.code));
    kernel_.flow = flow_of(kernel_.code);
    kernel_.buffers = trace_buffers(kernel_.code, rewrite_.facts);
    kernel_.block = rewrite_.block;
    kernel_.facts = rewrite_.facts;
    if (kernel_.code.cooperates()) kernel_.divergent = divergent_in_block(kernel_);
    if (std::ranges::count(kernel_.divergent, CodeInstruction::Kind::barrier, &CodeInstruction::kind) > 0)
      throw NotApplicable("some of a block's threads may return before a barrier, or go around it");
    if (!kernel_.divergent.empty() && !divergent_in_warp(kernel_).empty())
      throw NotApplicable("some of a warp's threads may skip a shuffle or a vote");
  }

  void survey_body() {
    using enum Transformation;
    bool has_load = false;
    bool has_store = false;
    for (const CodeBlock& block : kernel_.code.blocks) {
      for (const CodeInstruction& instruction : block.instructions) {
        ++survey_.instructions;
        if (instruction.kind == CodeInstruction::Kind::warp_wide) survey_warp_wide(instruction);
        const bool is_load = instruction.kind == CodeInstruction::Kind::load;
        if ((!is_load && instruction.kind != CodeInstruction::Kind::store) || instruction.space != MemorySpace::global)
          continue;
        int& narrowest = survey_.narrowest_access_bytes;
        narrowest = narrowest == 0 ? instruction.bytes() : std::min(narrowest, instruction.bytes());
        has_load = has_load || (is_load && kernel_.buffers.read_only.contains(instruction.buffer));
        has_store = has_store || (!is_load && instruction.buffer >= 0);
      }
    }
    if (kernel_.buffers.writes_unknown_memory) forbid({loads}, "it writes through a pointer whose buffer is unknown");
    if (!has_load) forbid({loads}, "no load is known to be from a buffer that is only read");
    if (!has_store) forbid({stores}, "no store is to a known buffer");
    if (kernel_.code.cooperates())
      forbid({packed}, "its threads share memory, barriers or shuffles with their own block");
    for (const auto& [declared, alignment] : kernel_.code.variables) {
      if (declared.space == "shared") survey_.static_shared_bytes += declared.bytes;
      if (declared.bytes == 0 && alignment > runtime::detail::wide_word_bytes)
        forbid({blocks}, "its dynamic shared memory is aligned to more than 16 bytes");
    }
    for (const int parameter : index_parameters(kernel_))
      survey_.index_arguments.insert(rewrite_.facts[parameter].name);
  }

  void survey_warp_wide(const CodeInstruction& instruction) {
    using enum Transformation;
    forbid({threads_yz}, "its warps would be made of other threads");
    if (!is_among(instruction.words[0], "shfl bar")) forbid({threads_x}, "its warps vote or reduce");
    if (!is_for_whole_warp(kernel_.code, instruction) ||
        kernel_.block[0] * kernel_.block[1] * kernel_.block[2] % warp_size != 0)
      forbid({threads_x}, "it shuffles within a part of a warp");
  }

  std::string heading(const std::string& name, const Automatic& automatic,
                      const std::array<std::int64_t, 3>& block) const {
    const auto tokens = entry().tokens.first(std::ranges::find(entry().tokens, "{") - entry().tokens.begin());
    const auto open = std::ranges::find(tokens, "(");
    const auto close = std::ranges::find(tokens, ")");
    std::string text = ".visible .entry " + name + "(";
    if (open != tokens.end()) text.append(open->data() + 1, close->data());
    for (const char* added : regrid_parameters) {
      if (automatic.needs_new_body())
        text += fmt::format("{}.param .u32 {}\n", text.find(".param") == std::string::npos ? "" : ", ", added);
    }
    text += ")\n";
    const bool sets_bounds = automatic.needs_new_body() || automatic.registers > 0 || automatic.resident_blocks > 0;
    bool is_kept = true;
    for (auto token = open == tokens.end() ? open : close + 1; token != tokens.end(); ++token) {
      if (token->starts_with('.'))
        is_kept = !sets_bounds || !is_among(*token, ".maxntid .reqntid .minnctapersm .maxnctapersm .maxnreg");
      if (is_kept) (text += *token) += ' ';
    }
    if (automatic.registers > 0) return text + fmt::format("\n.maxnreg {}\n", automatic.registers);
    if (sets_bounds) text += fmt::format("\n.maxntid {}, {}, {}\n", block[0], block[1], block[2]);
    if (automatic.resident_blocks > 0) text += fmt::format(".minnctapersm {}\n", automatic.resident_blocks);
    return text;
  }

  // With a dependent launch, its loads leave the read-only path, which may be taken before the wait.
  std::string old_body(std::string opening) const {
    const std::vector<PtxStatement> statements = ptx_statements(entry().text);
    const bool is_dependent = !opening.empty();
    std::string text;
    const auto open = std::ranges::find(statements, PtxStatement::Kind::open, &PtxStatement::kind);
    for (PtxStatement statement : std::span(open + 1, statements.end() - 1)) {
      if (statement.kind != PtxStatement::Kind::directive) text += std::exchange(opening, "");
      if (is_dependent && statement.kind == PtxStatement::Kind::instruction &&
          parse_instruction(statement.text).has("nc"))
        statement.text.erase(statement.text.find(".nc"), 3);
      text += statement.text + '\n';
    }
    return text;
  }

  const KernelRewrite& rewrite_;
  std::vector<const PtxDeclaration*> reached_;
  KnownKernel kernel_;
  RewriteSurvey survey_;
};

}  // namespace

std::set<Transformation> transformations_in(const Automatic& automatic) {
  using enum Transformation;
  const Regrid& regrid = automatic.regrid;
  const Regrid idle;
  std::set<Transformation> used;
  for (const auto& [transformation, is_used] :
       {std::pair(threads_x, regrid.threads[0] > 1), std::pair(threads_yz, regrid.threads[1] * regrid.threads[2] > 1),
        std::pair(blocks, regrid.blocks != idle.blocks), std::pair(packed, regrid.packed != idle.packed),
        // Any new body needs what another order does.
        std::pair(band, automatic.needs_new_body()), std::pair(persistent, regrid.persistent > 0),
        std::pair(loads, automatic.loads != LoadHint::as_written), std::pair(stores, automatic.streams_stores),
        std::pair(dependent, automatic.is_dependent),
        std::pair(resources, automatic.registers > 0 || automatic.resident_blocks > 0 || regrid.carve_out >= 0)}) {
    if (is_used) used.insert(transformation);
  }
  return used;
}

std::vector<std::string> obstacle_lines(const RewriteSurvey& survey) {
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [transformation, reason] : survey.obstacles) names[reason].push_back(name_of(transformation));
  std::vector<std::string> lines;
  for (const auto& [reason, blocked] : names) {
    const bool is_all = blocked.size() == names_of(Transformation()).size();
    lines.push_back(fmt::format("{}: {}", is_all ? "all of them" : fmt::to_string(fmt::join(blocked, ", ")), reason));
  }
  return lines;
}

RewriteSurvey survey_for_rewriting(std::string_view ptx, const std::string& symbol, const KernelRewrite& rewrite) {
  return KernelRewriter(ptx, PtxModule(ptx), symbol, rewrite).survey();
}

RewrittenModule rewrite_module(std::string_view ptx, std::span<const std::string> symbols,
                               std::span<const KernelRewrite> rewrites) {
  const PtxModule module(ptx);
  RewrittenModule rewritten{std::string(ptx), {symbols.begin(), symbols.end()}};
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (rewrites[i].parameters.empty()) continue;
    // A profiler shows the name, so it is kept unless another launch needs the kernel too.
    const bool is_shared = std::ranges::count(symbols, symbols[i]) > 1;
    if (is_shared) rewritten.symbols[i] += fmt::format("_auto{}", i + 1);
    const std::string text = KernelRewriter(ptx, module, symbols[i], rewrites[i]).rewritten(rewritten.symbols[i]);
    if (!is_shared) erase_declarations(rewritten.ptx, symbols[i]);
    rewritten.ptx += "\n" + text;
  }
  rewritten.ptx = PtxModule(rewritten.ptx).only(rewritten.symbols);
  return rewritten;
}

}  // namespace memtune
