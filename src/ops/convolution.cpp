#include "ops/convolution.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>

#include "ops/contraction.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr int kChannelAxis = 1;
constexpr int kFirstSpatialAxis = 2;

using Exprs = std::vector<Expr>;
using Part = std::span<const Expr>;

Exprs joined(std::initializer_list<Exprs> parts) {
  Exprs all;
  for (const Exprs& part : parts) std::ranges::copy(part, std::back_inserter(all));
  return all;
}

Exprs part_of(Part all, size_t first, size_t count = std::dynamic_extent) {
  const Part part = all.subspan(first, count);
  return {part.begin(), part.end()};
}

Value padded_view(Value x, const Shape& shape, prim::View view) {
  if (std::ranges::count(shape, Expr(0)) > 0) return full(x.graph(), view.fill.value(), shape);
  return {x.graph(), x.graph().view(x.id(), shape, std::move(view))};
}

/// [others..., steps..., taps...], where `x` is [others..., the axes of the windows...].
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

/// Splits axis `axis` of `x` into groups, which become the first axis.
Value by_group(Value x, int axis, const Expr& groups) {
  const std::string message =
      fmt::format("{} channels do not form {} groups", x.size(axis), groups);
  require_nonnegative(x.graph(), groups - 1, message);
  require_nonnegative(x.graph(), -floor_mod(x.size(axis), groups), message);
  Shape shape = x.shape();
  shape[axis] = floor_div(shape[axis], groups);
  shape.insert(shape.begin() + axis, groups);
  Axes order = axis_range(0, x.rank() + 1);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  return permute(reshape(x, shape), order);
}

Value moved(Value x, int from, int to) {
  Axes order = axis_range(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return permute(x, order);
}

std::vector<Window> filter_windows(Value x, Value weight, const Sliding& sliding) {
  require(x.rank() > kFirstSpatialAxis && weight.rank() == x.rank(), Status::InvalidShape,
          "the input and the weight need the same rank, of at least 3");
  return windows_of(x, part_of(weight.shape(), kFirstSpatialAxis), sliding);
}

/// From [groups, batch, ..., outputs of a group] to [batch, outputs, ...], with the bias.
Value finish_conv(Value sums, std::optional<Value> bias, DType result) {
  const Value ordered = moved(moved(sums, sums.rank() - 1, 1), 2, 0);
  Shape shape = ordered.shape();
  shape[kChannelAxis] = shape[kChannelAxis] * shape[kChannelAxis + 1];
  shape.erase(shape.begin() + kChannelAxis + 1);
  const Value plain = reshape(ordered, shape);
  if (!bias) return cast(plain, result);
  require(bias->rank() == 1, Status::InvalidShape,
          "the bias has shape {}, not one element for each channel", bias->shape());
  return cast(plain + broadcast_from(cast(*bias, sums.dtype()), shape, kChannelAxis), result);
}

/// Along one axis of a transposed convolution, the outputs `stride * step + phase` of one phase use
/// only every few taps. So each phase is a plain convolution, with no products of inserted zeros.
class Phases {
 public:
  explicit Phases(const Window& window) : window_(window) {
    constexpr int64_t kMaxStride = 1 << 16;
    const int64_t stride = window.stride.as_constant().value_or(0);
    const int64_t dilation = window.dilation.as_constant().value_or(0);
    require(stride > 0 && stride <= kMaxStride && dilation > 0, Status::InvalidArguments,
            "stride {} and dilation {} must be constants, and the stride at most {}", window.stride,
            window.dilation, kMaxStride);
    common_ = std::gcd(stride, dilation);
    period_ = stride / common_;
    while ((inverse_ * (dilation / common_ % period_)) % period_ != 1 % period_) ++inverse_;
  }

  [[nodiscard]] Expr output_length() const {
    return ((window_.length - 1) * window_.stride) + window_.reach() - window_.before -
           window_.after;
  }
  [[nodiscard]] Expr steps() const { return ceil_div(output_length(), window_.stride); }
  [[nodiscard]] Expr used_taps() const { return ceil_div(window_.size, period_); }

  /// The coordinate in the weight of the phase's tap number `used`.
  [[nodiscard]] Expr tap(const Expr& phase, const Expr& used) const {
    return floor_mod(floor_div(phase + window_.before, common_) * inverse_, period_) +
           (used * period_);
  }
  [[nodiscard]] Expr source(const Expr& phase, const Expr& step, const Expr& used) const {
    const Expr distance = phase + window_.before - (tap(phase, used) * window_.dilation);
    return step + floor_div(distance, window_.stride);
  }
  /// None of these is negative where the tap exists.
  [[nodiscard]] Exprs conditions(const Expr& phase, const Expr& used) const {
    return {window_.size - 1 - tap(phase, used), -floor_mod(phase + window_.before, common_)};
  }

 private:
  Window window_;
  int64_t common_ = 1;
  int64_t period_ = 1;
  int64_t inverse_ = 0;  ///< Of the dilation, modulo the period.
};

/// [groups, phases..., batch, steps..., channels, taps...] of [groups, batch, channels, ...].
Value phased_input(Value x, std::span<const Phases> axes, const Shape& strides) {
  Shape shape = joined({{x.size(0)}, strides, {x.size(1)}});
  for (const Phases& axis : axes) shape.push_back(axis.steps());
  shape.push_back(x.size(2));
  for (const Phases& axis : axes) shape.push_back(axis.used_taps());
  const Index index = identity_index(shape);
  const size_t part = axes.size() + 1;
  prim::View view{{index[0], index[part], index[2 * part]}, zero_like(x)};
  for (size_t at = 1; const Phases& axis : axes) {
    const Expr& used = index[(2 * part) + at];
    view.map.push_back(axis.source(index[at], index[part + at], used));
    view.conditions = joined({view.conditions, axis.conditions(index[at], used)});
    ++at;
  }
  return padded_view(x, shape, std::move(view));
}

/// [groups, phases..., outputs, channels, taps...] of [groups, channels, outputs, ...].
Value phased_weight(Value weight, std::span<const Phases> axes, const Shape& strides) {
  Shape shape = joined({{weight.size(0)}, strides, {weight.size(2), weight.size(1)}});
  for (const Phases& axis : axes) shape.push_back(axis.used_taps());
  const Index index = identity_index(shape);
  const size_t part = axes.size() + 1;
  prim::View view{{index[0], index[part + 1], index[part]}, zero_like(weight)};
  for (size_t at = 1; const Phases& axis : axes) {
    const Expr& used = index[part + 1 + at];
    view.map.push_back(axis.tap(index[at], used));
    view.conditions = joined({view.conditions, axis.conditions(index[at], used)});
    ++at;
  }
  return padded_view(weight, shape, std::move(view));
}

/// For each window of `taps`, the row-major position of its first maximum. As in PyTorch, whose
/// gradient goes to that element, it is the last of several NaNs.
Value chosen_taps(Value taps, const Shape& window) {
  const int first = taps.rank() - static_cast<int>(window.size());
  const Axes axes = axis_range(first, taps.rank());
  const Value first_maximum = reduce(Reduction::ArgMax, taps, axes);
  if (!is_float(taps.dtype())) return first_maximum;
  // Narrow positions fill as many lanes as the elements do.
  const DType type = element_count(window).bounds().max <= INT32_MAX ? DType::I32 : DType::I64;
  const Value position =
      cast(iota(taps.graph(), flatten(identity_index(window), window), window), type);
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

}  // namespace

Value conv(Value x, Value weight, std::optional<Value> bias, const Sliding& sliding,
           const Expr& groups, std::optional<DType> result) {
  const DType type = summing_type(x, weight, result);
  const std::vector<Window> windows = filter_windows(x, weight, sliding);
  const auto count = static_cast<int>(windows.size());
  const Value patches = by_group(slide(x, windows, sliding, zero_like(x)), kChannelAxis, groups);
  const Value filters = by_group(weight, 0, groups);
  Shape conforming = filters.shape();
  conforming[2] = patches.size(2);
  require_equal(x.graph(), patches.size(2), filters.size(2));
  const Value sums =
      contract(moved(patches, 2, 2 + count), broadcast(filters, conforming), {1, 1 + count}, type);
  return finish_conv(sums, bias, result.value_or(x.dtype()));
}

Value conv_transpose(Value x, Value weight, std::optional<Value> bias, const Sliding& sliding,
                     const Expr& groups, std::optional<DType> result) {
  const DType type = summing_type(x, weight, result);
  require_equal(x.graph(), x.size(kChannelAxis), weight.size(0));
  std::vector<Phases> axes;
  Shape strides;
  Shape lengths;
  for (const Window& window : filter_windows(x, weight, sliding)) {
    lengths.push_back(axes.emplace_back(window).output_length());
    require_nonnegative(x.graph(), lengths.back(), "the padding is larger than the result");
    strides.push_back(window.stride);
  }
  const auto count = static_cast<int>(axes.size());
  Shape conforming = weight.shape();
  conforming[0] = x.size(kChannelAxis);
  const Value sums =
      contract(phased_input(by_group(x, kChannelAxis, groups), axes, strides),
               phased_weight(by_group(broadcast(weight, conforming), 0, groups), axes, strides),
               {1 + count, 1 + count}, type);

  const Shape shape = joined({{groups, x.size(0)}, lengths, {weight.size(1)}});
  const Index index = identity_index(shape);
  Index phases;
  Index steps;
  for (int axis = 0; axis < count; ++axis) {
    phases.push_back(floor_mod(index[2 + axis], strides[axis]));
    steps.push_back(floor_div(index[2 + axis], strides[axis]));
  }
  const Index map = joined({{index[0]}, phases, {index[1]}, steps, {index.back()}});
  return finish_conv(view(sums, shape, map), bias, result.value_or(x.dtype()));
}

Value col2im(Value columns, const Shape& image, const Shape& size, const Sliding& sliding) {
  Graph& graph = columns.graph();
  require(columns.rank() == 3 && image.size() == size.size(), Status::InvalidShape,
          "columns of shape {} are no windows of shape {} in an image of shape {}", columns.shape(),
          size, image);
  const std::vector<Window> windows = windows_of(full(graph, Scalar(), image), size, sliding);
  const Shape planes{columns.size(0), floor_div(columns.size(1), element_count(size))};
  const Shape steps = step_counts(graph, windows, sliding);
  require_equal(graph, columns.size(1), planes[1] * element_count(size));
  require_equal(graph, columns.size(2), element_count(steps));

  // Each pixel sums the few taps that reach it, so nothing is scattered.
  const std::vector<Phases> axes(windows.begin(), windows.end());
  Shape shape = joined({planes, image});
  const auto rank = static_cast<int>(shape.size());
  for (const Phases& axis : axes) shape.push_back(axis.used_taps());
  const Index index = identity_index(shape);
  prim::View view{part_of(index, 0, kFirstSpatialAxis), zero_like(columns)};
  Index sources;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Expr& pixel = index[kFirstSpatialAxis + axis];
    const Expr phase = floor_mod(pixel, windows[axis].stride);
    const Expr& used = index[rank + axis];
    view.map.push_back(axes[axis].tap(phase, used));
    sources.push_back(axes[axis].source(phase, floor_div(pixel, windows[axis].stride), used));
    view.conditions = joined({view.conditions, axes[axis].conditions(phase, used)});
  }
  view.map = joined({view.map, sources});
  const Value terms = padded_view(reshape(columns, joined({planes, size, steps})), shape, view);
  return reduce(Reduction::Sum, terms, axis_range(rank, terms.rank()));
}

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

Value avg_pool(Value x, const Shape& size, const Sliding& sliding, bool count_padding,
               const std::optional<Expr>& divisor) {
  const std::vector<Window> windows = windows_of(x, size, sliding);
  const auto elements = [&](const Index& steps) {
    Expr product = 1;
    for (size_t axis = 0; const Window& window : windows) {
      const Expr start = window.coordinate(steps[axis++], 0);
      const Expr low = count_padding ? -window.before : 0;
      const Expr high = window.length + (count_padding ? window.after : 0);
      const Expr first_tap = max(ceil_div(low - start, window.dilation), 0);
      const Expr end_tap = min(ceil_div(high - start, window.dilation), window.size);
      product = product * (end_tap - first_tap);
    }
    return divisor.value_or(product);
  };
  return window_means(slide(x, windows, sliding, zero_like(x)), static_cast<int>(windows.size()),
                      elements);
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

}  // namespace frit::impl::ops
