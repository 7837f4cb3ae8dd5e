#include "codegen/translate.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <unordered_map>

#include "codegen/translate_op.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

using lane::Instruction;
using lane::Opcode;
using llvm::BasicBlock;
using llvm::Value;
using Values = llvm::SmallVector<Value*, 4>;

enum class Parameter : uint8_t { Buffers, Sizes, FirstTask, EndTask, Scratch, Fault };

llvm::Function* declare_kernel(llvm::Module& module, const std::string& name,
                               const Target& target) {
  llvm::IRBuilder<> ir(module.getContext());
  llvm::Type* pointer = ir.getPtrTy();
  llvm::Type* index = ir.getInt64Ty();
  auto* type = llvm::FunctionType::get(ir.getVoidTy(),
                                       {pointer, pointer, index, index, pointer, pointer}, false);
  auto* kernel = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  kernel->setDoesNotThrow();
  const std::string vector_bits = std::to_string(8 * target.vector_bytes);
  kernel->addFnAttr("prefer-vector-width", vector_bits);
  kernel->addFnAttr("min-legal-vector-width", vector_bits);
  return kernel;
}

class Translator {
 public:
  Translator(const lane::Function& function, const Target& target, llvm::Function* kernel)
      : function_(function),
        target_(target),
        kernel_(kernel),
        context_(kernel->getContext()),
        ir_(new_block("entry")),
        values_(function.values.size()) {}

  void run() {
    translate_block(function_.blocks.front());
    // Streaming stores are weakly ordered, so another thread could miss them without this.
    if (streams_) ir_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    ir_.CreateRetVoid();
  }

 private:
  BasicBlock* new_block(const char* name) { return BasicBlock::Create(context_, name, kernel_); }

  Value* parameter(Parameter which) { return kernel_->getArg(static_cast<unsigned>(which)); }

  Values lookup(std::span<const lane::ValueId> ids) {
    Values found;
    for (const lane::ValueId id : ids) found.push_back(values_[id]);
    return found;
  }

  [[nodiscard]] lane::Type operand_type(const Instruction& instruction, size_t position) const {
    return function_.values[instruction.operands[position]].type;
  }

  /// The type of `type` in memory, where a bool is a byte.
  llvm::Type* memory_type(lane::Type type) {
    return llvm_type(context_,
                     {type.element == DType::Bool ? DType::U8 : type.element, type.lanes});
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
      case Opcode::Size: return argument(Parameter::Sizes, ir_.getInt64Ty(), instruction);
      case Opcode::FirstTask: return parameter(Parameter::FirstTask);
      case Opcode::EndTask: return parameter(Parameter::EndTask);
      case Opcode::Buffer: return argument(Parameter::Buffers, ir_.getPtrTy(), instruction);
      case Opcode::Scratch: return ir_.CreatePtrAdd(parameter(Parameter::Scratch), operands[0]);
      case Opcode::Table: return table(instruction);
      case Opcode::FaultRecord: return parameter(Parameter::Fault);
      case Opcode::Map:
        return translate_op(ir_, instruction,
                            operand_type(instruction, operands.size() - 1).element, operands);
      case Opcode::DotPairs: return translate_dot_pairs(ir_, target_, operands);
      case Opcode::Splat: return ir_.CreateVectorSplat(instruction.type.lanes, operands[0]);
      case Opcode::LaneIds: return lane_ids(instruction.type);
      case Opcode::Shuffle: return shuffle(instruction, operands);
      case Opcode::Any: return ir_.CreateOrReduce(operands[0]);
      case Opcode::Load: return load(instruction, operands);
      case Opcode::Store:
      case Opcode::StreamStore: return store(instruction, operands);
      case Opcode::IsAligned: return is_aligned(instruction, operands);
      case Opcode::Prefetch: return prefetch(instruction, operands);
      case Opcode::Loop: results_[id] = loop(function_.blocks[instruction.body], operands); break;
      case Opcode::If: results_[id] = branch(function_.blocks[instruction.body], operands); break;
      case Opcode::Result: return results_.at(instruction.operands[0])[instruction.immediate];
      default: internal_error("an instruction has no translation");
    }
    return nullptr;
  }

  llvm::Constant* constant(DType element, int64_t bits) {
    llvm::Type* type = llvm_type(context_, {element});
    const uint64_t kept = Scalar::from_bits(element, bits).bits();
    return llvm::ConstantExpr::getBitCast(ir_.getIntN(type->getScalarSizeInBits(), kept), type);
  }

  Value* argument(Parameter array, llvm::Type* type, const Instruction& instruction) {
    return ir_.CreateLoad(type,
                          ir_.CreateConstGEP1_64(type, parameter(array), instruction.immediate));
  }

  Value* table(const Instruction& instruction) {
    std::vector<llvm::Constant*> entries;
    for (const int64_t bits : instruction.data) {
      entries.push_back(constant(instruction.type.element, bits));
    }
    auto* type = llvm::ArrayType::get(llvm_type(context_, instruction.type), entries.size());
    // The module owns the variable.
    return new llvm::GlobalVariable(*kernel_->getParent(), type, /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage,
                                    llvm::ConstantArray::get(type, entries), "table");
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
    Value* picked = ir_.CreateShuffleVector(operands[0], operands[1], lanes);
    return lanes.size() == 1 ? ir_.CreateExtractElement(picked, uint64_t{0}) : picked;
  }

  /// One pointer, or a vector of them.
  Value* address(const Instruction& access, const Values& operands) {
    return ir_.CreateGEP(memory_type(operand_type(access, 0)), operands[0], operands[1]);
  }

  /// LLVM's masked accesses take only vectors.
  Value* as_vector(Value* value) {
    return value->getType()->isVectorTy() ? value : ir_.CreateVectorSplat(1, value);
  }

  Value* load(const Instruction& instruction, const Values& operands) {
    Value* pointer = address(instruction, operands);
    llvm::Type* type = memory_type(instruction.type);
    auto* vector = llvm::FixedVectorType::get(type->getScalarType(), instruction.type.lanes);
    const llvm::Align alignment(byte_size(instruction.type.element));
    Value* mask = operands.size() > 2 ? as_vector(operands[2]) : nullptr;
    Value* zero = llvm::Constant::getNullValue(vector);
    Value* loaded = nullptr;
    if (pointer->getType()->isVectorTy()) {
      loaded = ir_.CreateMaskedGather(vector, pointer, alignment, mask, zero);
    } else if (mask != nullptr) {
      loaded = ir_.CreateMaskedLoad(vector, pointer, alignment, mask, zero);
      if (type != vector) loaded = ir_.CreateExtractElement(loaded, uint64_t{0});
    } else {
      loaded = ir_.CreateAlignedLoad(type, pointer, alignment);
    }
    return instruction.type.element == DType::Bool ? ir_.CreateIsNotNull(loaded) : loaded;
  }

  Value* hide_from_optimiser(Value* mask, int lanes) {
    llvm::Type* word = ir_.getInt64Ty();
    auto* identity = llvm::InlineAsm::get(llvm::FunctionType::get(word, {word}, false), "", "=r,0",
                                          /*hasSideEffects=*/false);
    Value* bits = ir_.CreateZExt(ir_.CreateBitCast(mask, ir_.getIntNTy(lanes)), word);
    Value* hidden = ir_.CreateTrunc(ir_.CreateCall(identity, {bits}), ir_.getIntNTy(lanes));
    return ir_.CreateBitCast(hidden, mask->getType());
  }

  Value* store(const Instruction& instruction, const Values& operands) {
    const lane::Type type = operand_type(instruction, 2);
    Value* pointer = address(instruction, operands);
    Value* value = ir_.CreateZExtOrBitCast(operands[2], memory_type(type));
    const llvm::Align alignment(byte_size(type.element));
    Value* mask = operands.size() > 3 ? as_vector(operands[3]) : nullptr;
    if (pointer->getType()->isVectorTy()) {
      return ir_.CreateMaskedScatter(value, pointer, alignment, mask);
    }
    if (mask != nullptr) {
      // LLVM 22 folds a truncation into a masked store. If it then finds that one lane is on, it
      // stores that lane untruncated, over its neighbours.
      const bool may_truncate = target_.masked_access_bits == 8 && type.lanes > 1 &&
                                value->getType()->isIntOrIntVectorTy();
      if (may_truncate) mask = hide_from_optimiser(mask, type.lanes);
      return ir_.CreateMaskedStore(as_vector(value), pointer, alignment, mask);
    }
    llvm::StoreInst* plain = ir_.CreateAlignedStore(value, pointer, alignment);
    if (instruction.opcode == Opcode::StreamStore) {
      streams_ = true;
      plain->setAlignment(llvm::Align(byte_size(type.element, type.lanes)));
      plain->setMetadata(
          llvm::LLVMContext::MD_nontemporal,
          llvm::MDNode::get(context_, llvm::ConstantAsMetadata::get(ir_.getInt32(1))));
    }
    return plain;
  }

  Value* is_aligned(const Instruction& instruction, const Values& operands) {
    Value* bits = ir_.CreatePtrToInt(address(instruction, operands), ir_.getInt64Ty());
    return ir_.CreateIsNull(ir_.CreateAnd(bits, instruction.immediate - 1));
  }

  Value* prefetch(const Instruction& instruction, const Values& operands) {
    const bool is_near = static_cast<lane::Cache>(instruction.immediate) == lane::Cache::First;
    Value* for_reading = ir_.getInt32(0);
    Value* locality = ir_.getInt32(is_near ? 3 : 2);
    Value* data_cache = ir_.getInt32(1);
    return ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                               {address(instruction, operands), for_reading, locality, data_cache});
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
    const Values yields = translate_block(body);
    Value* next = ir_.CreateNSWAdd(counter, operands[2]);
    add_incoming(counter, next, ir_.GetInsertBlock());
    add_incoming(carried, yields, ir_.GetInsertBlock());
    ir_.CreateCondBr(ir_.CreateICmpSLT(next, end), head, exit);
    return merge(exit, always_runs ? nullptr : before, initial, yields);
  }

  Values branch(const lane::Block& body, const Values& operands) {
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
  const Target& target_;
  llvm::Function* kernel_;
  llvm::LLVMContext& context_;
  llvm::IRBuilder<> ir_;
  std::vector<Value*> values_;
  std::unordered_map<lane::ValueId, Values> results_;
  bool streams_ = false;
};

}  // namespace

void translate(const lane::Function& function, const std::string& name, const Target& target,
               llvm::Module& module) {
  Translator(function, target, declare_kernel(module, name, target)).run();
}

}  // namespace frit::impl
