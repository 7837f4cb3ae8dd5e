#include "codegen/translate.hpp"

#include <llvm/IR/Module.h>

#include <unordered_map>

#include "codegen/platform.hpp"
#include "codegen/translate_op.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::BasicBlock;
using llvm::Value;
using Values = llvm::SmallVector<Value*, 4>;

std::unique_ptr<Platform> choose_platform(const Translation& translation) {
  const Target& target = translation.target;
  if (target.gpu && target.gpu->is_simulated) return sim_platform(translation);
  const llvm::Triple& triple = translation.module.getTargetTriple();
  if (triple.isNVPTX()) return nvptx_platform(translation);
  if (triple.isAMDGCN()) return amdgpu_platform(translation);
  return cpu_platform(translation);
}

class Translator {
 public:
  Translator(const lane::Function& function, const Target& target, llvm::Module& module)
      : function_(function),
        context_(module.getContext()),
        ir_(context_),
        platform_(choose_platform({function, target, module, ir_})),
        values_(function.values.size()) {}

  void run(const std::string& name) {
    kernel_ = platform_->declare_kernel(name);
    ir_.SetInsertPoint(new_block("entry"));
    translate_block(function_.blocks.front());
    platform_->finish();
    ir_.CreateRetVoid();
  }

 private:
  BasicBlock* new_block(const char* name) { return BasicBlock::Create(context_, name, kernel_); }

  Values lookup(std::span<const lane::ValueId> ids) {
    Values found;
    for (const lane::ValueId id : ids) found.push_back(values_[id]);
    return found;
  }

  [[nodiscard]] lane::Type operand_type(const Instruction& instruction, size_t position) const {
    return function_.values[instruction.operands[position]].type;
  }

  Values translate_block(const lane::Block& block) {
    for (const lane::ValueId id : block.instructions) {
      const Instruction& instruction = function_.values[id];
      values_[id] = translate(id, instruction, lookup(instruction.operands));
    }
    return lookup(block.yields);
  }

  Value* translate(lane::ValueId id, const Instruction& instruction, const Values& operands) {
    switch (instruction.opcode) {
      case Opcode::Constant: return constant(instruction.type.element, instruction.immediate);
      case Opcode::Table: return table(instruction);
      case Opcode::Map:
        return platform_->map(instruction, operand_type(instruction, operands.size() - 1).element,
                              operands);
      case Opcode::Extremum: return translate_extremum(ir_, instruction.op, operands);
      case Opcode::Estimate:
        return platform_->estimate(static_cast<lane::Estimated>(instruction.immediate),
                                   operands[0]);
      case Opcode::MultiplyHigh: return multiply_high(operands[0], operands[1]);
      case Opcode::Splat: return ir_.CreateVectorSplat(instruction.type.lanes, operands[0]);
      case Opcode::LaneIds: return lane_ids(instruction.type);
      case Opcode::Vector: return vector_of(ir_, operands);
      case Opcode::Repack: return repack(instruction, operands[0]);
      case Opcode::Shuffle: return shuffle(instruction, operands);
      case Opcode::Any: return ir_.CreateOrReduce(operands[0]);
      case Opcode::Load: return load(instruction, operands);
      case Opcode::Store:
      case Opcode::StreamStore: store(instruction, operands); break;
      case Opcode::Atomic:
        platform_->atomic(platform_->access_at(instruction, operands), operands[2]);
        break;
      case Opcode::Loop: results_[id] = loop(function_.blocks[instruction.body], operands); break;
      case Opcode::If: results_[id] = branch(function_.blocks[instruction.body], operands); break;
      case Opcode::Result: return results_.at(instruction.operands[0])[instruction.immediate];
      default: return platform_->translate(instruction, operands);
    }
    return nullptr;
  }

  llvm::Constant* constant(DType element, int64_t bits) {
    llvm::Type* type = llvm_type(context_, {element});
    const uint64_t kept = Scalar::from_bits(element, bits).bits();
    return llvm::ConstantExpr::getBitCast(ir_.getIntN(type->getScalarSizeInBits(), kept), type);
  }

  Value* table(const Instruction& instruction) {
    std::vector<llvm::Constant*> entries;
    for (const int64_t bits : instruction.data) {
      entries.push_back(constant(instruction.type.element, bits));
    }
    auto* type = llvm::ArrayType::get(llvm_type(context_, instruction.type), entries.size());
    // The module owns the variable.
    auto* variable = new llvm::GlobalVariable(
        *kernel_->getParent(), type, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage,
        llvm::ConstantArray::get(type, entries), "table", /*InsertBefore=*/nullptr,
        llvm::GlobalValue::NotThreadLocal, platform_->table_address_space());
    if (function_.gpu) variable->setAlignment(llvm::Align(kGpuAccessBytes));
    return variable;
  }

  Value* lane_ids(lane::Type type) {
    std::vector<llvm::Constant*> ids;
    for (int64_t lane = 0; lane < type.lanes; ++lane) {
      const uint64_t bits = Scalar::from_int(type.element, lane).bits();
      ids.push_back(constant(type.element, static_cast<int64_t>(bits)));
    }
    return llvm::ConstantVector::get(ids);
  }

  Value* shuffle(const Instruction& instruction, const Values& operands) {
    const std::vector<int> lanes(instruction.data.begin(), instruction.data.end());
    if (lanes.size() > 1) return ir_.CreateShuffleVector(operands[0], operands[1], lanes);
    const int count = operand_type(instruction, 0).lanes;
    return ir_.CreateExtractElement(operands[lanes[0] / count], lanes[0] % count);
  }

  Value* multiply_high(Value* a, Value* b) {
    llvm::Type* wide = a->getType()->getExtendedType();
    Value* product = ir_.CreateMul(ir_.CreateZExt(a, wide), ir_.CreateZExt(b, wide));
    return ir_.CreateTrunc(ir_.CreateLShr(product, a->getType()->getIntegerBitWidth()),
                           a->getType());
  }

  Value* to_memory(Value* value, lane::Type type) {
    return ir_.CreateZExtOrBitCast(value, memory_type(context_, type));
  }

  Value* from_memory(Value* value, lane::Type type) {
    return type.element == DType::Bool ? ir_.CreateIsNotNull(value) : value;
  }

  Value* repack(const Instruction& instruction, Value* value) {
    Value* bits = to_memory(value, operand_type(instruction, 0));
    Value* repacked = ir_.CreateBitCast(bits, memory_type(context_, instruction.type));
    return from_memory(repacked, instruction.type);
  }

  Value* load(const Instruction& instruction, const Values& operands) {
    MemoryAccess access = platform_->access_at(instruction, operands, 0, instruction.type.lanes);
    if (operands.size() > 2) access.mask = operands[2];
    return from_memory(platform_->load(access), instruction.type);
  }

  void store(const Instruction& instruction, const Values& operands) {
    const lane::Type type = operand_type(instruction, 2);
    MemoryAccess access = platform_->access_at(instruction, operands, 0, type.lanes);
    if (operands.size() > 3) access.mask = operands[3];
    platform_->store(access, to_memory(operands[2], type));
  }

  /// Phi nodes that take `values` when control comes from `from`.
  Values start_phis(llvm::ArrayRef<Value*> values, BasicBlock* from) {
    Values phis;
    for (Value* value : values) phis.push_back(ir_.CreatePHI(value->getType(), 2));
    add_incoming(phis, values, from);
    return phis;
  }

  static void add_incoming(llvm::ArrayRef<Value*> phis, llvm::ArrayRef<Value*> values,
                           BasicBlock* from) {
    for (const auto [phi, value] : llvm::zip_equal(phis, values)) {
      llvm::cast<llvm::PHINode>(phi)->addIncoming(value, from);
    }
  }

  /// Continues in `exit`, with `skipped` if control came straight from `before`, else `yields`.
  Values merge(BasicBlock* exit, BasicBlock* before, llvm::ArrayRef<Value*> skipped,
               const Values& yields) {
    BasicBlock* last = ir_.GetInsertBlock();
    exit->moveAfter(last);
    ir_.SetInsertPoint(exit);
    if (before == nullptr) return yields;
    Values results = start_phis(skipped, before);
    add_incoming(results, yields, last);
    return results;
  }

  Values loop(const lane::Block& body, const Values& operands) {
    Value* begin = operands[0];
    Value* end = operands[1];
    const auto initial = llvm::ArrayRef(operands).drop_front(3);
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* head = new_block("loop");
    BasicBlock* exit = new_block("after");
    Value* runs = ir_.CreateICmpSLT(begin, end);
    const bool always_runs = runs == ir_.getTrue();
    ir_.Insert(always_runs ? llvm::BranchInst::Create(head)
                           : llvm::BranchInst::Create(head, exit, runs));

    ir_.SetInsertPoint(head);
    Value* counter = start_phis(begin, before).front();
    const Values carried = start_phis(initial, before);
    values_[body.arguments.front()] = counter;
    for (const auto [position, phi] : llvm::enumerate(carried)) {
      values_[body.arguments[position + 1]] = phi;
    }
    platform_->enter_loop(counter, begin);
    const Values yields = translate_block(body);
    platform_->leave_loop();
    Value* next = ir_.CreateNSWAdd(counter, operands[2]);
    add_incoming(counter, next, ir_.GetInsertBlock());
    add_incoming(carried, yields, ir_.GetInsertBlock());
    ir_.CreateCondBr(ir_.CreateICmpSLT(next, end), head, exit);
    return merge(exit, always_runs ? nullptr : before, initial, yields);
  }

  /// The store to a buffer that is all of `body`, or else null.
  [[nodiscard]] const Instruction* lone_store(const lane::Block& body) const {
    if (body.instructions.size() != 1 || !body.yields.empty()) return nullptr;
    const Instruction& only = function_.values[body.instructions.front()];
    if (only.opcode != Opcode::Store) return nullptr;
    return function_.values[only.operands[0]].opcode == Opcode::Buffer ? &only : nullptr;
  }

  Values branch(const lane::Block& body, const Values& operands) {
    if (const Instruction* guarded = platform_->predicates_stores() ? lone_store(body) : nullptr) {
      Values masked = lookup(guarded->operands);
      masked.push_back(operands[0]);
      store(*guarded, masked);
      return {};
    }
    BasicBlock* before = ir_.GetInsertBlock();
    BasicBlock* taken = new_block("then");
    BasicBlock* exit = new_block("after");
    ir_.CreateCondBr(operands[0], taken, exit);
    ir_.SetInsertPoint(taken);
    const Values yields = translate_block(body);
    ir_.CreateBr(exit);
    return merge(exit, before, llvm::ArrayRef(operands).drop_front(), yields);
  }

  const lane::Function& function_;
  llvm::LLVMContext& context_;
  llvm::IRBuilder<> ir_;
  std::unique_ptr<Platform> platform_;
  llvm::Function* kernel_ = nullptr;
  std::vector<Value*> values_;
  std::unordered_map<lane::ValueId, Values> results_;
};

}  // namespace

void translate(const lane::Function& function, const std::string& name, const Target& target,
               llvm::Module& module) {
  Translator(function, target, module).run(name);
}

}  // namespace frit::impl
