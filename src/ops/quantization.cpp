#include "ops/quantization.hpp"

#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "ops/conversions.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::ops {
namespace {

/// The integer type behind a quantized one, or `type` if that is a real number itself.
DType stored_type(DType type) {
  if (info(type).kind == TypeKind::Quantized) return info(type).storage;
  require(is_float(type) || is_integer(type), Status::InvalidDataType,
          "{} is not a quantized, integer or float type", type);
  return type;
}

Value stored_number(Value x, DType wide) {
  return cast(bitcast(x, stored_type(x.dtype())), wide);
}

void require_positive_block(int64_t block) {
  require(block > 0, Status::InvalidArguments, "a block of {} elements is empty", block);
}

/// For each axis of a tensor of `rank`, the length of a block.
std::vector<int64_t> block_lengths(const Scaling& scaling, int rank) {
  const auto count = static_cast<int>(scaling.blocks.size());
  const std::vector<int> axes =
      resolve_axes(scaling.axes.empty() ? axis_range(-count, 0) : scaling.axes, rank);
  require(std::ssize(axes) == count, Status::InvalidArguments,
          "axes [{}] and blocks [{}] differ in number", join(scaling.axes), join(scaling.blocks));
  std::vector<int64_t> lengths(rank, 1);
  for (int k = 0; k < count; ++k) {
    require_positive_block(scaling.blocks[k]);
    lengths[axes[k]] = scaling.blocks[k];
  }
  return lengths;
}

/// The entry of `parameter` for each element of a tensor of `shape`.
Value spread(std::string_view name, Value parameter, const Scaling& scaling, const Shape& shape) {
  const bool by_blocks = !scaling.blocks.empty();
  if (parameter.rank() == 0 || (scaling.axes.empty() && !by_blocks)) {
    return broadcast(parameter, shape);
  }
  const auto rank = static_cast<int>(shape.size());
  const std::vector<int64_t> lengths =
      by_blocks ? block_lengths(scaling, rank) : std::vector<int64_t>(rank, 1);
  const Index index = identity_index(shape);
  Shape wanted;
  Index entry;
  for (const int axis : resolve_axes(by_blocks ? axis_range(0, rank) : scaling.axes, rank)) {
    wanted.push_back(ceil_div(shape[axis], lengths[axis]));
    entry.push_back(floor_div(index[axis], lengths[axis]));
  }
  const std::string mismatch =
      fmt::format("the {} has the shape {}, but needs {}", name, parameter.shape(), wanted);
  require(parameter.rank() == std::ssize(wanted), Status::InvalidShape, "{}", mismatch);
  for (int axis = 0; axis < parameter.rank(); ++axis) {
    if (parameter.size(axis) == 1) {
      entry[axis] = 0;
    } else {
      require_nonnegative(parameter.graph(), parameter.size(axis) - wanted[axis], mismatch);
      require_nonnegative(parameter.graph(), wanted[axis] - parameter.size(axis), mismatch);
    }
  }
  return view(parameter, shape, std::move(entry));
}

// Both are widened before they are spread, which does that once for each block.

Value scales(const Scaling& scaling, Value wide) {
  require(is_float(scaling.scale.dtype()), Status::InvalidDataType, "the scale is {}, not a float",
          scaling.scale.dtype());
  return spread("scale", cast(scaling.scale, wide.dtype()), scaling, wide.shape());
}

std::optional<Value> zero_points(const Scaling& scaling, Value wide) {
  if (!scaling.zero_point) return std::nullopt;
  return spread("zero point", stored_number(*scaling.zero_point, wide.dtype()), scaling,
                wide.shape());
}

/// The greatest magnitude in each block.
Value block_maxima(Value x, int axis, int64_t block) {
  const Expr size = x.size(axis);
  const bool is_ragged = known_divisor(size) % block != 0;
  Shape shape = x.shape();
  shape[axis] = ceil_div(size, block);
  shape.push_back(is_ragged ? min(size, block) : block);
  prim::View blocks{.map = identity_index(shape)};
  blocks.map[axis] = (blocks.map[axis] * block) + blocks.map.back();
  blocks.map.pop_back();
  if (is_ragged) blocks.fill = Scalar::from_int(x.dtype(), 0);
  const Value magnitudes{x.graph(), x.graph().view(abs(x).id(), shape, std::move(blocks))};
  return reduce(Reduction::Max, magnitudes, {-1});
}

}  // namespace

Value quantize(Value x, const Scaling& scaling, DType type, bool saturate) {
  const DType stored = stored_type(type);
  require(saturate || is_float(stored), Status::InvalidArguments, "{} always saturates", type);
  const Value wide = widen(x);
  Value scaled = wide / scales(scaling, wide);
  if (is_integer(stored)) scaled = map(Op::Round, {scaled});
  if (const std::optional<Value> zero = zero_points(scaling, wide)) scaled = scaled + *zero;
  return bitcast(saturate ? saturating_cast(scaled, stored) : cast(scaled, stored), type);
}

Value dequantize(Value stored, const Scaling& scaling, std::optional<DType> type) {
  const DType scale_type = scaling.scale.dtype();
  const DType result =
      type.value_or(accepts(Operands::Float, scale_type) ? scale_type : DType::F32);
  require(accepts(Operands::Float, result), Status::InvalidDataType,
          "the result must be f16, bf16, f32 or f64, not {}", result);
  Value wide = stored_number(stored, compute_type(result));
  if (const std::optional<Value> zero = zero_points(scaling, wide)) wide = wide - *zero;
  return cast(wide * scales(scaling, wide), result);
}

Value round_to_bytes(Value x, int64_t block) {
  require_positive_block(block);
  const Value wide = widen(x);
  const Value step = block_maxima(wide, resolve_axis(-1, x.rank()), block) /
                     Scalar::highest(DType::I8).to_double();
  const Scaling scaling{.scale = step, .blocks = {block}};
  return dequantize(quantize(wide, scaling, DType::I8, /*saturate=*/true), scaling, x.dtype());
}

std::vector<Value> mx_quantize(Value x, DType type, int64_t axis, int64_t block) {
  require(is_float(type) && !has_arithmetic(type) && type != DType::F8E8M0Fnu,
          Status::InvalidDataType, "the elements must be an fp8 or fp4 type, not {}", type);
  require_accepted(Operands::Float, x.dtype());
  require_positive_block(block);
  const Value wide = cast(x, DType::F32);
  const Value greatest = block_maxima(wide, resolve_axis(axis, x.rank()), block);

  // The scale has the exponents of f32, so its bits are the exponent field, less that of `type`.
  const Value bits = bitcast(greatest, DType::I32);
  const Value exponent = map(Op::Shr, {bits, constant(bits, info(DType::F32).mantissa_bits)}) -
                         std::ilogb(Scalar::largest(type).to_double());
  const Value power =
      bitcast(cast(map(Op::Max, {exponent, constant(bits, 0)}), DType::U8), DType::F8E8M0Fnu);
  const Value scale = select(isfinite(greatest), power, constant(power, NAN));
  const Scaling scaling{.scale = scale, .axes = {axis}, .blocks = {block}};
  return {quantize(wide, scaling, type, /*saturate=*/true), scale};
}

}  // namespace frit::impl::ops
