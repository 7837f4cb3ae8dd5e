// Matrix products in groups whose lengths are data, as the experts of a mixture need them.
#pragma once

#include "ops/value.hpp"

namespace frit::impl::ops {

/// The integer vector `ends` cuts one axis into consecutive groups, each with a product of its own:
///
///     [m, k] and [groups, k, n]  ->  [m, n]          cuts m
///     [groups, m, k] and [k, n]  ->  [m, n]          cuts n
///     [m, k] and [k, n]          ->  [groups, m, n]  cuts k
///
/// Rows or columns after the last group are zeros. An end beyond the axis counts as its size, and
/// the run fails if one is negative or less than the one before it.
[[nodiscard]] Value grouped_matmul(Value a, Value b, Value ends);

}  // namespace frit::impl::ops
