#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <string>

#include "codegen/platform_gpu.hpp"
#include "codegen/translate_op.hpp"
#include "support/error.hpp"
#include "target/architecture.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

std::string_view ptx_factor_name(DType type) {
  switch (type) {
    case DType::BF16: return "bf16";
    case DType::F32: return "tf32";
    case DType::F64: return "f64";
    case DType::I8: return "s8";
    case DType::U8: return "u8";
    case DType::F8E4M3Fn: return "e4m3";
    case DType::F8E5M2: return "e5m2";
    default: internal_error(fmt::format("mma.sync takes no {}", type));
  }
}

/// LLVM names each instruction by just the types that tell it from others of its shape.
std::string mma_type_suffix(const MatrixInstruction& instruction) {
  if (instruction.a == DType::F16) return "f32.f32";
  const std::string_view a = ptx_factor_name(instruction.a);
  const std::string_view b = ptx_factor_name(instruction.b);
  if (is_fp8(instruction.a)) {
    return fmt::format("f32.{}.{}.f32", a, b);
  }
  return a == b ? std::string(a) : fmt::format("{}.{}", a, b);
}

/// The f32 that was rounded to give the bits of a bf16, or else null.
Value* unrounded(Value* bits) {
  const auto* cast = llvm::dyn_cast<llvm::BitCastInst>(bits);
  if (cast == nullptr || !cast->getSrcTy()->isBFloatTy()) return nullptr;
  const auto* rounding = llvm::dyn_cast<llvm::FPTruncInst>(cast->getOperand(0));
  return rounding == nullptr ? nullptr : rounding->getOperand(0);
}

class NvptxPlatform final : public GpuPlatform {
 public:
  using GpuPlatform::GpuPlatform;

  Value* map(const Instruction& map, DType source, Operands operands) override {
    if (map.op == Op::Cast && is_integer(source) && bit_width(source) < 32 &&
        map.type.element == DType::F32) {
      // From fewer bits, the conversion runs at a quarter of the rate.
      Value* word = ir().CreateIntCast(operands[0], ir().getInt32Ty(), is_signed_integer(source));
      return ir().CreateSIToFP(word, ir().getFloatTy());
    }
    Value* shorter = has_bf16() ? shortcut(map, source, operands) : nullptr;
    return shorter != nullptr ? shorter : GpuPlatform::map(map, source, operands);
  }

  Value* estimate(lane::Estimated function, Value* x) override {
    const bool is_exp2 = function == lane::Estimated::Exp2;
    return call(is_exp2 ? intrinsic::nvvm_ex2_approx_ftz : intrinsic::nvvm_rcp_approx_ftz_f,
                x->getType(), x);
  }

  /// After a branch, ptxas would delay the loads that only the store needs, and so have fewer of
  /// them in flight. A kernel that shares memory loads before a barrier, and branches save it
  /// registers.
  [[nodiscard]] bool predicates_stores() const override {
    return function().gpu->shared_bytes == 0;
  }

  void store(const MemoryAccess& access, Value* value) override {
    if (access.mask == nullptr) return GpuPlatform::store(access, value);
    const auto bits = static_cast<int>(8 * moved_bytes(access));
    llvm::SmallVector<Value*> arguments{access.mask, address(access)};
    if (bits < 32) {
      Value* number = ir().CreateBitCast(value, ir().getIntNTy(bits));
      arguments.push_back(ir().CreateZExt(number, ir().getInt16Ty()));
      return assemble(fmt::format("@$0 st.global.b{} [$1], $2;", bits), "b,l,h", arguments);
    }
    const int words = bits / 32;
    arguments.append(
        elements_of(ir().CreateBitCast(value, llvm_type(context(), {DType::U32, words}))));
    if (words == 1) return assemble("@$0 st.global.b32 [$1], $2;", "b,l,r", arguments);
    if (words == 2) return assemble("@$0 st.global.v2.b32 [$1], {$2, $3};", "b,l,r,r", arguments);
    assemble("@$0 st.global.v4.b32 [$1], {$2, $3, $4, $5};", "b,l,r,r,r,r", arguments);
  }

  void atomic(const MemoryAccess& access, Value* value) override {
    update(access, value, context().getOrInsertSyncScopeID("device"));
  }

 protected:
  void describe(llvm::Function& kernel) override {
    kernel.setCallingConv(llvm::CallingConv::PTX_Kernel);
    kernel.addFnAttr("nvvm.reqntid", std::to_string(function().gpu->threads));
    // An f64 division is a call, around which ptxas would spill to fit more blocks.
    const auto divides_f64 = [](const Instruction& value) {
      return value.op == Op::Div && value.type.element == DType::F64;
    };
    if (std::ranges::any_of(function().values, divides_f64)) kernel.addFnAttr("nvvm.minctasm", "1");
  }

  Value* translate_own(const Instruction& instruction, Operands operands) override {
    switch (instruction.opcode) {
      case Opcode::ThreadIndex:
        return index_below(intrinsic::nvvm_read_ptx_sreg_tid_x, function().gpu->threads);
      case Opcode::BlockIndex:
        return call(intrinsic::nvvm_read_ptx_sreg_ctaid_x, ir().getInt32Ty(), {});
      case Opcode::Barrier:
        return perform(intrinsic::nvvm_barrier_cta_sync_aligned_all, ir().getInt32(0));
      case Opcode::CopyAsync: return copy_async(instruction, operands);
      case Opcode::CommitCopies: return perform(intrinsic::nvvm_cp_async_commit_group, {});
      case Opcode::AwaitCopies:
        return perform(intrinsic::nvvm_cp_async_wait_group, ir().getInt32(instruction.immediate));
      case Opcode::LoadMatrices: return load_matrices(instruction, operands);
      case Opcode::MatrixProduct:
        return multiply(lane::matrix_instruction_of(instruction), operands);
      default: internal_error("a kernel has an instruction that NVIDIA's GPUs lack");
    }
  }

  Value* exchange_word(Value* word, int lane_mask) override {
    Value* all_lanes = ir().getInt32(0xffffffff);
    Value* last_lane = ir().getInt32(31);
    return call(intrinsic::nvvm_shfl_sync_bfly_i32, word->getType(),
                {all_lanes, word, ir().getInt32(lane_mask), last_lane});
  }

 private:
  /// Conversions to bf16, and extrema that keep NaN, came with its matrix instructions.
  [[nodiscard]] bool has_bf16() const { return target().row->has(Capability::HasMMA_bf16); }

  /// One instruction for what would take two, or else null.
  Value* shortcut(const Instruction& map, DType source, Operands operands) {
    if (Value* x = map.op == Op::Cast && source == DType::BF16 ? unrounded(operands[0]) : nullptr) {
      // Paired with zero, the rounded value is an f32 already.
      Value* zero = llvm::ConstantFP::getZero(x->getType());
      return ir().CreateBitCast(ir().CreateIntrinsic(intrinsic::nvvm_ff2bf16x2_rn, {x, zero}),
                                x->getType());
    }
    const auto* bound = llvm::dyn_cast<llvm::ConstantFP>(operands.back());
    const bool clamps = (map.op == Op::Min || map.op == Op::Max) && source == DType::F32 &&
                        bound != nullptr && !bound->isZero() && !bound->isNaN();
    return clamps ? translate_extremum(ir(), map.op, operands) : nullptr;
  }

  Value* call(intrinsic::ID id, llvm::Type* result, Operands arguments) {
    return ir().CreateIntrinsic(result, id, arguments);
  }

  Value* perform(intrinsic::ID id, Operands arguments) {
    call(id, ir().getVoidTy(), arguments);
    return nullptr;
  }

  /// An instruction that writes memory, and that LLVM has no other way to spell.
  void assemble(const std::string& text, const std::string& constraints, Operands arguments) {
    const auto types = llvm::map_to_vector(arguments, [](Value* each) { return each->getType(); });
    auto* type = llvm::FunctionType::get(ir().getVoidTy(), types, false);
    ir().CreateCall(llvm::InlineAsm::get(type, text, constraints + ",~{memory}",
                                         /*hasSideEffects=*/true),
                    arguments);
  }

  Value* copy_async(const Instruction& copy, Operands operands) {
    // Only copies of 16 bytes can bypass the first cache.
    const std::string name =
        fmt::format("llvm.nvvm.cp.async.{}.shared.global.{}",
                    copy.immediate == kGpuAccessBytes ? "cg" : "ca", copy.immediate);
    Value* to = address(access_at(copy, operands, 0));
    Value* from = address(access_at(copy, operands, 2));
    Value* condition = operands[4];
    if (condition == ir().getTrue()) {
      ir().CreateCall(intrinsic_named(name), {to, from});
    } else {
      Value* bytes = ir().CreateSelect(condition, ir().getInt32(copy.immediate), ir().getInt32(0));
      ir().CreateCall(intrinsic_named(name + ".s"), {to, from, bytes});
    }
    return nullptr;
  }

  Value* load_matrices(const Instruction& load, Operands operands) {
    Value* row = address(access_at(load, operands));
    const std::string name = fmt::format("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x{}{}.b16",
                                         load.type.lanes, load.immediate != 0 ? ".trans" : "");
    return registers_as_vector(ir().CreateCall(intrinsic_named(name, row->getType()), row));
  }

  Value* multiply(const MatrixInstruction& instruction, Operands operands) {
    const std::string name =
        fmt::format("llvm.nvvm.mma.m{}n{}k{}.row.col.{}", instruction.m, instruction.n,
                    instruction.k, mma_type_suffix(instruction));
    llvm::SmallVector<Value*> registers;
    for (Value* fragment : {operands[1], operands[2], operands[0]}) {
      registers.append(elements_of(fragment));
    }
    return registers_as_vector(call_with_bits(intrinsic_named(name), registers));
  }

  /// An intrinsic gives several registers as a struct.
  Value* registers_as_vector(Value* result) {
    if (!result->getType()->isStructTy()) return result;
    llvm::SmallVector<Value*> registers;
    for (unsigned field = 0; field < result->getType()->getStructNumElements(); ++field) {
      registers.push_back(ir().CreateExtractValue(result, field));
    }
    return vector_of(ir(), registers);
  }
};

}  // namespace

std::unique_ptr<Platform> nvptx_platform(const Translation& translation) {
  return std::make_unique<NvptxPlatform>(translation);
}

}  // namespace frit::impl
