// What the platforms of all GPUs share: the kernel's arguments, addresses and wide accesses.
#pragma once

#include <string>

#include "codegen/platform.hpp"

namespace frit::impl {

class GpuPlatform : public Platform {
 public:
  using Platform::Platform;

  llvm::Function* declare_kernel(const std::string& name) final;
  llvm::Value* translate(const lane::Instruction& instruction, Operands operands) final;
  llvm::Value* map(const lane::Instruction& map, DType source, Operands operands) override;
  llvm::Value* load(const MemoryAccess& access) final;
  void store(const MemoryAccess& access, llvm::Value* value) override;
  [[nodiscard]] unsigned table_address_space() const final { return kGlobalSpace; }

 protected:
  // Both back ends number them so.
  static constexpr unsigned kGlobalSpace = 1;
  static constexpr unsigned kSharedSpace = 3;

  /// Sets the calling convention and the launch bounds.
  virtual void describe(llvm::Function& kernel) = 0;
  /// An opcode that each vendor spells in its own way.
  virtual llvm::Value* translate_own(const lane::Instruction& instruction, Operands operands) = 0;
  /// `lane::Opcode::Exchange` of an i32.
  virtual llvm::Value* exchange_word(llvm::Value* word, int lane_mask) = 0;

  llvm::Value* address(const MemoryAccess& access) final;
  /// The i32 that the intrinsic `id` gives, which lies in [0, end).
  llvm::Value* index_below(llvm::Intrinsic::ID id, uint64_t end);
  /// `overloads` are the types that complete the name of an overloaded intrinsic.
  llvm::Function* intrinsic_named(const std::string& name,
                                  llvm::ArrayRef<llvm::Type*> overloads = {});
  /// Bitcasts each argument to the type of its parameter.
  llvm::Value* call_with_bits(llvm::Function* callee, Operands arguments);
  /// A vector's lanes, or a scalar itself.
  llvm::SmallVector<llvm::Value*> elements_of(llvm::Value* value);

 private:
  [[nodiscard]] llvm::Value* buffer_argument(int64_t position) const;
  llvm::Value* shared_memory();
  llvm::Value* exchange(llvm::Value* value, int lane_mask);
  llvm::Value* map_pairs(const lane::Instruction& map, Operands operands);
  llvm::Value* widen_in_word(llvm::Value* element);
  [[nodiscard]] bool never_changes(const lane::Instruction& base) const;
  [[nodiscard]] llvm::Type* word_type(const MemoryAccess& access) const;
};

}  // namespace frit::impl
