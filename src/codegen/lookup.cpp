#include "codegen/lookup.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace frit::impl {
namespace {

unsigned length_of(const llvm::Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

/// `count` lanes of `vector` from `first` on. After its last lane comes its first again.
llvm::Value* cycled(llvm::IRBuilder<>& ir, llvm::Value* vector, unsigned first, unsigned count) {
  llvm::SmallVector<int> lanes;
  for (unsigned lane = first; lane < first + count; ++lane)
    lanes.push_back(static_cast<int>(lane % length_of(vector)));
  return ir.CreateShuffleVector(vector, lanes);
}

llvm::Value* permute_words(llvm::IRBuilder<>& ir, llvm::Value* table, llvm::Value* indices) {
  const unsigned count = length_of(indices);
  return ir.CreateIntrinsic(
      count == 16 ? llvm::Intrinsic::x86_avx512_permvar_si_512 : llvm::Intrinsic::x86_avx2_permd,
      {ir.CreateBitCast(cycled(ir, table, 0, count), indices->getType()), indices});
}

/// NEON looks bytes up, in two registers. So each of four indices becomes those of its four bytes.
llvm::Value* permute_bytes(llvm::IRBuilder<>& ir, llvm::Value* table, llvm::Value* indices) {
  llvm::Type* bytes = llvm::FixedVectorType::get(ir.getInt8Ty(), 16);
  const auto word = [&](uint32_t value) {
    return llvm::ConstantInt::get(indices->getType(), value);
  };
  llvm::Value* first_bytes = ir.CreateMul(ir.CreateAnd(indices, word(7)), word(0x04040404));
  llvm::Value* found =
      ir.CreateIntrinsic(llvm::Intrinsic::aarch64_neon_tbl2, {bytes},
                         {ir.CreateBitCast(cycled(ir, table, 0, 4), bytes),
                          ir.CreateBitCast(cycled(ir, table, 4, 4), bytes),
                          ir.CreateBitCast(ir.CreateAdd(first_bytes, word(0x03020100)), bytes)});
  return ir.CreateBitCast(found, indices->getType());
}

}  // namespace

llvm::Value* translate_lookup(llvm::IRBuilder<>& ir, const Target& target, llvm::Value* table,
                              llvm::Value* indices) {
  if (!indices->getType()->isVectorTy()) {
    llvm::Value* found = translate_lookup(ir, target, table, ir.CreateVectorSplat(4, indices));
    return ir.CreateExtractElement(found, uint64_t{0});
  }
  const bool has_words = ir.GetInsertBlock()->getModule()->getTargetTriple().isX86();
  const unsigned count = length_of(indices);
  const unsigned widest = std::min(count, static_cast<unsigned>(target.float_lanes()));
  const unsigned at_once = has_words ? std::max(widest, length_of(table)) : 4;
  llvm::SmallVector<llvm::Value*> parts;
  for (unsigned first = 0; first < count; first += at_once) {
    parts.push_back((has_words ? permute_words : permute_bytes)(
        ir, table, cycled(ir, indices, first, at_once)));
  }
  llvm::Value* all = parts.size() == 1 ? parts.front() : llvm::concatenateVectors(ir, parts);
  return ir.CreateBitCast(cycled(ir, all, 0, count),
                          llvm::FixedVectorType::get(table->getType()->getScalarType(), count));
}

}  // namespace frit::impl
