// Bags of a table's rows, each reduced to one row, as recommenders look up their features.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

enum class BagMode : uint8_t { Sum, Mean, Max };

struct BagOptions {
  BagMode mode = BagMode::Sum;
  std::optional<Value> weights;  ///< One for each index. It multiplies the row.
  std::optional<Expr> padding;   ///< An index that belongs to no bag.
  bool has_end = false;          ///< The last offset starts no bag, and only ends the one before.
};

struct Bags {
  Value rows;     ///< [bags, columns]. An empty bag gives zeros.
  Value owners;   ///< The bag of each index.
  Value sizes;    ///< How many indices each bag has.
  Value winners;  ///< For `Max`, the index that gave each element. Otherwise they are all 0.
};

/// `indices` name rows of `table`, and `offsets`, which ascend from 0, say where each bag starts
/// among them. The rows go straight into their bags, and are not stored in between.
[[nodiscard]] Bags embedding_bag(Value table, Value indices, Value offsets,
                                 const BagOptions& options);

}  // namespace frit::impl::ops
