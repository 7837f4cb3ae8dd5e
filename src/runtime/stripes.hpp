// How a kernel takes part in a cascade, which `cascade.hpp` describes. Plain data.
#pragma once

#include <optional>

#include "symbolic/expr.hpp"

namespace frit::impl {

/// The part of a rolling buffer that each stripe touches. Index 0 is the stripe's number.
struct StripeBytes {
  int buffer = 0;  ///< Among those of the launch.
  Expr begin;
  Expr most;  ///< No stripe touches more. It has no index, and may be negative for an empty axis.
};

/// A *stripe* is a run of a kernel's tasks. All have the same number of them.
struct Stripes {
  Expr count;
  /// From the buffer of the launch before. These bytes may pass the ends of the buffer.
  std::optional<StripeBytes> loaded;
  /// For the launch after. Each stripe ends where the next begins, and `begin` also takes `count`.
  std::optional<StripeBytes> stored;
};

}  // namespace frit::impl
