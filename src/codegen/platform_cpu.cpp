#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "codegen/dot_words.hpp"
#include "codegen/lookup.hpp"
#include "codegen/platform.hpp"
#include "codegen/tile_registers.hpp"
#include "codegen/translate_op.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::Value;

enum class Parameter : uint8_t { Buffers, Sizes, FirstTask, EndTask, Scratch, Fault };

class CpuPlatform final : public Platform {
 public:
  using Platform::Platform;

  llvm::Function* declare_kernel(const std::string& name) override {
    llvm::Type* pointer = ir().getPtrTy();
    llvm::Type* index = ir().getInt64Ty();
    llvm::Function* kernel = add_kernel(name, {pointer, pointer, index, index, pointer, pointer});
    const std::string vector_bits = std::to_string(8 * target().vector_bytes);
    kernel->addFnAttr("prefer-vector-width", vector_bits);
    kernel->addFnAttr("min-legal-vector-width", vector_bits);
    return kernel;
  }

  void finish() override {
    // Streaming stores are weakly ordered, so another thread could miss them without this.
    if (streams_) ir().CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    if (uses_tiles_) preserve_tile_shapes(ir());
  }

  Value* translate(const Instruction& instruction, Operands operands) override {
    switch (instruction.opcode) {
      case Opcode::Size: return entry(Parameter::Sizes, ir().getInt64Ty(), instruction);
      case Opcode::FirstTask: return parameter(Parameter::FirstTask);
      case Opcode::EndTask: return parameter(Parameter::EndTask);
      case Opcode::Buffer: return entry(Parameter::Buffers, ir().getPtrTy(), instruction);
      case Opcode::Scratch: return ir().CreatePtrAdd(parameter(Parameter::Scratch), operands[0]);
      case Opcode::FaultRecord: return parameter(Parameter::Fault);
      case Opcode::DotWords:
        return translate_dot_words(ir(), target(), lane::word_factors_of(instruction), operands);
      case Opcode::DotSquares:
        return translate_dot_squares(ir(), target(), lane::word_factors_of(instruction), operands);
      case Opcode::ShapeTiles:
      case Opcode::ClearTile:
      case Opcode::TileProduct:
        uses_tiles_ = true;
        translate_tile_instruction(ir(), instruction);
        return nullptr;
      case Opcode::LoadTile:
      case Opcode::StreamTile:
      case Opcode::StoreTile:
        translate_tile_access(ir(), instruction, address(access_at(instruction, operands)),
                              operands[2]);
        return nullptr;
      case Opcode::Lookup: return translate_lookup(ir(), target(), operands[0], operands[1]);
      case Opcode::Scale: return scale(operands[0], operands[1]);
      case Opcode::IsAligned: return is_aligned(access_at(instruction, operands));
      case Opcode::Prefetch: return prefetch(access_at(instruction, operands));
      default: internal_error("a CPU kernel has an instruction of a GPU");
    }
  }

  Value* load(const MemoryAccess& access) override {
    Value* pointer = address(access);
    llvm::Type* type = moved_type(access);
    auto* vector = llvm::FixedVectorType::get(type->getScalarType(), access.lanes);
    const llvm::Align alignment(byte_size(access.base.type.element));
    Value* mask = as_vector(access.mask);
    Value* zero = llvm::Constant::getNullValue(vector);
    if (pointer->getType()->isVectorTy()) {
      return ir().CreateMaskedGather(vector, pointer, alignment, mask, zero);
    }
    // A load whose lanes are all off may point far outside its buffer. If that page is not
    // resident, the processor takes hundreds of cycles to find that it need not fault. So it reads
    // zeros instead.
    if (const SplitMask parts = split_mask(access.mask); parts.all_lanes != nullptr) {
      pointer = ir().CreateSelect(parts.all_lanes, pointer, zeros(moved_bytes(access)));
      mask = parts.by_lane;
    }
    if (mask == nullptr) return ir().CreateAlignedLoad(type, pointer, alignment);
    // Without mask registers, LLVM 22 loads a whole vector once it finds that its lanes are all
    // off.
    const auto bits = static_cast<int>(type->getScalarSizeInBits());
    if (target().masked_access_bits == 32 && bits >= 32 && !llvm::isa<llvm::Constant>(mask)) {
      mask = mix_with_unknown(mask, bits);
    }
    return ir().CreateMaskedLoad(vector, pointer, alignment, mask, zero);
  }

  void store(const MemoryAccess& access, Value* value) override {
    Value* pointer = address(access);
    const llvm::Align alignment(byte_size(access.base.type.element));
    Value* mask = as_vector(access.mask);
    if (pointer->getType()->isVectorTy()) {
      ir().CreateMaskedScatter(value, pointer, alignment, mask);
    } else if (mask != nullptr) {
      // LLVM 22 folds a truncation into a masked store. If it then finds that one lane is on, it
      // stores that lane untruncated, over its neighbours.
      const bool may_truncate = target().masked_access_bits == 8 && access.lanes > 1 &&
                                value->getType()->isIntOrIntVectorTy();
      if (may_truncate) mask = hide_from_optimiser(mask, access.lanes);
      ir().CreateMaskedStore(as_vector(value), pointer, alignment, mask);
    } else if (access.instruction.opcode == Opcode::StreamStore) {
      streams_ = true;
      auto* yes = llvm::MDNode::get(context(), llvm::ConstantAsMetadata::get(ir().getInt32(1)));
      ir().CreateAlignedStore(value, pointer, llvm::Align(moved_bytes(access)))
          ->setMetadata(llvm::LLVMContext::MD_nontemporal, yes);
    } else {
      ir().CreateAlignedStore(value, pointer, alignment);
    }
  }

 private:
  /// Keeps the part of the offset that an outer loop computes with the base, so that their sum is
  /// hoisted and the rest fits an addressing mode.
  Value* address(const MemoryAccess& access) override {
    using namespace llvm::PatternMatch;
    llvm::Type* element = memory_type(context(), access.base.type);
    Value* rest = access.offset;
    if (rest->getType() != ir().getInt64Ty()) return Platform::address(access);
    llvm::ConstantInt* displacement = ir().getInt64(0);
    Value* outer = nullptr;
    Value* inner = nullptr;
    if (llvm::ConstantInt* last = nullptr;
        match(rest, m_Add(m_Value(outer), m_ConstantInt(last)))) {
      rest = outer;
      displacement = last;
    }
    Value* pointer = access.start;
    if (match(rest, m_Add(m_Value(outer), m_Value(inner)))) {
      pointer = ir().CreateGEP(element, pointer, outer);
      rest = inner;
    }
    return ir().CreateGEP(element, ir().CreateGEP(element, pointer, rest), displacement);
  }

  /// A lane is on where both parts are. Either may be null.
  struct SplitMask {
    Value* all_lanes = nullptr;
    Value* by_lane = nullptr;
  };

  SplitMask split_mask(Value* mask) {
    using namespace llvm::PatternMatch;
    if (mask == nullptr || !mask->getType()->isVectorTy()) return {.all_lanes = mask};
    if (Value* uniform = llvm::getSplatValue(mask)) return {.all_lanes = uniform};
    Value* left = nullptr;
    Value* right = nullptr;
    if (!match(mask, m_And(m_Value(left), m_Value(right)))) return {.by_lane = mask};
    const SplitMask a = split_mask(left);
    const SplitMask b = split_mask(right);
    if (a.all_lanes == nullptr && b.all_lanes == nullptr) return {.by_lane = mask};
    const auto both = [&](Value* one, Value* other) {
      if (one == nullptr || other == nullptr) return one == nullptr ? other : one;
      return ir().CreateAnd(one, other);
    };
    return {both(a.all_lanes, b.all_lanes), both(a.by_lane, b.by_lane)};
  }

  /// The address of so many constant bytes that are 0.
  Value* zeros(int64_t bytes) {
    llvm::GlobalVariable*& variable = zeros_[bytes];
    if (variable == nullptr) {
      auto* type = llvm::ArrayType::get(ir().getInt8Ty(), bytes);
      // The module owns the variable.
      variable = new llvm::GlobalVariable(module(), type, /*isConstant=*/true,
                                          llvm::GlobalValue::PrivateLinkage,
                                          llvm::Constant::getNullValue(type), "zeros");
      variable->setAlignment(llvm::Align(target().cache_line_bytes));
    }
    return variable;
  }

  Value* parameter(Parameter which) { return argument(static_cast<size_t>(which)); }

  Value* entry(Parameter array, llvm::Type* type, const Instruction& instruction) {
    Value* place = ir().CreateConstGEP1_64(type, parameter(array), instruction.immediate);
    return ir().CreateLoad(type, place);
  }

  /// LLVM's masked accesses take only vectors. Null stays null.
  Value* as_vector(Value* value) {
    if (value == nullptr || value->getType()->isVectorTy()) return value;
    return ir().CreateVectorSplat(1, value);
  }

  /// The same i64, of which LLVM knows nothing.
  static Value* opaque(llvm::IRBuilder<>& builder, Value* word) {
    auto* signature = llvm::FunctionType::get(word->getType(), {word->getType()}, false);
    return builder.CreateCall(llvm::InlineAsm::get(signature, "", "=r,0", /*hasSideEffects=*/false),
                              {word});
  }

  /// For masks that have registers of their own.
  Value* hide_from_optimiser(Value* mask, int lanes) {
    llvm::Type* bits = ir().getIntNTy(lanes);
    Value* word = opaque(ir(), ir().CreateZExt(ir().CreateBitCast(mask, bits), ir().getInt64Ty()));
    return ir().CreateBitCast(ir().CreateTrunc(word, bits), mask->getType());
  }

  /// The same for masks that are the signs of `bits`-wide lanes. It costs one `or`.
  Value* mix_with_unknown(Value* mask, int bits) {
    if (unknown_zero_ == nullptr) {
      llvm::BasicBlock& entry = ir().GetInsertBlock()->getParent()->getEntryBlock();
      llvm::IRBuilder<> at_entry(&entry, entry.begin());
      unknown_zero_ = opaque(at_entry, at_entry.getInt64(0));
    }
    auto* lanes = llvm::cast<llvm::VectorType>(mask->getType());
    Value* zeros = ir().CreateVectorSplat(lanes->getElementCount(),
                                          ir().CreateTrunc(unknown_zero_, ir().getIntNTy(bits)));
    return ir().CreateIsNeg(ir().CreateOr(ir().CreateSExt(mask, zeros->getType()), zeros));
  }

  Value* scale(Value* x, Value* whole) {
    const bool is_f32 = x->getType()->getScalarType()->isFloatTy();
    Value* all_lanes = is_f32 ? ir().getInt16(0xffff) : ir().getInt8(0xff);
    Value* current_rounding = ir().getInt32(4);
    return ir().CreateIntrinsic(is_f32 ? llvm::Intrinsic::x86_avx512_mask_scalef_ps_512
                                       : llvm::Intrinsic::x86_avx512_mask_scalef_pd_512,
                                {x, whole, x, all_lanes, current_rounding});
  }

  Value* is_aligned(const MemoryAccess& access) {
    Value* bits = ir().CreatePtrToInt(address(access), ir().getInt64Ty());
    return ir().CreateIsNull(ir().CreateAnd(bits, access.instruction.immediate - 1));
  }

  Value* prefetch(const MemoryAccess& access) {
    Value* for_reading = ir().getInt32(0);
    // Into the first level, streams ran a third slower on Zen 4.
    Value* second_level = ir().getInt32(2);
    Value* data_cache = ir().getInt32(1);
    return ir().CreateIntrinsic(llvm::Intrinsic::prefetch, {ir().getPtrTy()},
                                {address(access), for_reading, second_level, data_cache});
  }

  std::map<int64_t, llvm::GlobalVariable*> zeros_;  ///< By length.
  bool streams_ = false;
  bool uses_tiles_ = false;
  Value* unknown_zero_ = nullptr;
};

}  // namespace

std::unique_ptr<Platform> cpu_platform(const Translation& translation) {
  return std::make_unique<CpuPlatform>(translation);
}

}  // namespace frit::impl
