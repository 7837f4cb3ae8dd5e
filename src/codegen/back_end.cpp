#include "codegen/back_end.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <pthread.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <tuple>

#include "codegen/code_object.hpp"
#include "support/error.hpp"
#include "support/os/pages.hpp"

namespace frit::impl {
namespace {

[[noreturn]] void refuse_kernel(std::string_view reason) {
  fail(Status::Unimplemented, "LLVM cannot compile a kernel for this target: {}", reason);
}

void set_up_llvm() {
#define FRIT_REGISTER(name)           \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##Target();     \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##AsmPrinter();
  FRIT_REGISTER(X86)
  FRIT_REGISTER(AArch64)
  FRIT_REGISTER(NVPTX)
  FRIT_REGISTER(AMDGPU)
#undef FRIT_REGISTER
  // A user's architecture file can claim instructions that a processor lacks. LLVM would abort
  // once the handler returned.
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) { refuse_kernel(reason); });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
}

/// LLVM is built without exceptions. One that passes through it leaks, and may leave a lock held,
/// so it only starts if the system would still grant it ample memory.
void require_headroom() {
  constexpr size_t kMebibytes = 128;  // What malloc maps to give a new thread its heap.
  require(map_pages(kMebibytes << 20, PageUse::Sparse) != nullptr, Status::OutOfMemory,
          "out of memory: generating code needs {} MiB of free address space", kMebibytes);
}

using Machine = std::unique_ptr<llvm::TargetMachine>;

Machine create_machine(const Processor& processor) {
  const llvm::Triple triple(processor.triple);
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  invariant(target != nullptr, problem);
  const std::unique_ptr<llvm::MCSubtargetInfo> known(target->createMCSubtargetInfo(triple, "", ""));
  require(known->isCPUStringValid(processor.name), Status::Unimplemented,
          "LLVM does not know the processor {}", processor.name);
  // LLVM would only complain of these on the host's standard error.
  for (const llvm::StringRef feature : llvm::split(processor.features, ',')) {
    const auto is_it = [&](const auto& entry) { return feature.drop_front() == entry.Key; };
    require(feature.empty() || llvm::any_of(known->getAllProcessorFeatures(), is_it),
            Status::Unimplemented, "LLVM does not know the feature {}", feature.str());
  }
  // Only AMD's back end makes better code of the higher level: it saves many registers.
  const auto level =
      triple.isAMDGCN() ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::Less;
  return Machine(target->createTargetMachine(triple, processor.name, processor.features, {},
                                             llvm::Reloc::PIC_, llvm::CodeModel::Small, level));
}

/// A machine takes a millisecond to set up and serves one thread at a time, so idle ones are kept.
class MachinePool {
 public:
  MachinePool() { set_up_llvm(); }

  Machine take(const Processor& processor) {
    {
      const std::scoped_lock lock(mutex_);
      if (auto entry = idle_.extract(processor)) return std::move(entry.mapped());
    }
    return create_machine(processor);
  }

  void give_back(const Processor& processor, Machine machine) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(processor, std::move(machine));
  }

 private:
  std::mutex mutex_;
  std::multimap<Processor, Machine> idle_;
};

/// Without this, LLVM would print an error and exit.
void record_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

class Passes final : public llvm::legacy::PassManager {
 public:
  explicit Passes(Effort effort) : effort_(effort) {}

  void add(llvm::Pass* pass) override {
    // Strength reduction alone takes a quarter of the time, on addresses that are already hoisted.
    // The scheduler has little to add to the order of the lane IR.
    static constexpr std::array<llvm::StringRef, 10> kIdle{
        "canon-freeze",        "loop-reduce",
        "mergeicmps",          "expand-memcmp",
        "consthoist",          "partially-inline-libcalls",
        "interleaved-access",  "x86-partial-reduction",
        "x86-cmov-conversion", "machine-scheduler"};
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (effort_ == Effort::Quick && info != nullptr &&
        llvm::is_contained(kIdle, info->getPassArgument())) {
      delete pass;
    } else {
      PassManager::add(pass);
    }
  }

 private:
  Effort effort_;
};

/// All of LLVM's state for one module.
struct Compilation {
  Machine machine;
  std::string errors;
  llvm::LLVMContext context;
  llvm::Module module{"frit", context};
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream{bytes};
  std::unique_ptr<Passes> passes;
};

int64_t count_kernels(const llvm::Module& module) {
  return llvm::count_if(module, [](const llvm::Function& each) { return !each.isDeclaration(); });
}

/// No IR pass runs: the lane builder has already shared, hoisted and folded what they would.
std::string compile_module(const Processor& processor, Output output, Effort effort,
                           const std::function<void(llvm::Module&)>& fill) {
  static MachinePool pool;
  auto state = std::make_unique<Compilation>();
  state->machine = pool.take(processor);
  state->context.setDiscardValueNames(output == Output::Object || output == Output::CodeObject);
  state->context.setDiagnosticHandlerCallBack(record_error, &state->errors);
  state->module.setTargetTriple(state->machine->getTargetTriple());
  state->module.setDataLayout(state->machine->createDataLayout());
  fill(state->module);
  const int64_t kernels = count_kernels(state->module);

  if (output == Output::LlvmText) {
    state->module.print(state->stream, nullptr);
  } else {
    using enum llvm::CodeGenFileType;
    state->passes = std::make_unique<Passes>(effort);
    const bool refused =
        state->machine->addPassesToEmitFile(*state->passes, state->stream, nullptr,
                                            output == Output::Assembly ? AssemblyFile : ObjectFile);
    invariant(!refused, "LLVM cannot write this kind of file");
    try {
      state->passes->run(state->module);
    } catch (...) {
      std::ignore = state.release();  // LLVM stopped half way, so its destructors are not safe.
      throw;
    }
  }
  state->passes.reset();  // This flushes the text of assembly.
  if (!state->errors.empty()) refuse_kernel(state->errors);
  // AMD's back end silently drops a function whose features do not suit the processor.
  if (count_kernels(state->module) != kernels) refuse_kernel("the processor lacks a feature");
  std::string bytes(state->bytes);
  Machine machine = std::move(state->machine);
  state.reset();
  pool.give_back(processor, std::move(machine));
  return bytes;
}

/// Held for each module, and alone by lld, which resets LLVM's options. `fork` waits for it too, or
/// the child might inherit one of LLVM's own locks from a thread that it does not have.
std::shared_mutex llvm_in_use;
[[maybe_unused]] const int kLlvmForkHandler =
    pthread_atfork([] { llvm_in_use.lock(); }, [] { llvm_in_use.unlock(); },
                   [] { std::construct_at(&llvm_in_use); });

}  // namespace

std::string run_back_end(const Processor& processor, Output output, Effort effort,
                         const std::function<void(llvm::Module&)>& fill) {
  require_headroom();
  std::shared_lock compiling(llvm_in_use);
  std::string bytes = compile_module(processor, output, effort, fill);
  if (output != Output::CodeObject) return bytes;
  compiling.unlock();
  const std::scoped_lock linking(llvm_in_use);
  return link_code_object(bytes);
}

}  // namespace frit::impl
