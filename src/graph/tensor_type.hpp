#pragma once

#include <string>

#include "scalar/dtype.hpp"
#include "support/format.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl {

struct TensorType {
  DType dtype = DType::F32;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

/// As in "f32[n, 768]".
[[nodiscard]] inline std::string to_string(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, type.shape);
}

}  // namespace frit::impl
