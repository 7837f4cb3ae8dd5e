// The steps of a random graph that decide at run time.
#include <algorithm>
#include <numeric>

#include "helpers/random_draft.hpp"
#include "ops/control.hpp"

namespace frit::impl::testing {
namespace {

constexpr int64_t kMostIterations = 3;

using Numbers = std::vector<int64_t>;

Numbers up_to(int64_t last) {
  Numbers numbers(last + 1);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

ops::Value operand(Draft& draft, const Value& value) {
  return {draft.graph(), value.node};
}

TensorType type_of(Draft& draft, const Value& value) {
  return draft.graph()[value.node].type;
}

/// The last exact value, or sometimes an earlier one.
Value pick_exact(Draft& draft) {
  std::vector<Value> exact;
  std::ranges::copy_if(draft.kept(), std::back_inserter(exact), &Value::exact);
  return draft.random().one_in(3) ? draft.random().pick(exact) : exact.back();
}

/// A value of `type` that repeats the elements of `x`, which is exact.
Value fitted(Draft& draft, const Value& x, const TensorType& type) {
  const Value cast = cast_to(draft, x, type.dtype);
  if (draft.shape(x) == type.shape) return {cast.node};
  Graph& graph = draft.graph();
  const Expr count = element_count(draft.shape(x));
  const NodeId row = draft.apply("reshape", {cast.node}, {{"shape", Shape{count}}});
  const NodeId never_empty =
      graph.concat(std::vector{row, graph.fill(Scalar::from_bits(type.dtype, 1), {1})}, 0);
  Expr position;
  for (const Expr& index : identity_index(type.shape)) position = (3 * position) + index;
  const NodeId indices = graph.iota(floor_mod(position, count + 1), type.shape);
  return {graph.gather(never_empty, std::vector{indices}, {prim::kIndexed})};
}

/// An i64 of rank 0 in [0, kMostIterations] that depends on data.
ops::Value small_number(Draft& draft) {
  Graph& graph = draft.graph();
  const NodeId any = fitted(draft, pick_exact(draft), {DType::I64}).node;
  const NodeId mask = graph.fill(Scalar::from_int(DType::I64, kMostIterations), {});
  return {graph, graph.map(Op::And, {any, mask})};
}

ops::Value is_below(Draft& draft, ops::Value number, int64_t limit) {
  Graph& graph = draft.graph();
  return {graph,
          graph.map(Op::Lt, {number.id(), graph.fill(Scalar::from_int(DType::I64, limit), {})})};
}

Expr measured_size(Draft& draft) {
  const int64_t most = draft.random().one_of({kMostIterations, kUnboundedAbove});
  const Expr size =
      ops::measure_anew(small_number(draft), {.name = "m", .max = most, .hint = 2})[0];
  draft.add_computed(size, [](const Draft::Evaluate&) { return up_to(kMostIterations); });
  return size;
}

/// A size in [0, kMostIterations]: a constant, a formula of others, or one that depends on data.
Expr small_size(Draft& draft) {
  if (draft.random().one_in(3)) return measured_size(draft);
  return floor_mod(draft.any_size(40), kMostIterations + 1);
}

/// Takes a few steps from `x`, and gives the last exact value.
Value grown_from(Draft& draft, const Value& x) {
  draft.keep(x);
  grow_with_control(draft, 3);
  return pick_exact(draft);
}

/// `type`, perhaps with other sizes.
TensorType resized(Draft& draft, TensorType type) {
  for (Expr& size : type.shape) {
    if (draft.random().one_in(4)) size = draft.any_size(std::max<int64_t>(draft.most(size), 1));
  }
  return type;
}

/// Offers a result, whose new sizes are those of one of `shapes`.
Value keep_result(Draft& draft, ops::Value result, const std::vector<Shape>& shapes) {
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (!draft.is_unknown(result.size(axis))) continue;
    draft.add_computed(result.size(axis), [&](const Draft::Evaluate& value_of) {
      Numbers sizes;
      for (const Shape& shape : shapes) sizes.push_back(value_of(shape[axis]));
      return sizes;
    });
  }
  const Value value{result.id()};
  if (draft.affordable(result.shape())) draft.keep(value);
  return value;
}

/// One value that a loop carries. If it has a `growth`, it gains that along its first axis.
struct Carried {
  Value initial;
  int64_t growth = 0;
  Value current;

  [[nodiscard]] Shape shape_after(Draft& draft, const Expr& iterations) const {
    Shape shape = draft.shape(initial);
    if (growth > 0) shape[0] = shape[0] + (growth * iterations);
    return shape;
  }
};

Value next_value(Draft& draft, const Carried& carried) {
  const TensorType type = type_of(draft, carried.current);
  Value next = carried.current;
  if (draft.random().one_in(4)) {
    next = random_scatter(draft, next).value_or(next);  // The loop may write this in place.
  } else if (!draft.random().one_in(8)) {
    next = fitted(draft, grown_from(draft, next), type);
  }
  if (carried.growth == 0) return next;
  TensorType gain = type;
  gain.shape[0] = carried.growth;
  return {draft.graph().concat(std::vector{next.node, fitted(draft, next, gain).node}, 0)};
}

}  // namespace

std::optional<Value> random_measure(Draft& draft, const Value& x) {
  const Shape shape = draft.shape(x);
  if (shape.empty() || !draft.may_compute_sizes()) return std::nullopt;
  const Expr axis = draft.random().below(std::ssize(shape));
  const char* end = draft.random().one_of({"start", "stop"});
  return taken_from(draft.apply("slice", {x.node}, {{"axis", axis}, {end, measured_size(draft)}}),
                    {x});
}

std::optional<Value> random_branch(Draft& draft, const Value& x) {
  if (!x.exact() || !draft.may_compute_sizes()) return std::nullopt;
  Random& random = draft.random();
  const Expr condition = random.one_in(2)
                             ? ops::measure_truth(is_below(draft, small_number(draft), 2))
                             : small_size(draft) - 1;
  const ops::Opener first = ops::begin_branch(draft.graph(), condition);
  const Draft::Mark before = draft.mark();
  std::vector<ops::Value> firsts;
  for (int64_t count = random.between(1, 2); count > 0; --count) {
    firsts.push_back(operand(draft, grown_from(draft, x)));
  }
  draft.forget_since(before);
  const ops::Opener second = ops::otherwise(first, firsts);
  std::vector<ops::Value> seconds;
  for (const ops::Value& model : firsts) {
    const Value value = grown_from(draft, x);
    const TensorType type = draft.known_before(before, {model.dtype(), model.shape()});
    seconds.push_back(operand(draft, fitted(draft, value, resized(draft, type))));
  }
  draft.forget_since(before);
  Value last;
  for (size_t k = 0; const ops::Value& result : ops::end_branch(second, seconds)) {
    last = keep_result(draft, result, {firsts[k].shape(), seconds[k].shape()});
    ++k;
  }
  return last;
}

std::optional<Value> random_loop(Draft& draft, const Value& x) {
  if (!x.exact() || !draft.may_compute_sizes()) return std::nullopt;
  Random& random = draft.random();
  Graph& graph = draft.graph();
  std::vector<Carried> carried{{x}};
  while (carried.size() < 3 && random.one_in(2)) carried.push_back({pick_exact(draft)});
  const bool is_conditional = random.one_in(3);
  const std::optional<Expr> count =
      is_conditional && random.one_in(2) ? std::nullopt : std::optional(small_size(draft));
  std::optional<ops::Value> starts;
  if (is_conditional) starts = is_below(draft, small_number(draft), kMostIterations);

  const Draft::Mark before = draft.mark();
  const auto [loop, counter] = ops::begin_loop(graph, count);
  draft.add_computed(counter, [&](const Draft::Evaluate& value_of) {
    return up_to(std::max<int64_t>(value_of(count.value_or(kMostIterations)), 1) - 1);
  });
  if (starts) std::ignore = ops::carry(loop, *starts);
  for (Carried& each : carried) {
    if (!draft.shape(each.initial).empty() && random.one_in(3)) each.growth = random.between(1, 2);
    const ops::Value current = ops::carry(loop, operand(draft, each.initial),
                                          each.growth > 0 ? ops::Axes{0} : ops::Axes{});
    each.current = keep_result(draft, current, {each.shape_after(draft, counter)});
  }

  std::vector<ops::Value> given;
  for (const Carried& each : carried) given.push_back(operand(draft, next_value(draft, each)));
  for (int64_t stacks = random.below(3); stacks > 0; --stacks) {
    const Value entry = pick_exact(draft);
    TensorType type = draft.known_before(before, type_of(draft, entry));
    if (is_packed(type.dtype)) type.dtype = DType::I8;
    given.push_back(operand(draft, fitted(draft, entry, type)));
  }
  if (is_conditional) {
    const ops::Value has_more =
        is_below(draft, {graph, graph.iota(counter + 1, {})}, kMostIterations);
    const ops::Value wants_more = is_below(draft, small_number(draft), kMostIterations);
    given.emplace(given.begin(), graph, graph.map(Op::And, {has_more.id(), wants_more.id()}));
  }
  draft.forget_since(before);

  const std::vector<ops::Value> results = ops::end_loop(loop, given, is_conditional);
  Value last;
  for (size_t k = 0; const ops::Value& result : std::span(results).subspan(is_conditional)) {
    std::vector<Shape> shapes;
    for (const int64_t iterations : up_to(kMostIterations)) {
      Shape& shape = shapes.emplace_back(
          k < carried.size() ? carried[k].shape_after(draft, iterations) : result.shape());
      if (k >= carried.size()) shape[0] = iterations;
    }
    last = keep_result(draft, result, shapes);
    ++k;
  }
  return last;
}

}  // namespace frit::impl::testing
