#include "ops/pooling.hpp"

#include <algorithm>
#include <functional>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/phases.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// Narrow positions fill as many lanes as the elements do.
DType position_type(const Shape& shape) {
  return element_count(shape).bounds().max <= INT32_MAX ? DType::I32 : DType::I64;
}

Value row_major_positions(Graph& graph, const Shape& shape) {
  return cast(iota(graph, flatten(identity_index(shape), shape), shape), position_type(shape));
}

/// For each window of `taps`, the row-major position of its first maximum. As in PyTorch, whose
/// gradient goes to that element, it is the last of several NaNs.
Value chosen_taps(Value taps, const Shape& window) {
  const int first = taps.rank() - static_cast<int>(window.size());
  const Axes axes = axis_range(first, taps.rank());
  const Value first_maximum = reduce(Reduction::ArgMax, taps, axes);
  if (!is_float(taps.dtype())) return first_maximum;
  const Value position = row_major_positions(taps.graph(), window);
  const Value last_nan =
      reduce(Reduction::Max, select(isnan(taps), position, constant(position, 0)), axes);
  return map(Op::Max, {first_maximum, cast(last_nan, DType::I64)});
}

/// The mean over the last `count` axes of `windows`. `elements` gives how many count at an index.
Value window_means(Value windows, int count, const std::function<Expr(const Index&)>& elements) {
  const Value terms = windows.dtype() == DType::I64 ? windows : widen(windows);
  const Value sums =
      reduce(Reduction::Sum, terms, axis_range(windows.rank() - count, windows.rank()));
  const Shape steps = part_of(sums.shape(), sums.rank() - count);
  const Value divisor = iota(sums.graph(), elements(identity_index(steps)), steps);
  return cast(sums / cast(divisor, sums.dtype()), windows.dtype());
}

Expr divisor_at(const Index& steps, std::span<const Window> windows, const Averaging& averaging) {
  Expr product = 1;
  for (size_t axis = 0; const Window& window : windows) {
    const Expr start = window.coordinate(steps[axis++], 0);
    const Expr low = averaging.counts_padding ? -window.before : 0;
    const Expr high = window.length + (averaging.counts_padding ? window.after : 0);
    const Expr first_tap = max(ceil_div(low - start, window.dilation), 0);
    const Expr end_tap = min(ceil_div(high - start, window.dilation), window.size);
    product = product * (end_tap - first_tap);
  }
  return averaging.divisor.value_or(product);
}

/// The windows over `image` for whose results `gradient` has an element each.
std::vector<Window> windows_behind(Value gradient, const Shape& image, const Shape& size,
                                   const Sliding& sliding) {
  Graph& graph = gradient.graph();
  require(image.size() == size.size() && std::ssize(size) <= gradient.rank(), Status::InvalidShape,
          "a gradient of shape {} is not that of windows of shape {} in an image of shape {}",
          gradient.shape(), size, image);
  std::vector<Window> windows = windows_of(full(graph, Scalar(), image), size, sliding);
  int axis = gradient.rank() - static_cast<int>(size.size());
  for (const Expr& count : step_counts(graph, windows, sliding)) {
    require_equal(graph, gradient.size(axis++), count);
  }
  return windows;
}

}  // namespace

Maxima max_pool(Value x, const Shape& size, const Sliding& sliding) {
  require_accepted(Operands::Ordered, x.dtype());
  const std::vector<Window> windows = windows_of(x, size, sliding);
  const Value taps = slide(x, windows, sliding, Scalar::lowest(x.dtype()));
  const Axes axes = axis_range(x.rank(), taps.rank());
  const Value best = chosen_taps(taps, size);

  Graph& graph = x.graph();
  const auto number = [&](const Expr& value) { return full(graph, value, DType::I64, {}); };
  const Index index = identity_index(best.shape());
  const Strides place_values = contiguous_strides(size);
  Value position = number(0);
  for (size_t axis = 0; const Window& window : windows) {
    const Value tap = map(Op::Rem, {best / number(place_values[axis]), number(window.size)});
    const Expr start = window.coordinate(index[x.rank() - windows.size() + axis++], 0);
    // The padding only wins a tie, and then the window's first element is as good.
    const Expr first_inside = max(start, floor_mod(start, window.dilation));
    const Value chosen = iota(graph, start, best.shape()) + (tap * number(window.dilation));
    position = (position * number(window.length)) +
               map(Op::Max, {chosen, iota(graph, first_inside, best.shape())});
  }
  return {reduce(Reduction::Max, taps, axes), position};
}

Value avg_pool(Value x, const Shape& size, const Sliding& sliding, const Averaging& averaging) {
  const std::vector<Window> windows = windows_of(x, size, sliding);
  return window_means(slide(x, windows, sliding, zero_like(x)), static_cast<int>(windows.size()),
                      [&](const Index& steps) { return divisor_at(steps, windows, averaging); });
}

Value adaptive_avg_pool(Value x, const Shape& result) {
  const auto count = static_cast<int>(result.size());
  require(count > 0 && count <= x.rank(), Status::InvalidShape,
          "{} axes cannot be pooled to the shape {}", x.rank(), result);
  const int others = x.rank() - count;
  const auto start = [&](int axis, const Expr& step) {
    return floor_div(step * x.size(others + axis), result[axis]);
  };
  const auto length = [&](int axis, const Expr& step) {
    return ceil_div((step + 1) * x.size(others + axis), result[axis]) - start(axis, step);
  };
  Shape shape = joined({part_of(x.shape(), 0, others), result});
  if (std::ranges::count(shape, Expr(0)) > 0) return full(x.graph(), zero_like(x), shape);
  for (int axis = 0; axis < count; ++axis) {
    const Expr& whole = x.size(others + axis);
    const bool is_even = floor_mod(whole, result[axis]) == 0;
    shape.push_back(ceil_div(whole, result[axis]) + (is_even ? 0 : 1));
  }
  const Index index = identity_index(shape);
  prim::View view{part_of(index, 0, others), zero_like(x)};
  for (int axis = 0; axis < count; ++axis) {
    const Expr& tap = index[x.rank() + axis];
    view.map.push_back(start(axis, index[others + axis]) + tap);
    view.conditions.push_back(length(axis, index[others + axis]) - 1 - tap);
  }
  return window_means(padded_view(x, shape, std::move(view)), count, [&](const Index& steps) {
    Expr product = 1;
    for (int axis = 0; axis < count; ++axis) product = product * length(axis, steps[axis]);
    return product;
  });
}

Value max_pool_gradient(Value gradient, Value positions, const Shape& image, const Shape& size,
                        const Sliding& sliding) {
  require_accepted(Operands::Integer, positions.dtype());
  const std::vector<Window> windows = windows_behind(gradient, image, size, sliding);
  const Value own = row_major_positions(gradient.graph(), image);
  const Value winners = cast(broadcast(positions, gradient.shape()), own.dtype());
  const Value chosen = covering(winners, windows, Taps::Shared, zero_like(own));
  const Value shares = covering(gradient, windows, Taps::Shared, zero_like(gradient));
  const Value pixel = broadcast_from(own, chosen.shape(), gradient.rank() - own.rank());
  const Value terms = select(map(Op::Eq, {chosen, pixel}), shares, constant(shares, 0));
  return reduce(Reduction::Sum, terms, axis_range(gradient.rank(), terms.rank()));
}

Value avg_pool_gradient(Value gradient, const Shape& image, const Shape& size,
                        const Sliding& sliding, const Averaging& averaging) {
  const std::vector<Window> windows = windows_behind(gradient, image, size, sliding);
  const Shape steps = part_of(gradient.shape(), gradient.rank() - windows.size());
  const Value divisors =
      iota(gradient.graph(), divisor_at(identity_index(steps), windows, averaging), steps);
  const Value wide = widen(gradient);
  const Value shares = wide / cast(divisors, wide.dtype());
  const Value terms = covering(shares, windows, Taps::Shared, zero_like(shares));
  const Value sums = reduce(Reduction::Sum, terms, axis_range(gradient.rank(), terms.rank()));
  return cast(sums, gradient.dtype());
}

}  // namespace frit::impl::ops
