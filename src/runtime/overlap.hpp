// Whether strided tensors share memory. The answers are exact for the layouts that slicing and
// permuting give. One too intricate to decide quickly counts as overlapping.
#pragma once

#include "runtime/tensor.hpp"

namespace frit::impl {

/// Whether two indices lead to one element.
[[nodiscard]] bool overlaps_itself(const TensorRef& tensor);
/// Whether every byte from its first to its last holds some of its elements, and no two of those
/// share a place.
[[nodiscard]] bool is_dense(const TensorRef& tensor);
/// Whether some byte belongs to an element of each.
[[nodiscard]] bool overlap(const TensorRef& a, const TensorRef& b);

}  // namespace frit::impl
