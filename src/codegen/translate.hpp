#pragma once

#include <string>

#include "kernel/lane.hpp"
#include "target/target.hpp"

namespace llvm {
class Module;
}  // namespace llvm

namespace frit::impl {

/// Adds `function` to `module`, instruction by instruction, as a kernel of `target`.
void translate(const lane::Function& function, const std::string& name, const Target& target,
               llvm::Module& module);

}  // namespace frit::impl
