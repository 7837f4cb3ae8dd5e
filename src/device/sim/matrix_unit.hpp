// The instructions in which a wave works on matrices. Where they keep each element is written from
// the vendors' manuals. It must not be shared with the compiler, or a mistake would cancel out.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/simulation.hpp"
#include "scalar/matrix.hpp"

namespace frit::impl::sim {

/// By lane.
using Wave = std::span<ThreadState* const>;

inline constexpr int kMatrixRows = 8;
inline constexpr int kMatrixRowBytes = 16;

/// NVIDIA's ldmatrix. Each eight `rows` are a matrix, of which each lane's `result` gets a word.
void distribute_matrices(std::span<const std::byte* const> rows, bool transposes, Wave wave);

/// Where an element lies. B is taken as transposed, so the columns of both factors run along k.
struct Place {
  int row = 0;
  int column = 0;
};

class MatrixUnit {
 public:
  explicit MatrixUnit(const MatrixInstruction& instruction);

  [[nodiscard]] const MatrixInstruction& instruction() const { return instruction_; }
  /// Adds the product of the lanes' `a` and `b` to their `result`. Narrow floats are multiplied and
  /// summed in f64, and rounded or truncated once. Copies of a factor that differ are an `Error`.
  void multiply(Wave wave) const;

 private:
  struct Factor {
    int bytes = 0;
    int elements = 0;            ///< In each lane.
    std::vector<int> positions;  ///< By lane and element, in the row-major matrix.
    std::vector<float> values;   ///< Of a type with at most 16 bits: by those bits.
  };

  [[nodiscard]] Factor describe(DType type, int elements, bool is_a) const;
  static void decode(const Factor& factor, Wave wave, Registers ThreadState::* part,
                     double* matrix);
  template <class Sum>
  void accumulate(const double* a, const double* b, Wave wave) const;

  MatrixInstruction instruction_;
  Factor a_;
  Factor b_;
  std::vector<Place> sums_;  ///< By lane and element.
};

}  // namespace frit::impl::sim
