#include "ops/conversions.hpp"

#include "onnx/table.hpp"
#include "ops/codes.hpp"
#include "ops/elementwise.hpp"
#include "ops/gguf.hpp"
#include "ops/quantization.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

/// ONNX leaves open what a float outside the range of `type` becomes. Its reference gives 0.
Value narrowed_or_zero(Value x, DType type) {
  const Value wide = cast(x, compute_type(x.dtype()));
  const Value fits = (Scalar::lowest(type).to_double() - 1 < wide) &
                     (wide < Scalar::highest(type).to_double() + 1);
  return cast(select(fits, wide, constant(wide, 0)), type);
}

Value converted(Use& use, DType type) {
  const bool saturate = use.flag("saturate", true);
  const auto rounding = use.choice<Rounding>(
      "round_mode",
      {{"up", Rounding::Up}, {"down", Rounding::Down}, {"nearest", Rounding::Nearest}});
  const Value x = use[0];
  if (x.dtype() == type) return x;
  if (type == DType::F8E8M0Fnu) return round_to_power_of_two(x, rounding, saturate);
  if (is_narrow_integer(type) && is_float(x.dtype())) return narrowed_or_zero(x, type);
  return is_fp8(type) && saturate ? saturating_cast(x, type) : cast(x, type);
}

Values import_cast(Use& use) {
  return {converted(use, element_type(use.integer("to")))};
}

Values import_cast_like(Use& use) {
  return {converted(use, use[1].dtype())};
}

Values import_bit_cast(Use& use) {
  const Value x = use[0].dtype() == DType::Bool ? cast(use[0], DType::U8) : use[0];
  return {bitcast(x, element_type(use.integer("to")))};
}

/// From the operands 1 and 2. A parameter of one element serves the whole tensor.
Scaling scaling_of(Use& use) {
  const auto plain = [](Value x) { return x.shape() == Shape{1} ? squeeze(x, {0}) : x; };
  Scaling scaling{.scale = plain(use[1]), .axes = {use.integer("axis", 1)}};
  if (const std::optional<Value> zero = use.optional(2)) scaling.zero_point = plain(*zero);
  if (const int64_t block = use.integer("block_size", 0); block != 0) scaling.blocks = {block};
  return scaling;
}

Values import_quantize_linear(Use& use) {
  const Scaling scaling = scaling_of(use);
  const DType usual = scaling.zero_point ? scaling.zero_point->dtype() : DType::U8;
  const DType type = use.type("output_dtype").value_or(usual);
  const bool saturate = use.flag("saturate", true) || !is_float(type) || is_packed(type);
  const DType exact = is_float(use[0].dtype()) ? use[0].dtype() : DType::F32;
  return {quantize(cast(use[0], use.type("precision").value_or(exact)), scaling, type, saturate)};
}

Values import_dequantize_linear(Use& use) {
  return {dequantize(use[0], scaling_of(use), use.type("output_dtype"))};
}

Values import_dynamic_quantize_linear(Use& use) {
  const Value x = use[0];
  const Axes all = axis_range(0, x.rank());
  const Value zero = constant(x, 0);
  const Value low = map(Op::Min, {reduce(Reduction::Min, x, all), zero});
  const Value range = map(Op::Max, {reduce(Reduction::Max, x, all), zero}) - low;
  const Value scale = select(equals(range, 0), constant(x, 1), range / 255);
  const Value zero_point = saturating_cast(map(Op::Round, {-low / scale}), DType::U8);
  return {quantize(x, {scale, zero_point}, DType::U8, /*saturate=*/true), scale, zero_point};
}

CodePacking packing_of(Use& use) {
  const int64_t axis = use.integer("axis", -1);
  const auto* bits = use.find<int64_t>("bits");
  if (bits == nullptr) return {use.integer("radix"), use.integer("group_size"), axis};
  require(*bits >= 1 && *bits <= 8, Status::InvalidGraphOp, "a code cannot have {} bits", *bits);
  return {int64_t{1} << *bits, 1, axis};
}

Values import_pack(Use& use) {
  return {pack_codes(use[0], packing_of(use), use.type("output_type").value_or(DType::U8))};
}

Values import_unpack(Use& use) {
  return {unpack_codes(use[0], packing_of(use), use.size(use[1]))};
}

Values import_dequantize_packed(Use& use) {
  constexpr std::string_view kFamily = "gguf:";
  const auto format = use.get<std::string>("format");
  require(format.starts_with(kFamily), Status::Unimplemented, "the format '{}' is not supported",
          format);
  const Integers shape = use.list("shape");
  const Value weights =
      dequantize_gguf(use[0], format.substr(kFamily.size()), {shape.begin(), shape.end()});
  return {cast(weights, use.type("output_dtype").value_or(DType::F32))};
}

}  // namespace

OpRows conversion_ops() {
  return {
      {"BitCast", 1, import_bit_cast},
      {"Cast", 1, import_cast},
      {"CastLike", 2, import_cast_like},
      {"DequantizeLinear", 3, import_dequantize_linear},
      {"DequantizePacked", 1, import_dequantize_packed, "Not the formats `iq1`, `iq2` and `iq3`"},
      {"DynamicQuantizeLinear", 1, import_dynamic_quantize_linear},
      {"Pack", 1, import_pack},
      {"QuantizeLinear", 3, import_quantize_linear},
      {"Unpack", 2, import_unpack},
  };
}

}  // namespace frit::impl::onnx
