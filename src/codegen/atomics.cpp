#include "codegen/atomics.hpp"

namespace frit::impl {
namespace {

using llvm::AtomicRMWInst;
using llvm::BasicBlock;
using llvm::Value;

constexpr llvm::AtomicOrdering kRelaxed = llvm::AtomicOrdering::Monotonic;

class AtomicWriter {
 public:
  AtomicWriter(llvm::IRBuilder<>& ir, const AtomicUpdate& update)
      : ir_(ir), update_(update), bits_(ir.getIntNTy(bit_width(update.type))) {}

  void write(Value* value) {
    const bool is_max = update_.op == Op::Max;
    if (update_.op == Op::Mul) return multiply(value);
    if (update_.op == Op::Add) {
      return native(is_float(update_.type) ? AtomicRMWInst::FAdd : AtomicRMWInst::Add, value);
    }
    if (is_float(update_.type)) return take_float_extreme(is_max, value);
    if (is_signed_integer(update_.type)) {
      return native(is_max ? AtomicRMWInst::Max : AtomicRMWInst::Min, value);
    }
    native(is_max ? AtomicRMWInst::UMax : AtomicRMWInst::UMin, value);
  }

 private:
  [[nodiscard]] llvm::Align alignment() const { return llvm::Align(byte_size(update_.type)); }

  void native(AtomicRMWInst::BinOp op, Value* value) {
    ir_.CreateAtomicRMW(op, update_.address, value, alignment(), kRelaxed, update_.scope);
  }

  BasicBlock* add_block(const char* name) {
    return BasicBlock::Create(ir_.getContext(), name, ir_.GetInsertBlock()->getParent());
  }

  Value* read_bits() {
    llvm::LoadInst* load = ir_.CreateAlignedLoad(bits_, update_.address, alignment());
    load->setAtomic(kRelaxed, update_.scope);
    return load;
  }

  /// As signed integers, the bits of positive floats are in order, and above all negative ones. As
  /// unsigned integers, the bits of negative floats are in reverse order, and above all positive
  /// ones. A NaN becomes the bits that win against all, and no update touches one that is there.
  void take_float_extreme(bool is_max, Value* value) {
    const unsigned width = bits_->getIntegerBitWidth();
    Value* winner =
        ir_.getInt(is_max ? llvm::APInt::getSignedMaxValue(width) : llvm::APInt::getAllOnes(width));
    Value* bits =
        ir_.CreateSelect(ir_.CreateFCmpUNO(value, value), winner, ir_.CreateBitCast(value, bits_));
    Value* old = ir_.CreateBitCast(read_bits(), value->getType());
    Value* loses = is_max ? ir_.CreateFCmpOLT(value, old) : ir_.CreateFCmpOGT(value, old);
    BasicBlock* choice = add_block("choose");
    BasicBlock* negative = add_block("negative");
    BasicBlock* positive = add_block("positive");
    BasicBlock* done = add_block("done");
    ir_.CreateCondBr(ir_.CreateOr(loses, ir_.CreateFCmpUNO(old, old)), done, choice);
    ir_.SetInsertPoint(choice);
    ir_.CreateCondBr(ir_.CreateIsNeg(bits), negative, positive);
    ir_.SetInsertPoint(negative);
    native(is_max ? AtomicRMWInst::UMin : AtomicRMWInst::UMax, bits);
    ir_.CreateBr(done);
    ir_.SetInsertPoint(positive);
    native(is_max ? AtomicRMWInst::Max : AtomicRMWInst::Min, bits);
    ir_.CreateBr(done);
    ir_.SetInsertPoint(done);
  }

  /// No GPU has this one, so it swaps the product in until no other thread has come between.
  void multiply(Value* value) {
    Value* first = read_bits();
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* attempt = add_block("attempt");
    BasicBlock* done = add_block("done");
    ir_.CreateBr(attempt);
    ir_.SetInsertPoint(attempt);
    llvm::PHINode* seen = ir_.CreatePHI(bits_, 2);
    Value* product = is_float(update_.type)
                         ? ir_.CreateFMul(ir_.CreateBitCast(seen, value->getType()), value)
                         : ir_.CreateMul(seen, value);
    Value* outcome =
        ir_.CreateAtomicCmpXchg(update_.address, seen, ir_.CreateBitCast(product, bits_),
                                alignment(), kRelaxed, kRelaxed, update_.scope);
    seen->addIncoming(first, before);
    seen->addIncoming(ir_.CreateExtractValue(outcome, 0), attempt);
    ir_.CreateCondBr(ir_.CreateExtractValue(outcome, 1), done, attempt);
    ir_.SetInsertPoint(done);
  }

  llvm::IRBuilder<>& ir_;
  const AtomicUpdate& update_;
  llvm::Type* bits_;
};

}  // namespace

void update_atomically(llvm::IRBuilder<>& ir, const AtomicUpdate& update, Value* value) {
  AtomicWriter(ir, update).write(value);
}

}  // namespace frit::impl
