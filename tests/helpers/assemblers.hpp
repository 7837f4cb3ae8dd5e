// The vendors' assemblers, as judges of GPU kernels: ptxas, and LLVM's for AMD.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "target/target.hpp"

namespace frit::impl::testing {

/// What one thread of a kernel needs.
struct KernelResources {
  std::string name;
  int registers = 0;  ///< For AMD, the vector and accumulator registers.
  int spilled_bytes = 0;
};

/// Assembles `text`, which is what `generate_assembly` gives, and lists its kernels. It throws if
/// the assembler refuses the text or is missing. ptxas is sought in `PATH`, then in
/// /usr/local/cuda/bin.
[[nodiscard]] std::vector<KernelResources> assemble(std::string_view text, const Target& target);

/// The machine code that ptxas makes of one kernel's PTX: each label, and each instruction without
/// its address. It also needs nvdisasm.
[[nodiscard]] std::vector<std::string> sass_of(std::string_view text, const Target& target);

/// False where the installed ptxas is older than `target`.
[[nodiscard]] bool assembler_knows(const Target& target);

/// What `llvm-readelf` prints about an AMD code object.
[[nodiscard]] std::string read_elf(std::string_view code_object, std::string_view options);

}  // namespace frit::impl::testing
