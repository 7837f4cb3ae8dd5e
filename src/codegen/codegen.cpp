#include "codegen/codegen.hpp"

#include <llvm/TargetParser/Triple.h>

#include <algorithm>

#include "codegen/back_end.hpp"
#include "codegen/link.hpp"
#include "codegen/translate.hpp"
#include "support/format.hpp"
#include "target/architecture.hpp"

namespace frit::impl {
namespace {

/// What runs the machine code of `target`'s kernels.
Target machine_of(const Target& target) {
  return target.gpu && target.gpu->is_simulated ? host_target() : target;
}

llvm::Triple triple_of(const Target& target) {
  return llvm::Triple(std::string(machine_of(target).llvm_triple));
}

/// The lower the version, the older the drivers that load the kernels.
int64_t lowest_ptx_version(std::span<const NamedFunction> functions, const Architecture& row) {
  constexpr int64_t kFirstWithMatrices = 65;
  int64_t version = row.get(Capability::MinPtxVersion);
  for (const NamedFunction& named : functions) {
    for (const lane::Instruction& instruction : named.function->values) {
      const bool multiplies = instruction.opcode == lane::Opcode::MatrixProduct;
      if (multiplies || instruction.opcode == lane::Opcode::LoadMatrices) {
        version = std::max(version, kFirstWithMatrices);
      }
      if (!multiplies) continue;
      const DType factor = lane::matrix_instruction_of(instruction).a;
      if (is_fp8(factor)) return row.get(Capability::FullPtxVersion);
    }
  }
  return version;
}

Processor processor_for(std::span<const NamedFunction> functions, const Target& target) {
  const llvm::Triple triple = triple_of(target);
  Processor processor{triple.str(), std::string(machine_of(target).llvm_cpu),
                      std::string(machine_of(target).llvm_features)};
  if (triple.isNVPTX()) {
    processor.features = fmt::format("+ptx{}", lowest_ptx_version(functions, *target.row));
  } else if (triple.isAMDGCN()) {
    processor.features += fmt::format("{}+wavefrontsize{}", processor.features.empty() ? "" : ",",
                                      target.gpu->wave_size);
  }
  return processor;
}

std::string generate(std::span<const NamedFunction> functions, const Target& target,
                     Output output) {
  const auto repays = [](const NamedFunction& named) { return named.function->repays_scheduling; };
  const bool is_plain = !triple_of(target).isGPU() && std::ranges::none_of(functions, repays);
  const Effort effort = is_plain ? Effort::Quick : Effort::Full;
  return run_back_end(processor_for(functions, target), output, effort, [&](llvm::Module& module) {
    for (const auto& [name, function] : functions) translate(*function, name, target, module);
  });
}

std::vector<std::byte> bytes_of(const std::string& text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::vector<std::byte> generate_code(const lane::Function& function, const Target& target) {
  const llvm::Triple triple = triple_of(target);
  const std::string short_name = "kernel";
  // PTX repeats a function's name in each use of a parameter, so only its entry gets the long one.
  const NamedFunction kernel{triple.isAMDGCN() ? function.gpu->name : short_name, &function};
  if (!triple.isGPU()) return link_image(generate({&kernel, 1}, target, Output::Object));
  const std::string& name = function.gpu->name;
  std::string code =
      generate({&kernel, 1}, target, triple.isNVPTX() ? Output::Assembly : Output::CodeObject);
  if (triple.isNVPTX()) code.replace(code.find(short_name + '('), short_name.size(), name);
  return bytes_of(code + '\0' + name + '\0');
}

std::string generate_llvm_text(std::span<const NamedFunction> functions, const Target& target) {
  return generate(functions, target, Output::LlvmText);
}

std::string generate_assembly(std::span<const NamedFunction> functions, const Target& target) {
  return generate(functions, target, Output::Assembly);
}

}  // namespace frit::impl
