#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

#include <array>
#include <string>

#include "codegen/platform_gpu.hpp"
#include "support/error.hpp"
#include "target/architecture.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::Value;

/// What a kernel could ask the runtime and the hardware for. Each that it declines saves registers,
/// or hidden arguments.
constexpr std::array kUnusedInputs{
    "completion-action",  "default-queue",  "dispatch-id",     "dispatch-ptr",  "flat-scratch-init",
    "heap-ptr",           "hostcall-ptr",   "implicitarg-ptr", "lds-kernel-id", "queue-ptr",
    "multigrid-sync-arg", "workgroup-id-y", "workgroup-id-z",  "workitem-id-y", "workitem-id-z",
    "cluster-id-x",       "cluster-id-y",   "cluster-id-z"};

/// ROCm loads it since 5.3, and LLVM's default only since 6.3.
constexpr uint32_t kCodeObjectVersion = 500;

std::string_view amd_type_name(DType type) {
  switch (type) {
    case DType::F16: return "f16";
    case DType::BF16: return "bf16";
    case DType::F32: return "f32";
    case DType::F64: return "f64";
    case DType::I8: return "i8";
    case DType::I32: return "i32";
    // Each processor knows one encoding of each.
    case DType::F8E4M3Fn:
    case DType::F8E4M3Fnuz: return "fp8";
    case DType::F8E5M2:
    case DType::F8E5M2Fnuz: return "bf8";
    default: internal_error(fmt::format("AMD's matrix instructions take no {}", type));
  }
}

std::string amd_factor_names(const MatrixInstruction& instruction) {
  const std::string_view a = amd_type_name(instruction.a);
  if (is_integer(instruction.a) || bit_width(instruction.a) > 8) return std::string(a);
  return fmt::format("{}.{}", a, amd_type_name(instruction.b));
}

std::string mfma_name(const MatrixInstruction& instruction) {
  const bool is_deep = instruction.k >= 32;  // These came later, and have a dot before the type.
  const bool has_four_bf16 = instruction.a == DType::BF16 && instruction.a_elements() == 4;
  return fmt::format("llvm.amdgcn.mfma.{}.{}x{}x{}{}{}{}", amd_type_name(instruction.sum),
                     instruction.m, instruction.n, instruction.k, is_deep ? "." : "",
                     amd_factor_names(instruction), has_four_bf16 ? ".1k" : "");
}

class AmdgpuPlatform final : public GpuPlatform {
 public:
  using GpuPlatform::GpuPlatform;

  Value* map(const Instruction& map, DType source, Operands operands) override {
    if (map.op != Op::Cast || map.type.element != DType::F16) {
      return GpuPlatform::map(map, source, operands);
    }
    // LLVM 22 would join a product and its rounding into an FMA that adds +0, and so lose -0.
    Value* fenced = ir().CreateArithmeticFence(operands[0], operands[0]->getType());
    return GpuPlatform::map(map, source, fenced);
  }

  Value* estimate(lane::Estimated function, Value* x) override {
    const bool is_exp2 = function == lane::Estimated::Exp2;
    return ir().CreateUnaryIntrinsic(
        is_exp2 ? llvm::Intrinsic::amdgcn_exp2 : llvm::Intrinsic::amdgcn_rcp, x);
  }

  void atomic(const MemoryAccess& access, Value* value) override {
    update(access, value, context().getOrInsertSyncScopeID("agent"));
  }

 protected:
  void describe(llvm::Function& kernel) override {
    kernel.setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
    kernel.setVisibility(llvm::GlobalValue::ProtectedVisibility);
    kernel.addFnAttr("amdgpu-flat-work-group-size",
                     fmt::format("{0},{0}", function().gpu->threads));
    kernel.addFnAttr("uniform-work-group-size", "true");
    for (const char* input : kUnusedInputs) kernel.addFnAttr(fmt::format("amdgpu-no-{}", input));
    // Sums in accumulator registers would have to be copied for all other arithmetic.
    if (target().row->has(Capability::ArchAccUnifiedRegs)) {
      kernel.addFnAttr("amdgpu-agpr-alloc", "0");
    }
    module().setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", kCodeObjectVersion);
  }

  Value* translate_own(const Instruction& instruction, Operands operands) override {
    switch (instruction.opcode) {
      case Opcode::ThreadIndex: return thread_index();
      case Opcode::BlockIndex: return block_index();
      case Opcode::Barrier: barrier(); return nullptr;
      case Opcode::MatrixProduct: {
        const MatrixInstruction product = lane::matrix_instruction_of(instruction);
        const bool is_mfma = product.family == MatrixFamily::Mfma;
        return is_mfma ? mfma(product, operands) : wmma(product, operands);
      }
      default: internal_error("a kernel has an instruction that AMD's GPUs lack");
    }
  }

  /// The cheapest of three ways that reaches far enough.
  Value* exchange_word(Value* word, int lane_mask) override {
    constexpr int kRotateRowByEight = 0x128;
    constexpr int kSwizzleAllLanes = 0x1f;
    if (lane_mask < 4) {
      int sources = 0;
      for (int lane = 0; lane < 4; ++lane) sources |= (lane ^ lane_mask) << (2 * lane);
      return move_within_row(word, sources);
    }
    if (lane_mask == 8) return move_within_row(word, kRotateRowByEight);
    if (lane_mask < 32) {
      Value* pattern = ir().getInt32(kSwizzleAllLanes | (lane_mask << 10));
      return ir().CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_swizzle, {word, pattern});
    }
    // Where waves may have 32 lanes, no instruction of these reaches the other half of 64.
    require(!target().row->has(Capability::HasWave32), Status::Unimplemented,
            "the target {} must have waves of 32 lanes", target().name);
    Value* lane = ir().CreateAnd(thread_index(), target().gpu->wave_size - 1);
    Value* source_byte = ir().CreateShl(ir().CreateXor(lane, lane_mask), 2);
    return ir().CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_bpermute, {source_byte, word});
  }

 private:
  Value* thread_index() {
    return index_below(llvm::Intrinsic::amdgcn_workitem_id_x, function().gpu->threads);
  }

  Value* block_index() {
    return index_below(llvm::Intrinsic::amdgcn_workgroup_id_x, uint64_t{1} << 31);
  }

  /// The instruction alone would not wait for memory.
  void barrier() {
    const llvm::SyncScope::ID block = context().getOrInsertSyncScopeID("workgroup");
    ir().CreateFence(llvm::AtomicOrdering::Release, block);
    ir().CreateIntrinsic(llvm::Intrinsic::amdgcn_s_barrier, {});
    ir().CreateFence(llvm::AtomicOrdering::Acquire, block);
  }

  /// A DPP move, which the next instruction can often absorb.
  Value* move_within_row(Value* word, int control) {
    Value* all = ir().getInt32(0xf);  // Of the rows, and of the banks.
    Value* unused = llvm::PoisonValue::get(word->getType());
    return ir().CreateIntrinsic(llvm::Intrinsic::amdgcn_update_dpp, {word->getType()},
                                {unused, word, ir().getInt32(control), all, all, ir().getTrue()});
  }

  Value* mfma(const MatrixInstruction& instruction, Operands operands) {
    Value* no_broadcast = ir().getInt32(0);
    return call_with_bits(
        intrinsic_named(mfma_name(instruction)),
        {operands[1], operands[2], operands[0], no_broadcast, no_broadcast, no_broadcast});
  }

  Value* wmma(const MatrixInstruction& instruction, Operands operands) {
    Value* sum = operands[0];
    llvm::Type* factor = operands[1]->getType();
    if (bit_width(instruction.a) == 16) {
      llvm::Type* element = instruction.a == DType::F16 ? ir().getHalfTy() : ir().getInt16Ty();
      factor = llvm::FixedVectorType::get(element, instruction.a_elements());
    }
    const bool takes_signs = is_integer(instruction.a);
    llvm::Function* callee = intrinsic_named(
        fmt::format("llvm.amdgcn.wmma.{}.{}x{}x{}.{}", amd_type_name(instruction.sum),
                    instruction.m, instruction.n, instruction.k,
                    takes_signs ? "iu8" : amd_factor_names(instruction)),
        {sum->getType(), factor});
    if (!takes_signs) return call_with_bits(callee, {operands[1], operands[2], sum});
    Value* saturates = ir().getFalse();
    return call_with_bits(
        callee, {ir().getInt1(is_signed_integer(instruction.a)), operands[1],
                 ir().getInt1(is_signed_integer(instruction.b)), operands[2], sum, saturates});
  }
};

}  // namespace

std::unique_ptr<Platform> amdgpu_platform(const Translation& translation) {
  return std::make_unique<AmdgpuPlatform>(translation);
}

}  // namespace frit::impl
