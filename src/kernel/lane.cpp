#include "kernel/lane.hpp"

#include <algorithm>
#include <array>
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

std::vector<int64_t> to_data(const MatrixInstruction& instruction) {
  const auto number = [](auto field) { return static_cast<int64_t>(field); };
  return {number(instruction.family), instruction.m,         instruction.n,          instruction.k,
          number(instruction.a),      number(instruction.b), number(instruction.sum)};
}

MatrixInstruction matrix_instruction_of(const Instruction& product) {
  const auto size = [&](size_t position) { return static_cast<int>(product.data.at(position)); };
  const auto type = [&](size_t position) { return static_cast<DType>(product.data.at(position)); };
  return {static_cast<MatrixFamily>(size(0)), size(1), size(2), size(3), type(4), type(5), type(6)};
}

std::vector<int64_t> to_data(WordFactors factors) {
  return {static_cast<int64_t>(factors.a), static_cast<int64_t>(factors.b)};
}

WordFactors word_factors_of(const Instruction& product) {
  return {static_cast<DType>(product.data.at(0)), static_cast<DType>(product.data.at(1))};
}

bool has_effect(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kEffects{Store,     StreamStore,  Prefetch,    Barrier,    Atomic,
                                CopyAsync, CommitCopies, AwaitCopies, ShapeTiles, ClearTile,
                                LoadTile,  StreamTile,   StoreTile,   TileProduct};
  return std::ranges::find(kEffects, opcode) != kEffects.end();
}

bool is_base(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kBases{Buffer, Scratch, Shared, Table, FaultRecord};
  return std::ranges::find(kBases, opcode) != kBases.end();
}

bool has_body(Opcode opcode) {
  return opcode == Opcode::Loop || opcode == Opcode::If;
}

void remove_dead_code(Function& function) {
  std::vector<bool> live(function.values.size());
  sweep(function, 0, live);
}

}  // namespace frit::impl::lane
