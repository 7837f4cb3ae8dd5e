#include "codegen/translate_op.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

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

/// Vectors that are joined into lanes twice as wide, as the parts of complex numbers are, only need
/// to be interleaved. LLVM would widen and shift them.
Value* either_bits(Ir& ir, Value* a, Value* b) {
  namespace pattern = llvm::PatternMatch;
  const unsigned half = a->getType()->getScalarSizeInBits() / 2;
  Value* low = nullptr;
  Value* high = nullptr;
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(a->getType());
  if (type == nullptr || half < 16 || !pattern::match(a, pattern::m_ZExt(pattern::m_Value(low))) ||
      !pattern::match(b, pattern::m_Shl(pattern::m_ZExt(pattern::m_Value(high)),
                                        pattern::m_SpecificInt(half))) ||
      low->getType()->getScalarSizeInBits() != half || low->getType() != high->getType()) {
    return ir.CreateOr(a, b);
  }
  const auto interleaved = llvm::createInterleaveMask(type->getNumElements(), 2);
  return ir.CreateBitCast(ir.CreateShuffleVector(low, high, interleaved), a->getType());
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
    case Op::Or: return either_bits(ir, a, b);
    case Op::Xor: return ir.CreateXor(a, b);
    case Op::Not: return ir.CreateNot(a);
    case Op::Shl: return ir.CreateShl(a, b);
    case Op::Shr: return is_signed ? ir.CreateAShr(a, b) : ir.CreateLShr(a, b);
    default: internal_error(fmt::format("{} is not native on integers", op));
  }
}

/// For most CPUs LLVM would call a library.
Value* round_to_bf16(Ir& ir, Value* value, llvm::Type* type) {
  Value* bits = ir.CreateBitCast(value, value->getType()->getWithNewType(ir.getInt32Ty()));
  const auto word = [&](uint64_t number) {
    return llvm::ConstantInt::get(bits->getType(), number);
  };
  Value* odd = ir.CreateAnd(ir.CreateLShr(bits, 16), 1);
  Value* rounded = ir.CreateLShr(ir.CreateAdd(ir.CreateAdd(bits, word(0x7fff)), odd), 16);
  return ir.CreateTrunc(ir.CreateSelect(ir.CreateFCmpUNO(value, value), word(0x7fff), rounded),
                        type);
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

Value* vector_of(Ir& ir, ValueSpan elements) {
  if (elements.size() == 1) return elements.front();
  Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(elements[0]->getType(), elements.size()));
  for (const auto [lane, element] : llvm::enumerate(elements)) {
    vector = ir.CreateInsertElement(vector, element, lane);
  }
  return vector;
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
