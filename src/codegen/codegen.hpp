// From the lane IR to machine code, through LLVM. Safe to call from many threads.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "kernel/lane.hpp"
#include "target/target.hpp"

namespace frit::impl {

/// A `KernelCode`, which refers to nothing outside itself.
[[nodiscard]] std::vector<std::byte> generate_code(const lane::Function& function,
                                                   const Target& target);

struct NamedFunction {
  std::string name;  ///< An identifier.
  const lane::Function* function = nullptr;
};

/// One module, or one assembly file, with all of `functions`.
[[nodiscard]] std::string generate_llvm_text(std::span<const NamedFunction> functions,
                                             const Target& target);
[[nodiscard]] std::string generate_assembly(std::span<const NamedFunction> functions,
                                            const Target& target);

}  // namespace frit::impl
