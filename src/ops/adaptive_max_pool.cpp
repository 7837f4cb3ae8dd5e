#include "ops/adaptive_max_pool.hpp"

#include <algorithm>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {

Maxima adaptive_max_pool(Value x, const Shape& result) {
  Graph& graph = x.graph();
  const auto count = static_cast<int>(result.size());
  require(count > 0 && count <= x.rank(), Status::InvalidShape,
          "{} axes cannot be pooled to the shape {}", x.rank(), result);
  const int others = x.rank() - count;
  Shape pooled = x.shape();
  std::ranges::copy(result, pooled.begin() + others);
  if (std::ranges::count(pooled, Expr(0)) > 0) {
    return {broadcast(constant(x, 0), pooled), full(graph, 0, DType::I64, pooled)};
  }
  const auto length = [&](int axis) { return x.size(others + axis); };
  const auto first = [&](int axis, const Index& index) {
    return floor_div(index[others + axis] * length(axis), result[axis]);
  };
  const auto last = [&](int axis, const Index& index) {
    return floor_div(((index[others + axis] + 1) * length(axis)) - 1, result[axis]);
  };

  // All windows get the size of the longest. The others repeat their last element.
  Shape window;
  for (int axis = 0; axis < count; ++axis) {
    const bool is_even = floor_mod(length(axis), result[axis]) == 0;
    window.push_back(ceil_div(length(axis), result[axis]) + (is_even ? 0 : 1));
  }
  Shape shape = pooled;
  shape.insert(shape.end(), window.begin(), window.end());
  const Index index = identity_index(shape);
  Index source(index.begin(), index.begin() + others);
  for (int axis = 0; axis < count; ++axis) {
    source.push_back(min(first(axis, index) + index[x.rank() + axis], last(axis, index)));
  }
  const Maxima in_window = max_pool(view(x, shape, std::move(source)), window, {});

  const auto number = [&](const Expr& value) { return iota(graph, value, pooled); };
  const Value best = reshape(in_window.positions, pooled);
  const Index place = identity_index(pooled);
  const Strides place_values = contiguous_strides(window);
  Value position = constant(best, 0);
  for (int axis = 0; axis < count; ++axis) {
    const Value tap = map(Op::Rem, {best / number(place_values[axis]), number(window[axis])});
    position = (position * number(length(axis))) +
               map(Op::Min, {number(first(axis, place)) + tap, number(last(axis, place))});
  }
  return {reshape(in_window.values, pooled), position};
}

}  // namespace frit::impl::ops
