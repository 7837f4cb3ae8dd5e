#include "ops/sampling.hpp"

#include <array>

#include "ops/conversions.hpp"
#include "ops/convolution.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The batch and the channels.
constexpr int kPlaneAxes = 2;
/// That of PyTorch and of ONNX.
constexpr double kSamplingSlope = -0.75;

/// The sizes after the batch and the channels.
Shape image_shape(Value x) {
  return part_of(x.shape(), kPlaneAxes);
}

/// Keys' cubic at distances up to 1, and from 1 to 2.
Value near_cubic(Value distance, double slope) {
  return (((distance * (slope + 2)) - (slope + 3)) * distance * distance) + 1;
}

Value far_cubic(Value distance, double slope) {
  return ((((distance - 5) * distance) + 8) * distance - 4) * slope;
}

/// Moves coordinates into an axis of `length` pixels, unless zeros surround it. NaN becomes 0.
Value moved_inside(Value at, Value length, const Sampling& sampling) {
  if (sampling.outside == Outside::Zeros) return at;
  if (sampling.outside == Outside::Reflection) {
    const double edge = sampling.aligns_corners ? 0 : -0.5;
    const Value period = (sampling.aligns_corners ? length - 1 : length) * 2;
    const Value phase = map(Op::Rem, {abs(at - edge), period});
    at = map(Op::Min, {phase, period - phase}) + edge;
  }
  return map(Op::Min, {select(0 < at, at, constant(at, 0)), length - 1});
}

/// Along one axis of an image.
struct Tap {
  Value position;  ///< As i64. It is 0 if the tap lies outside.
  Value is_inside;
  std::optional<Value> weight;
};

std::vector<Tap> taps_around(Value at, Value length, const Sampling& sampling) {
  const auto tap = [&](Value pixel, std::optional<Value> weight) {
    const Value is_inside = (0 <= pixel) & (pixel < length);
    return Tap{cast(select(is_inside, pixel, constant(at, 0)), DType::I64), is_inside, weight};
  };
  const auto inside = [&](Value coordinate) { return moved_inside(coordinate, length, sampling); };
  if (sampling.filter == Filter::Nearest) {
    const Value pixel =
        sampling.rounds_first ? inside(map(Op::Round, {at})) : map(Op::Round, {inside(at)});
    return {tap(pixel, std::nullopt)};
  }
  if (sampling.filter == Filter::Linear) {
    const Value below = map(Op::Floor, {inside(at)});
    const Value share = inside(at) - below;
    return {tap(below, 1 - share), tap(below + 1, share)};
  }
  const Value below = map(Op::Floor, {at});
  const Value share = at - below;
  return {tap(inside(below - 1), far_cubic(1 + share, kSamplingSlope)),
          tap(inside(below), near_cubic(share, kSamplingSlope)),
          tap(inside(below + 1), near_cubic(1 - share, kSamplingSlope)),
          tap(inside(below + 2), far_cubic(2 - share, kSamplingSlope))};
}

/// Interpolates along one axis after another, from the last to the first.
struct Interpolation {
  Value x;
  std::optional<Value> images;
  std::vector<std::vector<Tap>> taps;  ///< By axis.
  Op combine;

  /// The samples of the slice that has the `positions` along the first axes.
  [[nodiscard]] Value of_slice(const std::vector<Value>& positions) const {
    if (positions.size() == taps.size()) return pixels_at(x, images, positions);
    std::optional<Value> result;
    for (const Tap& tap : taps[positions.size()]) {
      std::vector<Value> longer = positions;
      longer.push_back(tap.position);
      Value term = select(tap.is_inside, of_slice(longer), constant(x, 0));
      if (tap.weight) term = term * cast(*tap.weight, x.dtype());
      result = result ? map(combine, {*result, term}) : term;
    }
    return result.value();
  }
};

/// `x`, which must have the shape [batch, groups * per_group, steps...], as
/// [batch * groups, per_group..., steps...].
Value by_offset_group(Value x, const Shape& groups, const Shape& per_group, const Shape& steps) {
  const Shape wanted = joined({{groups[0], groups[1] * element_count(per_group)}, steps});
  require(x.rank() == std::ssize(wanted), Status::InvalidShape, "an operand has shape {}, not {}",
          x.shape(), wanted);
  for (int axis = 0; axis < x.rank(); ++axis) require_equal(x.graph(), x.size(axis), wanted[axis]);
  const Shape shape = joined({{element_count(groups)}, per_group, steps});
  return reshape(broadcast(widen(x), wanted), shape);
}

}  // namespace

Value filter_weight(Value distance, Filter filter, double cubic_slope) {
  const Value zero = constant(distance, 0);
  if (filter == Filter::Linear) return map(Op::Max, {1 - distance, zero});
  return select(distance <= 1, near_cubic(distance, cubic_slope),
                select(distance < 2, far_cubic(distance, cubic_slope), zero));
}

Value pixels_at(Value x, std::optional<Value> images, std::span<const Value> positions) {
  Shape shape = broadcast_shape(positions);
  shape[0] = require_equal(x.graph(), shape[0], images.value_or(x).size(0));
  shape[1] = x.size(1);
  std::vector<int> axes(x.rank(), prim::kIndexed);
  axes[0] = images ? prim::kIndexed : 0;
  axes[1] = 1;
  std::vector<NodeId> indices;
  if (images) indices.push_back(broadcast_from(*images, shape, 0).id());
  for (const Value& position : positions) indices.push_back(broadcast(position, shape).id());
  return {x.graph(), x.graph().gather(x.id(), indices, axes)};
}

Value samples_at(Value x, std::optional<Value> images, std::span<const Value> coordinates,
                 const Sampling& sampling, Op combine) {
  constexpr size_t kMaxTaps = 256;  // Each is written out.
  Interpolation interpolation{x, images, {}, combine};
  size_t count = 1;
  for (int axis = kPlaneAxes; const Value& at : coordinates) {
    const Value length = full(x.graph(), x.size(axis++), at.dtype(), {});
    count *= interpolation.taps.emplace_back(taps_around(at, length, sampling)).size();
    require(count <= kMaxTaps, Status::Unimplemented,
            "a sample of {} axes would read more than {} pixels", coordinates.size(), kMaxTaps);
  }
  return interpolation.of_slice({});
}

Value grid_sample(Value x, Value grid, const Sampling& sampling) {
  const int axes = x.rank() - kPlaneAxes;
  require(axes > 0 && grid.rank() == x.rank(), Status::InvalidShape,
          "the image and the grid need the same rank, of at least 3");
  require_equal(x.graph(), grid.size(grid.rank() - 1), axes);
  std::vector<Value> coordinates;
  for (int axis = 0; axis < axes; ++axis) {
    const Value at = unsqueeze(widen(pick(grid, -1, axes - 1 - axis)), {1}) + 1;
    const Value length = full(x.graph(), x.size(kPlaneAxes + axis), at.dtype(), {});
    coordinates.push_back(sampling.aligns_corners ? at * 0.5 * (length - 1)
                                                  : ((at * length) - 1) * 0.5);
  }
  const auto sampled = [&](Value image) { return samples_at(image, {}, coordinates, sampling); };
  if (sampling.filter == Filter::Nearest) return sampled(x);
  if (is_integer(x.dtype())) return saturating_cast(sampled(cast(x, DType::F64)), x.dtype());
  return cast(sampled(widen(x)), x.dtype());
}

Value affine_grid(Value matrices, const Shape& size, bool aligns_corners) {
  Graph& graph = matrices.graph();
  const auto axes = static_cast<int>(size.size());
  require(matrices.rank() == 3 && axes > 0, Status::InvalidShape,
          "matrices of shape {} do not map an image of shape {}", matrices.shape(), size);
  require_equal(graph, matrices.size(1), axes);
  require_equal(graph, matrices.size(2), axes + 1);
  const Shape shape = joined({{matrices.size(0)}, size, {axes}});
  const auto column = [&](int position) {
    return broadcast(unsqueeze(widen(pick(matrices, 2, position)), axis_range(1, 1 + axes)), shape);
  };
  std::optional<Value> sum;
  for (int position = 0; position < axes; ++position) {
    const Expr& length = size[axes - 1 - position];
    const Value factor = column(position);
    const Value steps = iota(graph, (Expr::index(0, length) * 2) + 1 - length, {length});
    const Value span =
        full(graph, aligns_corners ? max(length - 1, 1) : length, factor.dtype(), {});
    const Value term =
        factor * broadcast_from(cast(steps, factor.dtype()) / span, shape, axes - position);
    sum = sum ? *sum + term : term;
  }
  return cast(sum.value() + column(axes), matrices.dtype());
}

Value deform_conv(Value x, Value weight, std::optional<Value> bias, const Deformation& deformation,
                  const Sliding& sliding, const Expr& groups) {
  Graph& graph = x.graph();
  require_same_type(std::array{x, weight, deformation.offsets, deformation.mask.value_or(x)});
  require(x.rank() > kPlaneAxes && weight.rank() == x.rank(), Status::InvalidShape,
          "the input and the weight need the same rank, of at least 3");
  const Shape size = image_shape(weight);
  const std::vector<Window> windows = windows_of(x, size, sliding);
  const Shape steps = step_counts(graph, windows, sliding);
  const std::string message =
      fmt::format("{} channels do not form {} groups of offsets", x.size(1), deformation.groups);
  require_nonnegative(graph, deformation.groups - 1, message);
  require_nonnegative(graph, -floor_mod(x.size(1), deformation.groups), message);

  // The channels that move alike become an image of their own.
  const Shape parts{x.size(0), deformation.groups};
  const Value images =
      by_offset_group(x, parts, {floor_div(x.size(1), deformation.groups)}, image_shape(x));
  const auto axes = static_cast<int>(windows.size());
  const Value offsets = by_offset_group(deformation.offsets, parts, joined({size, {axes}}), steps);
  const Shape points = joined({size, steps});
  const Index index = identity_index(points);
  std::vector<Value> coordinates;
  for (int axis = 0; axis < axes; ++axis) {
    const Value usual =
        iota(graph, windows[axis].coordinate(index[axes + axis], index[axis]), points);
    coordinates.push_back(unsqueeze(pick(offsets, 1 + axes, axis), {1}) +
                          cast(usual, offsets.dtype()));
  }
  Value samples = samples_at(images, {}, coordinates, {});
  if (const std::optional<Value> mask = deformation.mask) {
    samples = samples * unsqueeze(by_offset_group(*mask, parts, size, steps), {1});
  }

  // With the taps among the channels, what is left is a convolution with a window of one pixel.
  const Expr taps = element_count(size);
  const Value columns = reshape(samples, joined({{x.size(0), x.size(1) * taps}, steps}));
  const Value filters =
      reshape(weight, joined({{weight.size(0), weight.size(1) * taps}, Shape(axes, 1)}));
  return conv(columns, filters, bias, {}, groups, x.dtype());
}

}  // namespace frit::impl::ops
