// The worst error of a math function, against the C library's function in the next wider type.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "scalar/op.hpp"
#include "target/target.hpp"

namespace frit::impl::accuracy {

/// What docs/numerics.md promises, in ULP.
inline constexpr double kErrorBound = 3.5;

struct Inputs {
  int64_t samples = int64_t{1} << 20;
  uint64_t seed = 1;
  /// If not 0, a unary op on f32 takes every `stride`-th bit pattern instead of samples.
  int64_t stride = 0;
};

struct WorstCase {
  /// 0 if every result is correctly rounded. Infinite for a wrong NaN or a wrong sign.
  double ulps = 0;
  double x = 0;
  double y = 0;
};

/// The ops that `measure` knows.
[[nodiscard]] std::vector<Op> measurable_ops();

/// The worst case on each of `targets`, which share one evaluation of the reference. `type` is f32
/// or f64.
[[nodiscard]] std::vector<WorstCase> measure(Op op, DType type, std::span<const Target> targets,
                                             const Inputs& inputs);

/// The best target without FMA and the best with it, as far as this machine runs them. Vector width
/// changes no result, so they stand for all. Then the latter again, with the math of a GPU.
[[nodiscard]] std::vector<Target> distinct_targets();

}  // namespace frit::impl::accuracy
