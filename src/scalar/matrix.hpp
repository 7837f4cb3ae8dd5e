// The instructions of matrix units: a GPU's, which a whole wave runs, and a CPU's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "scalar/dtype.hpp"

namespace frit::impl {

/// Each spreads its matrices over the lanes of a wave in a way of its own.
enum class MatrixFamily : uint8_t {
  MmaSync,         ///< NVIDIA's.
  Mfma,            ///< CDNA's, for 64 lanes.
  ReplicatedWmma,  ///< RDNA 3's, for 32 lanes. Both halves of a wave hold all of each factor.
  Wmma,            ///< RDNA 4's, for 32 lanes.
};

/// One wave computes D = A * B + C, where A is m by k, and B is k by n.
struct MatrixInstruction {
  MatrixFamily family = MatrixFamily::MmaSync;
  int m = 0;
  int n = 0;
  int k = 0;
  DType a = DType::F16;  ///< f32 stands for tf32, which ignores the low 13 bits.
  DType b = DType::F16;
  DType sum = DType::F32;

  [[nodiscard]] int wave_size() const { return family == MatrixFamily::Mfma ? 64 : 32; }
  // How many elements each lane holds.
  [[nodiscard]] int a_elements() const { return m * k * copies() / wave_size(); }
  [[nodiscard]] int b_elements() const { return k * n * copies() / wave_size(); }
  [[nodiscard]] int sum_elements() const { return m * n / wave_size(); }

  bool operator==(const MatrixInstruction&) const = default;

 private:
  [[nodiscard]] int copies() const { return family == MatrixFamily::ReplicatedWmma ? 2 : 1; }
};

/// As in "16x8x16 of f16 by f16 into f32".
[[nodiscard]] inline std::string to_string(const MatrixInstruction& instruction) {
  return fmt::format("{}x{}x{} of {} by {} into {}", instruction.m, instruction.n, instruction.k,
                     instruction.a, instruction.b, instruction.sum);
}

/// The types of a product's two factors, where each is held in words of 32 bits. A word has
/// neighbours along the depth, the first in its low bits. Both types have the same width.
struct WordFactors {
  DType a = DType::U8;
  DType b = DType::I8;

  [[nodiscard]] int per_word() const { return 32 / bit_width(a); }
  [[nodiscard]] DType sum() const { return is_float(a) ? DType::F32 : DType::I32; }
  [[nodiscard]] WordFactors swapped() const { return {b, a}; }

  auto operator<=>(const WordFactors&) const = default;
};

/// A CPU's instruction that adds all the products in a pair of words to a sum. Integers are summed
/// exactly, modulo 2^32. Subnormal floats may count as zero.
struct DotInstruction {
  std::string_view name;
  WordFactors factors;
  /// For one vector of sums and one word of the depth, where a multiply-add of f32 costs 1.
  double cost = 1;
  /// If it is 0, each lane of a vector has a sum and a pair of words. Otherwise the instruction
  /// multiplies matrices in tile registers, of up to so many rows, columns and words of depth.
  int tile_side = 0;
  /// Each four lanes hold 2 by 2 sums, and two words of each of two rows and of two columns. Its
  /// target has an instruction on single words too, for the dots that this one does not suit.
  bool takes_squares = false;
};

}  // namespace frit::impl
