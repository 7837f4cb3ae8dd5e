#include "codegen/imitate_estimate.hpp"

#include <limits>
#include <numbers>

#include "codegen/translate_op.hpp"

namespace frit::impl {

namespace {

using llvm::Value;
using Ir = llvm::IRBuilder<>;

Value* number_like(Value* model, double number) {
  return llvm::ConstantFP::get(model->getType(), number);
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
  Value* bits = ir.CreateBitCast(value, value->getType()->getWithNewType(ir.getInt32Ty()));
  Value* step = llvm::ConstantInt::get(bits->getType(), ulps);
  Value* moved = ir.CreateSelect(ir.CreateIsNull(ir.CreateAnd(bits, 1)), ir.CreateSub(bits, step),
                                 ir.CreateAdd(bits, step));
  moved = ir.CreateBitCast(moved, value->getType());
  Value* both_normal = ir.CreateAnd(ir.createIsFPClass(value, llvm::fcNormal),
                                    ir.createIsFPClass(moved, llvm::fcNormal));
  return ir.CreateSelect(both_normal, moved, value);
}

}  // namespace

Value* imitate_estimate(Ir& ir, lane::Estimated function, Value* x) {
  x = flush_subnormal(ir, x);
  Value* one = number_like(x, 1);
  if (function == lane::Estimated::Reciprocal) {
    return flush_subnormal(ir, spoil(ir, ir.CreateFDiv(one, x), 1));
  }
  Value* estimate = flush_subnormal(ir, spoil(ir, rounded_exp2(ir, x), 2));
  return ir.CreateSelect(ir.CreateFCmpOEQ(x, number_like(x, 0)), one, estimate);
}

}  // namespace frit::impl
