// The capability table. Passes ask a target what it can do, never what it is called.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace frit::impl {

struct Target {
  std::string_view name;
  std::string_view llvm_triple;
  std::string_view llvm_cpu;

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_f16_conversion = false;
  /// The narrowest elements, in bits, that one instruction can load or store under a mask.
  std::optional<int> masked_access_bits;

  int64_t l1_bytes = 32 << 10;  ///< The data caches of one core.
  int64_t l2_bytes = 512 << 10;
  int store_streams = 8;  ///< How many outputs one loop can write past the cache, and gain by it.
};

[[nodiscard]] std::span<const Target> all_targets();
/// "host", or the name of a row in any letter case. An unknown name is an `Error`.
[[nodiscard]] const Target& find_target(std::string_view name);
/// The best row that this machine can run, with this machine's caches.
[[nodiscard]] const Target& host_target();
[[nodiscard]] bool runs_on_host(const Target& target);

}  // namespace frit::impl
