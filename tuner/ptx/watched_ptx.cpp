#include "ptx/watched_ptx.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <optional>
#include <regex>
#include <set>
#include <utility>

#include "base/text.h"
#include "ptx/statements.h"

namespace memtune {
namespace {

constexpr std::string_view watch_routines =
#include "watch_routines.inc"
    ;

constexpr std::string_view watch_declarations = R"(
.visible .global .align 16 .b8 memtune_watch[73728];
.func memtune_park(.reg .b32 change);
.func memtune_after_barrier();
.func memtune_poison(.reg .b32 start, .reg .b32 bytes);
.func memtune_begin();
.func memtune_linger();
.func memtune_leave_after_stray();
.func (.reg .b32 allowed) memtune_allows(.reg .b64 at, .reg .b32 bytes, .reg .b32 is_store);
.func (.reg .b32 allowed) memtune_allows_generic(.reg .b64 at, .reg .b32 bytes, .reg .b32 is_store);
)";

// Comes before each jump back. Only a thread that has made 4096 turns looks at the watch, so most run to their end.
constexpr std::string_view count_turn = R"({ .reg .pred memtune_is_due; add.u32 memtune_turns, memtune_turns, 1;
setp.eq.u32 memtune_is_due, memtune_turns, 4096; selp.u32 memtune_turns, 0, memtune_turns, memtune_is_due;
@memtune_is_due call memtune_leave_after_stray, (); }
)";

// An instruction's reach into memory that may be global.
struct Access {
  std::string address;  // with its brackets
  std::string bytes;    // a number or a register
  bool is_store = false;
  bool is_generic = false;
  std::string ignored_if = {};  // a predicate under which nothing is read
  bool must_run = false;        // a barrier counts its bytes, and would wait for ever without it
  bool is_atomic = false;
};

// Registers are left out.
void add_ptx_names(std::string_view text, std::set<std::string>& names) {
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    for (end = begin; end < text.size() && is_ptx_name_character(text[end]);) ++end;
    if (end > begin && text[begin] != '%') names.emplace(text.substr(begin, end - begin));
  }
}

bool is_opcode(const PtxInstruction& instruction, std::initializer_list<std::string_view> names) {
  return !instruction.words.empty() && std::ranges::count(names, instruction.words[0]) > 0;
}

std::optional<Access> plain_access(const PtxInstruction& instruction) {
  for (const std::string_view space : {"shared", "local", "param", "const", "async", "bulk"}) {
    if (instruction.has(space)) return std::nullopt;
  }
  int bytes = instruction.vector_length();
  for (const std::string& word : instruction.words) bytes *= std::max(ptx_type_bytes(word), 1);
  const auto address =
      std::ranges::find_if(instruction.operands, [](const std::string& each) { return each[0] == '['; });
  if (address == instruction.operands.end()) return std::nullopt;
  return Access{.address = *address,
                .bytes = std::to_string(bytes),
                .is_store = !is_opcode(instruction, {"ld", "ldu"}),
                .is_generic = !instruction.has("global"),
                .is_atomic = is_opcode(instruction, {"atom", "red"})};
}

// The operands are the target, the source and the size, and then perhaps how much of the source to read.
std::optional<Access> copy_access(const PtxInstruction& copy, const std::set<std::string>& predicates) {
  if (!copy.has("global") || !copy.has("shared") || copy.has("tensor") || copy.operands.size() < 3) return std::nullopt;
  const bool is_store = std::ranges::find(copy.words, "global") <
                        std::ranges::find_if(
                            copy.words, [](const std::string& word) { return word.starts_with("shared"); });
  Access access{.address = copy.operands[is_store ? 0 : 1],
                .bytes = copy.operands[2],
                .is_store = is_store,
                .must_run = copy.has("bulk")};
  const std::size_t hints = std::ranges::count(copy.words, "L2::cache_hint");
  if (access.must_run || copy.operands.size() - hints < 4) return access;
  const std::string& last = copy.operands[3];
  const std::string name = last.substr(last[0] == '!' ? 1 : 0);
  // %p7 was declared as %p<20>.
  const bool is_predicate =
      predicates.contains(name) || predicates.contains(name.substr(0, name.find_last_not_of("0123456789") + 1) + "<");
  (is_predicate ? access.ignored_if : access.bytes) = last;
  return access;
}

// It waits for the whole block, rather than for a stated number of threads.
bool is_block_barrier(const PtxInstruction& instruction) {
  if (!is_opcode(instruction, {"bar", "barrier"}) || instruction.has("warp") || instruction.has("cluster"))
    return false;
  return (instruction.has("sync") && instruction.operands.size() == 1) ||
         (instruction.has("red") && instruction.operands.size() == 3);
}

bool waits_for_other_warps(const PtxInstruction& instruction) {
  if (is_opcode(instruction, {"mbarrier"})) return instruction.has("try_wait") || instruction.has("test_wait");
  return is_opcode(instruction, {"bar", "barrier"}) && !instruction.has("warp") && !instruction.has("arrive");
}

// The watch's calls can leave a warp in parts. As ptxas 13.0 builds a `barrier` that they reach apart, it lets threads
// through early. Such a barrier waits for its whole warp anyway, so doing that first changes nothing else.
std::string with_warp_gathered(const PtxInstruction& wait, const std::string& text) {
  const bool may_be_reached_apart = is_opcode(wait, {"barrier"}) && !wait.has("aligned") && !wait.has("cluster");
  return may_be_reached_apart ? wait.guard + " bar.warp.sync -1;\n" + text : text;
}

class WatchWriter {
 public:
  WatchWriter(std::string_view ptx, std::span<const std::string> kernels) : ptx_(ptx), kernels_(kernels) {}

  std::string write() {
    const std::vector<PtxStatement> statements = ptx_statements(ptx_);
    for (auto at = statements.begin(); at != statements.end();) {
      const bool has_body = at + 1 != statements.end() && (at + 1)->kind == PtxStatement::Kind::open;
      const auto end =
          !has_body ? at + 1
                    : std::find_if(at + 2, statements.end(), [](const PtxStatement& each) { return each.depth == 0; });
      if (has_body) {
        add_function(at->text, {at + 2, end});
      } else {
        add_directive(at->text);
      }
      at = has_body && end != statements.end() ? end + 1 : end;
    }
    return out_ + routines();
  }

 private:
  void add_directive(const std::string& text) {
    if (text.starts_with(".file") || is_left_out(text)) return;
    out_ += (text.starts_with(".target") ? boost::replace_all_copy(text, ", debug", "") : text) + '\n';
    if (text.starts_with(".address_size")) out_ += watch_declarations;
    if (const PtxVariable variable = parse_variable(text); !variable.space.empty())
      variables_[variable.name] = variable;
    if (const std::size_t value = text.find('='); value != std::string::npos) add_ptx_names(text.substr(value), named_);
  }

  bool is_left_out(std::string_view heading) const {
    const std::size_t entry = heading.find(".entry");
    if (entry == std::string_view::npos) return false;
    heading.remove_prefix(entry + 6);
    const std::string_view name = trimmed(heading.substr(0, heading.find_first_of("(\n")));
    // A kernel whose address is taken is named outside its own parameters too.
    const bool is_referred_to = ptx_.find(fmt::format(" {};", name)) != std::string_view::npos;
    return std::ranges::count(kernels_, name) == 0 && !is_referred_to;
  }

  void add_function(const std::string& heading, std::span<const PtxStatement> body) {
    if (heading.starts_with(".section") || is_left_out(heading)) return;
    const bool is_kernel = heading.find(".entry") != std::string::npos;
    // The calls need registers of their own. With 64, any block still fits a multiprocessor.
    static const std::regex register_bounds(R"(\.(maxnreg|minnctapersm|maxntid)\s[\d,\s]*)");
    out_ += is_kernel ? std::regex_replace(heading, register_bounds, "") + "\n.maxnreg 64" : heading;
    out_ += "\n{\n.reg .b32 memtune_turns; mov.u32 memtune_turns, 0;\n";
    labels_.clear();
    bool has_begun = !is_kernel;
    std::vector<PtxVariable> own_variables;
    for (const PtxStatement& statement : body) {
      const bool is_directive = statement.kind == PtxStatement::Kind::directive;
      if (!is_directive && !std::exchange(has_begun, true)) add_prologue(own_variables, body);
      if (statement.text.starts_with(".loc") && !statement.text.starts_with(".local")) continue;
      add_ptx_names(statement.text, named_);
      if (statement.kind == PtxStatement::Kind::label)
        labels_.insert(statement.text.substr(0, statement.text.find_first_of(" \t\r\n:")));
      if (is_directive) note_declaration(statement.text, own_variables);
      out_ += statement.kind == PtxStatement::Kind::instruction ? watched(statement.text, is_kernel) : statement.text;
      out_ += '\n';
    }
    out_ += is_kernel ? "call memtune_park, (1);\n}\n" : "}\n";
  }

  void note_declaration(const std::string& text, std::vector<PtxVariable>& variables) {
    if (const PtxVariable variable = parse_variable(text); !variable.space.empty()) variables.push_back(variable);
    const std::size_t type = text.find(".pred");
    if (type == std::string::npos) return;
    for (const std::string_view part : split(std::string_view(text).substr(type + 5), ',')) {
      const std::size_t count = part.find('<');
      predicates_.emplace(trimmed(part.substr(0, count == std::string_view::npos ? part.find(';') : count + 1)));
    }
  }

  void add_prologue(std::vector<PtxVariable> variables, std::span<const PtxStatement> body) {
    // Naming a shared variable that the kernel does not use would give it room.
    std::set<std::string> names;
    for (const PtxStatement& statement : body) add_ptx_names(statement.text, names);
    for (const auto& [name, variable] : variables_) {
      if (names.contains(name)) variables.push_back(variable);
    }
    for (const PtxVariable& variable : variables) {
      if (variable.space != "shared") continue;
      out_ += fmt::format(
          "{{ .reg .b32 memtune_start, memtune_bytes; mov.u32 memtune_start, {}; mov.u32 memtune_bytes, {};\n"
          "call memtune_poison, (memtune_start, memtune_bytes); }}\n",
          variable.name, variable.bytes > 0 ? std::to_string(variable.bytes) : "%dynamic_smem_size");
    }
    out_ += "call memtune_begin, ();\n";
  }

  bool may_jump_back(const PtxInstruction& instruction) const {
    return is_opcode(instruction, {"brx"}) ||
           (is_opcode(instruction, {"bra"}) && labels_.contains(instruction.operands.at(0)));
  }

  std::string watched(const std::string& text, bool is_in_kernel) {
    const PtxInstruction instruction = parse_instruction(text);
    const auto call = [&](std::string_view routine) {
      return fmt::format("{} call memtune_{};\n", instruction.guard, routine);
    };
    if (is_opcode(instruction, {"exit"}) || (is_in_kernel && is_opcode(instruction, {"ret"})))
      return call("park, (1)") + text;
    if (may_jump_back(instruction)) return std::string(count_turn) + text;
    if (is_block_barrier(instruction))
      return call("park, (1)") + with_warp_gathered(instruction, text) + call("after_barrier, ()");
    if (waits_for_other_warps(instruction)) {
      counts_arrivals_ = true;
      return call("park, (1)") + with_warp_gathered(instruction, text) + call("park, (-1)");
    }
    if (is_opcode(instruction, {"st"}) && instruction.has("shared")) return call("linger, ()") + text;
    const auto access = is_opcode(instruction, {"ld", "ldu", "st", "atom", "red"}) ? plain_access(instruction)
                        : is_opcode(instruction, {"cp"}) ? copy_access(instruction, predicates_)
                                                         : std::nullopt;
    return access ? checked(instruction, *access) : text;
  }

  std::string checked(const PtxInstruction& instruction, const Access& access) const {
    const std::string inside = access.address.substr(1, access.address.find(']') - 1);
    const std::size_t sign = std::min(inside.find_first_of("+-", 1), inside.size());
    const std::string base = inside.substr(0, sign);
    const std::string offset = sign == inside.size() ? "0" : inside.substr(inside[sign] == '+' ? sign + 1 : sign);
    if (variables_.contains(base)) return instruction.guard + " " + instruction.unguarded;
    std::string text = fmt::format(
        "{{ .reg .b64 memtune_at; .reg .b32 memtune_bytes, memtune_allowed; .reg .pred memtune_runs;\n"
        "add.s64 memtune_at, {}, {}; mov.b32 memtune_bytes, {}; mov.b32 memtune_allowed, 0;\n",
        base, offset, access.bytes);
    if (!access.ignored_if.empty()) text += fmt::format("@{} mov.b32 memtune_bytes, 0;\n", access.ignored_if);
    return text + fmt::format(
                      "{} call (memtune_allowed), memtune_allows{}, (memtune_at, memtune_bytes, {});\n"
                      "setp.ne.b32 memtune_runs, memtune_allowed, 0;\n{} {} }}",
                      instruction.guard, access.is_generic ? "_generic" : "",
                      access.is_atomic ? 3 : int{access.is_store},
                      access.must_run ? instruction.guard : "@memtune_runs", instruction.unguarded);
  }

  std::string routines() const {
    std::string in_variables;
    for (const auto& [name, variable] : variables_) {
      // A library's headers can declare thousands that nothing uses.
      if (variable.space != "global" || !named_.contains(name)) continue;
      in_variables += fmt::format(
          "mov.u64 %begin, {}; add.u64 %end, %begin, {}; setp.ge.u64 %has_more, %at, %begin;\n"
          "setp.le.and.u64 %has_more, %past, %end, %has_more; or.pred %is_inside, %is_inside, %has_more;\n",
          name, variable.bytes);
    }
    // The barrier of a cooperative launch lies in the driver's memory, at an address that two registers hold.
    if (ptx_.find("%envreg2;") != std::string_view::npos) {
      in_variables +=
          "{ .reg .b32 %high, %low; mov.u32 %high, %envreg1; mov.u32 %low, %envreg2; mov.b64 %begin, {%low, %high}; }\n"
          "sub.u64 %end, %at, %begin; setp.ne.u64 %has_more, %begin, 0; setp.lt.and.u64 %has_more, %end, 64, "
          "%has_more;\n"
          "or.pred %is_inside, %is_inside, %has_more;\n";
    }
    // What malloc gives a kernel has no known bounds, so only the buffers and their guard bands are judged.
    if (ptx_.find(") malloc") != std::string_view::npos) {
      in_variables +=
          "ld.global.u64 %begin, [memtune_watch+32]; ld.global.u64 %end, [%range+24]; sub.u64 %begin, %begin, 16384;\n"
          "add.u64 %end, %end, 16384; setp.lt.or.u64 %is_inside, %at, %begin, %is_inside; setp.ge.or.u64 %is_inside, "
          "%at, %end, %is_inside;\n";
    }
    std::string text = boost::replace_first_copy(std::string(watch_routines), "// MODULE VARIABLES", in_variables);
    // A thread that went on without its value might loop on garbage. But a barrier that counts arrivals would miss it.
    if (!counts_arrivals_) {
      boost::replace_first(text, "// END THE THREAD", "@!%is_inside call memtune_end_thread, ();");
      boost::replace_first(text, "// END THE LOOP", "call memtune_end_thread, ();");
    }
    // The address of a __grid_constant__ parameter counts as a global one. Older GPUs have neither it nor the test.
    if (ptx_.find("cvta.param") != std::string_view::npos)
      boost::replace_first(text, "// KERNEL PARAMETERS",
                           "isspacep.param is_other, at; selp.u32 bytes, 0, bytes, is_other;");
    return text;
  }

  std::string_view ptx_;
  std::span<const std::string> kernels_;
  std::map<std::string, PtxVariable> variables_;  // of the module
  std::set<std::string> named_;                   // by the code that is kept, or by an initial value
  std::set<std::string> predicates_;
  std::set<std::string> labels_;  // of the function, so far
  bool counts_arrivals_ = false;
  std::string out_;
};

}  // namespace

std::string watched_ptx(std::string_view ptx, std::span<const std::string> kernels) {
  return WatchWriter(ptx, kernels).write();
}

}  // namespace memtune
