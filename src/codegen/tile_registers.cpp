#include "codegen/tile_registers.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <array>

#include "support/error.hpp"

namespace frit::impl {
namespace {

using lane::Opcode;
namespace intrinsic = llvm::Intrinsic;

constexpr int kWordBytes = 4;
constexpr size_t kConfigurationBytes = 64;

/// The operand of `ldtilecfg`: a palette, then each register's bytes in a row, and then its rows.
llvm::Value* configuration(llvm::IRBuilder<>& ir, std::span<const int64_t> rows_and_columns) {
  constexpr size_t kFirstRowBytes = 16;
  constexpr size_t kFirstRowCount = 48;
  std::array<uint8_t, kConfigurationBytes> bytes{1};
  for (size_t tile = 0; 2 * tile < rows_and_columns.size(); ++tile) {
    bytes.at(kFirstRowCount + tile) = rows_and_columns[2 * tile];
    bytes.at(kFirstRowBytes + (2 * tile)) = kWordBytes * rows_and_columns[(2 * tile) + 1];
  }
  llvm::Constant* contents = llvm::ConstantDataArray::get(ir.getContext(), bytes);
  // The module owns the variable.
  return new llvm::GlobalVariable(*ir.GetInsertBlock()->getModule(), contents->getType(),
                                  /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage, contents,
                                  "tile_shapes");
}

intrinsic::ID product_of(WordFactors factors) {
  using enum DType;
  if (factors == WordFactors{U8, I8}) return intrinsic::x86_tdpbusd;
  if (factors == WordFactors{I8, U8}) return intrinsic::x86_tdpbsud;
  invariant(factors == WordFactors{BF16, BF16}, "no tile instruction takes these factors");
  return intrinsic::x86_tdpbf16ps;
}

}  // namespace

void translate_tile_instruction(llvm::IRBuilder<>& ir, const lane::Instruction& instruction) {
  llvm::Value* tile = ir.getInt8(instruction.immediate);
  if (instruction.opcode == Opcode::ShapeTiles) {
    ir.CreateIntrinsic(intrinsic::x86_ldtilecfg, {configuration(ir, instruction.data)});
  } else if (instruction.opcode == Opcode::ClearTile) {
    ir.CreateIntrinsic(intrinsic::x86_tilezero, {tile});
  } else {
    ir.CreateIntrinsic(
        product_of(lane::word_factors_of(instruction)),
        {tile, ir.getInt8(instruction.data.at(2)), ir.getInt8(instruction.data.at(3))});
  }
}

void translate_tile_access(llvm::IRBuilder<>& ir, const lane::Instruction& instruction,
                           llvm::Value* first, llvm::Value* pitch) {
  intrinsic::ID id = intrinsic::x86_tileloadd64;
  if (instruction.opcode == Opcode::StreamTile) id = intrinsic::x86_tileloaddt164;
  if (instruction.opcode == Opcode::StoreTile) id = intrinsic::x86_tilestored64;
  ir.CreateIntrinsic(
      id, {ir.getInt8(instruction.immediate), first, ir.CreateMul(pitch, ir.getInt64(kWordBytes))});
}

void preserve_tile_shapes(llvm::IRBuilder<>& ir) {
  llvm::BasicBlock& entry = ir.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::IRBuilder<> at_entry(&entry, entry.begin());
  llvm::Value* saved =
      at_entry.CreateAlloca(llvm::ArrayType::get(ir.getInt8Ty(), kConfigurationBytes));
  at_entry.CreateIntrinsic(intrinsic::x86_sttilecfg, {saved});
  ir.CreateIntrinsic(intrinsic::x86_ldtilecfg, {saved});
}

}  // namespace frit::impl
