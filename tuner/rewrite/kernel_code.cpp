#include "rewrite/kernel_code.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.h"
#include "rewrite/instruction_kinds.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

// A longer kernel is not held back by one element a thread, and its copies would take seconds to assemble.
constexpr std::size_t most_statements = 4000;

NotApplicable unknown_text(std::string_view verb, std::string_view text) {
  return NotApplicable(fmt::format("it {} '{}', which the rewriter does not know", verb, excerpt(text)));
}

// The assembler converts a literal of the other precision, and the rewriter would take its bits as they are.
void check_float_literals(const CodeInstruction& instruction) {
  const bool is_double = ptx_type_bytes(instruction.words.back()) == 8;
  for (const CodeOperand& input : instruction.inputs) {
    if (is_among(std::string_view(input.text).substr(0, 2), is_double ? "0f 0F" : "0d 0D") && input.reg < 0)
      throw unknown_text("has the operand", input.text);
  }
}

class KernelReader {
 public:
  KernelReader(const PtxModule& module, const PtxDeclaration& kernel) : module_(module), kernel_(kernel) {}

  KernelCode read() {
    const std::vector<PtxStatement> statements = ptx_statements(kernel_.text);
    if (statements.size() > most_statements)
      throw NotApplicable(fmt::format("it has over {} instructions", with_commas(most_statements)));
    read_heading();
    code_.blocks.emplace_back();
    start_block();  // so that no loop begins at the entry
    for (const PtxStatement& statement : std::span(statements).subspan(1)) add(statement);
    link_blocks();
    return std::move(code_);
  }

 private:
  struct Scope {
    int serial = 0;
    std::map<std::string, int, std::less<>> declared;  // bits by name; %r<20> is there as %r<
    std::map<std::string, int, std::less<>> registers;
  };
  struct Jump {
    int block;
    std::string label;        // empty for the exit
    std::vector<int> scopes;  // in which to look for it, the outermost first
  };

  void read_heading() {
    const auto tokens = kernel_.tokens.first(std::ranges::find(kernel_.tokens, "{") - kernel_.tokens.begin());
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (token->find("cluster") != std::string_view::npos && token->starts_with('.'))
        throw NotApplicable("its blocks form clusters");
      if (*token != ".param") continue;
      token =
          std::find_if(token, tokens.end(), [](std::string_view each) { return each[0] != '.' && !ptx_number(each); });
      code_.parameters.emplace_back(*token);
    }
  }

  int current() const { return static_cast<int>(code_.blocks.size()) - 1; }

  // The block before it leads to it.
  void start_block() {
    code_.blocks.back().next.push_back(current() + 1);
    code_.blocks.emplace_back();
  }

  void add(const PtxStatement& statement) {
    using Kind = PtxStatement::Kind;
    switch (statement.kind) {
      case Kind::open: scopes_.push_back({scope_count_++}); break;
      case Kind::close: scopes_.pop_back(); break;
      case Kind::directive: declare(statement.text); break;
      case Kind::instruction: add_instruction(parse_instruction(statement.text)); break;
      case Kind::label:
        start_block();
        labels_[{scopes_.back().serial, std::string(trimmed(split(statement.text, ':')[0]))}] = current();
    }
  }

  void declare(const std::string& text) {
    const std::vector<std::string_view> tokens = ptx_tokens(text);
    if (tokens[0] == ".loc" || tokens[0] == ".pragma") return;
    if (tokens[0] == ".shared" || tokens[0] == ".local") return add_variable(text);
    if (tokens[0] == ".param") throw NotApplicable("it calls a function that is not inlined");
    const bool is_one_word = tokens[0].starts_with(".reg.");
    const std::string_view type = is_one_word ? tokens[0].substr(5) : tokens[0] == ".reg" ? tokens.at(1).substr(1) : "";
    const int bits = type == "pred" ? 1 : 8 * ptx_type_bytes(type);
    if (bits != 1 && bits != 16 && bits != 32 && bits != 64) throw unknown_text("declares", trimmed(text));
    for (std::size_t i = is_one_word ? 1 : 2; i + 1 < tokens.size(); ++i) {
      if (!is_ptx_name_character(tokens[i][0]) || ptx_number(tokens[i])) continue;
      scopes_.back().declared[std::string(tokens[i]) + (tokens[i + 1] == "<" ? "<" : "")] = bits;
    }
  }

  void add_variable(std::string text) {
    const std::size_t local = text.find(".local");
    if (local != std::string::npos) text.replace(local, 6, ".shared");
    CodeVariable variable{parse_variable(text)};
    if (local != std::string::npos) variable.declared.space = "local";
    const std::vector<std::string_view> tokens = ptx_tokens(text);
    const auto align = std::ranges::find(tokens, ".align");
    variable.alignment = align == tokens.end() ? 8 : static_cast<int>(ptx_number(align[1]).value_or(8));
    if (variable.declared.name.empty() || is_variable(variable.declared.name))
      throw unknown_text("declares", trimmed(text));
    code_.variables.push_back(variable);
  }

  bool is_variable(std::string_view name) const {
    return std::ranges::any_of(code_.variables, [&](const CodeVariable& each) { return each.declared.name == name; });
  }

  int register_named(std::string_view name) {
    const std::string family = std::string(name.substr(0, name.find_last_not_of("0123456789") + 1)) + "<";
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      auto declared = scope->declared.find(name);
      if (declared == scope->declared.end() && family.size() <= name.size()) declared = scope->declared.find(family);
      if (declared == scope->declared.end()) continue;
      const auto [place, is_new] = scope->registers.emplace(name, code_.register_bits.size());
      if (is_new) code_.register_bits.push_back(declared->second);
      return place->second;
    }
    return -1;
  }

  CodeOperand operand_of(std::string_view text) {
    if (text == "WARP_SZ") return {-1, "32"};
    if (ptx_number(text)) return {-1, std::string(text)};
    if (const int reg = register_named(text); reg >= 0) return {reg, ""};
    if (text.starts_with('%')) {
      check_special_register(text);
    } else if (!is_variable(text) && std::ranges::count(code_.parameters, text) == 0) {
      const PtxDeclaration* declared = module_.find(text);
      if (declared == nullptr || declared->kind != PtxDeclaration::Kind::variable)
        throw unknown_text("has the operand", text);
      if (declared->has(".shared")) add_variable(std::string(declared->text));
    }
    return {-1, std::string(text)};
  }

  void read_address(CodeInstruction& into, std::string_view text) {
    const std::string_view inside = text.substr(1, text.size() - 2);
    const std::size_t sign = std::min(inside.find_first_of("+-", 1), inside.size());
    const auto offset = sign == inside.size() ? 0 : ptx_number(inside.substr(inside[sign] == '+' ? sign + 1 : sign));
    if (!offset || !text.ends_with(']')) throw unknown_text("has the address", text);
    into.base = operand_of(inside.substr(0, sign));
    if (into.base.reg < 0 && into.space == MemorySpace::generic) throw unknown_text("has the address", text);
    into.offset = static_cast<std::int64_t>(*offset);
    into.layout += address_mark;
  }

  void read_operand(CodeInstruction& into, std::string_view text, bool is_result) {
    constexpr std::string_view punctuation = "{}[],|!";
    while (!text.empty()) {
      const std::string_view name = text.substr(0, text.find_first_of(punctuation));
      text.remove_prefix(std::max<std::size_t>(name.size(), 1));
      if (name.empty() || (name == "_" && !into.has_address())) {
        into.layout += *(text.data() - 1);
      } else if (!is_result) {
        into.inputs.push_back(operand_of(name));
        into.layout += input_mark;
      } else {
        if (into.results.emplace_back(register_named(name)) < 0) throw unknown_text("writes to", name);
        into.layout += result_mark;
      }
    }
  }

  CodeInstruction instruction_of(const PtxInstruction& text) {
    using Kind = CodeInstruction::Kind;
    CodeInstruction made{.kind = kind_of_instruction(text), .words = text.words, .space = space_of_instruction(text)};
    const bool has_results =
        made.kind != Kind::store && made.kind != Kind::barrier && text.words[0] != "red" && text.words[0] != "bar";
    for (const std::string& operand : text.operands) {
      const bool is_first = made.layout.empty();
      if (!is_first) made.layout += ", ";
      if (made.has_address() && operand.starts_with('[')) {
        read_address(made, operand);
      } else {
        read_operand(made, operand, is_first && has_results);
      }
    }
    check_float_literals(made);
    if (made.has_address()) made.element_bytes = ptx_type_bytes(made.words.back());
    return made;
  }

  // A guarded instruction becomes a block of its own, with a branch around it.
  void add_instruction(const PtxInstruction& text) {
    const int before = current();
    if (!text.guard.empty()) start_block();
    const std::string& name = text.words.at(0);
    if (name == "bra" || name == "ret" || name == "exit") {
      Jump& jump = jumps_.emplace_back(Jump{current(), name == "bra" ? text.operands.at(0) : "", {}});
      for (const Scope& scope : scopes_) jump.scopes.push_back(scope.serial);
      start_block();
    } else {
      CodeInstruction made = instruction_of(text);
      code_.blocks.back().instructions.push_back(std::move(made));
      if (!text.guard.empty()) start_block();
    }
    if (text.guard.empty()) return;
    const bool is_negated = text.guard[1] == '!';
    CodeBlock& block = code_.blocks[before];
    block.condition = register_named(std::string_view(text.guard).substr(is_negated ? 2 : 1));
    if (block.condition < 0) throw NotApplicable("it has a guard that the rewriter does not know");
    block.next.insert(is_negated ? block.next.begin() : block.next.end(), current());
  }

  void link_blocks() {
    start_block();
    for (const Jump& jump : jumps_) {
      int target = jump.label.empty() ? current() : -1;
      for (const int scope : jump.scopes) {
        if (const auto label = labels_.find({scope, jump.label}); label != labels_.end()) target = label->second;
      }
      if (target < 0) throw NotApplicable("it has a branch that the rewriter does not know");
      code_.blocks[jump.block].next = {target};
    }
    // Blocks that only lead on are passed over. The count ends a loop of such blocks.
    for (CodeBlock& block : code_.blocks) {
      for (int& next : block.next) {
        for (std::size_t steps = 0; steps < code_.blocks.size(); ++steps) {
          const CodeBlock& target = code_.blocks[next];
          if (!target.instructions.empty() || target.next.size() != 1) break;
          next = target.next[0];
        }
      }
    }
  }

  const PtxModule& module_;
  const PtxDeclaration& kernel_;
  KernelCode code_;
  std::vector<Scope> scopes_;
  int scope_count_ = 0;
  std::map<std::pair<int, std::string>, int> labels_;
  std::vector<Jump> jumps_;
};

}  // namespace

bool CodeInstruction::has(std::string_view word) const { return std::ranges::find(words, word) != words.end(); }

std::string CodeInstruction::opcode() const { return fmt::format("{}", fmt::join(words, ".")); }

int CodeInstruction::bytes() const {
  return element_bytes * static_cast<int>(kind == Kind::load ? results.size() : inputs.size());
}

std::vector<int> CodeInstruction::reads() const {
  std::vector<int> registers;
  for (const CodeOperand& input : inputs) {
    if (input.reg >= 0) registers.push_back(input.reg);
  }
  if (base.reg >= 0) registers.push_back(base.reg);
  return registers;
}

bool KernelCode::uses(CodeInstruction::Kind kind) const {
  return std::ranges::any_of(blocks, [&](const CodeBlock& block) {
    return std::ranges::count(block.instructions, kind, &CodeInstruction::kind) > 0;
  });
}

bool KernelCode::uses_shared_memory() const {
  return std::ranges::any_of(variables, [](const CodeVariable& each) { return each.declared.space == "shared"; });
}

bool KernelCode::cooperates() const {
  return uses_shared_memory() || uses(CodeInstruction::Kind::barrier) || uses(CodeInstruction::Kind::warp_wide);
}

std::optional<int> KernelCode::parameter_read_by(const CodeInstruction& instruction) const {
  if (instruction.kind != CodeInstruction::Kind::load || instruction.base.reg >= 0) return std::nullopt;
  const auto found = std::ranges::find(parameters, instruction.base.text);
  return found == parameters.end() ? std::nullopt : std::optional<int>(found - parameters.begin());
}

KernelCode read_kernel(const PtxModule& module, const PtxDeclaration& kernel) {
  return KernelReader(module, kernel).read();
}

std::optional<std::uint64_t> ptx_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const bool is_float = std::string_view("fFdD").find(text[1]) != std::string_view::npos;
    if (is_float && is_negative) return std::nullopt;
    base = is_float || text[1] == 'x' || text[1] == 'X' ? 16 : text[1] == 'b' ? 2 : 8;
    text.remove_prefix(base == 8 ? 1 : 2);
  }
  std::uint64_t bits = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bits, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return is_negative ? 0 - bits : bits;
}

}  // namespace memtune
