// GPU kernels as code for the host, which leaves to the simulator all that is particular to a GPU.
#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <type_traits>
#include <vector>

#include "codegen/platform.hpp"
#include "codegen/translate_op.hpp"
#include "runtime/simulation.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::Value;
using sim::Operation;
using sim::Site;
using sim::Space;
using sim::ThreadState;

class SimPlatform final : public Platform {
 public:
  explicit SimPlatform(const Translation& translation) : Platform(translation) {
    const Target& host = host_target();
    require(host.has_fma && host.has_f16_conversion, Status::Unimplemented,
            "simulating {} needs a CPU with FMA and f16 conversions, which {} lacks", target().name,
            host.name);
  }

  llvm::Function* declare_kernel(const std::string& name) override {
    kernel_ = add_kernel(name, ir().getPtrTy());
    return kernel_;
  }

  void finish() override {
    // The frame holds only spilled values. This is room for two of the widest for each.
    header_.frame_bytes = 2 * sizeof(sim::Registers) * kernel_->getInstructionCount();
    header_.shared_bytes = static_cast<int32_t>(function().gpu->shared_bytes);
    header_.threads = static_cast<int16_t>(function().gpu->threads);
    using enum Operation;
    header_.waits =
        std::ranges::any_of(std::array{Barrier, Exchange, LoadMatrices, MatrixProduct, CopyAsync},
                            [&](Operation operation) { return counts_.contains(operation); });
    kernel_->setPrefixData(bytes_of(header_));
  }

  void enter_loop(Value* counter, Value* begin) override {
    constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
    Value* progress = to_word(ir().CreateSub(counter, begin));
    iterations_.push_back(
        ir().CreateAdd(ir().CreateMul(iterations_.back(), ir().getInt64(kMixer)), progress));
  }

  void leave_loop() override { iterations_.pop_back(); }

  Value* translate(const Instruction& instruction, Operands operands) override {
    switch (instruction.opcode) {
      case Opcode::Size: return entry(offsetof(ThreadState, sizes), instruction);
      case Opcode::HostScalar:
        return scalar_in(entry(offsetof(ThreadState, buffers), instruction), instruction.type);
      case Opcode::ThreadIndex: return get(offsetof(ThreadState, thread_index), ir().getInt32Ty());
      case Opcode::BlockIndex: return get(offsetof(ThreadState, block_index), ir().getInt32Ty());
      case Opcode::Buffer:
      case Opcode::Shared:
      case Opcode::FaultRecord: break;  // The simulator knows where they are.
      case Opcode::Barrier: perform(new_site(Operation::Barrier)); break;
      case Opcode::CommitCopies: perform(new_site(Operation::CommitCopies)); break;
      case Opcode::AwaitCopies:
        perform(new_site(Operation::AwaitCopies, instruction.immediate));
        break;
      case Opcode::CopyAsync: copy_async(instruction, operands); break;
      case Opcode::MapPairs: return map_pairs(instruction, operands);
      case Opcode::Exchange: return exchange(instruction, operands[0]);
      case Opcode::LoadMatrices: return load_matrices(instruction, operands);
      case Opcode::MatrixProduct: return matrix_product(instruction, operands);
      default: internal_error("a GPU kernel has an instruction of CPUs");
    }
    return nullptr;
  }

  Value* map(const Instruction& map, DType source, Operands operands) override {
    if (map.op == Op::MulAdd && is_float(source)) {
      return ir().CreateIntrinsic(llvm::Intrinsic::fma, {operands[0]->getType()}, operands);
    }
    if ((map.op == Op::Div || map.op == Op::Rem) && !is_float(source)) {
      check_division(operands[0], operands[1], source);
    }
    return Platform::map(map, source, operands);
  }

 protected:
  Value* address(const MemoryAccess& access) override {
    const Opcode opcode = access.instruction.opcode;
    const Operation write = opcode == Opcode::Atomic ? Operation::Atomic : Operation::Store;
    const Site site = at_base(new_site(opcode == Opcode::Load ? Operation::Load : write),
                              access.base, moved_bytes(access));
    Value* located =
        call(offsetof(ThreadState, locate), ir().getPtrTy(), {constant(site), byte_offset(access)});
    return site.space == Space::Table ? Platform::address(access) : located;
  }

 private:
  template <class Record>
  llvm::Constant* bytes_of(const Record& record) {
    static_assert(std::has_unique_object_representations_v<Record>);
    const llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(&record), sizeof(record));
    return llvm::ConstantDataArray::get(context(), bytes);
  }

  Value* constant(const Site& site) {
    llvm::Constant* bytes = bytes_of(site);
    // The module owns the variable.
    auto* variable = new llvm::GlobalVariable(module(), bytes->getType(), /*isConstant=*/true,
                                              llvm::GlobalValue::PrivateLinkage, bytes, "site");
    variable->setAlignment(llvm::Align(alignof(Site)));
    return variable;
  }

  Site new_site(Operation operation, int64_t immediate = 0) {
    return {.operation = operation, .ordinal = ++counts_[operation], .immediate = immediate};
  }

  Site at_base(Site site, const Instruction& base, int64_t bytes) {
    site.bytes = static_cast<int16_t>(bytes);
    if (base.opcode == Opcode::Buffer) {
      const std::vector<bool>& read_only = function().gpu->is_read_only;
      const bool is_read_only = base.immediate < std::ssize(read_only) && read_only[base.immediate];
      site.space = is_read_only ? Space::ReadOnlyBuffer : Space::Buffer;
      site.base = base.immediate;
      (site.writes() ? header_.written_buffers : header_.read_buffers) |=
          sim::bit_of_buffer(site.base);
      header_.narrowest_access = std::min(header_.narrowest_access, static_cast<uint8_t>(bytes));
    } else if (base.opcode == Opcode::Shared) {
      site.space = Space::Shared;
      site.base = base.data.at(0);
      site.length = base.data.at(1);
    } else if (base.opcode == Opcode::Table) {
      site.space = Space::Table;
      site.length = byte_size(base.type.element, std::ssize(base.data));
    } else {
      site.space = Space::FaultRecord;
    }
    return site;
  }

  /// An offset is signed whatever its type, as in the addresses of other platforms.
  Value* byte_offset(const MemoryAccess& access) {
    return ir().CreateMul(ir().CreateSExt(access.offset, ir().getInt64Ty()),
                          ir().getInt64(byte_size(access.base.type.element)));
  }

  Value* field(size_t offset) { return ir().CreatePtrAdd(argument(0), ir().getInt64(offset)); }

  Value* get(size_t offset, llvm::Type* type) {
    return ir().CreateAlignedLoad(type, field(offset), llvm::Align(1));
  }

  void set(size_t offset, Value* value) {
    ir().CreateAlignedStore(value, field(offset), llvm::Align(1));
  }

  /// Of the array that the field at `offset` points to.
  Value* entry(size_t offset, const Instruction& instruction) {
    llvm::Type* word = ir().getInt64Ty();
    Value* array = get(offset, ir().getPtrTy());
    return ir().CreateLoad(word, ir().CreateConstGEP1_64(word, array, instruction.immediate));
  }

  /// Calls the function in the field at `offset`.
  Value* call(size_t offset, llvm::Type* result, Operands operands) {
    llvm::SmallVector<Value*> arguments{argument(0)};
    arguments.append(operands.begin(), operands.end());
    llvm::SmallVector<llvm::Type*> types;
    for (const Value* value : arguments) types.push_back(value->getType());
    return ir().CreateCall(llvm::FunctionType::get(result, types, false),
                           get(offset, ir().getPtrTy()), arguments);
  }

  void perform(const Site& site, Value* operand = nullptr) {
    call(offsetof(ThreadState, perform), ir().getVoidTy(),
         {constant(site), operand == nullptr ? ir().getInt64(0) : to_word(operand),
          iterations_.back()});
  }

  Value* result(const Instruction& instruction) {
    return get(offsetof(ThreadState, result), llvm_type(context(), instruction.type));
  }

  Value* to_word(Value* scalar) {
    llvm::Type* bits = ir().getIntNTy(scalar->getType()->getScalarSizeInBits());
    return ir().CreateZExt(ir().CreateBitCast(scalar, bits), ir().getInt64Ty());
  }

  /// Where a GPU gives an arbitrary quotient, the host would trap.
  void check_division(Value* dividend, Value* divisor, DType type) {
    const Site site = new_site(Operation::Division);
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(divisor);
    if (known != nullptr && known->getValue().isStrictlyPositive()) return;
    Value* is_undefined = ir().CreateIsNull(divisor);
    if (is_signed_integer(type)) {
      Value* least = ir().getInt(llvm::APInt::getSignedMinValue(bit_width(type)));
      Value* overflows = ir().CreateAnd(ir().CreateICmpEQ(dividend, least),
                                        ir().CreateIsNull(ir().CreateNot(divisor)));
      is_undefined = ir().CreateOr(is_undefined, overflows);
    }
    perform(site, is_undefined);
  }

  /// An f32 has more than twice the digits of either type, so rounding twice does no harm.
  Value* map_pairs(const Instruction& pairs, Operands operands) {
    const auto type = static_cast<DType>(pairs.immediate);
    const auto converted = [&](Value* value, DType from, DType to) {
      return map({.opcode = Opcode::Map, .op = Op::Cast, .type = {to}}, from, {value});
    };
    Value* word = ir().getInt32(0);
    for (const int shift : {0, 16}) {
      llvm::SmallVector<Value*> halves;
      for (Value* operand : operands) {
        Value* bits = ir().CreateTrunc(ir().CreateLShr(operand, shift), ir().getInt16Ty());
        Value* half = ir().CreateBitCast(bits, llvm_type(context(), {type}));
        halves.push_back(converted(half, type, DType::F32));
      }
      Value* wide =
          map({.opcode = Opcode::Map, .op = pairs.op, .type = {DType::F32}}, DType::F32, halves);
      Value* bits = ir().CreateBitCast(converted(wide, DType::F32, type), ir().getInt16Ty());
      word = ir().CreateOr(word, ir().CreateShl(ir().CreateZExt(bits, word->getType()), shift));
    }
    return word;
  }

  Value* exchange(const Instruction& instruction, Value* value) {
    perform(new_site(Operation::Exchange, instruction.immediate), value);
    return result(instruction);
  }

  void require_instruction(bool is_there, std::string_view name) const {
    require(is_there, Status::Unimplemented, "{} has no {}", target().name, name);
  }

  void copy_async(const Instruction& instruction, Operands operands) {
    require_instruction(target().gpu->has_async_copy, "asynchronous copies");
    const Site site = new_site(Operation::CopyAsync);
    const MemoryAccess to = access_at(instruction, operands, 0);
    const MemoryAccess from = access_at(instruction, operands, 2);
    call(offsetof(ThreadState, copy_async), ir().getVoidTy(),
         {constant(at_base(site, to.base, instruction.immediate)), byte_offset(to),
          constant(at_base(site, from.base, instruction.immediate)), byte_offset(from),
          to_word(operands[4])});
  }

  Value* load_matrices(const Instruction& instruction, Operands operands) {
    require_instruction(target().gpu->has_matrix_loads, "matrix loads");
    const MemoryAccess row = access_at(instruction, operands);
    const Site site = new_site(Operation::LoadMatrices, instruction.immediate);
    perform(at_base(site, row.base, instruction.type.lanes * kGpuAccessBytes), byte_offset(row));
    return result(instruction);
  }

  Value* matrix_product(const Instruction& instruction, Operands operands) {
    const MatrixInstruction product = lane::matrix_instruction_of(instruction);
    const auto known = target().gpu->matrix_instructions;
    const auto found = std::ranges::find(known, product);
    require_instruction(found != known.end(), "matrix instruction " + to_string(product));
    set(offsetof(ThreadState, result), operands[0]);
    set(offsetof(ThreadState, a), operands[1]);
    set(offsetof(ThreadState, b), operands[2]);
    perform(new_site(Operation::MatrixProduct, found - known.begin()));
    return result(instruction);
  }

  llvm::Function* kernel_ = nullptr;
  sim::KernelHeader header_{.narrowest_access = kGpuAccessBytes};
  std::vector<Value*> iterations_{ir().getInt64(0)};  ///< By depth of loops.
  std::map<Operation, int32_t> counts_;
};

}  // namespace

std::unique_ptr<Platform> sim_platform(const Translation& translation) {
  return std::make_unique<SimPlatform>(translation);
}

}  // namespace frit::impl
