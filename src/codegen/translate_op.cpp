#include "codegen/translate_op.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <array>
#include <bit>
#include <limits>
#include <numbers>
#include <utility>

#include "support/error.hpp"

namespace frit::impl {
namespace {

using llvm::Value;
using Ir = llvm::IRBuilder<>;
using ValueSpan = llvm::ArrayRef<Value*>;
namespace intrinsic = llvm::Intrinsic;

Value* call(Ir& ir, intrinsic::ID id, ValueSpan operands) {
  return ir.CreateIntrinsic(id, {operands[0]->getType()}, operands);
}

Value* float_op(Ir& ir, Op op, ValueSpan operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  switch (op) {
    case Op::Add: return ir.CreateFAdd(a, b);
    case Op::Sub: return ir.CreateFSub(a, b);
    case Op::Mul: return ir.CreateFMul(a, b);
    case Op::Div: return ir.CreateFDiv(a, b);
    case Op::Neg: return ir.CreateFNeg(a);
    case Op::Abs: return call(ir, intrinsic::fabs, operands);
    case Op::Min: return ir.CreateSelect(ir.CreateFCmpOLT(b, a), b, a);
    case Op::Max: return ir.CreateSelect(ir.CreateFCmpOGT(b, a), b, a);
    case Op::MulAdd: return call(ir, intrinsic::fmuladd, operands);
    case Op::Sqrt: return call(ir, intrinsic::sqrt, operands);
    case Op::Floor: return call(ir, intrinsic::floor, operands);
    case Op::Ceil: return call(ir, intrinsic::ceil, operands);
    case Op::Trunc: return call(ir, intrinsic::trunc, operands);
    case Op::Round: return call(ir, intrinsic::roundeven, operands);
    case Op::CopySign: return call(ir, intrinsic::copysign, operands);
    case Op::Eq: return ir.CreateFCmpOEQ(a, b);
    case Op::Ne: return ir.CreateFCmpUNE(a, b);
    case Op::Lt: return ir.CreateFCmpOLT(a, b);
    case Op::Le: return ir.CreateFCmpOLE(a, b);
    default: internal_error(fmt::format("{} is not native on floats", op));
  }
}

Value* integer_op(Ir& ir, Op op, bool is_signed, ValueSpan operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  switch (op) {
    case Op::Add: return ir.CreateAdd(a, b);
    case Op::Sub: return ir.CreateSub(a, b);
    case Op::Mul: return ir.CreateMul(a, b);
    case Op::Div: return is_signed ? ir.CreateSDiv(a, b) : ir.CreateUDiv(a, b);
    case Op::Rem: return is_signed ? ir.CreateSRem(a, b) : ir.CreateURem(a, b);
    case Op::Neg: return ir.CreateNeg(a);
    case Op::Abs: return is_signed ? call(ir, intrinsic::abs, {a, ir.getFalse()}) : a;
    case Op::Min: return call(ir, is_signed ? intrinsic::smin : intrinsic::umin, operands);
    case Op::Max: return call(ir, is_signed ? intrinsic::smax : intrinsic::umax, operands);
    case Op::Eq: return ir.CreateICmpEQ(a, b);
    case Op::Ne: return ir.CreateICmpNE(a, b);
    case Op::Lt: return is_signed ? ir.CreateICmpSLT(a, b) : ir.CreateICmpULT(a, b);
    case Op::Le: return is_signed ? ir.CreateICmpSLE(a, b) : ir.CreateICmpULE(a, b);
    case Op::And: return ir.CreateAnd(a, b);
    case Op::Or: return ir.CreateOr(a, b);
    case Op::Xor: return ir.CreateXor(a, b);
    case Op::Not: return ir.CreateNot(a);
    case Op::Shl: return ir.CreateShl(a, b);
    case Op::Shr: return is_signed ? ir.CreateAShr(a, b) : ir.CreateLShr(a, b);
    default: internal_error(fmt::format("{} is not native on integers", op));
  }
}

Value* number_like(Value* model, double number) {
  return llvm::ConstantFP::get(model->getType(), number);
}

Value* bits_of(Ir& ir, Value* value) {
  return ir.CreateBitCast(value, value->getType()->getWithNewType(ir.getInt32Ty()));
}

/// For most CPUs LLVM would call a library.
Value* round_to_bf16(Ir& ir, Value* value, llvm::Type* type) {
  Value* bits = bits_of(ir, value);
  const auto word = [&](uint64_t number) {
    return llvm::ConstantInt::get(bits->getType(), number);
  };
  Value* odd = ir.CreateAnd(ir.CreateLShr(bits, 16), 1);
  Value* rounded = ir.CreateLShr(ir.CreateAdd(ir.CreateAdd(bits, word(0x7fff)), odd), 16);
  return ir.CreateTrunc(ir.CreateSelect(ir.CreateFCmpUNO(value, value), word(0x7fff), rounded),
                        type);
}

/// 2^x of an f32, by Taylor's series in f64.
Value* rounded_exp2(Ir& ir, Value* x) {
  constexpr double kBeyondF32 = 200;
  constexpr int kTerms = 12;
  Value* wide = ir.CreateFPExt(x, x->getType()->getWithNewType(ir.getDoubleTy()));
  wide = float_op(ir, Op::Max, {wide, number_like(wide, -kBeyondF32)});
  wide = float_op(ir, Op::Min, {wide, number_like(wide, kBeyondF32)});
  Value* whole = float_op(ir, Op::Round, wide);
  Value* r = ir.CreateFMul(ir.CreateFSub(wide, whole), number_like(wide, std::numbers::ln2));
  Value* one = number_like(wide, 1);
  Value* sum = one;
  for (int term = kTerms; term > 0; --term) {
    Value* ratio = ir.CreateFMul(r, number_like(wide, 1.0 / term));
    sum = float_op(ir, Op::MulAdd, {sum, ratio, one});
  }
  // The sum has the biased exponent in its lowest bits.
  Value* biased = ir.CreateFAdd(whole, number_like(wide, 0x1p52 + 1023));
  biased = ir.CreateBitCast(biased, wide->getType()->getWithNewType(ir.getInt64Ty()));
  Value* scale = ir.CreateBitCast(ir.CreateShl(biased, 52), wide->getType());
  return ir.CreateFPTrunc(ir.CreateFMul(sum, scale), x->getType());
}

Value* flush_subnormal(Ir& ir, Value* value) {
  Value* least = number_like(value, std::numeric_limits<float>::min());
  return ir.CreateSelect(ir.CreateFCmpOLT(float_op(ir, Op::Abs, value), least),
                         float_op(ir, Op::CopySign, {number_like(value, 0), value}), value);
}

/// Moves a normal f32 by `ulps`, up if it is odd and down if it is even.
Value* spoil(Ir& ir, Value* value, int ulps) {
  Value* bits = bits_of(ir, value);
  Value* step = llvm::ConstantInt::get(bits->getType(), ulps);
  Value* moved = ir.CreateSelect(ir.CreateIsNull(ir.CreateAnd(bits, 1)), ir.CreateSub(bits, step),
                                 ir.CreateAdd(bits, step));
  moved = ir.CreateBitCast(moved, value->getType());
  Value* both_normal = ir.CreateAnd(ir.createIsFPClass(value, llvm::fcNormal),
                                    ir.createIsFPClass(moved, llvm::fcNormal));
  return ir.CreateSelect(both_normal, moved, value);
}

Value* convert(Ir& ir, Value* value, DType from, DType to, llvm::Type* type) {
  if (to == DType::BF16) return round_to_bf16(ir, value, type);
  if (from == DType::BF16) {
    Value* bits = ir.CreateZExt(value, type->getWithNewType(ir.getInt32Ty()));
    return ir.CreateBitCast(ir.CreateShl(bits, 16), type);
  }
  llvm::Type* half = type->getWithNewType(ir.getHalfTy());
  if (from == DType::F16) return ir.CreateFPExt(ir.CreateBitCast(value, half), type);
  if (to == DType::F16) return ir.CreateBitCast(ir.CreateFPTrunc(value, half), type);
  if (to == DType::Bool) {
    Value* zero = llvm::Constant::getNullValue(value->getType());
    return is_float(from) ? ir.CreateFCmpUNE(value, zero) : ir.CreateICmpNE(value, zero);
  }
  if (is_float(from) && is_float(to)) return ir.CreateFPCast(value, type);
  if (is_float(from)) {
    // Out of range LLVM gives poison, where the lane IR promises some value.
    return ir.CreateFreeze(is_signed_integer(to) ? ir.CreateFPToSI(value, type)
                                                 : ir.CreateFPToUI(value, type));
  }
  if (!is_float(to)) return ir.CreateIntCast(value, type, is_signed_integer(from));
  return is_signed_integer(from) ? ir.CreateSIToFP(value, type) : ir.CreateUIToFP(value, type);
}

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
    sum = type->isFPOrFPVectorTy() ? call(ir, intrinsic::fmuladd, {a, b, sum})
                                   : ir.CreateAdd(sum, ir.CreateMul(a, b));
  }
  return sum;
}

llvm::Type* element_type(llvm::LLVMContext& context, DType type) {
  if (type == DType::F32) return llvm::Type::getFloatTy(context);
  if (type == DType::F64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, type == DType::Bool ? 1 : bit_width(type));
}

}  // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, lane::Type type) {
  llvm::Type* element = element_type(context, type.element);
  return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, type.lanes);
}

llvm::Type* memory_type(llvm::LLVMContext& context, lane::Type type) {
  return llvm_type(context, {type.element == DType::Bool ? DType::U8 : type.element, type.lanes});
}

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

Value* imitate_estimate(Ir& ir, lane::Estimated function, Value* x) {
  x = flush_subnormal(ir, x);
  Value* one = number_like(x, 1);
  if (function == lane::Estimated::Reciprocal) {
    return flush_subnormal(ir, spoil(ir, ir.CreateFDiv(one, x), 1));
  }
  Value* estimate = flush_subnormal(ir, spoil(ir, rounded_exp2(ir, x), 2));
  return ir.CreateSelect(ir.CreateFCmpOEQ(x, number_like(x, 0)), one, estimate);
}

Value* translate_extremum(Ir& ir, Op op, ValueSpan operands) {
  return call(ir, op == Op::Min ? intrinsic::minimum : intrinsic::maximum, operands);
}

Value* translate_op(Ir& ir, const lane::Instruction& map, DType source, ValueSpan operands) {
  llvm::Type* type = llvm_type(ir.getContext(), map.type);
  if (map.op == Op::Select) return ir.CreateSelect(operands[0], operands[1], operands[2]);
  if (map.op == Op::Bitcast) return ir.CreateBitCast(operands[0], type);
  if (map.op == Op::Cast) return convert(ir, operands[0], source, map.type.element, type);
  if (is_float(source)) return float_op(ir, map.op, operands);
  if (source == DType::Bool && (map.op == Op::Min || map.op == Op::Max)) {
    return integer_op(ir, map.op == Op::Min ? Op::And : Op::Or, false, operands);
  }
  return integer_op(ir, map.op, is_signed_integer(source), operands);
}

}  // namespace frit::impl
