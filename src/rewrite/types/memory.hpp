// How kernels see the memory of a tensor whose type they lack.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::legalize {

/// The carrier of a value, or those of its real and its imaginary part.
using Parts = std::vector<ops::Value>;

/// The same bytes as a tensor of a kernel type, or of a packed type if they are only read.
///
///  - c32 and c64 are integers, which load and store as whole vectors. c128 gains an axis of 2.
///  - A packed tensor that is written is its bytes, so that no two threads share one.
class MemoryView {
 public:
  [[nodiscard]] static MemoryView for_reading(const TensorType& type, const Strides& strides);
  /// An `Error` that names the output if the elements of a packed type do not fill their bytes.
  [[nodiscard]] static MemoryView for_writing(std::string_view name, const TensorType& type,
                                              const Strides& strides);

  [[nodiscard]] const TensorType& type() const { return type_; }
  [[nodiscard]] const Strides& strides() const { return strides_; }

  /// From a value of `type()` to the user's tensor, and back.
  [[nodiscard]] Parts unpack(ops::Value stored) const;
  [[nodiscard]] ops::Value pack(const Parts& parts) const;

 private:
  MemoryView(const TensorType& type, Strides strides);

  [[nodiscard]] int per_byte() const { return 8 / bit_width(user_.dtype); }

  TensorType user_;
  TensorType type_;
  Strides strides_;
  /// The axis along which the elements of a byte lie. None if the bytes are in one flat row.
  std::optional<int> packed_axis_;
};

}  // namespace frit::impl::legalize
