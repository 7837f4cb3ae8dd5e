// Random numbers. Each element is a function of a key and of its own row-major position, so it
// fuses like any other map, and depends on neither the device nor the order of the work.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// `key` is an integer of rank 0. A float lies in [0, 1), and an integer takes any of its values.
[[nodiscard]] Value random_uniform(Value key, const Shape& shape, DType type);
/// With mean 0 and variance 1.
[[nodiscard]] Value random_normal(Value key, const Shape& shape, DType type);

/// Bools, each of which is true with its `probability`.
[[nodiscard]] Value bernoulli(Value key, Value probability);
/// `count` independent draws from the softmax along the last axis of `logits`, as i64 positions.
[[nodiscard]] Value multinomial(Value key, Value logits, const Expr& count);

struct Dropped {
  Value result;
  Value is_kept;
};

/// Zeroes each element with the probability `ratio`, and divides the others by `1 - ratio`.
[[nodiscard]] Dropped dropout(Value key, Value x, Value ratio);

}  // namespace frit::impl::ops
