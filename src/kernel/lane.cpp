#include "kernel/lane.hpp"

#include <algorithm>
#include <ranges>

namespace frit::impl::lane {
namespace {

bool is_needed_for_effects(const Function& function, const Instruction& instruction) {
  if (!has_body(instruction.opcode)) return has_effect(instruction.opcode);
  return std::ranges::any_of(function.blocks[instruction.body].instructions, [&](ValueId id) {
    return is_needed_for_effects(function, function.values[id]);
  });
}

void sweep(Function& function, BlockId block, std::vector<bool>& live) {
  for (const ValueId yield : function.blocks[block].yields) live[yield] = true;
  std::vector<ValueId>& ids = function.blocks[block].instructions;
  for (const ValueId id : std::views::reverse(ids)) {
    const Instruction& instruction = function.values[id];
    if (!live[id] && !is_needed_for_effects(function, instruction)) continue;
    live[id] = true;
    for (const ValueId operand : instruction.operands) live[operand] = true;
    if (has_body(instruction.opcode)) sweep(function, instruction.body, live);
  }
  std::erase_if(ids, [&](ValueId id) { return !live[id]; });
}

}  // namespace

bool has_effect(Opcode opcode) {
  return opcode == Opcode::Store || opcode == Opcode::StreamStore || opcode == Opcode::Prefetch;
}

bool is_base(Opcode opcode) {
  return opcode == Opcode::Buffer || opcode == Opcode::Scratch || opcode == Opcode::Table ||
         opcode == Opcode::FaultRecord;
}

bool has_body(Opcode opcode) {
  return opcode == Opcode::Loop || opcode == Opcode::If;
}

void remove_dead_code(Function& function) {
  std::vector<bool> live(function.values.size());
  sweep(function, 0, live);
}

}  // namespace frit::impl::lane
