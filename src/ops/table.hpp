// The table of ops that can be applied by name. docs/operators.md describes each row.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "ops/call.hpp"

namespace frit::impl::ops {

/// How many operands an op takes.
struct Arity {
  static constexpr int kUnlimited = std::numeric_limits<int>::max();

  int least = 0;
  int most = least;
};

struct OpEntry {
  using Results = std::vector<Value>;

  std::string_view name;
  Arity arity;
  std::vector<std::string_view> attributes;
  std::function<Results(const Call&)> build;
};

/// Related ops, which the manual lists together.
struct OpFamily {
  std::string_view name;
  std::vector<OpEntry> ops;
};

/// Each op is in exactly one family.
[[nodiscard]] std::span<const OpFamily> op_families();

/// The ops of all the families.
[[nodiscard]] std::span<const OpEntry> op_table();

}  // namespace frit::impl::ops
