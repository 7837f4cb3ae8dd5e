#include "ops/sliding.hpp"

#include <algorithm>
#include <iterator>

#include "ops/creation.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// What stands for `slack`, the room that the first window leaves, where that may be negative.
Expr slack_of_short_axis(Graph& graph, const Expr& slack, const Expr& stride,
                         const std::string& message) {
  const Expr towards_zero = min(slack + stride - 1, 0);
  if (slack.complexity() <= 1 || stride == 1) return max(slack, towards_zero);
  // Naming a long formula twice would double it in each layer, all for a result without elements.
  require_nonnegative(graph, towards_zero, message);
  return max(slack, 0);
}

}  // namespace

std::vector<Window> windows_of(Value x, const Shape& size, const Sliding& sliding) {
  const auto count = static_cast<int>(size.size());
  require(count > 0 && count <= x.rank(), Status::InvalidShape,
          "a window of shape {} does not slide over {} axes", size, x.rank());
  std::vector<Window> windows;
  for (int axis = 0; axis < count; ++axis) {
    const auto entry = [&](std::string_view name, const Shape& list) {
      require(list.size() == 1 || list.size() == size.size(), Status::InvalidShape,
              "{} is {}, and needs one entry or {}", name, list, count);
      return list[list.size() == 1 ? 0 : axis];
    };
    const Window window{x.size(x.rank() - count + axis), size[axis],
                        entry("stride", sliding.stride), entry("dilation", sliding.dilation),
                        entry("before", sliding.before), entry("after", sliding.after)};
    require_nonnegative(x.graph(), min(window.size, min(window.stride, window.dilation)) - 1,
                        fmt::format("size {}, stride {} and dilation {} must be positive",
                                    window.size, window.stride, window.dilation));
    windows.push_back(window);
  }
  return windows;
}

Shape step_counts(Graph& graph, std::span<const Window> windows, const Sliding& sliding) {
  Shape counts;
  for (const Window& window : windows) {
    const Expr padded = window.before + window.length + window.after;
    const std::string message =
        fmt::format("a window of {} does not fit in size {}", window.reach(), padded);
    Expr slack = padded - window.reach() + (sliding.partial ? window.stride - 1 : 0);
    if (sliding.allows_short_axes && !sliding.partial) {
      slack = slack_of_short_axis(graph, slack, window.stride, message);
    }
    require_nonnegative(graph, slack + (sliding.allows_short_axes ? window.stride : 0), message);
    const Expr count = floor_div(slack, window.stride) + 1;
    const Expr starting_inside = ceil_div(window.before + window.length, window.stride);
    counts.push_back(sliding.partial ? min(count, starting_inside) : count);
  }
  return counts;
}

Exprs joined(std::initializer_list<Exprs> parts) {
  Exprs all;
  for (const Exprs& part : parts) std::ranges::copy(part, std::back_inserter(all));
  return all;
}

Exprs part_of(std::span<const Expr> all, size_t first, size_t count) {
  const std::span<const Expr> part = all.subspan(first, count);
  return {part.begin(), part.end()};
}

Value padded_view(Value x, const Shape& shape, prim::View view) {
  if (std::ranges::count(shape, Expr(0)) > 0) return full(x.graph(), view.fill.value(), shape);
  return {x.graph(), x.graph().view(x.id(), shape, std::move(view))};
}

Value slide(Value x, std::span<const Window> windows, const Sliding& sliding, Scalar fill) {
  const size_t others = x.rank() - windows.size();
  Shape shape = joined({part_of(x.shape(), 0, others), step_counts(x.graph(), windows, sliding)});
  for (const Window& window : windows) shape.push_back(window.size);
  const Index index = identity_index(shape);
  Index map = part_of(index, 0, others);
  for (const Window& window : windows) {
    map.push_back(window.coordinate(index[map.size()], index[map.size() + windows.size()]));
  }
  return padded_view(x, shape, {std::move(map), fill});
}

Scalar zero_like(Value x) {
  return Scalar::from_int(x.dtype(), 0);
}

}  // namespace frit::impl::ops
