#pragma once

#include "scalar/modes.hpp"
#include "target/target.hpp"

namespace frit::impl::math {

/// What the device can do, as far as it changes the instructions chosen here.
struct Features {
  bool fma = false;  ///< `mul_add` rounds once.
  bool f16_conversion = false;
  bool bf16_conversion = false;
  /// Vectors are rounded natively, and lose their subnormals.
  bool flushing_bf16_rounding = false;
  bool extremum = false;   ///< `lane::Opcode::Extremum` is no dearer than its expansion.
  bool estimates = false;  ///< `lane::Opcode::Estimate` is one instruction.
  /// `lane::Opcode::Lookup` takes tables of eight. Every CPU with FMA can, so results still depend
  /// on that alone.
  bool tables = false;
  int scaled_bytes = 0;  ///< `lane::Opcode::Scale` takes vectors of this size.
};

[[nodiscard]] inline Features features_of(const Target& target,
                                          FpmathMode fpmath = FpmathMode::Strict) {
  // For a GPU that lacks the casts or the extremum, LLVM writes as good an expansion as ours.
  const bool is_gpu = target.gpu.has_value();
  return {
      .fma = target.has_fma,
      .f16_conversion = target.has_f16_conversion,
      .bf16_conversion = is_gpu,
      .flushing_bf16_rounding =
          target.has_bf16_rounding && permits_narrowing(fpmath, NarrowFormat::BF16),
      .extremum = is_gpu,
      .estimates = is_gpu,
      .tables = target.has_fma && !is_gpu,
      .scaled_bytes = target.scaled_vector_bytes == target.vector_bytes ? target.vector_bytes : 0};
}

}  // namespace frit::impl::math
