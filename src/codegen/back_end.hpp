// Runs LLVM's back ends so that they can neither race nor end the process.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace llvm {
class Module;
}  // namespace llvm

namespace frit::impl {

struct Processor {
  std::string triple;
  std::string name;
  std::string features;

  auto operator<=>(const Processor&) const = default;
};

enum class Output : uint8_t {
  LlvmText,
  Assembly,
  Object,
  CodeObject,  ///< An AMDGPU object, linked.
};

/// `Quick` leaves out the passes that most kernels for a CPU do not repay.
enum class Effort : uint8_t { Quick, Full };

/// Compiles what `fill` puts into an empty module. What LLVM cannot compile is an `Error`.
[[nodiscard]] std::string run_back_end(const Processor& processor, Output output, Effort effort,
                                       const std::function<void(llvm::Module&)>& fill);

}  // namespace frit::impl
