// Resize, one axis after another. Each result is a weighted sum of a few neighbours, whose
// positions and weights the graph computes from the result's coordinate.
//
// The specification gives formulas of real numbers, but a scale such as 0.7 or 1/3 is an f32 that
// is only near the number meant. Which size and which pixel come out then depends on the rounding.
// So sizes and positions are computed in f32, op for op as onnxruntime and PyTorch compute them.
#include <algorithm>
#include <array>
#include <cmath>

#include "onnx/branches.hpp"
#include "onnx/table.hpp"
#include "ops/conversions.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/sampling.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

constexpr double kMaxScaledSize = 0x1p40;

enum class NearestMode : uint8_t { PreferFloor, PreferCeil, Floor, Ceil, CeilIfShrinking };
enum class Alignment : uint8_t {
  HalfPixel,
  Symmetric,
  PyTorch,
  TensorFlow,
  Corners,
  Asymmetric,
  Crop
};

struct ResizeOptions {
  Filter filter = Filter::Nearest;
  NearestMode nearest = NearestMode::CeilIfShrinking;
  Alignment alignment = Alignment::Asymmetric;
  double cubic_slope = 0;
  bool antialias = false;
  bool excludes_outside = false;
};

struct ResizedAxis {
  int axis = 0;
  Expr from;
  Expr to;
  std::optional<float> scale;  ///< Without one, it is `to / from`.
  double crop_start = 0;
  double crop_end = 1;

  [[nodiscard]] bool is_cropped() const { return crop_start != 0 || crop_end != 1; }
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
                                             {"tf_half_pixel_for_nn", Alignment::TensorFlow},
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

void apply_scale(Use& use, ResizedAxis& entry, float scale) {
  require(scale > 0, Status::InvalidShape, "a scale is {}", scale);
  entry.scale = scale;
  if (scale == std::floor(scale)) {
    entry.to = entry.from * whole_size(scale);
    return;
  }
  require(scale * estimate(entry.from) < kMaxScaledSize, Status::InvalidShape, "a scale is {}",
          scale);
  entry.to = use.size(cast(full(use.graph(), entry.from, DType::F32, {}) * scale, DType::I64));
}

/// Gives all `axes` the least, or the greatest, of their scales.
void keep_aspect(Use& use, std::vector<ResizedAxis>& axes, bool takes_least) {
  const auto length = [&](const ResizedAxis& entry) {
    return static_cast<float>(use.static_size(use[0], entry.axis));
  };
  std::vector<float> scales;
  for (const int64_t size : use.integers(use[3])) {
    scales.push_back(static_cast<float>(size) / length(axes[scales.size()]));
  }
  for (ResizedAxis& entry : axes) {
    entry.scale = takes_least ? std::ranges::min(scales) : std::ranges::max(scales);
    entry.to = whole_size(std::round(*entry.scale * length(entry)));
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
    require_nonnegative(use.graph(), entry.to, fmt::format("a size would be {}", entry.to));
    if (!scales.empty()) apply_scale(use, entry, static_cast<float>(scales[k]));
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

/// A size in the type of `like`.
Value real_size(Value like, const Expr& size) {
  return full(like.graph(), size, like.dtype(), {});
}

Value scale_of(Value like, const ResizedAxis& entry) {
  return entry.scale ? constant(like, *entry.scale)
                     : real_size(like, entry.to) / real_size(like, entry.from);
}

/// For each of the result's coordinates `at`, where it lies in the input.
Value source_positions(Value at, const ResizedAxis& entry, Alignment alignment) {
  const Value from = real_size(at, entry.from);
  const Value to = real_size(at, entry.to);
  const Value scale = scale_of(at, entry);
  const Value gaps = real_size(at, max(entry.to - 1, 1));
  const auto in_f64 = [](Value x) { return cast(x, DType::F64); };
  switch (alignment) {
    case Alignment::HalfPixel: return ((at + 0.5) / scale) - 0.5;
    case Alignment::Symmetric: {
      const Value offset = from / 2 * (1 - (to / (scale * from)));
      return cast(in_f64(offset) + ((in_f64(at) + 0.5) / in_f64(scale)) - 0.5, at.dtype());
    }
    case Alignment::PyTorch: return select(1 < to, ((at + 0.5) / scale) - 0.5, constant(at, 0));
    case Alignment::TensorFlow: return select(equals(scale, 1), at, (at + 0.5) / scale);
    case Alignment::Corners: return at * (from - 1) / gaps;
    case Alignment::Asymmetric: return at / scale;
    case Alignment::Crop: {
      const Value start = constant(at, entry.crop_start);
      const Value end = constant(at, entry.crop_end);
      return select(1 < to, (start * (from - 1)) + (at * (end - start) * (from - 1) / gaps),
                    (start + end) * 0.5 * (from - 1));
    }
  }
  internal_error("unknown alignment");
}

Value nearest_position(Value position, const ResizedAxis& entry, NearestMode mode) {
  constexpr double kTieTolerance = 1e-6;  // A division can miss a tie by this much.
  const Value below = map(Op::Floor, {position});
  const Value above = map(Op::Ceil, {position});
  const Value past_tie = position - below - 0.5;
  switch (mode) {
    case NearestMode::PreferFloor: return select(past_tie <= kTieTolerance, below, above);
    case NearestMode::PreferCeil: return select(past_tie < -kTieTolerance, below, above);
    case NearestMode::Floor: return below;
    case NearestMode::Ceil: return above;
    case NearestMode::CeilIfShrinking: return select(scale_of(position, entry) < 1, above, below);
  }
  internal_error("unknown nearest mode");
}

/// `x` at whole `positions` along the axis, or at the nearer edge.
Value sampled(Value x, const ResizedAxis& entry, Value positions) {
  const Value whole = cast(positions, DType::I64);
  const Value inside = clamp(whole, constant(whole, 0), real_size(whole, entry.from - 1));
  return ops::index(x, std::array{inside}, {entry.axis}, Negative::Error);
}

/// How much antialiasing narrows the distances.
double filter_scale(Use& use, const ResizedAxis& entry, const ResizeOptions& options) {
  if (!options.antialias) return 1;
  if (entry.scale) return std::min(*entry.scale, 1.0F);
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
      map(Op::Floor, {centers}) + cast(arange(x.graph(), 1 - reach, 1 + reach, 1), centers.dtype());
  Value weights = filter_weight(abs(taps - centers) * scale, options.filter, options.cubic_slope);
  if (options.excludes_outside) {
    const Value is_inside = (0 <= taps) & (taps < real_size(taps, entry.from));
    weights = select(is_inside, weights, constant(weights, 0));
  }
  if (options.excludes_outside || options.antialias) {
    weights = weights / unsqueeze(reduce(Reduction::Sum, weights, {1}), {1});
  }
  const Value samples = sampled(x, entry, taps);
  const Value factors = broadcast_from(cast(weights, x.dtype()), samples.shape(), entry.axis);
  return reduce(Reduction::Sum, samples * factors, {entry.axis + 1});
}

/// The type that `x` is interpolated in, which holds each of its values.
DType weighing_type(Value x) {
  if (!is_integer(x.dtype())) return widen(x).dtype();
  return bit_width(x.dtype()) < 32 ? DType::F32 : DType::F64;
}

/// Not negative if the axis keeps its size, which a short one may even with a scale such as 1.1.
Expr sameness(const ResizedAxis& entry) {
  if (entry.is_cropped()) return -1;
  const bool is_fractional = entry.scale && *entry.scale != std::floor(*entry.scale);
  if (!is_fractional) return entry.to == entry.from ? 0 : -1;
  return *entry.scale < 1 ? entry.to - entry.from : entry.from - entry.to;
}

bool keeps_size(Graph& graph, const Expr& nonnegative) {
  return holds(graph, nonnegative, /*usually=*/false, "it keeps its size");
}

Value resize_along(Use& use, const std::vector<ResizedAxis>& axes, const ResizeOptions& options,
                   double outside) {
  const DType type = use[0].dtype();
  const bool is_nearest = options.filter == Filter::Nearest;
  const DType position_type = !is_nearest && type == DType::F64 ? DType::F64 : DType::F32;
  Value x = is_nearest ? use[0] : cast(use[0], weighing_type(use[0]));
  std::vector<std::pair<int, Value>> inside;
  for (const ResizedAxis& entry : axes) {
    // With antialiasing, both leave each such axis alone.
    const bool may_skip = options.antialias || entry.scale.value_or(1) == 1;
    if (may_skip && keeps_size(use.graph(), sameness(entry))) continue;
    const Value at = cast(arange(use.graph(), 0, entry.to, 1), position_type);
    const Value positions = source_positions(at, entry, options.alignment);
    x = is_nearest ? sampled(x, entry, nearest_position(positions, entry, options.nearest))
                   : interpolated(use, x, entry, positions, options);
    if (!entry.is_cropped()) continue;
    inside.emplace_back(entry.axis,
                        (0 <= positions) & (positions <= real_size(at, entry.from - 1)));
  }
  for (const auto& [axis, is_inside] : inside) {
    x = select(broadcast_from(is_inside, x.shape(), axis), x, constant(x, outside));
  }
  if (is_nearest || !is_integer(type)) return cast(x, type);
  return saturating_cast(map(Op::Round, {x}), type);
}

Values import_resize(Use& use) {
  Graph& graph = use.graph();
  const ResizeOptions options = resize_options(use);
  const double outside = use.real("extrapolation_value", 0);
  const std::vector<ResizedAxis> axes = resized_axes(use, options);
  const auto resized = [&] { return resize_along(use, axes, options, outside); };
  // A scale that changes no size at all does nothing, in onnxruntime as in PyTorch.
  Expr all_same = 0;
  for (const ResizedAxis& entry : axes) all_same = min(all_same, sameness(entry));
  if (graph.scopes().has_computed_sizes(all_same) && !known_answer(graph, all_same)) {
    return {either(graph, all_same + 1, [&] { return use[0]; }, resized)};
  }
  return {keeps_size(graph, all_same) ? use[0] : resized()};
}

}  // namespace

OpRows resizing_ops() {
  return {
      {"Resize", 4, import_resize},
      {"Upsample", 2, import_resize},
  };
}

}  // namespace frit::impl::onnx
