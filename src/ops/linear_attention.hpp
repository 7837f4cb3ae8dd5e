// Linear attention: each head keeps a matrix, its state, in place of all earlier keys and values.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// What one token gives for each head. Each broadcasts to [..., size], where the state is
/// [..., size of a key, size of a value].
struct StateUpdate {
  Value key;
  Value value;
  std::optional<Value> log_decay;  ///< Of the rows of the state, before the update.
  /// With it, the state learns only this share of what it does not yet give for the key: the delta
  /// rule.
  std::optional<Value> rate;
};

/// The state after the token.
[[nodiscard]] Value updated_state(Value state, const StateUpdate& update);
/// What the state gives for a query, or for a key.
[[nodiscard]] Value read_state(Value state, Value query);

}  // namespace frit::impl::ops
