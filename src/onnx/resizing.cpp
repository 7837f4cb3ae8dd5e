// Resize, one axis after another. Each result is a weighted sum of a few neighbours, whose
// positions and weights the graph computes from the result's coordinate.
#include <algorithm>
#include <array>
#include <cmath>

#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

constexpr double kMaxScaledSize = 0x1p40;

enum class Filter : uint8_t { Nearest, Linear, Cubic };
enum class NearestMode : uint8_t { PreferFloor, PreferCeil, Floor, Ceil };
enum class Alignment : uint8_t { HalfPixel, Symmetric, PyTorch, Corners, Asymmetric, Crop };

struct ResizeOptions {
  Filter filter = Filter::Nearest;
  NearestMode nearest = NearestMode::Floor;
  Alignment alignment = Alignment::Asymmetric;
  double cubic_slope = 0;
  bool antialias = false;
  bool excludes_outside = false;
};

struct ResizedAxis {
  int axis = 0;
  Expr from;
  Expr to;
  std::optional<double> scale;  ///< Without one, it is `to / from`.
  double crop_start = 0;
  double crop_end = 1;
};

/// Before opset 11, there is only the filter to choose.
ResizeOptions resize_options(Use& use) {
  ResizeOptions options;
  options.filter = use.choice<Filter>(
      "mode", {{"nearest", Filter::Nearest}, {"linear", Filter::Linear}, {"cubic", Filter::Cubic}});
  if (use.opset() < 11) return options;
  options.nearest =
      use.choice<NearestMode>("nearest_mode", {{"round_prefer_floor", NearestMode::PreferFloor},
                                               {"round_prefer_ceil", NearestMode::PreferCeil},
                                               {"floor", NearestMode::Floor},
                                               {"ceil", NearestMode::Ceil}});
  options.alignment = use.choice<Alignment>("coordinate_transformation_mode",
                                            {{"half_pixel", Alignment::HalfPixel},
                                             {"half_pixel_symmetric", Alignment::Symmetric},
                                             {"pytorch_half_pixel", Alignment::PyTorch},
                                             {"align_corners", Alignment::Corners},
                                             {"asymmetric", Alignment::Asymmetric},
                                             {"tf_crop_and_resize", Alignment::Crop}});
  options.cubic_slope = use.real("cubic_coeff_a", -0.75);
  options.antialias = use.flag("antialias");
  options.excludes_outside = use.flag("exclude_outside");
  return options;
}

std::vector<double> reals_at(Use& use, size_t position) {
  std::vector<double> reals;
  if (!use.optional(position) || use[position].shape() == Shape{0}) return reals;
  for (const Scalar& number : use.numbers(use[position])) reals.push_back(number.to_double());
  return reals;
}

int64_t whole_size(double size) {
  require(size >= 0 && size < kMaxScaledSize, Status::InvalidShape, "a size would be {}", size);
  return static_cast<int64_t>(size);
}

void apply_scale(Use& use, ResizedAxis& entry, double scale) {
  require(scale > 0, Status::InvalidShape, "a scale is {}", scale);
  entry.scale = scale;
  entry.to = scale == std::floor(scale)
                 ? entry.from * whole_size(scale)
                 : whole_size(scale * static_cast<double>(use.static_size(use[0], entry.axis)));
}

/// Gives all `axes` the least, or the greatest, of their scales.
void keep_aspect(Use& use, std::vector<ResizedAxis>& axes, bool takes_least) {
  const auto length = [&](const ResizedAxis& entry) {
    return static_cast<double>(use.static_size(use[0], entry.axis));
  };
  std::vector<double> scales;
  for (const int64_t size : use.integers(use[3])) {
    scales.push_back(static_cast<double>(size) / length(axes[scales.size()]));
  }
  for (ResizedAxis& entry : axes) {
    entry.scale = takes_least ? std::ranges::min(scales) : std::ranges::max(scales);
    entry.to = whole_size((*entry.scale * length(entry)) + 0.5);
  }
}

std::vector<ResizedAxis> resized_axes(Use& use, const ResizeOptions& options) {
  const Value x = use[0];
  const std::vector<int> axes = resolve_axes(use.list("axes", axis_range(0, x.rank())), x.rank());
  const std::vector<double> scales =
      use.get("scales", std::optional(reals_at(use, use.opset() < 11 ? 1 : 2)));
  const Shape sizes = scales.empty() ? use.sizes(use[3]) : Shape();
  const bool crops = options.alignment == Alignment::Crop;
  const std::vector<double> region = crops ? reals_at(use, 1) : std::vector<double>();
  require(
      scales.size() + sizes.size() == axes.size() && (!crops || region.size() == 2 * axes.size()),
      Status::InvalidShape, "its scales, sizes or region are not for {} axes", axes.size());
  std::vector<ResizedAxis> resized;
  for (size_t k = 0; k < axes.size(); ++k) {
    ResizedAxis entry{axes[k], x.size(axes[k]), sizes.empty() ? 0 : sizes[k]};
    if (!scales.empty()) apply_scale(use, entry, scales[k]);
    if (crops) {
      entry.crop_start = region[k];
      entry.crop_end = region[axes.size() + k];
    }
    resized.push_back(entry);
  }
  const auto takes_least = use.choice<std::optional<bool>>(
      "keep_aspect_ratio_policy", {{"stretch", {}}, {"not_larger", true}, {"not_smaller", false}});
  if (takes_least && !sizes.empty()) keep_aspect(use, resized, *takes_least);
  return resized;
}

Value real_size(Graph& graph, const Expr& size) {
  return full(graph, size, DType::F64, {});
}

/// For each result along the axis, where it lies in the input.
Value source_positions(Graph& graph, const ResizedAxis& entry, Alignment alignment) {
  const Value at = cast(arange(graph, 0, entry.to, 1), DType::F64);
  const Value from = real_size(graph, entry.from);
  const Value to = real_size(graph, entry.to);
  const auto unscaled = [&](Value x) { return entry.scale ? x / *entry.scale : x * from / to; };
  const Value centers = unscaled(at + 0.5) - 0.5;
  const Value corners = at * (from - 1) / real_size(graph, max(entry.to - 1, 1));
  switch (alignment) {
    case Alignment::HalfPixel: return centers;
    case Alignment::Symmetric: return centers + ((from - unscaled(to)) / 2);
    case Alignment::PyTorch: return select(1 < to, centers, constant(at, 0));
    case Alignment::Corners: return corners;
    case Alignment::Asymmetric: return unscaled(at);
    case Alignment::Crop:
      return (select(1 < to, corners, (from - 1) / 2) * (entry.crop_end - entry.crop_start)) +
             ((from - 1) * entry.crop_start);
  }
  internal_error("unknown alignment");
}

Value nearest_position(Value position, NearestMode mode) {
  switch (mode) {
    case NearestMode::PreferFloor: return map(Op::Ceil, {position - 0.5});
    case NearestMode::PreferCeil: return map(Op::Floor, {position + 0.5});
    case NearestMode::Floor: return map(Op::Floor, {position});
    case NearestMode::Ceil: return map(Op::Ceil, {position});
  }
  internal_error("unknown nearest mode");
}

/// A tent, or Keys' cubic.
Value filter_weight(Value distance, const ResizeOptions& options) {
  const Value zero = constant(distance, 0);
  if (options.filter == Filter::Linear) return map(Op::Max, {1 - distance, zero});
  const double slope = options.cubic_slope;
  const Value near = (((distance * (slope + 2)) - (slope + 3)) * distance * distance) + 1;
  const Value far = ((((distance - 5) * distance) + 8) * distance - 4) * slope;
  return select(distance <= 1, near, select(distance < 2, far, zero));
}

/// `x` at whole `positions` along the axis, or at the nearer edge.
Value sampled(Value x, const ResizedAxis& entry, Value positions) {
  const Value inside =
      clamp(positions, constant(positions, 0), real_size(x.graph(), entry.from - 1));
  return ops::index(x, std::array{cast(inside, DType::I64)}, {entry.axis}, Negative::Error);
}

/// How much antialiasing narrows the distances.
double filter_scale(Use& use, const ResizedAxis& entry, const ResizeOptions& options) {
  if (!options.antialias) return 1;
  if (entry.scale) return std::min(*entry.scale, 1.0);
  const auto size = [&](const Expr& length) {
    return static_cast<double>(use.static_size(full(use.graph(), Scalar(), {length}), 0));
  };
  return std::min(size(entry.to) / size(entry.from), 1.0);
}

Value interpolated(Use& use, Value x, const ResizedAxis& entry, Value positions,
                   const ResizeOptions& options) {
  const double scale = filter_scale(use, entry, options);
  const int64_t reach = whole_size(std::ceil((options.filter == Filter::Cubic ? 2 : 1) / scale));
  const Value centers = unsqueeze(positions, {1});
  const Value taps =
      map(Op::Floor, {centers}) + cast(arange(x.graph(), 1 - reach, 1 + reach, 1), DType::F64);
  Value weights = filter_weight(abs(taps - centers) * scale, options);
  if (options.excludes_outside) {
    const Value is_inside = (0 <= taps) & (taps < real_size(x.graph(), entry.from));
    weights = select(is_inside, weights, constant(weights, 0));
  }
  if (options.excludes_outside || options.antialias) {
    weights = weights / unsqueeze(reduce(Reduction::Sum, weights, {1}), {1});
  }
  const Value samples = sampled(x, entry, taps);
  const Value factors = broadcast_from(cast(weights, x.dtype()), samples.shape(), entry.axis);
  return reduce(Reduction::Sum, samples * factors, {entry.axis + 1});
}

Values import_resize(Use& use) {
  const ResizeOptions options = resize_options(use);
  const double outside = use.real("extrapolation_value", 0);
  const bool is_nearest = options.filter == Filter::Nearest;
  Value x = is_nearest ? use[0] : widen(use[0]);
  std::vector<std::pair<int, Value>> inside;
  for (const ResizedAxis& entry : resized_axes(use, options)) {
    const bool is_whole = entry.crop_start == 0 && entry.crop_end == 1;
    if (entry.to == entry.from && entry.scale.value_or(1) == 1 && is_whole) continue;
    const Value positions = source_positions(use.graph(), entry, options.alignment);
    x = is_nearest ? sampled(x, entry, nearest_position(positions, options.nearest))
                   : interpolated(use, x, entry, positions, options);
    if (is_whole) continue;
    inside.emplace_back(entry.axis,
                        (0 <= positions) & (positions <= real_size(use.graph(), entry.from - 1)));
  }
  for (const auto& [axis, is_inside] : inside) {
    x = select(broadcast_from(is_inside, x.shape(), axis), x, constant(x, outside));
  }
  return {cast(x, use[0].dtype())};
}

}  // namespace

OpRows resizing_ops() {
  constexpr std::string_view kLimit = "Integers only with `nearest`";
  return {
      {"Resize", 4, import_resize, kLimit},
      {"Upsample", 2, import_resize, kLimit},
  };
}

}  // namespace frit::impl::onnx
