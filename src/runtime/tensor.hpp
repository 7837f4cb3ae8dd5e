// Tensors at run time: every size and stride is a number.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/device.hpp"
#include "scalar/dtype.hpp"

namespace frit::impl {

/// Describes a tensor and owns nothing. Strides count elements, and may be zero or negative.
struct TensorRef {
  void* data = nullptr;  ///< The element at index (0, 0, ...).
  DType dtype = DType::F32;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides;
  Accelerator* accelerator = nullptr;  ///< Whose memory it is known to be in, if anyone's.

  [[nodiscard]] bool empty() const;
};

/// The bytes [begin, end), counted from a tensor's `data`, within which its elements lie.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;
};

/// A negative size or an overflow is an `Error`.
[[nodiscard]] ByteRange byte_range(const TensorRef& tensor);
/// For tensors of one shape. The stride along an axis of size 1 does not count.
[[nodiscard]] bool have_equal_strides(const TensorRef& a, const TensorRef& b);
[[nodiscard]] std::vector<int64_t> row_major_strides(std::span<const int64_t> shape);

/// Owns its shape and strides. Copies share the elements.
class Tensor {
 public:
  /// Refers to memory that the caller keeps alive.
  explicit Tensor(const TensorRef& tensor);
  /// With uninitialised elements.
  Tensor(Allocator& allocator, DType dtype, std::span<const int64_t> shape,
         std::span<const int64_t> strides);

  /// It lasts as long as this object.
  [[nodiscard]] TensorRef ref() const {
    const std::span<const int64_t> layout = layout_;
    const size_t rank = layout.size() / 2;
    return {data_, dtype_, layout.first(rank), layout.last(rank), accelerator_};
  }
  /// The same memory and strides with other sizes, which must lie within that memory.
  [[nodiscard]] Tensor with_shape(std::span<const int64_t> shape) const;
  /// Whether it has memory of its own, and so the gaps between its elements too.
  [[nodiscard]] bool owns_memory() const { return memory_ != nullptr; }

 private:
  void* data_;
  DType dtype_;
  Accelerator* accelerator_;
  std::vector<int64_t> layout_;  ///< The shape, then the strides.
  std::shared_ptr<const Memory> memory_;
};

}  // namespace frit::impl
