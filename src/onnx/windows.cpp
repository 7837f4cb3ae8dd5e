// Convolution and pooling.
#include <array>

#include "onnx/integers.hpp"
#include "onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/convolution.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/pooling.hpp"
#include "ops/reductions.hpp"
#include "ops/sampling.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

enum class AutoPad : uint8_t { Explicit, SameUpper, SameLower };

/// The sizes after the batch and the channels.
Shape spatial_sizes(Value x) {
  const Shape shape = x.shape();
  return {shape.begin() + 2, shape.end()};
}

Shape window_list(Use& use, std::string_view name, size_t length,
                  std::optional<int64_t> fallback = {}) {
  const Integers list = fallback ? use.list(name, Integers(length, *fallback)) : use.list(name);
  require(list.size() == length, Status::InvalidShape, "'{}' is [{}], but needs {} entries", name,
          join(list), length);
  return {list.begin(), list.end()};
}

AutoPad auto_pad_of(Use& use) {
  return use.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                          {"VALID", AutoPad::Explicit},
                                          {"SAME_UPPER", AutoPad::SameUpper},
                                          {"SAME_LOWER", AutoPad::SameLower}});
}

Sliding stated_sliding(Use& use, size_t rank) {
  const Shape pads = window_list(use, "pads", 2 * rank, 0);
  const auto middle = pads.begin() + static_cast<int64_t>(rank);
  return {window_list(use, "strides", rank, 1), window_list(use, "dilations", rank, 1),
          Shape(pads.begin(), middle), Shape(middle, pads.end())};
}

Expr window_reach(const Sliding& sliding, const Shape& window, size_t axis) {
  return ((window[axis] - 1) * sliding.dilation[axis]) + 1;
}

/// Shares `total` between the two ends of `axis`.
void spread_padding(Sliding& sliding, size_t axis, const Expr& total, AutoPad mode) {
  const Expr half = floor_div(total, 2);
  sliding.before[axis] = mode == AutoPad::SameUpper ? half : total - half;
  sliding.after[axis] = total - sliding.before[axis];
}

Sliding sliding_of(Use& use, const Shape& window) {
  const Shape lengths = spatial_sizes(use[0]);
  Sliding sliding = stated_sliding(use, lengths.size());
  const AutoPad mode = auto_pad_of(use);
  for (size_t axis = 0; mode != AutoPad::Explicit && axis < lengths.size(); ++axis) {
    const Expr last_start =
        (ceil_div(lengths[axis], sliding.stride[axis]) - 1) * sliding.stride[axis];
    const Expr total = last_start + window_reach(sliding, window, axis) - lengths[axis];
    spread_padding(sliding, axis, max(total, 0), mode);
  }
  return sliding;
}

/// The operand `position`, which has the rank of the image.
Value filters_at(Use& use, size_t position) {
  use.ignore({"kernel_shape"});
  const int rank = use.ranked(0, 3).rank();
  return use.ranked(position, rank, rank);
}

Value convolved(Use& use, Value x, Value filters, std::optional<Value> bias, DType type) {
  return conv(x, filters, bias, sliding_of(use, spatial_sizes(filters)), use.integer("group", 1),
              type);
}

Values import_conv(Use& use) {
  return {convolved(use, use[0], filters_at(use, 1), use.optional(2), use[0].dtype())};
}

/// A scale or a zero point of the filters, before `trailing` axes of size 1.
std::optional<Value> by_filter(std::optional<Value> parameter, int trailing) {
  if (!parameter || parameter->rank() != 1) return parameter;
  return unsqueeze(*parameter, axis_range(1, 1 + trailing));
}

Values import_conv_integer(Use& use) {
  const Value filters = filters_at(use, 1);
  return {convolved(use, less_zero_point(use[0], use.optional(2)),
                    less_zero_point(filters, by_filter(use.optional(3), filters.rank() - 1)), {},
                    DType::I32)};
}

Values import_q_linear_conv(Use& use) {
  const Value filters = filters_at(use, 3);
  const Value sums = convolved(use, less_zero_point(use[0], use[2]),
                               less_zero_point(filters, by_filter(use[5], filters.rank() - 1)),
                               use.optional(8), DType::I32);
  return {requantized(sums, use[1], by_filter(use[4], sums.rank() - 2).value(), use[6], use[7])};
}

Values import_conv_transpose(Use& use) {
  const Value filters = filters_at(use, 1);
  const Shape window = spatial_sizes(filters);
  const Shape lengths = spatial_sizes(use[0]);
  Sliding sliding = stated_sliding(use, lengths.size());
  const Shape extra = window_list(use, "output_padding", lengths.size(), 0);
  const AutoPad mode = auto_pad_of(use);
  const bool has_shape = use.find<Integers>("output_shape") != nullptr;
  const Shape stated = has_shape ? window_list(use, "output_shape", lengths.size()) : Shape();
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    const Expr& stride = sliding.stride[axis];
    if (has_shape || mode != AutoPad::Explicit) {
      const Expr whole =
          (stride * (lengths[axis] - 1)) + extra[axis] + window_reach(sliding, window, axis);
      const Expr total = whole - (has_shape ? stated[axis] : lengths[axis] * stride);
      spread_padding(sliding, axis, max(total, 0), mode);
      sliding.after[axis] = total - sliding.before[axis];
    }
    sliding.after[axis] = sliding.after[axis] - extra[axis];
  }
  return {conv_transpose(use[0], filters, use.optional(2), sliding, use.integer("group", 1), {})};
}

Values import_causal_conv(Use& use) {
  const Value x = use.ranked(0, 3, 3);
  const Value filters = use.ranked(1, 3, 3);
  const int64_t dilation = use.integer("dilation", 1);
  const Shape state{x.size(0), x.size(1), (filters.size(2) - 1) * dilation};
  const Value past = use.optional(3).value_or(full(use.graph(), 0, x.dtype(), state));
  const Value samples = concat(std::array{broadcast(past, state), x}, 2);
  const bool is_gated =
      use.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  if (x.size(2) == 0) return {x, samples};
  const Value sums = conv(samples, filters, use.optional(2), {.dilation = {dilation}}, x.size(1),
                          compute_type(x.dtype()));
  return {cast(is_gated ? silu(sums) : sums, x.dtype()), slice(samples, {2, x.size(2)})};
}

Values import_deform_conv(Use& use) {
  const Value filters = filters_at(use, 1);
  const Deformation deformation{use[2], use.optional(4), use.integer("offset_group", 1)};
  return {deform_conv(use[0], filters, use.optional(3), deformation,
                      stated_sliding(use, filters.rank() - 2), use.integer("group", 1))};
}

Values import_col2im(Use& use) {
  const Shape image = use.sizes(use[1]);
  return {col2im(use[0], image, use.sizes(use[2]), stated_sliding(use, image.size()))};
}

struct Pooling {
  Shape window;
  Sliding sliding;
};

Pooling pooling_of(Use& use) {
  const Shape window = window_list(use, "kernel_shape", use.ranked(0, 3).rank() - 2);
  Sliding sliding = sliding_of(use, window);
  sliding.partial = use.flag("ceil_mode") && use.get<std::string>("auto_pad", "NOTSET") == "NOTSET";
  sliding.allows_short_axes = true;
  return {window, sliding};
}

/// Row-major `positions` in the sizes `lengths`, as column-major ones.
Value column_major(Value positions, const Shape& lengths) {
  Value result = constant(positions, 0);
  for (size_t axis = lengths.size(); axis-- > 0;) {
    const Value length = full(positions.graph(), lengths[axis], DType::I64, {});
    result = (result * length) + map(Op::Rem, {positions, length});
    positions = positions / length;
  }
  return result;
}

Values import_max_pool(Use& use) {
  const auto [window, sliding] = pooling_of(use);
  const Value x = use[0];
  auto [values, positions] = max_pool(x, window, sliding);
  if (use.flag("storage_order")) positions = column_major(positions, spatial_sizes(x));
  const Index index = identity_index(values.shape());
  const Expr plane = ((index[0] * x.size(1)) + index[1]) * element_count(spatial_sizes(x));
  return {values, positions + iota(use.graph(), plane, values.shape())};
}

Values import_max_unpool(Use& use) {
  const Value x = use.ranked(0, 3);
  const Shape window = window_list(use, "kernel_shape", x.rank() - 2);
  const Sliding sliding = stated_sliding(use, window.size());
  Shape shape = x.shape();
  for (size_t axis = 0; axis < window.size(); ++axis) {
    shape[axis + 2] = ((shape[axis + 2] - 1) * sliding.stride[axis]) + window[axis] -
                      sliding.before[axis] - sliding.after[axis];
  }
  if (use.optional(2)) shape = use.sizes(use[2]);
  const Shape flat{element_count(x.shape())};
  const Value zeros = full(use.graph(), 0, x.dtype(), {element_count(shape)});
  return {reshape(scatter(zeros, reshape(x, flat), reshape(use[1], flat), 0, Negative::Error, {}),
                  shape)};
}

Values import_average_pool(Use& use) {
  const auto [window, sliding] = pooling_of(use);
  const bool counts_padding = use.flag("count_include_pad");
  // Before opset 19, onnxruntime also counts what a window covers beyond a short axis.
  const bool counts_all = counts_padding && !sliding.partial && use.opset() < 19;
  return {
      avg_pool(use[0], window, sliding,
               {counts_padding, counts_all ? std::optional(element_count(window)) : std::nullopt})};
}

Values import_lp_pool(Use& use) {
  const auto [window, sliding] = pooling_of(use);
  const Value x = widen(use[0]);
  const auto order = static_cast<double>(use.integer("p", 2));
  const Value sums = avg_pool(pow(abs(x), constant(x, order)), window, sliding, {.divisor = 1});
  return {cast(pow(sums, constant(x, 1 / order)), use[0].dtype())};
}

Axes spatial_axes(Use& use) {
  return axis_range(2, use.ranked(0, 2).rank());
}

Values import_global_average_pool(Use& use) {
  return {unsqueeze(mean(use[0], spatial_axes(use)), spatial_axes(use))};
}

Values import_global_max_pool(Use& use) {
  return {unsqueeze(reduce(Reduction::Max, use[0], spatial_axes(use)), spatial_axes(use))};
}

Values import_global_lp_pool(Use& use) {
  const auto order = static_cast<double>(use.integer("p", 2));
  return {unsqueeze(vector_norm(use[0], spatial_axes(use), order), spatial_axes(use))};
}

}  // namespace

OpRows window_ops() {
  return {
      {"AveragePool", 1, import_average_pool},
      {"CausalConvWithState", 4, import_causal_conv},
      {"Col2Im", 3, import_col2im},
      {"Conv", 3, import_conv},
      {"ConvInteger", 4, import_conv_integer},
      {"ConvTranspose", 3, import_conv_transpose},
      {"DeformConv", 5, import_deform_conv},
      {"GlobalAveragePool", 1, import_global_average_pool},
      {"GlobalLpPool", 1, import_global_lp_pool},
      {"GlobalMaxPool", 1, import_global_max_pool},
      {"LpPool", 1, import_lp_pool},
      {"MaxPool", 1, import_max_pool},
      {"MaxUnpool", 3, import_max_unpool},
      {"QLinearConv", 9, import_q_linear_conv},
  };
}

}  // namespace frit::impl::onnx
