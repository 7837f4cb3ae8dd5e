// The steps of a random graph that contract. Their factors are small integers, whose sums are exact
// in any order.
#include <algorithm>

#include "helpers/random_draft.hpp"
#include "ops/contraction.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::testing {
namespace {

using Exprs = std::vector<Expr>;

constexpr int64_t kMostProducts = 1'500'000;

int64_t most_elements(const Draft& draft, std::span<const Expr> sizes) {
  int64_t count = 1;
  for (const Expr& size : sizes) count *= std::max<int64_t>(draft.most(size), 1);
  return count;
}

/// A factor made from `x`, which is exact. It passes through a narrower type now and then.
NodeId factor(Draft& draft, const Value& x, DType type) {
  const NodeId small = small_integers(draft, cast_to(draft, x, DType::F32)).node;
  const DType narrow = is_float(type) ? DType::BF16 : DType::I8;
  const bool is_ready = draft.dtype(x) == type && x.bound <= kSmall;
  if (is_ready) return x.node;
  return draft.graph().cast(draft.random().one_in(2) ? draft.graph().cast(small, narrow) : small,
                            type);
}

NodeId new_factor(Draft& draft, DType type, const Shape& shape) {
  if (draft.random().one_in(3)) return factor(draft, operand_of_type(draft, {type, shape}), type);
  const DType narrow = is_float(type) ? draft.random().one_of({DType::F16, DType::I8}) : DType::I8;
  const DType stored = draft.random().one_in(3) ? narrow : type;
  return draft.graph().cast(draft.small_input({stored, shape}).node, type);
}

DType any_summing_type(Draft& draft) {
  return draft.random().one_of(
      {DType::F32, DType::F32, DType::F32, DType::F64, DType::I32, DType::I32, DType::I64});
}

Value sum_of(NodeId node, int64_t depth) {
  return {node, kSmall * kSmall * static_cast<double>(depth)};
}

/// Any that leaves room for a window of `reach`.
Expr padding_for(Draft& draft, const Expr& length, int64_t reach) {
  return std::max(draft.random().between(0, 2), ceil_div(reach - draft.least(length), 2));
}

/// Attention of the queries, keys and values in `operands`, in one of the ways that people spell
/// it.
NodeId attention_by_hand(Draft& draft, std::span<const NodeId> operands, const Shape& shape) {
  using namespace ops;
  using ops::Value;
  Random& random = draft.random();
  Graph& graph = draft.graph();
  const auto rank = static_cast<int>(shape.size());
  const auto transposed = [&](Value x) {
    Axes order = axis_range(0, rank);
    std::swap(order[rank - 1], order[rank - 2]);
    return permute(x, order);
  };
  const auto by_row = [](Reduction reduction, Value x) {
    return unsqueeze(reduce(reduction, x, {-1}), {-1});
  };
  const Value values(graph, operands[2]);
  Value scores = matmul({graph, operands[0]}, transposed({graph, operands[1]})) * (1.0 / 256);
  const bool has_sink = random.one_in(3);
  if (has_sink) {
    Shape column = shape;
    column.back() = 1;
    const Value sink(graph, new_factor(draft, scores.dtype(), column));
    scores = {graph, graph.concat({scores.id(), (sink * 0.25).id()}, rank - 1)};
  }
  Value weights = exp(scores - by_row(Reduction::Max, scores));
  const Value total = by_row(Reduction::Sum, weights);
  const bool divides_first = !has_sink || random.one_in(2);
  if (divides_first) weights = weights / total;
  if (has_sink) weights = view(weights, shape, identity_index(shape));
  if (random.one_in(3)) {
    const Value kept(graph, operand_of_type(draft, {DType::Bool, shape}).node);
    weights = random.one_in(2) ? select(kept, weights * 2, constant(weights, 0))
                               : weights * cast(kept, weights.dtype());
  }
  const Value sums = random.one_in(4) ? transposed(matmul(transposed(values), transposed(weights)))
                                      : matmul(weights, values);
  return (divides_first ? sums : sums / total).id();
}

}  // namespace

std::optional<Value> random_contraction(Draft& draft, const Value& x) {
  Random& random = draft.random();
  const Shape shape = draft.shape(x);
  if (!x.exact() || shape.empty()) return std::nullopt;
  const auto rank = static_cast<int>(shape.size());
  const auto depth = static_cast<int>(random.one_in(4) ? random.between(0, rank) : 1);
  const auto batch = static_cast<int>(random.one_in(2) ? random.between(0, rank - depth) : 0);
  Shape other(shape.begin(), shape.begin() + batch);
  int64_t room = kMostProducts / most_elements(draft, shape);
  for (int64_t count = random.one_of({0, 1, 1, 1, 1, 2}); count > 0 && room > 0; --count) {
    other.push_back(draft.any_size(room));
    room /= most_elements(draft, {&other.back(), 1});
  }
  other.insert(other.end(), shape.end() - depth, shape.end());
  const int64_t length = most_elements(draft, std::span(shape).last(depth));
  if (!draft.affordable(other) || length > (1 << 18)) return std::nullopt;

  const DType type = any_summing_type(draft);
  std::vector operands{factor(draft, x, type), new_factor(draft, type, other)};
  if (random.one_in(3)) std::ranges::reverse(operands);
  return sum_of(draft.graph().add(prim::Contract{batch, depth}, operands), length);
}

std::optional<Value> random_convolution(Draft& draft, const Value& x) {
  Random& random = draft.random();
  const Shape shape = draft.shape(x);
  if (!x.exact() || shape.size() < 3 || !shape[1].is_constant()) return std::nullopt;
  const int64_t channels = shape[1].constant_term();
  auto groups = random.one_of<int64_t>({1, 1, 2, channels});
  if (groups == 0 || channels % groups != 0) groups = 1;
  const bool transposed = random.one_in(3);
  const int64_t outputs = random.one_of({1, 2, 5, 17, 32});
  Shape filter = transposed ? Shape{channels, outputs} : Shape{groups * outputs, channels / groups};
  Exprs stride;
  Exprs dilation;
  Exprs padding;
  for (const Expr& length : std::span(shape).subspan(2)) {
    filter.emplace_back(random.between(1, 3));
    stride.emplace_back(random.one_of({1, 1, 2, 3}));
    dilation.emplace_back(random.one_of({1, 1, 2}));
    const int64_t reach = (((filter.back() - 1) * dilation.back()) + 1).constant_term();
    if (transposed && draft.least(length) < 2) return std::nullopt;
    padding.push_back(transposed ? random.below(2) : padding_for(draft, length, reach));
  }
  const int64_t taps = most_elements(draft, std::span(filter).subspan(2));
  const int64_t spread = transposed ? most_elements(draft, stride) : 1;
  if (!draft.affordable(filter) ||
      most_elements(draft, shape) * taps * spread * outputs > kMostProducts / 4) {
    return std::nullopt;
  }
  const DType type = any_summing_type(draft);
  return sum_of(draft.apply(transposed ? "conv_transpose" : "conv",
                            {factor(draft, x, type), new_factor(draft, type, filter)},
                            {{"stride", stride},
                             {"dilation", dilation},
                             {"before", padding},
                             {"groups", Expr(groups)}}),
                taps * channels);
}

std::optional<Value> random_attention(Draft& draft, const Value& x) {
  constexpr double kError = 64;  // In epsilons: the scores are exact, and no value is negative.
  Random& random = draft.random();
  const Shape shape = draft.shape(x);
  if (!x.exact() || shape.size() < 2) return std::nullopt;
  const int64_t room = kMostProducts / 2 / most_elements(draft, shape);
  if (room < 1 || draft.most(shape.back()) > 128) return std::nullopt;
  Shape keys = shape;
  Expr& length = keys[keys.size() - 2] = draft.any_size(room);
  Shape scores = shape;
  scores.back() = length;
  Shape values = keys;
  values.back() = draft.any_size(std::max<int64_t>(draft.most(shape.back()), 8));
  if (!draft.affordable(keys) || !draft.affordable(values)) return std::nullopt;

  const DType type = random.one_in(4) ? DType::F64 : DType::F32;
  std::vector operands{factor(draft, x, type), new_factor(draft, type, keys),
                       draft.graph().map(Op::Abs, {new_factor(draft, type, values)})};
  if (random.one_in(2) && draft.affordable(scores)) {
    return Value{.node = attention_by_hand(draft, operands, scores),
                 .error = kError * reference::epsilon(type)};
  }
  const Shape mask(scores.begin() + random.below(std::ssize(scores)), scores.end());
  if (random.one_in(2) && draft.affordable(mask)) {
    operands.push_back(random.one_in(2) ? operand_of_type(draft, {DType::Bool, mask}).node
                                        : new_factor(draft, type, mask));
  }
  const ops::Attributes attributes{{"causal", Expr(random.below(2))}, {"scale", 1.0 / 256}};
  return Value{.node = draft.apply("attention", operands, attributes),
               .error = kError * reference::epsilon(type)};
}

}  // namespace frit::impl::testing
