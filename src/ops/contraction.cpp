#include "ops/contraction.hpp"

#include <algorithm>
#include <array>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/normalization.hpp"
#include "ops/random.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr int kMatrixRank = 2;
constexpr int kHeadRank = 3;

Value transposed(Value x) {
  return swap_axes(x, -1, -2);
}

/// A tensor with the batch axes of the matrices `x`.
Value batch_of(Value x) {
  const Shape shape = x.shape();
  return full(x.graph(), Scalar(), {shape.begin(), shape.end() - kMatrixRank});
}

/// `x` with the sizes `batch` before its last `kept` axes, and `depth` as its last size.
Value conformed(Value x, Shape batch, int kept, const Expr& depth) {
  const Shape own = x.shape();
  batch.insert(batch.end(), own.end() - kept, own.end() - 1);
  batch.push_back(depth);
  return broadcast(x, batch);
}

/// The matmul of `a` and the transpose of `b`, unrounded.
Value sum_along_last_axes(Value a, Value b, DType type) {
  const Expr depth = require_equal(a.graph(), a.size(a.rank() - 1), b.size(b.rank() - 1));
  // One matrix or vector serves all the other operand's rows alike.
  if (a.rank() == 1 || b.rank() <= kMatrixRank) {
    return contract(conformed(a, {}, a.rank(), depth), conformed(b, {}, b.rank(), depth), {0, 1},
                    type);
  }
  const Shape batch = broadcast_shape(std::array{batch_of(a), batch_of(b)});
  return contract(conformed(a, batch, kMatrixRank, depth), conformed(b, batch, kMatrixRank, depth),
                  {static_cast<int>(batch.size()), 1}, type);
}

Value with_mask(Value scores, const AttentionOptions& options) {
  if (!options.mask) return scores;
  const Value mask = broadcast(*options.mask, scores.shape());
  if (mask.dtype() != DType::Bool) return scores + cast(widen(mask), scores.dtype());
  return select(mask, scores, full(scores.graph(), Scalar::lowest(scores.dtype()), {}));
}

/// `hidden` in place of what belongs to a key after its query, if the attention is causal.
Value up_to_query(Value x, Scalar hidden, const AttentionOptions& options) {
  if (!options.causal) return x;
  const Index index = identity_index(x.shape());
  const Expr behind = index[x.rank() - 2] - index.back();
  return {x.graph(), x.graph().view(x.id(), x.shape(), {index, hidden, {behind}})};
}

void require_attention_operands(Value query, Value key, Value value) {
  require_same_type(std::array{query, key, value});
  require_accepted(Operands::Float, query.dtype());
  require(std::min({query.rank(), key.rank(), value.rank()}) >= kMatrixRank, Status::InvalidShape,
          "each operand needs a length and a size");
}

Value scale_of_scores(Value query, const AttentionOptions& options) {
  const Value size =
      full(query.graph(), max(query.size(query.rank() - 1), 1), compute_type(query.dtype()), {});
  return options.scale ? constant(size, *options.scale) : rsqrt(size);
}

Value unmasked_scores(Value query, Value key, const AttentionOptions& options) {
  const Value products =
      sum_along_last_axes(query, for_each_query_head(key, query), compute_type(query.dtype()));
  const Value scores = products * scale_of_scores(query, options);
  const std::optional<double> cap = options.soft_cap;
  if (!cap) return scores;
  require(*cap > 0, Status::InvalidArguments, "the soft cap {} is not positive", *cap);
  return map(Op::Tanh, {scores * (1 / *cap)}) * *cap;
}

/// `x` has the shape of the scores.
Value with_dropout(Value x, const AttentionOptions& options) {
  if (!options.dropout) return x;
  const auto& [key, ratio] = *options.dropout;
  require(0 <= ratio && ratio <= 1, Status::InvalidArguments, "the dropout {} is not in [0, 1]",
          ratio);
  return dropout(key, x, full(x.graph(), Scalar::from_double(x.dtype(), ratio), {})).result;
}

/// The gradient of `x`, from `parts`, which is that of `x` broadcast or with its heads repeated.
Value summed_over_copies(Value parts, Value x) {
  const int added = parts.rank() - x.rank();
  Shape split = parts.shape();
  split.resize(added);
  Axes copies = axis_range(0, added);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr whole = parts.size(added + axis);
    split.push_back(x.size(axis));
    if (whole == x.size(axis)) continue;
    copies.push_back(std::ssize(split));
    split.push_back(floor_div(whole, max(x.size(axis), 1)));
  }
  return cast(copies.empty() ? parts : reduce(Reduction::Sum, reshape(parts, split), copies),
              x.dtype());
}

}  // namespace

DType summing_type(Value a, Value b, std::optional<DType> result) {
  if (!result) require_same_type(std::array{a, b});
  const DType wanted = result.value_or(a.dtype());
  const auto rank_of = [](DType type) { return is_complex(type) ? 2 : int{is_float(type)}; };
  bool is_double = false;
  for (const DType type : {a.dtype(), b.dtype(), wanted}) {
    require(is_number(type) && type != DType::Bool, Status::InvalidDataType,
            "it is not defined for {}", type);
    require(rank_of(type) <= rank_of(wanted), Status::InvalidDataType,
            "products of {} cannot be summed as {}", type, wanted);
    is_double |= real_type(type) == DType::F64;
  }
  // Integers wrap, so the low bits of a sum are the same in any type that has them.
  if (is_integer(wanted)) return bit_width(wanted) == 64 ? DType::I64 : DType::I32;
  const DType part = is_double ? DType::F64 : DType::F32;
  return is_complex(wanted) ? complex_type(part).value() : part;
}

Value contract(Value left, Value right, prim::Contract axes, DType type) {
  if (is_complex(type)) {
    const auto sum = [&](Value a, Value b) { return contract(a, b, axes, real_type(type)); };
    const Value a = cast(left, type);
    const Value b = cast(right, type);
    return map(Op::Complex, {sum(real(a), real(b)) - sum(imag(a), imag(b)),
                             sum(real(a), imag(b)) + sum(imag(a), real(b))});
  }
  return {left.graph(), left.graph().add(axes, {cast(left, type).id(), cast(right, type).id()})};
}

Value matmul(Value a, Value b, std::optional<Value> bias, std::optional<DType> result) {
  require(a.rank() > 0 && b.rank() > 0, Status::InvalidShape, "each operand needs an axis");
  const DType type = summing_type(a, b, result);
  Value sum = sum_along_last_axes(a, b.rank() == 1 ? b : transposed(b), type);
  if (bias) sum = sum + broadcast(cast(*bias, type), sum.shape());
  return cast(sum, result.value_or(a.dtype()));
}

Value for_each_query_head(Value x, Value query) {
  if (x.rank() < kHeadRank || query.rank() < kHeadRank) return x;
  const int axis = x.rank() - kHeadRank;
  const Expr shared = x.size(axis);
  const Expr heads = query.size(query.rank() - kHeadRank);
  if (shared == heads || shared == 1 || heads == 1) return x;
  const std::string message = fmt::format("{} query heads cannot share {} heads", heads, shared);
  require_nonnegative(x.graph(), shared - 1, message);
  require_nonnegative(x.graph(), -floor_mod(heads, shared), message);
  Shape repeated = x.shape();
  repeated.insert(repeated.begin() + axis + 1, floor_div(heads, shared));
  Shape merged = x.shape();
  merged[axis] = heads;
  return reshape(broadcast(unsqueeze(x, {axis + 1}), repeated), merged);
}

Attention attention(Value query, Value key, Value value, const AttentionOptions& options) {
  require_attention_operands(query, key, value);
  const Value scores = up_to_query(with_mask(unmasked_scores(query, key, options), options),
                                   Scalar::lowest(compute_type(query.dtype())), options);
  const Value weights = with_dropout(masked_softmax(scores, -1), options);
  const Value result = matmul(weights, for_each_query_head(value, query), {}, query.dtype());
  return {result, masked_logsumexp(scores, -1)};
}

AttentionGradients attention_gradients(Value gradient, Value query, Value key, Value value,
                                       const Attention& forward, const AttentionOptions& options) {
  require_attention_operands(query, key, value);
  require_same_type(std::array{query, gradient, forward.result});
  require(std::min(gradient.rank(), forward.result.rank()) >= kMatrixRank, Status::InvalidShape,
          "the result and its gradient each need a length and a size");
  const DType type = compute_type(query.dtype());
  const Value scores = unmasked_scores(query, key, options);
  const auto over_keys = [&](Value row) { return broadcast(unsqueeze(row, {-1}), scores.shape()); };
  const Value weights = exp(with_mask(scores, options) - over_keys(cast(forward.logsumexp, type)));

  const Value by_weights =
      with_dropout(sum_along_last_axes(gradient, for_each_query_head(value, query), type), options);
  // The mean of `by_weights` under the weights, which this way takes no pass over the keys.
  const Value expected = reduce(Reduction::Sum, widen(gradient) * widen(forward.result), {-1});
  const Value by_scores = weights * (by_weights - over_keys(expected));
  Value by_uncapped = by_scores;
  if (const std::optional<double> cap = options.soft_cap) {
    by_uncapped = by_scores * (1 - (scores * scores * (1 / (*cap * *cap))));
  }

  // Hiding comes last, where the products see which blocks they can skip.
  const auto seen = [&](Value x) { return up_to_query(x, Scalar::from_int(type, 0), options); };
  // As in PyTorch, both factors of a product have the operands' type, and its sum is scaled.
  const auto product = [&](Value left, Value right) {
    return matmul(cast(left, query.dtype()), right, {}, type);
  };
  const Value scale = scale_of_scores(query, options);
  AttentionGradients gradients{
      summed_over_copies(product(seen(by_uncapped), for_each_query_head(key, query)) * scale,
                         query),
      summed_over_copies(product(transposed(seen(by_uncapped)), query) * scale, key),
      summed_over_copies(product(transposed(seen(with_dropout(weights, options))), gradient),
                         value)};
  if (options.mask && options.mask->dtype() != DType::Bool) {
    gradients.mask = summed_over_copies(seen(by_scores), *options.mask);
  }
  return gradients;
}

}  // namespace frit::impl::ops
