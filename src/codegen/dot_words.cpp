#include "codegen/dot_words.hpp"

#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <algorithm>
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

/// How LLVM spells a `DotInstruction`.
struct Spelling {
  std::string_view name;
  llvm::Triple::ArchType architecture;
  std::array<intrinsic::ID, 3> by_width;  ///< For vectors of 16, 32 and 64 bytes.
};

constexpr std::array kSpellings{
    Spelling{"vpdpbusd",
             llvm::Triple::x86_64,
             {intrinsic::x86_avx512_vpdpbusd_128, intrinsic::x86_avx512_vpdpbusd_256,
              intrinsic::x86_avx512_vpdpbusd_512}},
    Spelling{"vpdpwssd",
             llvm::Triple::x86_64,
             {intrinsic::x86_avx512_vpdpwssd_128, intrinsic::x86_avx512_vpdpwssd_256,
              intrinsic::x86_avx512_vpdpwssd_512}},
    Spelling{"vpmaddwd",
             llvm::Triple::x86_64,
             {intrinsic::x86_sse2_pmadd_wd, intrinsic::x86_avx2_pmadd_wd,
              intrinsic::x86_avx512_pmaddw_d_512}},
    Spelling{"vdpbf16ps",
             llvm::Triple::x86_64,
             {intrinsic::x86_avx512bf16_dpbf16ps_128, intrinsic::x86_avx512bf16_dpbf16ps_256,
              intrinsic::x86_avx512bf16_dpbf16ps_512}},
    Spelling{"sdot", llvm::Triple::aarch64, {intrinsic::aarch64_neon_sdot}},
    Spelling{"udot", llvm::Triple::aarch64, {intrinsic::aarch64_neon_udot}},
    Spelling{"usdot", llvm::Triple::aarch64, {intrinsic::aarch64_neon_usdot}},
    Spelling{"bfdot", llvm::Triple::aarch64, {intrinsic::aarch64_neon_bfdot}},
    Spelling{"smmla", llvm::Triple::aarch64, {intrinsic::aarch64_neon_smmla}},
    Spelling{"ummla", llvm::Triple::aarch64, {intrinsic::aarch64_neon_ummla}},
    Spelling{"usmmla", llvm::Triple::aarch64, {intrinsic::aarch64_neon_usmmla}},
    Spelling{"bfmmla", llvm::Triple::aarch64, {intrinsic::aarch64_neon_bfmmla}},
};

/// The factor number `place` of each of `words`, in the type of the sums.
Value* factor_at(Ir& ir, Value* words, int place, DType type, llvm::Type* sum_type) {
  const int unused = 32 - bit_width(type);
  Value* top = ir.CreateShl(words, unused - (place * bit_width(type)));
  if (is_float(type)) return ir.CreateBitCast(ir.CreateAnd(top, ~uint32_t{0} << unused), sum_type);
  return is_signed_integer(type) ? ir.CreateAShr(top, unused) : ir.CreateLShr(top, unused);
}

Value* emulate(Ir& ir, WordFactors factors, ValueSpan operands) {
  Value* sum = operands[0];
  for (int place = 0; place < factors.per_word(); ++place) {
    Value* a = factor_at(ir, operands[1], place, factors.a, sum->getType());
    Value* b = factor_at(ir, operands[2], place, factors.b, sum->getType());
    sum = is_float(factors.a) ? float_op(ir, Op::MulAdd, {a, b, sum})
                              : ir.CreateAdd(sum, ir.CreateMul(a, b));
  }
  return sum;
}

intrinsic::ID find_intrinsic(const DotInstruction& instruction, const llvm::Module& module,
                             uint64_t bytes) {
  const auto* spelling = std::ranges::find(kSpellings, instruction.name, &Spelling::name);
  const size_t width = std::bit_width(bytes / 32);
  const bool exists = spelling != kSpellings.end() &&
                      spelling->architecture == module.getTargetTriple().getArch() && bytes >= 16 &&
                      width < spelling->by_width.size();
  return exists ? spelling->by_width[width] : intrinsic::not_intrinsic;
}

/// Null if the target does not have `instruction` for such vectors.
Value* call(Ir& ir, const Target& target, const DotInstruction* instruction, WordFactors factors,
            ValueSpan operands) {
  llvm::Module* module = ir.GetInsertBlock()->getModule();
  Value* sum = operands[0];
  const uint64_t bytes = sum->getType()->getPrimitiveSizeInBits() / 8;
  const intrinsic::ID id = instruction != nullptr && std::cmp_less_equal(bytes, target.vector_bytes)
                               ? find_intrinsic(*instruction, *module, bytes)
                               : intrinsic::not_intrinsic;
  if (id == intrinsic::not_intrinsic) return nullptr;

  llvm::SmallVector<llvm::Type*, 2> overloads;
  if (intrinsic::isOverloaded(id)) {
    llvm::Type* element =
        is_float(factors.a) ? ir.getBFloatTy() : ir.getIntNTy(bit_width(factors.a));
    overloads = {sum->getType(), llvm::FixedVectorType::get(element, bytes / byte_size(factors.a))};
  }
  llvm::Function* function = intrinsic::getOrInsertDeclaration(module, id, overloads);
  Value* a = ir.CreateBitCast(operands[1], function->getArg(1)->getType());
  Value* b = ir.CreateBitCast(operands[2], a->getType());
  if (instruction->factors != factors) std::swap(a, b);
  const bool takes_sum = function->arg_size() == 3;
  return takes_sum ? ir.CreateCall(function, {sum, a, b})
                   : ir.CreateAdd(sum, ir.CreateCall(function, {a, b}));
}

}  // namespace

Value* translate_dot_words(Ir& ir, const Target& target, WordFactors factors, ValueSpan operands) {
  Value* native = call(ir, target, target.find_vector_dot(factors), factors, operands);
  return native != nullptr ? native : emulate(ir, factors, operands);
}

Value* translate_dot_squares(Ir& ir, const Target& target, WordFactors factors,
                             ValueSpan operands) {
  if (Value* native = call(ir, target, target.find_square_dot(factors), factors, operands))
    return native;
  Value* sums = operands[0];
  const auto lanes =
      static_cast<int>(llvm::cast<llvm::FixedVectorType>(sums->getType())->getNumElements());
  for (const int word : {0, 1}) {
    llvm::SmallVector<int> of_rows;
    llvm::SmallVector<int> of_columns;
    for (int lane = 0; lane < lanes; ++lane) {
      const int square = lane / 4 * 4;
      of_rows.push_back(square + (lane / 2 % 2 * 2) + word);
      of_columns.push_back(square + (lane % 2 * 2) + word);
    }
    sums = emulate(ir, factors,
                   {sums, ir.CreateShuffleVector(operands[1], of_rows),
                    ir.CreateShuffleVector(operands[2], of_columns)});
  }
  return sums;
}

}  // namespace frit::impl
