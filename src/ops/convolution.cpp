#include "ops/convolution.hpp"

#include "ops/contraction.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/phases.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr int kChannelAxis = 1;
constexpr int kFirstSpatialAxis = 2;

/// How the products of a convolution are summed.
struct Summing {
  DType type = DType::F32;
  bool permits_tf32 = false;

  Value operator()(Value left, Value right, int batch_axes, int depth_axes) const {
    return contract(
        left, right,
        {.batch_axes = batch_axes, .depth_axes = depth_axes, .permits_tf32 = permits_tf32}, type);
  }
};

/// Splits axis `axis` of `x` into groups, which become the first axis.
Value by_group(Value x, int axis, const Expr& groups) {
  const std::string message =
      fmt::format("{} channels do not form {} groups", x.size(axis), groups);
  require_nonnegative(x.graph(), groups - 1, message);
  require_nonnegative(x.graph(), -floor_mod(x.size(axis), groups), message);
  Shape shape = x.shape();
  shape[axis] = floor_div(shape[axis], groups);
  shape.insert(shape.begin() + axis, groups);
  return move_axis(reshape(x, shape), axis, 0);
}

std::vector<Window> filter_windows(Value x, Value weight, const Sliding& sliding) {
  require(x.rank() > kFirstSpatialAxis && weight.rank() == x.rank(), Status::InvalidShape,
          "the input and the weight need the same rank, of at least 3");
  return windows_of(x, part_of(weight.shape(), kFirstSpatialAxis), sliding);
}

/// From [groups, batch, ..., outputs of a group] to [batch, outputs, ...], with the bias.
Value finish_conv(Value sums, std::optional<Value> bias, DType result) {
  const Value ordered = move_axis(move_axis(sums, sums.rank() - 1, 1), 2, 0);
  Shape shape = ordered.shape();
  shape[kChannelAxis] = shape[kChannelAxis] * shape[kChannelAxis + 1];
  shape.erase(shape.begin() + kChannelAxis + 1);
  const Value plain = reshape(ordered, shape);
  if (!bias) return cast(plain, result);
  require(bias->rank() == 1, Status::InvalidShape,
          "the bias has shape {}, not one element for each channel", bias->shape());
  return cast(plain + broadcast_from(cast(*bias, sums.dtype()), shape, kChannelAxis), result);
}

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

/// Phases that have fewer taps than others are padded with zeros, as a window of 3 with a stride of
/// 2 is by a third. Whether those products cost more than storing what each tap contributes.
bool wastes_products(std::span<const Window> windows, const Expr& channels) {
  constexpr double kProductsPerStoredElement = 16;
  double padded = 1;
  double taps = 1;
  for (const Window& window : windows) {
    padded *= estimate(Phases(window).used_taps() * window.stride);
    taps *= estimate(window.size);
  }
  return (padded - taps) * estimate(channels) >= taps * kProductsPerStoredElement;
}

/// Each gives [groups, batch, pixels..., outputs] of [groups, batch, channels, steps...] and
/// [groups, channels, outputs, taps...].
Value transposed_by_taps(Value x, Value weight, std::vector<Window> windows, Summing sum_products) {
  const auto count = static_cast<int>(windows.size());
  // With the outputs as the last axis of the products, the sums read whole vectors of them.
  const int last = x.rank() - 1;
  const Value products =
      sum_products(move_axis(x, 2, last), move_axis(move_axis(weight, 2, last), 1, last), 1, 1);
  Axes order{0, 1, products.rank() - 1};
  for (const int64_t axis : axis_range(2 + count, products.rank() - 1)) order.push_back(axis);
  for (const int64_t axis : axis_range(2, 2 + count)) order.push_back(axis);
  for (Window& window : windows) window.length = Phases(window).output_length();
  const Value terms = covering(permute(products, order), windows, Taps::Own, zero_like(products));
  return move_axis(reduce(Reduction::Sum, terms, axis_range(3 + count, terms.rank())), 2,
                   2 + count);
}

Value transposed_by_phases(Value x, Value weight, const std::vector<Window>& windows,
                           Summing sum_products) {
  const std::vector<Phases> axes(windows.begin(), windows.end());
  const auto count = static_cast<int>(axes.size());
  Shape strides;
  Shape shape{x.size(0), x.size(1)};
  for (const Window& window : windows) strides.push_back(window.stride);
  for (const Phases& axis : axes) shape.push_back(axis.output_length());
  shape.push_back(weight.size(2));
  const Value sums = sum_products(phased_input(x, axes, strides),
                                  phased_weight(weight, axes, strides), 1 + count, 1 + count);
  const Index index = identity_index(shape);
  Index phases;
  Index steps;
  for (int axis = 0; axis < count; ++axis) {
    phases.push_back(floor_mod(index[2 + axis], strides[axis]));
    steps.push_back(floor_div(index[2 + axis], strides[axis]));
  }
  return view(sums, shape, joined({{index[0]}, phases, {index[1]}, steps, {index.back()}}));
}

}  // namespace

Value conv(Value x, Value weight, std::optional<Value> bias, const Sliding& sliding,
           const Expr& groups, std::optional<DType> result, bool permits_tf32) {
  const Summing sum_products{summing_type(x, weight, result), permits_tf32};
  const std::vector<Window> windows = filter_windows(x, weight, sliding);
  const auto count = static_cast<int>(windows.size());
  const Value patches = by_group(slide(x, windows, sliding, zero_like(x)), kChannelAxis, groups);
  const Value filters = by_group(weight, 0, groups);
  Shape conforming = filters.shape();
  conforming[2] = patches.size(2);
  require_equal(x.graph(), patches.size(2), filters.size(2));
  const Value sums =
      sum_products(move_axis(patches, 2, 2 + count), broadcast(filters, conforming), 1, 1 + count);
  return finish_conv(sums, bias, result.value_or(x.dtype()));
}

Value conv_transpose(Value x, Value weight, std::optional<Value> bias, const Sliding& sliding,
                     const Expr& groups, std::optional<DType> result, bool permits_tf32) {
  const Summing sum_products{summing_type(x, weight, result), permits_tf32};
  const std::vector<Window> windows = filter_windows(x, weight, sliding);
  require_equal(x.graph(), x.size(kChannelAxis), weight.size(0));
  for (const Window& window : windows) {
    require_nonnegative(x.graph(), Phases(window).output_length(),
                        "the padding is larger than the result");
  }
  Shape conforming = weight.shape();
  conforming[0] = x.size(kChannelAxis);
  const Value images = by_group(x, kChannelAxis, groups);
  const Value filters = by_group(broadcast(weight, conforming), 0, groups);
  const Value sums = wastes_products(windows, images.size(2))
                         ? transposed_by_taps(images, filters, windows, sum_products)
                         : transposed_by_phases(images, filters, windows, sum_products);
  return finish_conv(sums, bias, result.value_or(x.dtype()));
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

  const Value terms = covering(reshape(columns, joined({planes, size, steps})), windows, Taps::Own,
                               zero_like(columns));
  return reduce(Reduction::Sum, terms,
                axis_range(kFirstSpatialAxis + std::ssize(image), terms.rank()));
}

}  // namespace frit::impl::ops
