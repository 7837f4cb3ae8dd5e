// Activation functions. On a narrow float, each computes in f32 and rounds once.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

[[nodiscard]] Value relu(Value x);
[[nodiscard]] Value leaky_relu(Value x, double slope);
/// `scale * x` above zero, and `scale * alpha * expm1(input_scale * x)` below.
[[nodiscard]] Value elu(Value x, double alpha, double scale, double input_scale);
[[nodiscard]] Value sigmoid(Value x);
[[nodiscard]] Value log_sigmoid(Value x);
[[nodiscard]] Value silu(Value x);
[[nodiscard]] Value gelu(Value x);
[[nodiscard]] Value gelu_tanh(Value x);
/// Linear where `beta * x` exceeds `threshold`.
[[nodiscard]] Value softplus(Value x, double beta, double threshold);
[[nodiscard]] Value mish(Value x);
[[nodiscard]] Value hardsigmoid(Value x);
[[nodiscard]] Value hardswish(Value x);

}  // namespace frit::impl::ops
