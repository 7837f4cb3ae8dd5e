#include "ops/slicing.hpp"

#include <array>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::ops {
namespace {

/// Front ends write "to the end" as a number near the limits of int64, where arithmetic overflows.
constexpr int64_t kBeyondAnySize = int64_t{1} << 62;

/// The coordinates `start`, `start + step`, ... along `axis`, all inside the tensor.
struct Run {
  int axis = 0;
  Expr start;
  Expr step;
  Expr length;
};

Expr clamp_bound(const Expr& bound, const Expr& size, const Expr& low, const Expr& high) {
  if (bound.bounds().min >= kBeyondAnySize) return high;
  if (bound.bounds().max <= -kBeyondAnySize) return low;
  if (provably_nonnegative(bound)) return min(bound, high);
  if (provably_lt(bound, 0)) return max(bound + size, low);
  return min(max(count_from_end(bound, size), low), high);
}

bool is_moderate(const Expr& bound) {
  return bound.bounds().min < kBeyondAnySize && bound.bounds().max > -kBeyondAnySize;
}

Run resolve(Value x, const Slice& range) {
  const int axis = resolve_axis(range.axis, x.rank());
  const Expr size = x.size(axis);
  const bool backwards = provably_lt(range.step, 0);
  const Expr low = backwards ? -1 : 0;
  const Expr high = size + low;
  Expr start = backwards ? high : low;
  Expr stop = backwards ? low : high;
  if (range.start) start = clamp_bound(*range.start, size, low, high);
  if (range.stop) stop = clamp_bound(*range.stop, size, low, high);
  // A forward slice from past its end is empty anyway. Fewer clamps keep chains of slices simple.
  if (!backwards && range.start && is_moderate(*range.start) &&
      provably_nonnegative(*range.start)) {
    start = *range.start;
    if (range.stop && is_moderate(*range.stop) && provably_lt(*range.stop, 0)) {
      stop = size + *range.stop;
    }
  }
  return {axis, start, range.step, range_length(x.graph(), start, stop, range.step)};
}

Run resolve(Value x, int64_t given_axis, const Expr& index) {
  const int axis = resolve_axis(given_axis, x.rank());
  const Expr size = x.size(axis);
  const std::string message =
      fmt::format("index {} is out of range for axis {} of size {}", index, axis, size);
  require_nonnegative(x.graph(), size - 1 - index, message);
  require_nonnegative(x.graph(), size + index, message);
  return {axis, count_from_end(index, size), 1, 1};
}

Value read_run(Value x, const Run& run) {
  Shape shape = x.shape();
  shape[run.axis] = run.length;
  Index map = identity_index(shape);
  map[run.axis] = run.start + (run.step * map[run.axis]);
  return view(x, shape, std::move(map));
}

/// `x` seen through `inside`, and zero (or false) elsewhere.
Value zero_outside(Value x, const Shape& shape, prim::View inside) {
  inside.fill = Scalar::from_bits(x.dtype(), 0);
  return {x.graph(), x.graph().view(x.id(), shape, std::move(inside))};
}

Value write_run(Value base, Value values, const Run& run) {
  require_same_type(std::array{base, values});
  const Shape shape = base.shape();
  Shape run_shape = shape;
  run_shape[run.axis] = run.length;
  const Value written = broadcast(values, run_shape);
  if (run.length == 0) return base;
  if (run_shape == shape && run.step == 1) return written;

  const int64_t direction = provably_lt(run.step, 0) ? -1 : 1;
  prim::View spread{.map = identity_index(shape)};
  const Expr distance = direction * (spread.map[run.axis] - run.start);
  spread.map[run.axis] = floor_div(distance, direction * run.step);
  spread.conditions = {-floor_mod(distance, direction * run.step)};
  const Value everywhere = full(base.graph(), Scalar::from_int(DType::Bool, 1), run_shape);
  return select(zero_outside(everywhere, shape, spread), zero_outside(written, shape, spread),
                base);
}

/// Where `position`, which may lie outside an axis of `size`, reads.
Expr fold_inside(const Expr& position, const Expr& size, PadMode mode) {
  switch (mode) {
    case PadMode::Constant: return position;
    case PadMode::Edge: return min(max(position, 0), size - 1);
    case PadMode::Wrap: return floor_mod(position, size);
    case PadMode::Reflect: {
      const Expr period = max(2 * (size - 1), 1);
      // With one bounce at most, loops can be cut at the edges.
      if (provably_lt(-size, position) && provably_le(position, 2 * (size - 1))) {
        return max(min(min(max(position, -position), 2 * (size - 1) - position), size - 1), 0);
      }
      const Expr phase = floor_mod(position, period);
      return min(min(phase, period - phase), size - 1);
    }
  }
  internal_error("unknown pad mode");
}

/// Keeps the elements for which `direction * (column - row - offset)` is not negative.
Value triangle(Value x, const Expr& offset, int64_t direction) {
  require(x.rank() >= 2, Status::InvalidShape, "it needs at least 2 axes");
  const Index index = identity_index(x.shape());
  const Expr above = index[x.rank() - 1] - index[x.rank() - 2] - offset;
  return zero_outside(x, x.shape(), {.map = index, .conditions = {direction * above}});
}

/// Takes the borders off `axis`, and adds them to the elements from which padding made them.
Value fold_borders(Value x, int axis, const Expr& before, const Expr& after, PadMode mode) {
  if (before == 0 && after == 0) return x;
  Graph& graph = x.graph();
  const Expr length = x.size(axis) - before - after;
  const Expr end = before + length;
  const Expr least = mode == PadMode::Constant ? 0
                     : mode == PadMode::Edge
                         ? 1
                         : max(before, after) + (mode == PadMode::Reflect ? 1 : 0);
  require_nonnegative(
      graph, length - least,
      fmt::format("{} elements are too few for the amounts {} and {}", length, before, after));
  Value sums = slice(x, {axis, before, end});
  const auto add = [&](const Expr& start, const Expr& count, const Expr& place) {
    if (count == 0 || mode == PadMode::Constant) return;
    Value border = slice(x, {axis, start, start + count});
    if (mode == PadMode::Reflect) border = flip(border, {axis});
    if (mode == PadMode::Edge) border = unsqueeze(reduce(Reduction::Sum, border, {axis}), {axis});
    sums = sums + pad_axis(border, axis, place, length - place - border.size(axis));
  };
  const bool reflects = mode == PadMode::Reflect;
  const bool wraps = mode == PadMode::Wrap;
  add(0, before, wraps ? length - before : Expr(reflects ? 1 : 0));
  add(end, after, wraps ? Expr(0) : length - 1 - (reflects ? after : Expr(0)));
  return sums;
}

}  // namespace

Expr count_from_end(const Expr& index, const Expr& size) {
  const Expr is_negative = min(max(-index, 0), 1);
  return index + (is_negative * size);
}

Value slice(Value x, const Slice& range) {
  return read_run(x, resolve(x, range));
}

Value set_slice(Value base, Value values, const Slice& range) {
  return write_run(base, values, resolve(base, range));
}

Value pick(Value x, int64_t axis, const Expr& index) {
  return squeeze(read_run(x, resolve(x, axis, index)), {axis});
}

Value set_pick(Value base, Value values, int64_t axis, const Expr& index) {
  const Run run = resolve(base, axis, index);
  Shape shape = base.shape();
  shape.erase(shape.begin() + run.axis);
  return write_run(base, unsqueeze(broadcast(values, shape), {run.axis}), run);
}

Value concat(std::span<const Value> pieces, int64_t axis) {
  require_same_type(pieces);
  Graph& graph = pieces.front().graph();
  Shape shape = pieces.front().shape();
  const int along = resolve_axis(axis, pieces.front().rank());
  for (const Value& piece : pieces) {
    require(piece.rank() == std::ssize(shape), Status::InvalidShape, "ranks {} and {} differ",
            shape.size(), piece.rank());
    for (int other = 0; other < piece.rank(); ++other) {
      if (other != along) shape[other] = require_equal(graph, shape[other], piece.size(other));
    }
  }
  std::vector<NodeId> operands;
  for (const Value& piece : pieces) {
    shape[along] = piece.size(along);
    operands.push_back(broadcast(piece, shape).id());
  }
  return {graph, graph.concat(operands, along)};
}

std::vector<Value> split(Value x, int64_t axis, const Shape& sizes) {
  const int along = resolve_axis(axis, x.rank());
  Expr surplus = x.size(along);
  for (const Expr& size : sizes) surplus = surplus - size;
  const std::string message = fmt::format("sizes {} do not add up to {}", sizes, x.size(along));
  require_nonnegative(x.graph(), surplus, message);
  require_nonnegative(x.graph(), -surplus, message);
  std::vector<Value> pieces;
  Expr start = 0;
  for (const Expr& size : sizes) {
    pieces.push_back(read_run(x, {along, start, 1, size}));
    start = start + size;
  }
  return pieces;
}

Value pad(Value x, const Shape& before, const Shape& after, PadMode mode, Scalar fill) {
  require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(), Status::InvalidShape,
          "amounts {} and {} do not have one entry for each of {} axes", before, after, x.rank());
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape[axis] = before[axis] + shape[axis] + after[axis];
  }
  Index map = identity_index(shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    if (mode != PadMode::Constant) {
      require_nonnegative(x.graph(), x.size(axis) - 1,
                          fmt::format("axis {} has no elements to pad with", axis));
    }
    map[axis] = fold_inside(map[axis] - before[axis], x.size(axis), mode);
  }
  if (mode != PadMode::Constant) return view(x, shape, std::move(map));
  return {x.graph(), x.graph().view(x.id(), shape, {.map = std::move(map), .fill = fill})};
}

Value pad_axis(Value x, int64_t axis, const Expr& before, const Expr& after,
               std::optional<Scalar> fill) {
  const int along = resolve_axis(axis, x.rank());
  Shape ahead(x.rank());
  Shape behind(x.rank());
  ahead[along] = before;
  behind[along] = after;
  return pad(x, ahead, behind, PadMode::Constant, fill ? *fill : Scalar::from_int(x.dtype(), 0));
}

Value pad_gradient(Value gradient, const Shape& before, const Shape& after, PadMode mode) {
  Shape cropped_before;
  Shape cropped_after;
  for (const Expr& amount : before) cropped_before.push_back(max(-amount, 0));
  for (const Expr& amount : after) cropped_after.push_back(max(-amount, 0));
  Value sums = widen(gradient);
  sums = pad(sums, cropped_before, cropped_after, PadMode::Constant,
             Scalar::from_int(sums.dtype(), 0));
  for (int axis = 0; axis < sums.rank(); ++axis) {
    sums = fold_borders(sums, axis, max(before[axis], 0), max(after[axis], 0), mode);
  }
  return cast(sums, gradient.dtype());
}

Value tril(Value x, const Expr& offset) {
  return triangle(x, offset, -1);
}

Value triu(Value x, const Expr& offset) {
  return triangle(x, offset, 1);
}

}  // namespace frit::impl::ops
