#include "header/portable_builds.h"

#include <algorithm>

#include "compile/module_variables.h"
#include "compile/options.h"
#include "ptx/module.h"

namespace memtune {
namespace {

// Past this a program saves little more, and the cores finish unevenly.
constexpr std::size_t most_in_a_program = 16;

struct SharedProgram {
  std::vector<PortableBuild*> members;
  CompilePool::Future compiled;
};

std::vector<SharedProgram> submit_together(CompilePool& pool, const std::vector<PortableBuild*>& waiting,
                                           std::size_t most_members) {
  std::map<std::tuple<std::string, Compiler, std::vector<Macro>, std::vector<std::string>>, std::vector<PortableBuild*>>
      alike;
  for (PortableBuild* each : waiting)
    alike[{each->targets[0], each->build->compiler, each->build->macros, each->build->options}].push_back(each);
  std::vector<SharedProgram> programs;
  for (const auto& [settings, members] : alike) {
    for (std::size_t first = 0; first < members.size(); first += most_members) {
      SharedProgram& program = programs.emplace_back();
      program.members.assign(members.begin() + first, members.begin() + std::min(first + most_members, members.size()));
      Build together = *members[0]->build;
      together.entries.clear();
      for (const PortableBuild* member : program.members)
        std::ranges::copy(member->build->entries, std::back_inserter(together.entries));
      program.compiled = pool.submit(together, members[0]->targets[0]);
    }
  }
  return programs;
}

// Comments and indentation are a third of it.
std::string without_layout(std::string_view ptx) {
  std::string text;
  const char* last_end = ptx.data();
  for (const std::string_view token : ptx_tokens(ptx)) {
    const std::string_view gap(std::exchange(last_end, token.data() + token.size()), token.data());
    const bool follows_mark = text.empty() || text.back() == ';' || text.back() == ',';
    if (!gap.empty() && !follows_mark) text += gap.find('\n') == std::string_view::npos ? ' ' : '\n';
    text += token;
  }
  return text + '\n';
}

Image image_in(const PtxModule& ptx, const CompilePool& pool, const Compiled& compiled, const Build& build,
               std::size_t first_kernel, bool as_ptx) {
  Image image{.target = as_ptx ? "compute_" + compiled.target.substr(compiled.target.find('_') + 1) : compiled.target};
  for (const CompiledKernel& kernel : std::span(compiled.kernels).subspan(first_kernel, build.entries.size())) {
    image.symbols.push_back(kernel.symbol);
    image.has_wait = image.has_wait || kernel.waits_for_previous_grid;
  }
  image.code = as_ptx ? without_layout(ptx.only(image.symbols)) : read_file(pool.module_path(compiled));
  const std::vector<ModuleVariable> variables = variables_of(ptx, image.symbols);
  image.has_variables = std::ranges::any_of(variables, &ModuleVariable::is_written);
  for (const std::string& name : build.constants) {
    const auto variable = std::ranges::find(variables, name, &ModuleVariable::name);
    image.symbols.push_back(variable == variables.end() ? "" : variable->symbol);
    image.has_variables = image.has_variables || variable != variables.end();
  }
  return image;
}

std::string ptx_of(const CompilePool& pool, const Compiled& compiled) {
  return read_file(pool.module_path(compiled).replace_extension(".ptx"));
}

}  // namespace

ModuleImages images_of(const CompilePool& pool, const Compiled& compiled, const Build& build) {
  const std::string text = ptx_of(pool, compiled);
  const PtxModule ptx(text);
  ModuleImages images{image_in(ptx, pool, compiled, build, 0, false)};
  // The PTX of a target such as sm_90a serves no later GPU.
  if (!has_letter(compiled.target)) images.push_back(image_in(ptx, pool, compiled, build, 0, true));
  return images;
}

void compile_portably(CompilePool& pool, std::span<PortableBuild> builds) {
  std::vector<PortableBuild*> waiting;
  for (PortableBuild& each : builds) waiting.push_back(&each);
  // One that does not compile fails its whole program, so after the first round each stands alone.
  for (std::size_t most_members = most_in_a_program; !waiting.empty(); most_members = 1) {
    for (const SharedProgram& program : submit_together(pool, std::exchange(waiting, {}), most_members)) {
      const Compiled& compiled = program.compiled.get();
      const std::string text = compiled.is_ok() ? ptx_of(pool, compiled) : "";
      const PtxModule ptx(text);
      std::size_t first_kernel = 0;
      for (PortableBuild* member : program.members) {
        if (compiled.is_ok()) {
          member->image =
              image_in(ptx, pool, compiled, *member->build, first_kernel, member->targets[0].starts_with("compute_"));
          first_kernel += member->build->entries.size();
          continue;
        }
        if (program.members.size() == 1) {
          if (member->error.empty()) member->error = compiled.first_error();
          member->targets.erase(member->targets.begin());
        }
        if (!member->targets.empty()) waiting.push_back(member);
      }
    }
  }
}

}  // namespace memtune
