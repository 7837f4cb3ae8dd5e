// The steps of a random graph that compute, and what each does to bounds and errors.
#include <algorithm>
#include <array>
#include <cmath>

#include "helpers/random_draft.hpp"

namespace frit::impl::testing {
namespace {

using reference::epsilon;

/// In units of the epsilon of the type that is computed in.
constexpr double kMathFunctionError = 4;
constexpr double kSumError = 16;
/// The most that a value may gather before only moving it is left.
constexpr double kErrorLimit = 200;

/// The error of a result of `type` that is `units` off before it is rounded to that type.
double error_of(double units, DType type) {
  return (units * epsilon(compute_type(type))) + epsilon(type);
}

/// The magnitude up to which `type` holds every integer.
double integer_range(DType type) {
  if (is_float(type)) return std::ldexp(1.0, info(type).mantissa_bits + 1);
  return Scalar::highest(type).to_double();
}

/// Forgets a bound that wrapping or rounding could have broken.
Value bounded(Draft& draft, NodeId node, double bound) {
  const DType type = draft.dtype({node});
  const bool holds_negatives = holds_integers(type) && (is_float(type) || is_signed_integer(type));
  return holds_negatives && bound <= integer_range(type) ? Value{node, bound} : Value{node};
}

NodeId with_number(Draft& draft, Op op, NodeId x, double number) {
  Graph& graph = draft.graph();
  const TensorType type = graph[x].type;
  return graph.map(op, {x, graph.fill(Scalar::from_double(type.dtype, number), type.shape)});
}

/// Small multiples of 1/4 with no negative zero: math functions neither overflow nor underflow
/// there.
NodeId tame_argument(Draft& draft, const Value& x) {
  return with_number(draft, Op::Add,
                     with_number(draft, Op::Mul, small_integers(draft, x).node, 0.25), 0);
}

Value operand_like(Draft& draft, const Value& x) {
  return operand_of_type(draft, {draft.dtype(x), draft.shape(x)});
}

Value select(Draft& draft, const Value& x) {
  const Value condition = operand_of_type(draft, {DType::Bool, draft.shape(x)});
  const Value other = operand_like(draft, x);
  return taken_from(draft.graph().map(Op::Select, {condition.node, x.node, other.node}),
                    {x, other});
}

Value math_function(Draft& draft, Op op, const Value& x) {
  std::vector<NodeId> operands{tame_argument(draft, x)};
  if (info(op).arity == 2) operands.push_back(tame_argument(draft, operand_like(draft, x)));
  return {.node = draft.graph().map(op, operands),
          .error = error_of(kMathFunctionError, draft.dtype(x))};
}

double integer_bound(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Add:
    case Op::Sub: return a.bound + b.bound;
    case Op::Mul: return std::max(a.bound, 1.0) * std::max(b.bound, 1.0);
    case Op::Neg:
    case Op::Abs:
    case Op::Min:
    case Op::Max: return std::max(a.bound, b.bound);
    default: return Value::kUnbounded;
  }
}

Value exact_map(Draft& draft, Op op, const Value& x) {
  std::vector<Value> operands{x};
  while (std::ssize(operands) < info(op).arity) operands.push_back(operand_like(draft, x));
  if (draft.random().one_in(2)) std::ranges::reverse(operands);
  Value& last = operands.back();
  if (op == Op::MulAdd) {  // Rounding once or twice must give the same.
    for (Value& operand : operands) operand = small_integers(draft, operand);
  }
  if (op == Op::CopySign) last = small_integers(draft, last);
  if ((op == Op::CopySign || op == Op::Div) && is_float(draft.dtype(x))) {
    last.node = with_number(draft, Op::Add, last.node, 0);  // These see the sign of a zero.
  }
  std::vector<NodeId> nodes;
  for (const Value& operand : operands) nodes.push_back(operand.node);
  return bounded(draft, draft.graph().map(op, nodes), integer_bound(op, operands.front(), last));
}

/// Small integers in both parts of `x`, which is complex.
NodeId small_complex(Draft& draft, const Value& x) {
  const NodeId real = small_integers(draft, {draft.apply("real", {x.node})}).node;
  const NodeId imaginary = small_integers(draft, {draft.apply("imag", {x.node})}).node;
  return draft.apply("complex", {real, imaginary});
}

Value complex_map(Draft& draft, const Value& x) {
  Random& random = draft.random();
  if (random.one_in(2)) {
    return {draft.apply(random.one_of({"neg", "conj", "real", "imag"}), {x.node})};
  }
  const Value other = operand_like(draft, x);
  if (random.one_in(2)) {
    return {draft.apply(random.one_of({"add", "sub", "eq"}), {x.node, other.node})};
  }
  const NodeId factor = small_complex(draft, x);
  return {draft.apply("mul", {factor, small_complex(draft, other)})};
}

/// Whether `x` may go through more arithmetic. The range of a narrow float is too short for that.
bool has_error_to_spare(const Draft& draft, const Value& x) {
  const DType type = draft.dtype(x);
  return !is_narrow_float(type) && x.error < kErrorLimit * epsilon(type);
}

/// An op under which a relative error stays one.
std::optional<Value> inexact_map(Draft& draft, const Value& x) {
  if (!has_error_to_spare(draft, x)) return std::nullopt;
  const Op op = draft.random().one_of({Op::Neg, Op::Abs, Op::Sqrt, Op::Mul, Op::Div, Op::Max});
  std::vector<NodeId> operands{x.node};
  if (info(op).arity == 2) operands.push_back(tame_argument(draft, operand_like(draft, x)));
  return Value{.node = draft.graph().map(op, operands), .error = x.error + epsilon(draft.dtype(x))};
}

/// A reduction over some axes, and the way back to the operand's shape.
class Reducer {
 public:
  Reducer(Draft& draft, const Value& x)
      : draft_(draft), shape_(draft.shape(x)), axes_(draft.random().subset(shape_.size())) {
    if (axes_.empty() && !shape_.empty()) axes_.push_back(static_cast<int>(shape_.size()) - 1);
    for (const int axis : axes_) count_ *= static_cast<double>(draft.most(shape_[axis]));
  }

  std::optional<Value> reduce(Reduction reduction, const Value& x) {
    const DType type = draft_.dtype(x);
    if (!accepts(info(reduction).operands, type)) return std::nullopt;
    if (is_complex(type)) return Value{apply(Reduction::Sum, small_complex(draft_, x))};
    if (!x.exact()) return reduce_inexact(reduction, x);
    if (!is_float(type)) return Value{apply(reduction, x.node)};
    if (reduction == Reduction::FixedSum && is_narrow_float(type)) return std::nullopt;
    if (is_sum(reduction)) return sum(reduction, x);
    if (reduction == Reduction::Product) return product(x);
    if (reduction != Reduction::SquaredDeviations) return Value{apply(reduction, x.node)};
    return Value{.node = apply(reduction, small_integers(draft_, x).node),
                 .error = error_of(4 * kSumError, type)};
  }

  NodeId apply(Reduction reduction, NodeId x) { return draft_.graph().reduce(reduction, x, axes_); }

  NodeId spread(NodeId reduced) {
    const Index index = identity_index(shape_);
    prim::View view;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      if (!std::ranges::binary_search(axes_, static_cast<int>(axis))) {
        view.map.push_back(index[axis]);
      }
    }
    return draft_.graph().view(reduced, shape_, view);
  }

 private:
  Value sum(Reduction reduction, const Value& x) {
    const bool stays_exact = x.bound * count_ <= integer_range(compute_type(draft_.dtype(x)));
    const Value terms = stays_exact ? x : small_integers(draft_, x);
    return bounded(draft_, apply(reduction, terms.node), terms.bound * count_);
  }

  // Many factors are made 1 or -1.
  Value product(const Value& x) {
    NodeId factors = small_integers(draft_, x).node;
    if (std::pow(kSmall, count_) > integer_range(compute_type(draft_.dtype(x)))) {
      const NodeId ones = draft_.graph().fill(Scalar::from_int(draft_.dtype(x), 1), shape_);
      factors = draft_.graph().map(Op::CopySign, {ones, with_number(draft_, Op::Add, factors, 0)});
    }
    return {apply(Reduction::Product, factors)};
  }

  std::optional<Value> reduce_inexact(Reduction reduction, const Value& x) {
    if (reduction == Reduction::Min || reduction == Reduction::Max) {
      return Value{.node = apply(reduction, x.node), .error = x.error};
    }
    if (!has_error_to_spare(draft_, x)) return std::nullopt;
    return Value{.node = apply(Reduction::Sum, draft_.graph().map(Op::Abs, {x.node})),
                 .error = x.error + error_of(kSumError, draft_.dtype(x))};
  }

  Draft& draft_;
  Shape shape_;
  std::vector<int> axes_;
  double count_ = 1;  ///< The most elements that meet in one result.
};

Value softmax(Draft& draft, const Value& x) {
  Graph& graph = draft.graph();
  Reducer reducer(draft, x);
  const DType type = draft.dtype(x) == DType::F64 ? DType::F64 : DType::F32;
  const NodeId logits = tame_argument(draft, cast_to(draft, x, type));
  const NodeId peak = reducer.spread(reducer.apply(Reduction::Max, logits));
  const NodeId weights = graph.map(Op::Exp, {graph.map(Op::Sub, {logits, peak})});
  const NodeId total = reducer.spread(reducer.apply(Reduction::Sum, weights));
  return {.node = graph.map(Op::Div, {weights, total}),
          .error = error_of((2 * kMathFunctionError) + kSumError, type)};
}

/// Whether `from` broadcasts to `to`.
bool stretches(const Shape& from, const Shape& to) {
  const auto fits = [](const Expr& a, const Expr& b) { return a == b || a == Expr(1); };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

Value small_constant(Draft& draft, const TensorType& type) {
  Random& random = draft.random();
  if (type.shape.empty() || random.one_in(2)) {
    const Scalar value = Scalar::from_int(type.dtype, random.between(0, 5));
    return {draft.graph().fill(value, type.shape), kSmall};
  }
  const std::optional<int64_t> length = type.shape.back().as_constant();
  if (length && *length < 100 && random.one_in(2)) {
    reference::HostTensor row(type.dtype, {*length});
    for (int64_t k = 0; k < *length; ++k) row.set(k, Scalar::from_int(type.dtype, random.below(8)));
    return {
        draft.graph().constant({type.dtype, {*length}}, {row.bytes().begin(), row.bytes().end()}),
        kSmall};
  }
  Expr position;
  for (const Expr& index : identity_index(type.shape)) {
    position = position + index * random.below(4);
  }
  return cast_to(draft, {draft.graph().iota(floor_mod(position, 7), type.shape), kSmall},
                 type.dtype);
}

Value new_operand(Draft& draft, TensorType type) {
  Random& random = draft.random();
  if (random.one_in(3)) {
    const DType made_in = holds_integers(type.dtype) ? type.dtype : DType::I32;
    return cast_to(draft, small_constant(draft, {made_in, type.shape}), type.dtype);
  }
  if (random.one_in(2)) {
    for (const int axis : random.subset(type.shape.size())) type.shape[axis] = 1;
  }
  return draft.any_input(type);
}

}  // namespace

Value small_integers(Draft& draft, const Value& x) {
  if (x.bound <= kSmall) return x;
  const NodeId integers = draft.graph().cast(x.node, DType::I32);
  const NodeId small = with_number(draft, Op::Rem, integers, kSmall + 1);
  return {draft.graph().cast(small, draft.dtype(x)), kSmall};
}

Value cast_to(Draft& draft, const Value& x, DType type) {
  const DType from = draft.dtype(x);
  if (from == type) return x;
  if (!is_number(from)) {
    return cast_to(draft, {draft.graph().bitcast(x.node, info(from).storage)}, type);
  }
  if (!is_number(type)) {
    return {draft.graph().bitcast(cast_to(draft, x, info(type).storage).node, type)};
  }
  return bounded(draft, draft.graph().cast(x.node, type), x.bound);
}

Value operand_of_type(Draft& draft, const TensorType& type) {
  std::vector<Value> earlier;
  for (const Value& value : draft.kept()) {
    if (value.exact() && stretches(draft.shape(value), type.shape)) earlier.push_back(value);
  }
  Value value = earlier.empty() || draft.random().one_in(2)
                    ? new_operand(draft, type)
                    : cast_to(draft, draft.random().pick(earlier), type.dtype);
  value.node = draft.apply("broadcast", {value.node}, {{"shape", type.shape}});
  return value;
}

std::optional<Value> random_map(Draft& draft, const Value& x) {
  Random& random = draft.random();
  const DType type = draft.dtype(x);
  if (random.one_in(12) || !has_arithmetic(type)) return select(draft, x);
  if (is_complex(type)) return complex_map(draft, x);
  if (!x.exact()) return inexact_map(draft, x);
  const bool rounds_freely = is_float(type) && random.one_in(5);
  std::vector<Op> ops;
  for (const Op op : all_ops()) {
    const OpInfo& row = info(op);
    if (row.form == Form::Legalized) continue;
    const bool is_math_function = is_float(type) && row.form == Form::Expanded;
    const bool suits = row.operands != Operands::Any && accepts(row.operands, type);
    if (suits && is_math_function == rounds_freely) ops.push_back(op);
  }
  if (rounds_freely) return math_function(draft, random.pick(ops), x);
  const bool plain = type != DType::Bool && random.one_in(3);
  return exact_map(draft, plain ? random.one_of({Op::Add, Op::Sub, Op::Mul}) : random.pick(ops), x);
}

std::optional<Value> random_cast(Draft& draft, const Value& x) {
  const DType from = draft.dtype(x);
  if (!x.exact()) {
    if (!has_error_to_spare(draft, x)) return std::nullopt;
    const DType to = draft.random().one_of({DType::F32, DType::BF16});
    return Value{.node = draft.graph().cast(x.node, to), .error = x.error + epsilon(to)};
  }
  const DType to = draft.any_dtype();
  if (type_error(Op::Bitcast, std::array{from}, to) || !draft.random().one_in(3)) {
    return cast_to(draft, x, to);
  }
  // The bits of a computed float are not fixed where it is a zero or a NaN.
  const Value source = is_float(from) ? draft.wild_input({from, draft.shape(x)}) : x;
  return Value{draft.graph().bitcast(source.node, to)};
}

std::optional<Value> random_reduction(Draft& draft, const Value& x) {
  Random& random = draft.random();
  return Reducer(draft, x).reduce(random.one_in(3) ? Reduction::Sum : random.pick(all_reductions()),
                                  x);
}

std::optional<Value> random_normalization(Draft& draft, const Value& x) {
  if (!x.exact() || !accepts(Operands::Numeric, draft.dtype(x))) return std::nullopt;
  if (draft.random().one_in(3)) return softmax(draft, x);
  Reducer reducer(draft, x);
  const std::optional<Value> statistic = reducer.reduce(draft.random().pick(all_reductions()), x);
  if (!statistic) return std::nullopt;
  if (draft.random().one_in(2)) draft.keep(*statistic);
  if (!statistic->exact()) return taken_from(reducer.spread(statistic->node), {*statistic});
  const Value same_type = cast_to(draft, *statistic, draft.dtype(x));
  const NodeId centred = draft.graph().map(Op::Sub, {x.node, reducer.spread(same_type.node)});
  return bounded(draft, centred, x.bound + same_type.bound);
}

}  // namespace frit::impl::testing
