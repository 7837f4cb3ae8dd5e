#include "ops/table.hpp"

#include <algorithm>

#include "ops/activations.hpp"
#include "ops/contraction.hpp"
#include "ops/control.hpp"
#include "ops/conversions.hpp"
#include "ops/convolution.hpp"
#include "ops/creation.hpp"
#include "ops/determinant.hpp"
#include "ops/elementwise.hpp"
#include "ops/fourier.hpp"
#include "ops/grouped_product.hpp"
#include "ops/indexing.hpp"
#include "ops/normalization.hpp"
#include "ops/quantization.hpp"
#include "ops/random.hpp"
#include "ops/recurrent.hpp"
#include "ops/reductions.hpp"
#include "ops/regions.hpp"
#include "ops/sampling.hpp"
#include "ops/selection.hpp"
#include "ops/slicing.hpp"
#include "ops/sorting.hpp"
#include "ops/suppression.hpp"
#include "ops/views.hpp"

namespace frit::impl::ops {
namespace {

using Results = OpEntry::Results;

Results results(Value value) {
  return {value};
}

Results results(Results values) {
  return values;
}

Results results(const Sorted& sorted) {
  return {sorted.values, sorted.positions};
}

/// The name under which the caller will find a size that the op declares.
std::string new_size_name(const Call& call, std::string_view attribute) {
  const std::string& name = call.word(attribute);
  require(is_size_name(name) && !call.graph().find_size(name), Status::InvalidArguments,
          "'{}' cannot name a new size", name);
  return name;
}

Value build_measure(const Call& call) {
  const SizeSymbol plain;
  const SizeSymbol symbol{.name = new_size_name(call, "name"),
                          .min = call.integer("min", plain.min),
                          .max = call.integer("max", plain.max),
                          .divisor = call.integer("divisor", plain.divisor),
                          .hint = call.integer("hint", plain.hint)};
  return full(call.graph(), measure_anew(reshape(call[0], {}), symbol).front(), DType::I64, {});
}

Opener build_branch(const Call& call) {
  require(call.has("condition") == call.operands().empty(), Status::InvalidArguments,
          "it takes either a bool or the attribute 'condition'");
  return begin_branch(call.graph(),
                      call.has("condition") ? call.size("condition") : measure_truth(call[0]));
}

Opener build_loop(const Call& call) {
  const std::string name = call.has("counter") ? new_size_name(call, "counter") : "step";
  return begin_loop(call.graph(), call.optional_size("count"), name).opener;
}

// Attributes that several ops share.

double epsilon(const Call& call) {
  return call.real("epsilon", 1e-5);
}

Affine affine(const Call& call, size_t first) {
  return {call.optional_operand(first), call.optional_operand(first + 1)};
}

Slice range(const Call& call) {
  return {call.integer("axis"), call.optional_size("start"), call.optional_size("stop"),
          call.size("step", 1)};
}

Negative negative(const Call& call) {
  return call.choice<Negative>("negative",
                               {{"wrap", Negative::FromEnd}, {"error", Negative::Error}});
}

std::optional<Op> combine(const Call& call) {
  return call.choice<std::optional<Op>>("combine", {{"replace", std::nullopt},
                                                    {"add", Op::Add},
                                                    {"mul", Op::Mul},
                                                    {"min", Op::Min},
                                                    {"max", Op::Max}});
}

Axes indexed_axes(const Call& call, size_t first_index) {
  if (call.has("axes")) return call.axes("axes");
  return axis_range(0, static_cast<int>(call.operands(first_index).size()));
}

Results with_statistics(const Call& call, const Normalized& normalized) {
  if (!call.flag("statistics")) return {normalized.result};
  return {normalized.result, normalized.mean, normalized.inverse_deviation};
}

/// Applies `reduction` as "axes" and "keepdims" say. `rest` are its further arguments.
template <class... Rest>
Value reduced(const Call& call, Value (*reduction)(Value, const Axes&, Rest...), Rest... rest) {
  const Axes axes = call.has("axes") ? call.axes("axes") : axis_range(0, call[0].rank());
  const Value result = reduction(call[0], axes, rest...);
  return call.flag("keepdims") ? unsqueeze(result, axes) : result;
}

template <Reduction kReduction>
Value plain(Value x, const Axes& axes) {
  return reduce(kReduction, x, axes);
}

// Ops whose attributes need more than a line.

Value build_cast(const Call& call) {
  const DType type = call.dtype();
  const bool saturate = call.flag("saturate");
  if (!call.has("rounding")) return saturate ? saturating_cast(call[0], type) : cast(call[0], type);
  require(type == DType::F8E8M0Fnu, Status::InvalidArguments,
          "only a cast to {} has a choice of rounding", DType::F8E8M0Fnu);
  const auto rounding = call.choice<Rounding>(
      "rounding", {{"nearest", Rounding::Nearest}, {"up", Rounding::Up}, {"down", Rounding::Down}});
  return round_to_power_of_two(call[0], rounding, saturate);
}

Scaling scaling(const Call& call) {
  return {.scale = call[1],
          .zero_point = call.optional_operand(2),
          .axes = call.has("axis") ? call.axes("axis") : Axes{},
          .blocks = call.has("block") ? call.axes("block") : Axes{}};
}

Value build_quantize(const Call& call) {
  const bool saturate = !call.has("saturate") || call.flag("saturate");
  return quantize(call[0], scaling(call), call.dtype(), saturate);
}

Value build_dequantize(const Call& call) {
  return dequantize(call[0], scaling(call),
                    call.has("dtype") ? std::optional(call.dtype()) : std::nullopt);
}

Value build_full(const Call& call) {
  const Shape shape = call.has("shape") ? call.sizes("shape") : Shape{};
  if (call.is_real("value")) {
    return full(call.graph(), call.scalar("value", call.dtype(DType::F32)), shape);
  }
  return full(call.graph(), call.size("value"), call.dtype(DType::I64), shape);
}

Value build_arange(const Call& call) {
  const Value whole =
      arange(call.graph(), call.size("start", 0), call.size("stop"), call.size("step", 1));
  return cast(whole, call.dtype(DType::I64));
}

Value build_random(const Call& call) {
  const auto draw = call.choice<decltype(&random_uniform)>(
      "distribution", {{"uniform", random_uniform}, {"normal", random_normal}});
  return draw(call[0], call.has("shape") ? call.sizes("shape") : Shape{}, call.dtype(DType::F32));
}

Value build_pad(const Call& call) {
  const auto mode = call.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                                  {"edge", PadMode::Edge},
                                                  {"reflect", PadMode::Reflect},
                                                  {"wrap", PadMode::Wrap}});
  return pad(call[0], call.sizes("before"), call.sizes("after"), mode,
             call.scalar("value", call[0].dtype()));
}

Value build_diagonal(const Call& call) {
  const Axes axes = call.has("axes") ? call.axes("axes") : Axes{-2, -1};
  require(axes.size() == 2, Status::InvalidArguments, "it takes 2 axes, not {}", axes.size());
  return diagonal(call[0], axes[0], axes[1], call.size("offset", 0));
}

Value build_gelu(const Call& call) {
  return call.choice<Value (*)(Value)>("approximate",
                                       {{"none", gelu}, {"tanh", gelu_tanh}})(call[0]);
}

Value build_softmax(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  return call.flag("masked") ? masked_softmax(call[0], axis) : softmax(call[0], axis);
}

std::optional<DType> result_dtype(const Call& call) {
  return call.has("dtype") ? std::optional(call.dtype()) : std::nullopt;
}

AttentionOptions attention_options(const Call& call, size_t mask) {
  const auto real = [&](std::string_view name) {
    return call.has(name) ? std::optional(call.real(name)) : std::nullopt;
  };
  return {call.optional_operand(mask), call.flag("causal"), real("scale"), real("soft_cap")};
}

Results build_attention(const Call& call) {
  const auto [result, logsumexp] = attention(call[0], call[1], call[2], attention_options(call, 3));
  return call.flag("statistics") ? Results{result, logsumexp} : Results{result};
}

Results build_attention_gradients(const Call& call) {
  const auto [query, key, value, mask] = attention_gradients(
      call[0], call[1], call[2], call[3], {call[4], call[5]}, attention_options(call, 6));
  return mask ? Results{query, key, value, *mask} : Results{query, key, value};
}

Sliding sliding(const Call& call, const Shape& usual_stride) {
  const auto list = [&](std::string_view name, const Shape& fallback) {
    return call.has(name) ? call.sizes(name) : fallback;
  };
  const Shape before = list("before", {0});
  return {list("stride", usual_stride), list("dilation", {1}), before, list("after", before),
          call.flag("partial")};
}

Value convolved(const Call& call, decltype(conv)* convolution) {
  return convolution(call[0], call[1], call.optional_operand(2), sliding(call, {1}),
                     call.size("groups", 1), result_dtype(call));
}

Results build_max_pool(const Call& call) {
  const Shape size = call.sizes("size");
  const auto [values, positions] = max_pool(call[0], size, sliding(call, size));
  return call.flag("positions") ? Results{values, positions} : Results{values};
}

Value build_avg_pool(const Call& call) {
  const Shape size = call.sizes("size");
  return avg_pool(call[0], size, sliding(call, size), call.flag("count_padding"),
                  call.optional_size("divisor"));
}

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

Value build_deform_conv(const Call& call) {
  const Deformation deformation{call[2], call.optional_operand(3), call.size("offset_groups", 1)};
  return deform_conv(call[0], call[1], call.optional_operand(4), deformation, sliding(call, {1}),
                     call.size("groups", 1));
}

Regions regions(const Call& call) {
  return {call[1], call[2], call.real("scale", 1), call.sizes("size")};
}

Value build_roi_align(const Call& call) {
  const bool takes_maximum = call.choice<bool>("mode", {{"mean", false}, {"max", true}});
  return roi_align(call[0], regions(call),
                   {call.integer("samples", 0), call.flag("half_pixel"), takes_maximum});
}

Results build_dropout(const Call& call) {
  const auto [result, is_kept] = dropout(call[0], call[1], call[2]);
  return {result, is_kept};
}

/// From the operand `first` on come the two weights, their biases and the lengths.
RecurrentLayer recurrent_layer(const Call& call, size_t first) {
  return {linear_projection(call[first], call.optional_operand(first + 2)),
          linear_projection(call[first + 1], call.optional_operand(first + 3)),
          call.flag("reverse"), call.optional_operand(first + 4)};
}

Results build_rnn(const Call& call) {
  return rnn(call[0], call[1], recurrent_layer(call, 2),
             call.choice<Value (*)(Value)>("activation", {{"tanh", tanh}, {"relu", relu}}));
}

Results build_unique(const Call& call) {
  const auto [values, first_positions, inverse, counts] =
      unique(call.has("axis") ? call[0] : flattened(call[0]), call.integer("axis", 0),
             !call.has("sorted") || call.flag("sorted"));
  return {values, first_positions, inverse, counts};
}

Value build_suppression(const Call& call) {
  Suppression options{.iou_threshold = constant(widen(call[0]), call.real("iou_threshold")),
                      .is_centered = call.flag("centered")};
  if (call.has("limit")) options.limit = full(call.graph(), call.size("limit"), DType::I64, {});
  if (call.has("score_threshold")) {
    options.score_threshold = constant(widen(call[1]), call.real("score_threshold"));
  }
  return non_max_suppression(call[0], call[1], options);
}

constexpr int kMany = Arity::kUnlimited;

// A row is a name, the least and the most operands, the attributes, and the results of a call `c`.
#define FRIT_NAMES(...) {__VA_ARGS__}
#define ROW(name, least, most, attributes, expression)                                            \
  OpEntry {                                                                                       \
    name, {least, most}, FRIT_NAMES attributes, [](const Call& c) { return results(expression); } \
  }

// clang-format off
std::vector<OpEntry> conversion_rows() {
  return {
    ROW("cast",        1, 1, ("dtype", "saturate", "rounding"), build_cast(c)),
    ROW("bitcast",     1, 1, ("dtype"), bitcast(c[0], c.dtype())),
    ROW("reinterpret", 1, 1, ("dtype"), reinterpret(c[0], c.dtype())),
    ROW("quantize",    2, 3, ("dtype", "axis", "block", "saturate"), build_quantize(c)),
    ROW("dequantize",  2, 3, ("dtype", "axis", "block"), build_dequantize(c)),
    ROW("mx_quantize", 1, 1, ("dtype", "axis", "block"),
        mx_quantize(c[0], c.dtype(), c.integer("axis", -1), c.integer("block", 32))),
    ROW("real",        1, 1, (), real(c[0])),
    ROW("imag",        1, 1, (), imag(c[0])),
    ROW("conj",        1, 1, (), conj(c[0])),
    ROW("angle",       1, 1, (), angle(c[0])),
  };
}

std::vector<OpEntry> elementwise_rows() {
  return {
    ROW("pow",         2, 2, (), pow(c[0], c[1])),
    ROW("gt",          2, 2, (), c[1] < c[0]),
    ROW("ge",          2, 2, (), c[1] <= c[0]),
    ROW("floor_div",   2, 2, (), floor_div(c[0], c[1])),
    ROW("mod",         2, 2, (), mod(c[0], c[1])),
    ROW("reciprocal",  1, 1, (), reciprocal(c[0])),
    ROW("rsqrt",       1, 1, (), rsqrt(c[0])),
    ROW("lerp",        3, 3, (), lerp(c[0], c[1], c[2])),
    ROW("logaddexp",   2, 2, (), logaddexp(c[0], c[1])),
    ROW("clamp",       3, 3, (), clamp(c[0], c[1], c[2])),
    ROW("fmin",        2, 2, (), fmin(c[0], c[1])),
    ROW("fmax",        2, 2, (), fmax(c[0], c[1])),
    ROW("sign",        1, 1, (), sign(c[0])),
    ROW("signbit",     1, 1, (), signbit(c[0])),
    ROW("isnan",       1, 1, (), isnan(c[0])),
    ROW("isinf",       1, 1, (), isinf(c[0])),
    ROW("isfinite",    1, 1, (), isfinite(c[0])),
    ROW("relu",        1, 1, (), relu(c[0])),
    ROW("sigmoid",     1, 1, (), sigmoid(c[0])),
    ROW("log_sigmoid", 1, 1, (), log_sigmoid(c[0])),
    ROW("silu",        1, 1, (), silu(c[0])),
    ROW("mish",        1, 1, (), mish(c[0])),
    ROW("hardsigmoid", 1, 1, (), hardsigmoid(c[0])),
    ROW("hardswish",   1, 1, (), hardswish(c[0])),
    ROW("gelu",        1, 1, ("approximate"), build_gelu(c)),
    ROW("leaky_relu",  1, 1, ("slope"), leaky_relu(c[0], c.real("slope", 0.01))),
    ROW("softplus",    1, 1, ("beta", "threshold"),
        softplus(c[0], c.real("beta", 1), c.real("threshold", 20))),
    ROW("elu",         1, 1, ("alpha", "scale", "input_scale"),
        elu(c[0], c.real("alpha", 1), c.real("scale", 1), c.real("input_scale", 1))),
  };
}

std::vector<OpEntry> structure_rows() {
  return {
    ROW("full",       0, 0, ("value", "shape", "dtype"), build_full(c)),
    ROW("arange",     0, 0, ("start", "stop", "step", "dtype"), build_arange(c)),
    ROW("random",     1, 1, ("shape", "dtype", "distribution"), build_random(c)),
    ROW("bernoulli",  2, 2, (), bernoulli(c[0], c[1])),
    ROW("multinomial", 2, 2, ("count"), multinomial(c[0], c[1], c.size("count", 1))),
    ROW("dropout",    3, 3, (), build_dropout(c)),
    ROW("reshape",    1, 1, ("shape"), reshape(c[0], c.sizes("shape"))),
    ROW("broadcast",  1, 1, ("shape"), broadcast(c[0], c.sizes("shape"))),
    ROW("permute",    1, 1, ("axes"), permute(c[0], c.axes("axes"))),
    ROW("squeeze",    1, 1, ("axes"), squeeze(c[0], c.axes("axes"))),
    ROW("unsqueeze",  1, 1, ("axes"), unsqueeze(c[0], c.axes("axes"))),
    ROW("flip",       1, 1, ("axes"), flip(c[0], c.axes("axes"))),
    ROW("roll",       1, 1, ("axis", "shift"), roll(c[0], c.integer("axis"), c.size("shift"))),
    ROW("tile",       1, 1, ("repeats"), tile(c[0], c.sizes("repeats"))),
    ROW("diagonal",   1, 1, ("axes", "offset"), build_diagonal(c)),
    ROW("windows",    1, 1, ("axis", "size", "step", "dilation"),
        windows(c[0], c.integer("axis"), c.size("size"), c.size("step", 1), c.size("dilation", 1))),
    ROW("as_strided", 1, 1, ("shape", "strides", "offset"),
        as_strided(c[0], c.sizes("shape"), c.sizes("strides"), c.size("offset", 0))),
    ROW("slice",      1, 1, ("axis", "start", "stop", "step"), slice(c[0], range(c))),
    ROW("set_slice",  2, 2, ("axis", "start", "stop", "step"), set_slice(c[0], c[1], range(c))),
    ROW("pick",       1, 1, ("axis", "index"), pick(c[0], c.integer("axis"), c.size("index"))),
    ROW("set_pick",   2, 2, ("axis", "index"),
        set_pick(c[0], c[1], c.integer("axis"), c.size("index"))),
    ROW("pad",        1, 1, ("before", "after", "mode", "value"), build_pad(c)),
    ROW("tril",       1, 1, ("offset"), tril(c[0], c.size("offset", 0))),
    ROW("triu",       1, 1, ("offset"), triu(c[0], c.size("offset", 0))),
    ROW("split",      1, 1, ("axis", "sizes"), split(c[0], c.integer("axis"), c.sizes("sizes"))),
    ROW("concat",     1, kMany, ("axis"), concat(c.operands(), c.integer("axis"))),
    ROW("gather",     2, 2, ("axis", "negative"), gather(c[0], c[1], c.integer("axis"), negative(c))),
    ROW("scatter",    3, 3, ("axis", "negative", "combine"),
        scatter(c[0], c[1], c[2], c.integer("axis"), negative(c), combine(c))),
    ROW("index",      2, kMany, ("axes", "negative"),
        index(c[0], c.operands(1), indexed_axes(c, 1), negative(c))),
    ROW("set_index",  3, kMany, ("axes", "negative", "combine"),
        set_index(c[0], c[1], c.operands(2), indexed_axes(c, 2), negative(c), combine(c))),
  };
}

std::vector<OpEntry> reduction_rows() {
  return {
    ROW("sum",         1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Sum>)),
    ROW("prod",        1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Product>)),
    ROW("amin",        1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Min>)),
    ROW("amax",        1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::Max>)),
    ROW("argmin",      1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::ArgMin>)),
    ROW("argmax",      1, 1, ("axes", "keepdims"), reduced(c, plain<Reduction::ArgMax>)),
    ROW("any",         1, 1, ("axes", "keepdims"), reduced(c, any)),
    ROW("all",         1, 1, ("axes", "keepdims"), reduced(c, all)),
    ROW("mean",        1, 1, ("axes", "keepdims"), reduced(c, mean)),
    ROW("logsumexp",   1, 1, ("axes", "keepdims"), reduced(c, logsumexp)),
    ROW("var",         1, 1, ("axes", "keepdims", "correction"),
        reduced(c, variance, c.real("correction", 0))),
    ROW("std",         1, 1, ("axes", "keepdims", "correction"),
        reduced(c, standard_deviation, c.real("correction", 0))),
    ROW("vector_norm", 1, 1, ("axes", "keepdims", "order"),
        reduced(c, vector_norm, c.real("order", 2))),
    ROW("cumsum",      1, 1, ("axis"), cumsum(c[0], c.integer("axis"))),
    ROW("cumprod",     1, 1, ("axis"), scan(Reduction::Product, c[0], c.integer("axis"))),
    ROW("cummin",      1, 1, ("axis"), scan(Reduction::Min, c[0], c.integer("axis"))),
    ROW("cummax",      1, 1, ("axis"), scan(Reduction::Max, c[0], c.integer("axis"))),
    ROW("logcumsumexp", 1, 1, ("axis"), logcumsumexp(c[0], c.integer("axis"))),
    ROW("det",         1, 1, (), determinant(c[0])),
    ROW("sort",        1, 1, ("axis", "descending"),
        sort(c[0], c.integer("axis", -1), c.flag("descending") ? Order::Descending : Order::Ascending)),
    ROW("top_k",       1, 1, ("k", "axis", "smallest"),
        top_k(c[0], c.size("k"), c.integer("axis", -1), c.flag("smallest") ? Order::Ascending : Order::Descending)),
    ROW("softmax",     1, 1, ("axis", "masked"), build_softmax(c)),
    ROW("log_softmax", 1, 1, ("axis"), log_softmax(c[0], c.integer("axis", -1))),
    ROW("layer_norm",  1, 3, ("axis", "epsilon", "statistics"),
        with_statistics(c, layer_norm(c[0], c.integer("axis", -1), affine(c, 1), epsilon(c)))),
    ROW("rms_norm",    1, 3, ("axis", "epsilon"),
        rms_norm(c[0], c.integer("axis", -1), affine(c, 1), epsilon(c))),
    ROW("group_norm",  1, 3, ("groups", "epsilon", "statistics"),
        with_statistics(c, group_norm(c[0], c.size("groups"), affine(c, 1), epsilon(c)))),
    ROW("batch_norm",  3, 5, ("epsilon"), batch_norm(c[0], c[1], c[2], affine(c, 3), epsilon(c))),
  };
}

std::vector<OpEntry> signal_rows() {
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
    ROW("deform_conv",  3, 5, ("stride", "dilation", "before", "after", "groups", "offset_groups"),
        build_deform_conv(c)),
    ROW("col2im",       1, 1, ("shape", "size", "stride", "dilation", "before", "after"),
        col2im(c[0], c.sizes("shape"), c.sizes("size"), sliding(c, {1}))),
  };
}

std::vector<OpEntry> contraction_rows() {
  return {
    ROW("matmul",    2, 3, ("dtype"), matmul(c[0], c[1], c.optional_operand(2), result_dtype(c))),
    ROW("grouped_matmul", 3, 3, (), grouped_matmul(c[0], c[1], c[2])),
    ROW("attention", 3, 4, ("causal", "scale", "soft_cap", "statistics"), build_attention(c)),
    ROW("attention_gradients", 6, 7, ("causal", "scale", "soft_cap"), build_attention_gradients(c)),
    ROW("conv",      2, 3, ("stride", "dilation", "before", "after", "groups", "dtype"),
        convolved(c, conv)),
    ROW("conv_transpose", 2, 3, ("stride", "dilation", "before", "after", "groups", "dtype"),
        convolved(c, conv_transpose)),
    ROW("max_pool",  1, 1, ("size", "stride", "dilation", "before", "after", "partial", "positions"),
        build_max_pool(c)),
    ROW("avg_pool",  1, 1,
        ("size", "stride", "dilation", "before", "after", "partial", "count_padding", "divisor"),
        build_avg_pool(c)),
    ROW("adaptive_avg_pool", 1, 1, ("size"), adaptive_avg_pool(c[0], c.sizes("size"))),
  };
}

std::vector<OpEntry> recurrent_rows() {
  return {
    ROW("lstm", 5, 8, ("reverse"), lstm(c[0], c[1], c[2], recurrent_layer(c, 3), {})),
    ROW("gru",  4, 7, ("reverse", "reset_first"),
        gru(c[0], c[1], recurrent_layer(c, 2), {.resets_first = c.flag("reset_first")})),
    ROW("rnn",  4, 7, ("reverse", "activation"), build_rnn(c)),
  };
}

std::vector<OpEntry> selection_rows() {
  return {
    ROW("nonzero",       1, 1, (), nonzero(c[0])),
    ROW("compress",      2, 2, ("axis"), compress(c[0], c[1], c.integer("axis"))),
    ROW("masked_select", 2, 2, (), masked_select(c[0], c[1])),
    ROW("unique",        1, 1, ("axis", "sorted"), build_unique(c)),
    ROW("non_max_suppression", 2, 2, ("iou_threshold", "score_threshold", "limit", "centered"),
        build_suppression(c)),
  };
}

std::vector<OpEntry> control_rows() {
  return {
    ROW("measure",    1, 1, ("name", "min", "max", "divisor", "hint"), build_measure(c)),
    ROW("draw",       0, 0, (), full(c.graph(), draw(c.graph()), DType::I64, {})),
    ROW("branch",     0, 1, ("condition"), build_branch(c)),
    ROW("otherwise",  1, kMany, (), otherwise(c[0], c.operands(1))),
    ROW("end_branch", 1, kMany, (), end_branch(c[0], c.operands(1))),
    ROW("loop",       0, 0, ("counter", "count"), build_loop(c)),
    ROW("carry",      2, 2, ("varying"), carry(c[0], c[1], c.has("varying") ? c.axes("varying") : Axes())),
    ROW("end_loop",   1, kMany, ("conditional"), end_loop(c[0], c.operands(1), c.flag("conditional"))),
  };
}
// clang-format on

#undef ROW
#undef FRIT_NAMES

std::vector<OpEntry> make_table() {
  std::vector<OpEntry> table;
  for (const auto& rows :
       {conversion_rows(), elementwise_rows(), structure_rows(), reduction_rows(), signal_rows(),
        contraction_rows(), recurrent_rows(), selection_rows(), control_rows()}) {
    table.insert(table.end(), rows.begin(), rows.end());
  }
  // Every other scalar op is applied as it is.
  for (const Op op : all_ops()) {
    const OpInfo& row = info(op);
    if (std::ranges::count(table, row.name, &OpEntry::name) > 0) continue;
    table.push_back({row.name, {row.arity}, {}, [op](const Call& call) {
                       return results(map(op, {call.operands().begin(), call.operands().end()}));
                     }});
  }
  return table;
}

}  // namespace

std::span<const OpEntry> op_table() {
  static const std::vector<OpEntry> table = make_table();
  return table;
}

}  // namespace frit::impl::ops
