// Matrix products, and attention.
#pragma once

#include <optional>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// The type that the products of `a` and `b` are summed in, for a result of type `result`. Without
/// one, the result has the operands' common type.
[[nodiscard]] DType summing_type(Value a, Value b, std::optional<DType> result);

/// `prim::Contract`, on operands that are first cast to `type`.
[[nodiscard]] Value contract(Value left, Value right, prim::Contract axes, DType type);

/// NumPy's matmul. `bias` is broadcast, and added before the sum is rounded to `result`.
[[nodiscard]] Value matmul(Value a, Value b, std::optional<Value> bias = {},
                           std::optional<DType> result = {});

/// Repeats each head of the keys or values `x` for the query heads that share it.
[[nodiscard]] Value for_each_query_head(Value x, Value query);

struct AttentionOptions {
  /// Broadcast over the scores. A bool says which keys count, and a float is added.
  std::optional<Value> mask;
  bool causal = false;  ///< Query `i` sees the keys up to `i`.
  std::optional<double> scale;
  std::optional<double> soft_cap;

  /// Zeroes each weight with the probability `ratio`, as `dropout` does with this `key`.
  struct Dropout {
    Value key;
    double ratio = 0;
  };
  std::optional<Dropout> dropout;
};

struct Attention {
  Value result;
  Value logsumexp;  ///< Of each query's scores, in the type that attention computes in.
};

/// The operands are [..., heads, length, size]. Several query heads may share a head of the keys
/// and values. A query that sees no key gives zeros.
[[nodiscard]] Attention attention(Value query, Value key, Value value,
                                  const AttentionOptions& options);

struct AttentionGradients {
  Value query;
  Value key;
  Value value;
  std::optional<Value> mask;  ///< Of one that is added.
};

/// `gradient` is that of the result of `forward`. The weights are computed again from its
/// logsumexp, so nothing of the size of the scores has to be kept.
[[nodiscard]] AttentionGradients attention_gradients(Value gradient, Value query, Value key,
                                                     Value value, const Attention& forward,
                                                     const AttentionOptions& options);

}  // namespace frit::impl::ops
