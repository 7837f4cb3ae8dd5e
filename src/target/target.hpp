// What the passes read of an architecture. They ask what it can do, never what it is called.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "scalar/matrix.hpp"
#include "target/tuning.hpp"

namespace frit::impl {

class Architecture;
struct ArchitectureFacts;

/// What a target that runs blocks of threads can do.
struct Gpu {
  int wave_size = 32;
  int64_t shared_bytes = 48 << 10;  ///< The most that one block may use.
  bool has_async_copy = false;      ///< From global to shared memory, in the background.
  bool has_matrix_loads = false;    ///< A wave loads 8x8 matrices from shared memory at once.
  bool has_bf16_pairs = false;      ///< One instruction computes with two bf16, as all do with f16.
  std::span<const MatrixInstruction> matrix_instructions;
  /// Its kernels are the same, but their machine code is the host's, for the simulator to run.
  bool is_simulated = false;
};

inline constexpr int kMaxBlockThreads = 1024;
/// The widest access of one GPU thread.
inline constexpr int kGpuAccessBytes = 16;

/// A plain view of a row of the architecture database. All that it refers to lasts for ever.
struct Target {
  const Architecture* row = nullptr;
  std::string_view name;
  std::string_view llvm_triple;
  std::string_view llvm_cpu;
  std::string_view llvm_features;  ///< Beyond those of `llvm_cpu`, as in "+avx512vnni".

  /// Of the fields below, a GPU has only the FMA, f16, atomics and `tuning`.
  std::optional<Gpu> gpu;

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_f16_conversion = false;
  /// One instruction rounds a vector of f32 to bf16, and flushes subnormals to zero.
  bool has_bf16_rounding = false;
  bool has_atomics = false;  ///< Kernels may update memory atomically.
  /// One instruction looks each 32-bit lane up in a whole vector, by its low bits.
  bool has_lookup = false;
  /// One instruction multiplies a vector of floats of this size by any powers of two. 0 if none
  /// does.
  int scaled_vector_bytes = 0;
  std::span<const DotInstruction> dot_instructions;
  /// The narrowest elements, in bits, that one instruction can load or store under a mask.
  std::optional<int> masked_access_bits;

  int64_t cache_line_bytes = 64;

  Tuning tuning;

  /// The f32 in one vector. A GPU's threads have no vectors.
  [[nodiscard]] int float_lanes() const { return gpu ? 0 : vector_bytes / 4; }
  /// Of one vector with no dot instruction, in the units of `DotInstruction::cost`.
  [[nodiscard]] double multiply_add_cost(DType type) const;
  /// The instruction on vectors that takes `factors` in either order, or null.
  [[nodiscard]] const DotInstruction* find_vector_dot(WordFactors factors) const;
  /// The one that takes them in squares, and in this order, or null.
  [[nodiscard]] const DotInstruction* find_square_dot(WordFactors factors) const;
  /// The one on tile registers that takes them in this order, or null.
  [[nodiscard]] const DotInstruction* find_tile_dot(WordFactors factors) const;
};

[[nodiscard]] std::span<const Target> cpu_targets();
[[nodiscard]] std::span<const Target> gpu_targets();
/// "host", or the name of a row in any letter case. Any other name is an `Error`.
[[nodiscard]] const Target& find_target(std::string_view name);
/// Of a row that need not be in the database. Facts that contradict each other are an `Error`.
[[nodiscard]] const Target& target_with(const ArchitectureFacts& facts);
/// The best row that this machine can run, with this machine's caches.
[[nodiscard]] const Target& host_target();
[[nodiscard]] bool runs_on_host(const Target& target);

}  // namespace frit::impl
