// Random numbers. Each element is a function of a key and of its own row-major position, so it
// fuses like any other map, and depends on neither the device nor the order of the work.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// `key` is an integer of rank 0. A float lies in [0, 1), and an integer takes any of its values.
[[nodiscard]] Value random_uniform(Value key, const Shape& shape, DType type);
/// With mean 0 and variance 1.
[[nodiscard]] Value random_normal(Value key, const Shape& shape, DType type);

}  // namespace frit::impl::ops
