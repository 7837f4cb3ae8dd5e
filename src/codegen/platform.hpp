// What a kind of device adds to the translation of lane functions into LLVM IR.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <memory>
#include <string>

#include "kernel/lane.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// The kernel that is being translated, and where its next instruction goes.
struct Translation {
  const lane::Function& function;
  const Target& target;
  llvm::Module& module;
  llvm::IRBuilder<>& ir;
};

/// Where an instruction touches memory.
struct MemoryAccess {
  const lane::Instruction& instruction;
  const lane::Instruction& base;  ///< A Buffer, a Shared, ...
  llvm::Value* start = nullptr;   ///< The base's address.
  llvm::Value* offset = nullptr;  ///< In elements of the base.
  int lanes = 1;
  llvm::Value* mask = nullptr;
};

/// `translate` has the control flow, the arithmetic, the vectors and the tables, which all devices
/// share. A platform has the rest. One object serves one kernel.
class Platform {
 public:
  using Operands = llvm::ArrayRef<llvm::Value*>;

  explicit Platform(const Translation& translation);
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  virtual ~Platform() = default;

  /// Adds the kernel to the module, with its arguments and attributes but no body.
  virtual llvm::Function* declare_kernel(const std::string& name) = 0;
  /// Comes before the kernel returns.
  virtual void finish() {}
  /// These enclose the body of a loop whose `counter` started at `begin`.
  virtual void enter_loop(llvm::Value* /*counter*/, llvm::Value* /*begin*/) {}
  virtual void leave_loop() {}

  /// Any opcode that is not shared: sizes, bases other than tables, and the platform's own. Gives
  /// null for an instruction without a result.
  virtual llvm::Value* translate(const lane::Instruction& instruction, Operands operands) = 0;
  /// A native op, whose last operand has the element type `source`.
  virtual llvm::Value* map(const lane::Instruction& map, DType source, Operands operands);
  virtual llvm::Value* estimate(lane::Estimated function, llvm::Value* x);

  // All loads, stores and atomics pass through these, as values of their `memory_type`. Unless they
  // are overridden, the offset is a scalar, there is no mask, and the access is aligned to its
  // size.
  virtual llvm::Value* load(const MemoryAccess& access);
  virtual void store(const MemoryAccess& access, llvm::Value* value);
  virtual void atomic(const MemoryAccess& access, llvm::Value* value);

  /// Whether an `if` around just one store to a buffer should become the mask of that store.
  [[nodiscard]] virtual bool predicates_stores() const { return false; }
  [[nodiscard]] virtual unsigned table_address_space() const { return 0; }

  /// The access of `lanes` elements whose base and offset are the operands from `position` on.
  [[nodiscard]] MemoryAccess access_at(const lane::Instruction& instruction, Operands operands,
                                       size_t position = 0, int lanes = 1) const;

 protected:
  /// A function of the module that returns nothing and throws nothing.
  llvm::Function* add_kernel(const std::string& name, llvm::ArrayRef<llvm::Type*> parameters);
  /// The scalar of `type` whose bytes are the lowest of the i64 `word`.
  llvm::Value* scalar_in(llvm::Value* word, lane::Type type);

  /// One pointer, or a vector of them for a vector of offsets.
  virtual llvm::Value* address(const MemoryAccess& access);
  /// The `memory_type` of all that `access` moves, and its size.
  [[nodiscard]] llvm::Type* moved_type(const MemoryAccess& access) const;
  [[nodiscard]] static int64_t moved_bytes(const MemoryAccess& access);
  /// A relaxed read-modify-write, atomic among the threads of `scope`.
  void update(const MemoryAccess& access, llvm::Value* value, llvm::SyncScope::ID scope);

  [[nodiscard]] const lane::Function& function() const { return translation_.function; }
  [[nodiscard]] const Target& target() const { return translation_.target; }
  [[nodiscard]] llvm::Module& module() const { return translation_.module; }
  [[nodiscard]] llvm::IRBuilder<>& ir() const { return translation_.ir; }
  [[nodiscard]] llvm::LLVMContext& context() const { return ir().getContext(); }
  /// An argument of the kernel.
  [[nodiscard]] llvm::Value* argument(size_t position) const;

 private:
  Translation translation_;
};

/// Its kernels are `CpuKernel`s.
[[nodiscard]] std::unique_ptr<Platform> cpu_platform(const Translation& translation);
// Their kernels are as `KernelCode` says.
[[nodiscard]] std::unique_ptr<Platform> nvptx_platform(const Translation& translation);
[[nodiscard]] std::unique_ptr<Platform> amdgpu_platform(const Translation& translation);
/// Its kernels are host code, and start with a `sim::KernelHeader`.
[[nodiscard]] std::unique_ptr<Platform> sim_platform(const Translation& translation);

}  // namespace frit::impl
