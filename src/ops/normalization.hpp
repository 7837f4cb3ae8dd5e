// Softmax and the norms. On a narrow float, each computes in f32 and rounds once.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

[[nodiscard]] Value softmax(Value x, int64_t axis);
[[nodiscard]] Value log_softmax(Value x, int64_t axis);
/// With one more sum, it keeps the digits of a result near zero, which `log_softmax` rounds away.
[[nodiscard]] Value precise_log_softmax(Value x, int64_t axis);

/// A row of minus infinities gives zeros.
[[nodiscard]] Value masked_softmax(Value x, int64_t axis);
/// It shares the reductions of that softmax, and gives 0 for such a row. It is not rounded.
[[nodiscard]] Value masked_logsumexp(Value x, int64_t axis);

/// The last step of a norm. Each has the type of the input, or the type that it computes in.
struct Affine {
  std::optional<Value> weight;
  std::optional<Value> bias;
};

/// A norm's result, and the statistics that its gradient needs, in the type that it computes in.
struct Normalized {
  Value result;
  Value mean;
  Value inverse_deviation;
};

/// Over `first_axis` and all later axes, which the statistics keep with size 1.
[[nodiscard]] Normalized layer_norm(Value x, int64_t first_axis, const Affine& affine,
                                    double epsilon);
[[nodiscard]] Value rms_norm(Value x, int64_t first_axis, const Affine& affine, double epsilon);
/// `x` is [batch, channels, ...], and the statistics are [batch, groups].
[[nodiscard]] Normalized group_norm(Value x, const Expr& groups, const Affine& affine,
                                    double epsilon);
/// With known statistics for each channel, which is axis 1.
[[nodiscard]] Value batch_norm(Value x, Value mean, Value variance, const Affine& affine,
                               double epsilon);

}  // namespace frit::impl::ops
