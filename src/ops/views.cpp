#include "ops/views.hpp"

#include <algorithm>

#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::ops {
namespace {

using Sizes = std::span<const Expr>;

/// Replaces the -1 in `shape`, if there is one, so that it holds `count` elements.
void infer_size(Shape& shape, const Expr& count) {
  const auto unknown = std::ranges::find(shape, Expr(-1));
  if (unknown == shape.end()) return;
  require(std::ranges::count(shape, Expr(-1)) == 1, Status::InvalidShape,
          "shape {} has more than one size of -1", shape);
  const Expr known = -element_count(shape);
  require(known != 0, Status::InvalidShape, "the -1 in shape {} could be any size", shape);
  *unknown = floor_div(count, known);
}

/// The fewest leading axes of `from` and of `to` that hold as many elements as each other.
std::pair<size_t, size_t> leading_group(Sizes from, Sizes to) {
  if (!from.empty() && from.front() == 1) return {1, 0};
  if (!to.empty() && to.front() == 1) return {0, 1};
  for (size_t from_axes = 1; from_axes <= from.size(); ++from_axes) {
    const Expr count = element_count(from.first(from_axes));
    for (size_t to_axes = 1; to_axes <= to.size(); ++to_axes) {
      if (count == element_count(to.first(to_axes))) return {from_axes, to_axes};
    }
  }
  return {from.size(), to.size()};
}

/// Works group by group, so that axes which neither split nor merge keep a plain coordinate.
Index reshape_map(Sizes from, Sizes to) {
  const Index result_index = identity_index(to);
  Sizes index = result_index;
  Index map;
  while (!from.empty()) {
    const auto [from_axes, to_axes] = leading_group(from, to);
    const Expr position = flatten(index.first(to_axes), to.first(to_axes));
    std::ranges::copy(unflatten(position, from.first(from_axes)), std::back_inserter(map));
    from = from.subspan(from_axes);
    to = to.subspan(to_axes);
    index = index.subspan(to_axes);
  }
  return map;
}

/// Whether `size` is 1 and broadcasts to `target`, in all the calls that the graph is for.
bool stretches(Graph& graph, const Expr& size, const Expr& target) {
  if (size.is_constant() || size == target || target == 1) return size == 1;
  const auto fact = [&] { return fmt::format("size {} broadcasts to {}", size, target); };
  // Such a size, as of a slice of one element, is 0 only where the tensors are empty.
  if (provably_le(size, 1) && holds(graph, size - min(target, 1), /*usually=*/true, fact())) {
    return true;
  }
  // Without an example, the requirement that the sizes are equal rules the case out.
  if (!graph.example_value(size) || !graph.example_value(target)) return false;
  const Expr is_one_alone = min(equality(size, 1), -equality(target, 1) - 1);
  return holds(graph, is_one_alone, /*usually=*/false, fact());
}

/// Whether only a run can tell if one of the sizes is 1. No variant can be made for a computed
/// size, so the graph has to serve both cases.
bool may_stretch_in_a_run(const Graph& graph, const Expr& a, const Expr& b) {
  const auto is_computed = [&](const Expr& size) {
    return graph.scopes().has_computed_sizes(size);
  };
  const auto may_be_one = [](const Expr& size) {
    return !size.is_constant() && size.bounds().min <= 1 && known_divisor(size) == 1;
  };
  return a != b && (is_computed(a) || is_computed(b)) && (may_be_one(a) || may_be_one(b));
}

void require_broadcasts(Graph& graph, const Expr& size, const Expr& target) {
  require_nonnegative(graph, max(equality(size, 1), equality(size, target)),
                      fmt::format("size {} does not broadcast to {}", size, target));
}

}  // namespace

Value view(Value x, const Shape& shape, Index map) {
  // The map of an empty view may divide by zero.
  if (std::ranges::count(shape, Expr(0)) > 0) {
    return full(x.graph(), Scalar::from_bits(x.dtype(), 0), shape);
  }
  return {x.graph(), x.graph().view(x.id(), shape, {.map = std::move(map)})};
}

Expr broadcast_size(Graph& graph, const Expr& a, const Expr& b) {
  if (stretches(graph, b, a)) return a;
  if (stretches(graph, a, b)) return b;
  if (!may_stretch_in_a_run(graph, a, b)) return require_equal(graph, a, b);
  const Expr is_one = max(equality(a, 1) + 1, 0);
  Expr both = a.is_constant() ? a : b;
  if (!both.is_constant()) {
    both = name_size(graph, a + (is_one * (b - a)), std::max(estimate(a), estimate(b)));
  }
  require_broadcasts(graph, a, both);
  require_broadcasts(graph, b, both);
  return both;
}

Expr broadcast_coordinate(Graph& graph, const Expr& size, const Expr& target, const Expr& index) {
  if (stretches(graph, size, target)) return 0;
  if (size.is_constant() || !may_stretch_in_a_run(graph, size, target)) {
    require_equal(graph, size, target);
    return index;
  }
  require_broadcasts(graph, size, target);
  return min(index, size - 1);
}

Shape broadcast_shape(std::span<const Value> values) {
  Shape shape;
  for (const Value& value : values) {
    const Shape other = value.shape();
    if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
    auto size = shape.end() - std::ssize(other);
    for (const Expr& own : other) {
      *size = broadcast_size(value.graph(), *size, own);
      ++size;
    }
  }
  return shape;
}

Value broadcast(Value x, const Shape& shape) {
  require(x.rank() <= std::ssize(shape), Status::InvalidShape,
          "shape {} has more axes than {}, which it should broadcast to", x.shape(), shape);
  return broadcast_from(x, shape, static_cast<int>(shape.size()) - x.rank());
}

Value broadcast_from(Value x, const Shape& shape, int first_axis) {
  const Index index = identity_index(shape);
  Index map(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    map[axis] = broadcast_coordinate(x.graph(), x.size(axis), shape.at(first_axis + axis),
                                     index[first_axis + axis]);
  }
  return view(x, shape, std::move(map));
}

Value reshape(Value x, Shape shape) {
  const Expr count = element_count(x.shape());
  const Shape given = shape;
  infer_size(shape, count);
  const Expr surplus = count - element_count(shape);
  const std::string message = fmt::format("shape {} does not hold {} elements", given, count);
  require_nonnegative(x.graph(), surplus, message);
  require_nonnegative(x.graph(), -surplus, message);
  return view(x, shape, reshape_map(x.shape(), shape));
}

Value flattened(Value x) {
  return reshape(x, {element_count(x.shape())});
}

Value permute(Value x, const Axes& axes) {
  require(std::ssize(axes) == x.rank(), Status::InvalidShape,
          "axes [{}] are not an order of {} axes", join(axes), x.rank());
  Shape shape;
  Index map(x.rank());
  for (const int axis : resolve_axes(axes, x.rank())) {
    map[axis] = Expr::index(static_cast<int>(shape.size()), x.size(axis));
    shape.push_back(x.size(axis));
  }
  return view(x, shape, std::move(map));
}

Value move_axis(Value x, int64_t from, int64_t to) {
  const int moved = resolve_axis(from, x.rank());
  Axes order = axis_range(0, x.rank());
  order.erase(order.begin() + moved);
  order.insert(order.begin() + resolve_axis(to, x.rank()), moved);
  return permute(x, order);
}

Value swap_axes(Value x, int64_t first, int64_t second) {
  Axes order = axis_range(0, x.rank());
  std::swap(order[resolve_axis(first, x.rank())], order[resolve_axis(second, x.rank())]);
  return permute(x, order);
}

Value squeeze(Value x, const Axes& axes) {
  const std::vector<int> removed = resolve_axes(axes, x.rank());
  Shape shape;
  Index map(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(removed, axis) > 0) {
      require_equal(x.graph(), x.size(axis), 1);
    } else {
      map[axis] = Expr::index(static_cast<int>(shape.size()), x.size(axis));
      shape.push_back(x.size(axis));
    }
  }
  return view(x, shape, std::move(map));
}

Value unsqueeze(Value x, const Axes& axes) {
  std::vector<int> added = resolve_axes(axes, x.rank() + static_cast<int>(axes.size()));
  std::ranges::sort(added);
  Shape shape = x.shape();
  for (const int axis : added) shape.insert(shape.begin() + axis, 1);
  return view(x, shape, reshape_map(x.shape(), shape));
}

Value flip(Value x, const Axes& axes) {
  Index map = identity_index(x.shape());
  for (const int axis : resolve_axes(axes, x.rank())) map[axis] = x.size(axis) - 1 - map[axis];
  return view(x, x.shape(), std::move(map));
}

Value roll(Value x, int64_t axis, const Expr& shift) {
  const int along = resolve_axis(axis, x.rank());
  Index map = identity_index(x.shape());
  map[along] = floor_mod(map[along] - shift, x.size(along));
  return view(x, x.shape(), std::move(map));
}

Value tile(Value x, const Shape& repeats) {
  require(std::ssize(repeats) == x.rank(), Status::InvalidShape,
          "repeats {} do not have one entry for each of {} axes", repeats, x.rank());
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    require_nonnegative(x.graph(), repeats[axis],
                        fmt::format("it repeats {} times", repeats[axis]));
    shape[axis] = shape[axis] * repeats[axis];
  }
  Index map = identity_index(shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] != 1) map[axis] = floor_mod(map[axis], x.size(axis));
  }
  return view(x, shape, std::move(map));
}

Value diagonal(Value x, int64_t row_axis, int64_t column_axis, const Expr& offset) {
  const std::vector<int> plane = resolve_axes({row_axis, column_axis}, x.rank());
  Shape shape;
  Index map(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(plane, axis) > 0) continue;
    map[axis] = Expr::index(static_cast<int>(shape.size()), x.size(axis));
    shape.push_back(x.size(axis));
  }
  const Expr first_row = max(-offset, 0);
  const Expr first_column = max(offset, 0);
  shape.push_back(max(min(x.size(plane[0]) - first_row, x.size(plane[1]) - first_column), 0));
  const Expr along = identity_index(shape).back();
  map[plane[0]] = first_row + along;
  map[plane[1]] = first_column + along;
  return view(x, shape, std::move(map));
}

Value windows(Value x, int64_t axis, const Expr& size, const Expr& step, const Expr& dilation) {
  const int along = resolve_axis(axis, x.rank());
  require_nonnegative(x.graph(), min(step, dilation) - 1,
                      fmt::format("step {} and dilation {} must be positive", step, dilation));
  const Expr reach = (dilation * (size - 1)) + 1;
  require_nonnegative(x.graph(), x.size(along) - reach,
                      fmt::format("a window of {} does not fit in size {}", reach, x.size(along)));
  Shape shape = x.shape();
  shape[along] = floor_div(x.size(along) - reach, step) + 1;
  shape.push_back(size);
  Index map = identity_index(shape);
  map[along] = (step * map[along]) + (dilation * map.back());
  map.pop_back();
  return view(x, shape, std::move(map));
}

Value as_strided(Value x, const Shape& shape, const Strides& strides, const Expr& offset) {
  require(shape.size() == strides.size(), Status::InvalidShape,
          "shape {} and strides {} differ in length", shape, strides);
  return view(flattened(x), shape, {offset + offset_of(identity_index(shape), strides)});
}

}  // namespace frit::impl::ops
