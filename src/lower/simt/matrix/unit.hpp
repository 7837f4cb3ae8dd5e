// What a wave multiplies in one step, and how its lanes hold the matrices.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "kernel/lane_builder.hpp"
#include "scalar/matrix.hpp"

namespace frit::impl::simt {

/// Where each bit of a coordinate comes from, the least first. A digit is that bit of the lane's
/// number, and a letter a bit of the element's number within the lane, with 'a' the least. So in
/// "a01", lane 1 holds the coordinates 2 and 3.
using Bits = std::string;

[[nodiscard]] inline int extent_of(const Bits& bits) {
  return 1 << bits.size();
}
/// What the number of `element` adds to the coordinate.
[[nodiscard]] int element_part(const Bits& bits, int element);
/// The bits of the lane's number that the coordinate depends on.
[[nodiscard]] int lane_mask(const Bits& bits);

/// A factor is outer by depth, where outer means its rows or columns. Sums are rows by columns.
struct Layout {
  Bits major;
  Bits minor;

  [[nodiscard]] int elements() const;  ///< Of one lane.
  bool operator==(const Layout&) const = default;
};

inline constexpr int kLeft = 0;
inline constexpr int kRight = 1;

struct Unit {
  std::optional<MatrixInstruction> instruction;  ///< Or else multiply-adds.
  /// The instruction computes the transpose, from the right factor and the left.
  bool is_swapped = false;
  std::array<DType, 2> types{};  ///< Of the factors.
  DType sum = DType::F32;
  std::array<Layout, 2> factors;
  Layout sums;

  [[nodiscard]] int rows() const { return extent_of(sums.major); }
  [[nodiscard]] int columns() const { return extent_of(sums.minor); }
  [[nodiscard]] int depth() const { return extent_of(factors[kLeft].minor); }

  /// A lane's fragment of a factor, from its elements.
  [[nodiscard]] lane::Value pack(const lane::Values& elements) const;
  /// Adds the product of two fragments to a lane's vector of `sums`.
  [[nodiscard]] lane::Value multiply(lane::Value total, lane::Value left, lane::Value right) const;

  bool operator==(const Unit&) const = default;
};

/// The sum of two vectors of sums.
[[nodiscard]] lane::Value add_elements(lane::Value first, lane::Value second);

[[nodiscard]] Unit unit_of(const MatrixInstruction& instruction);
[[nodiscard]] Unit multiply_add_unit(DType type, int wave_size);
[[nodiscard]] std::string to_string(const Unit& unit);

}  // namespace frit::impl::simt
