#include "codegen/codegen.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <map>
#include <mutex>

#include "codegen/link.hpp"
#include "codegen/translate.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

using Machine = std::unique_ptr<llvm::TargetMachine>;

/// A machine takes a millisecond to set up and serves one thread at a time, so idle ones are kept.
class MachinePool {
 public:
  MachinePool() { register_targets(); }

  Machine take(const Target& target) {
    {
      const std::scoped_lock lock(mutex_);
      if (auto entry = idle_.extract(key(target))) return std::move(entry.mapped());
    }
    const llvm::Triple triple{std::string(target.llvm_triple)};
    std::string problem;
    const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, problem);
    invariant(back_end != nullptr, problem);
    return Machine(back_end->createTargetMachine(triple, target.llvm_cpu, target.llvm_features, {},
                                                 llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                                 llvm::CodeGenOptLevel::Less));
  }

  void give_back(const Target& target, Machine machine) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(key(target), std::move(machine));
  }

 private:
  static std::string key(const Target& target) {
    return fmt::format("{} {} {}", target.llvm_triple, target.llvm_cpu, target.llvm_features);
  }

  std::mutex mutex_;
  std::multimap<std::string, Machine> idle_;
};

/// What runs the machine code of `target`'s kernels.
const Target& processor_of(const Target& target) {
  return target.gpu && target.gpu->is_simulated ? host_target() : target;
}

/// An LLVM object file or assembly file; with no `kind`, the module as text.
///
/// No IR pass runs: the lane builder has already shared, hoisted and folded what they would.
std::string generate(std::span<const NamedFunction> functions, const Target& target,
                     std::optional<llvm::CodeGenFileType> kind) {
  static MachinePool pool;
  Machine machine = pool.take(processor_of(target));
  llvm::SmallString<0> output;
  {
    llvm::LLVMContext context;
    context.setDiscardValueNames(kind == llvm::CodeGenFileType::ObjectFile);
    llvm::Module module("frit", context);
    module.setTargetTriple(machine->getTargetTriple());
    module.setDataLayout(machine->createDataLayout());
    for (const auto& [name, function] : functions) translate(*function, name, target, module);

    llvm::raw_svector_ostream stream(output);
    if (kind) {
      llvm::legacy::PassManager passes;
      const bool refused = machine->addPassesToEmitFile(passes, stream, nullptr, *kind);
      invariant(!refused, "LLVM cannot write this kind of file");
      passes.run(module);
    } else {
      module.print(stream, nullptr);
    }
  }
  pool.give_back(processor_of(target), std::move(machine));
  return std::string(output);
}

}  // namespace

std::vector<std::byte> generate_code(const lane::Function& function, const Target& target) {
  const NamedFunction kernel{"kernel", &function};
  return link_image(generate({&kernel, 1}, target, llvm::CodeGenFileType::ObjectFile));
}

std::string generate_llvm_text(std::span<const NamedFunction> functions, const Target& target) {
  return generate(functions, target, std::nullopt);
}

std::string generate_assembly(std::span<const NamedFunction> functions, const Target& target) {
  return generate(functions, target, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace frit::impl
