// What the passes read of an architecture. They ask what it can do, never what it is called.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace frit::impl {

class Architecture;

/// A plain view of a row of the architecture database. All that it refers to lasts for ever.
struct Target {
  const Architecture* row = nullptr;
  std::string_view name;
  std::string_view llvm_triple;
  std::string_view llvm_cpu;
  std::string_view llvm_features;  ///< Beyond those of `llvm_cpu`, as in "+avx512vnni".

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_f16_conversion = false;
  /// One instruction sums two products of i16 in each i32 lane.
  bool has_int16_dot = false;
  /// One instruction adds four products of bytes to each i32 lane, at every vector width: unsigned
  /// by signed bytes on x86-64 (VNNI), and bytes of equal signedness on AArch64.
  bool has_int8_dot = false;
  /// One instruction adds two products of bf16 to each f32 lane. It flushes subnormals to zero.
  bool has_bf16_dot = false;
  /// The narrowest elements, in bits, that one instruction can load or store under a mask.
  std::optional<int> masked_access_bits;

  int64_t cache_line_bytes = 64;
  int64_t l1_bytes = 32 << 10;  ///< The data caches of one core.
  int64_t l2_bytes = 512 << 10;
  int64_t l3_bytes = 8 << 20;  ///< The whole cache that the cores share.
  int cores = 8;               ///< How many threads a kernel should be able to keep busy.
  int store_streams = 8;  ///< How many outputs one loop can write past the cache, and gain by it.
};

/// The rows that Frit can generate code for.
[[nodiscard]] std::span<const Target> all_targets();
/// "host", or the name of one of those rows in any letter case. Any other name is an `Error`.
[[nodiscard]] const Target& find_target(std::string_view name);
/// The best row that this machine can run, with this machine's caches.
[[nodiscard]] const Target& host_target();
[[nodiscard]] bool runs_on_host(const Target& target);

}  // namespace frit::impl
