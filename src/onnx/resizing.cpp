// Resize and Upsample. The specification gives formulas of real numbers, but a scale such as 0.7 is
// an f32 that is only near the number meant. So sizes are computed in f32, as onnxruntime does.
#include <algorithm>
#include <cmath>

#include "onnx/branches.hpp"
#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/resizing.hpp"

namespace frit::impl::onnx {
namespace {

constexpr double kMaxScaledSize = 0x1p40;

/// Before opset 11, there is only the filter to choose.
Resizing resize_options(Use& use) {
  Resizing options{.nearest = NearestMode::CeilIfShrinking};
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
                                             {"pytorch_half_pixel", Alignment::HalfPixelOrFirst},
                                             {"tf_half_pixel_for_nn", Alignment::PixelEdges},
                                             {"align_corners", Alignment::Corners},
                                             {"asymmetric", Alignment::Asymmetric},
                                             {"tf_crop_and_resize", Alignment::Crop}});
  options.cubic_slope = use.real("cubic_coeff_a", -0.75);
  options.antialias = use.flag("antialias");
  options.excludes_outside = use.flag("exclude_outside");
  options.outside = use.real("extrapolation_value", 0);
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
    const float scale = takes_least ? std::ranges::min(scales) : std::ranges::max(scales);
    entry.scale = scale;
    entry.to = whole_size(std::round(scale * length(entry)));
  }
}

std::vector<ResizedAxis> resized_axes(Use& use, const Resizing& options) {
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

/// With antialiasing, onnxruntime and PyTorch leave each axis alone that keeps its size.
Value resize_changed_axes(Value x, std::vector<ResizedAxis> axes, const Resizing& options) {
  std::erase_if(axes, [&](const ResizedAxis& entry) {
    const bool may_skip = options.antialias || entry.scale.value_or(1) == 1;
    return may_skip && keeps_size(x.graph(), sameness(entry));
  });
  return resize(x, std::move(axes), options);
}

Values import_resize(Use& use) {
  Graph& graph = use.graph();
  const Resizing options = resize_options(use);
  const std::vector<ResizedAxis> axes = resized_axes(use, options);
  const auto resized = [&] { return resize_changed_axes(use[0], axes, options); };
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
