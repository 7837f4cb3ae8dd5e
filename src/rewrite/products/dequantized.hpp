// Recognises dequantised bytes, in any spelling and through any views.
#pragma once

#include <optional>
#include <vector>

#include "rewrite/products/viewed.hpp"
#include "symbolic/interval.hpp"

namespace frit::impl::products {

/// A scale or a zero point. Its map shows which axes of the tensor it varies along.
struct Parameter {
  ops::Value source;
  Index map;

  /// With `index[k]` as the coordinate along axis `k` of the tensor, at each point of `shape`.
  [[nodiscard]] ops::Value at(const Shape& shape, const Index& index) const;
};

/// (bytes - zero_point) * scales[0] * scales[1] * ...
struct Dequantized {
  Viewed bytes;  ///< Of u8 or i8.
  /// The views that came after the subtraction. Where they have a fill, it stands for the zero
  /// point.
  std::vector<ViewStep> later_steps;
  Parameter zero_point;  ///< Of i32.
  Interval zero_points;  ///< What they lie within.
  std::vector<Parameter> scales;

  [[nodiscard]] DType type() const { return bytes.source.dtype(); }
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] bool has_zero_point() const { return zero_points.min != 0 || zero_points.max != 0; }
  /// The greatest magnitude of a byte less its zero point.
  [[nodiscard]] int64_t greatest_difference() const;
  /// The bytes at the tensor's shape.
  [[nodiscard]] ops::Value stored() const;

  /// The same numbers, as bytes of `wanted`. From u8 to i8, all bytes and zero points fall by 128.
  [[nodiscard]] Dequantized with_type(DType wanted) const;
  /// Nothing if the view pads with other than 0, or along an axis that a parameter varies along.
  [[nodiscard]] std::optional<Dequantized> viewed(const ViewStep& step) const;
};

/// The one number that all the elements of `x` are, if that is known.
[[nodiscard]] std::optional<double> uniform_number(ops::Value x);

/// `x` is an i32, an f32 or an f64.
[[nodiscard]] std::optional<Dequantized> find_dequantized(ops::Value x);

}  // namespace frit::impl::products
