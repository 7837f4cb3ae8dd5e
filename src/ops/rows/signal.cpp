// The rows of the Fourier transforms, and of the ops that sample images.
#include "ops/fourier.hpp"
#include "ops/regions.hpp"
#include "ops/resizing.hpp"
#include "ops/rows/rows.hpp"
#include "ops/sampling.hpp"

namespace frit::impl::ops {
namespace {

Value along_signal(const Call& call, decltype(fft)* transform) {
  return transform(call[0], call.integer("axis", -1), call.optional_size("length"));
}

Value build_stft(const Call& call) {
  return stft(call[0], {call.size("size"), call.size("step"), call.optional_operand(1),
                        call.flag("one_sided")});
}

Value build_mel_filters(const Call& call) {
  const double rate = call.real("sample_rate");
  const MelBands bands{call.size("count"), call.size("length"), rate, call.real("low", 0),
                       call.real("high", rate / 2)};
  return mel_filters(call.graph(), bands, call.dtype(DType::F32));
}

Value build_grid_sample(const Call& call) {
  const auto filter = call.choice<Filter>(
      "mode", {{"linear", Filter::Linear}, {"nearest", Filter::Nearest}, {"cubic", Filter::Cubic}});
  const auto outside = call.choice<Outside>("padding", {{"zeros", Outside::Zeros},
                                                        {"border", Outside::Border},
                                                        {"reflection", Outside::Reflection}});
  return grid_sample(call[0], call[1], {filter, outside, call.flag("align_corners")});
}

Regions regions(const Call& call) {
  return {call[1], call[2], call.real("scale", 1), call.sizes("size")};
}

Value build_roi_align(const Call& call) {
  const bool takes_maximum = call.choice<bool>("mode", {{"mean", false}, {"max", true}});
  return roi_align(call[0], regions(call),
                   {call.integer("samples", 0), call.flag("half_pixel"), takes_maximum});
}

/// The conventions are those of PyTorch's `interpolate`.
Resizing resizing_of(const Call& call) {
  const bool antialias = call.flag("antialias");
  const bool aligns_corners = call.flag("align_corners");
  const auto [filter, alignment] = call.choice<std::pair<Filter, Alignment>>(
      "mode", {{"linear", {Filter::Linear, Alignment::HalfPixel}},
               {"cubic", {Filter::Cubic, Alignment::HalfPixel}},
               {"nearest", {Filter::Nearest, Alignment::Asymmetric}},
               {"nearest_exact", {Filter::Nearest, Alignment::PixelEdges}}});
  require(filter != Filter::Nearest || !(antialias || aligns_corners), Status::InvalidArguments,
          "the nearest pixel is taken without 'antialias' and 'align_corners'");
  require(!aligns_corners || !(antialias || call.has("scale")), Status::InvalidArguments,
          "'align_corners' goes with neither 'antialias' nor 'scale'");
  return {.filter = filter,
          .alignment = aligns_corners ? Alignment::Corners : alignment,
          .cubic_slope = antialias ? -0.5 : -0.75,
          .antialias = antialias,
          .excludes_outside = antialias,
          .multiplies = true};
}

/// For a gradient, the operand has the sizes after the resizing, and "size" those before it.
std::vector<ResizedAxis> axes_to_resize(const Call& call, bool is_gradient) {
  const Value x = call[0];
  const Shape sizes = call.sizes("size");
  const Axes axes =
      call.has("axes") ? call.axes("axes") : axis_range(-static_cast<int>(sizes.size()), 0);
  require(axes.size() == sizes.size(), Status::InvalidArguments, "there are {} sizes for {} axes",
          sizes.size(), axes.size());
  const auto scale = call.has("scale") ? std::optional(call.real("scale")) : std::nullopt;
  require(scale.value_or(1) > 0, Status::InvalidArguments, "the scale is {}", scale.value_or(1));
  std::vector<ResizedAxis> resized;
  for (size_t k = 0; const int axis : resolve_axes(axes, x.rank())) {
    ResizedAxis entry{axis, x.size(axis), sizes[k++], scale};
    require_nonnegative(
        call.graph(), min(entry.from, entry.to) - 1,
        fmt::format("axis {} cannot go from size {} to {}", axis, entry.from, entry.to));
    if (is_gradient) std::swap(entry.from, entry.to);
    if (entry.from != entry.to || scale.value_or(1) != 1) resized.push_back(entry);
  }
  return resized;
}

}  // namespace

// clang-format off
Rows signal_rows() {
  return {
    ROW("fft",          1, 1, ("axis", "length"), along_signal(c, fft)),
    ROW("ifft",         1, 1, ("axis", "length"), along_signal(c, ifft)),
    ROW("rfft",         1, 1, ("axis", "length"), along_signal(c, rfft)),
    ROW("irfft",        1, 1, ("axis", "length"), along_signal(c, irfft)),
    ROW("stft",         1, 2, ("size", "step", "one_sided"), build_stft(c)),
    ROW("mel_filters",  0, 0, ("count", "length", "sample_rate", "low", "high", "dtype"),
        build_mel_filters(c)),
    ROW("grid_sample",  2, 2, ("mode", "padding", "align_corners"), build_grid_sample(c)),
    ROW("affine_grid",  1, 1, ("size", "align_corners"),
        affine_grid(c[0], c.sizes("size"), c.flag("align_corners"))),
    ROW("roi_align",    3, 3, ("size", "scale", "samples", "half_pixel", "mode"), build_roi_align(c)),
    ROW("roi_max_pool", 3, 3, ("size", "scale"), roi_max_pool(c[0], regions(c))),
    ROW("resize",       1, 1, ("size", "axes", "mode", "scale", "align_corners", "antialias"),
        resize(c[0], axes_to_resize(c, /*is_gradient=*/false), resizing_of(c))),
    ROW("resize_gradient", 1, 1, ("size", "axes", "mode", "scale", "align_corners", "antialias"),
        resize_gradient(c[0], axes_to_resize(c, /*is_gradient=*/true), resizing_of(c))),
  };
}
// clang-format on

}  // namespace frit::impl::ops
