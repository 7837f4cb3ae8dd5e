#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "scalar/scalar.hpp"

namespace frit::impl::reference {

/// A dense row-major tensor that owns its elements.
class HostTensor {
 public:
  /// All bits are zero.
  HostTensor(DType dtype, std::vector<int64_t> shape);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const std::vector<int64_t>& shape() const { return shape_; }
  [[nodiscard]] int64_t element_count() const { return element_count_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }

  /// `position` is row-major, and `value` has the tensor's type.
  [[nodiscard]] Scalar get(int64_t position) const;
  void set(int64_t position, Scalar value);
  /// The coordinates of a row-major position.
  [[nodiscard]] std::vector<int64_t> index_of(int64_t position) const;

 private:
  DType dtype_;
  std::vector<int64_t> shape_;
  int64_t element_count_;
  std::vector<std::byte> bytes_;
};

/// Calls `visit(position, index)` for each element of `shape`, in row-major order.
template <class Visit>
void for_each_index(std::span<const int64_t> shape, const Visit& visit) {
  for (const int64_t size : shape) {
    if (size == 0) return;
  }
  std::vector<int64_t> index(shape.size());
  for (int64_t position = 0;; ++position) {
    visit(position, std::span<const int64_t>(index));
    size_t axis = shape.size();
    for (; axis > 0 && ++index[axis - 1] == shape[axis - 1]; --axis) index[axis - 1] = 0;
    if (axis == 0) return;
  }
}

}  // namespace frit::impl::reference
