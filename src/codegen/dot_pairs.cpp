#include "codegen/dot_pairs.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <array>
#include <bit>
#include <utility>

#include "codegen/translate_op.hpp"

namespace frit::impl {

namespace {

using llvm::Value;
using Ir = llvm::IRBuilder<>;
using ValueSpan = llvm::ArrayRef<Value*>;
namespace intrinsic = llvm::Intrinsic;

/// The x86 instructions for vectors of 16, 32 and 64 bytes.
using PairInstructions = std::array<intrinsic::ID, 3>;
constexpr PairInstructions kInt16Products{
    intrinsic::x86_sse2_pmadd_wd, intrinsic::x86_avx2_pmadd_wd, intrinsic::x86_avx512_pmaddw_d_512};
constexpr PairInstructions kInt16Sums{intrinsic::x86_avx512_vpdpwssd_128,
                                      intrinsic::x86_avx512_vpdpwssd_256,
                                      intrinsic::x86_avx512_vpdpwssd_512};
constexpr PairInstructions kBf16Sums{intrinsic::x86_avx512bf16_dpbf16ps_128,
                                     intrinsic::x86_avx512bf16_dpbf16ps_256,
                                     intrinsic::x86_avx512bf16_dpbf16ps_512};

/// For vectors of a length that no instruction takes.
Value* dot_pairs_by_halves(Ir& ir, ValueSpan operands) {
  llvm::Type* type = operands[0]->getType();
  Value* sum = operands[0];
  for (const uint64_t shift : {16, 0}) {
    const auto half = [&](Value* word) {
      Value* top =
          ir.CreateShl(ir.CreateBitCast(word, type->getWithNewType(ir.getInt32Ty())), shift);
      return type->isFPOrFPVectorTy() ? ir.CreateBitCast(ir.CreateAnd(top, 0xffff0000), type)
                                      : ir.CreateAShr(top, 16);
    };
    Value* a = half(operands[1]);
    Value* b = half(operands[2]);
    sum = type->isFPOrFPVectorTy() ? float_op(ir, Op::MulAdd, {a, b, sum})
                                   : ir.CreateAdd(sum, ir.CreateMul(a, b));
  }
  return sum;
}

}  // namespace

Value* translate_dot_pairs(Ir& ir, const Target& target, ValueSpan operands) {
  llvm::Type* type = operands[0]->getType();
  const uint64_t bytes = type->getPrimitiveSizeInBits() / 8;
  const size_t width = std::bit_width(bytes / 32);
  const bool is_float = type->isFPOrFPVectorTy();
  const bool has_instruction = is_float ? target.has_bf16_dot : target.has_int16_dot;
  if (!has_instruction || bytes < 16 || width >= kBf16Sums.size() ||
      std::cmp_greater(bytes, target.vector_bytes)) {
    return dot_pairs_by_halves(ir, operands);
  }

  const bool takes_sum = is_float || target.has_int8_dot;
  const PairInstructions& integer_instructions = takes_sum ? kInt16Sums : kInt16Products;
  llvm::Function* instruction = intrinsic::getOrInsertDeclaration(
      ir.GetInsertBlock()->getModule(), (is_float ? kBf16Sums : integer_instructions)[width]);
  Value* a = ir.CreateBitCast(operands[1], instruction->getArg(1)->getType());
  Value* b = ir.CreateBitCast(operands[2], a->getType());
  if (takes_sum) return ir.CreateCall(instruction, {operands[0], a, b});
  return ir.CreateAdd(operands[0], ir.CreateCall(instruction, {a, b}));
}

}  // namespace frit::impl
