// The rows of the ops that change a type.
#include "ops/conversions.hpp"
#include "ops/elementwise.hpp"
#include "ops/quantization.hpp"
#include "ops/rows/rows.hpp"

namespace frit::impl::ops {
namespace {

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
  return dequantize(call[0], scaling(call), result_dtype(call));
}

}  // namespace

// clang-format off
Rows conversion_rows() {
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
// clang-format on

}  // namespace frit::impl::ops
