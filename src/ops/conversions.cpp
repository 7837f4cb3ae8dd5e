#include "ops/conversions.hpp"

#include <algorithm>
#include <limits>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

Value exact(Value beside, Scalar value) {
  return full(beside.graph(), value.cast(beside.dtype()), {});
}

void require_real_number(DType type) {
  require(is_number(type) && !is_complex(type), Status::InvalidDataType,
          "saturation and rounding modes are not defined for {}", type);
}

Value saturate_to_float(Value x, DType type) {
  const Value wide =
      cast(x, type == DType::F64 || x.dtype() == DType::F64 ? DType::F64 : DType::F32);
  const double limit = Scalar::largest(type).to_double();
  return cast(clamp(wide, constant(wide, -limit), constant(wide, limit)), type);
}

Value saturate_float_to_integer(Value x, DType type) {
  const Value low = exact(x, Scalar::lowest(type));
  const Value high = exact(x, Scalar::highest(type));
  // The low bits of a cast of NaN are 0.
  if (info(type).value_bits <= 16) return cast(clamp(x, low, high), type);
  // `high` may have been rounded up, out of the range of `type`.
  const Value inside = cast(select(isnan(x), constant(x, 0), map(Op::Max, {x, low})), type);
  return select(high <= x, exact(inside, Scalar::highest(type)), inside);
}

Value saturate_integer(Value x, DType type) {
  const DType from = x.dtype();
  if (Scalar::lowest(from).to_int() < Scalar::lowest(type).to_int()) {
    x = map(Op::Max, {x, exact(x, Scalar::lowest(type))});
  }
  if (Scalar::highest(from).bits() > Scalar::highest(type).bits()) {
    x = map(Op::Min, {x, exact(x, Scalar::highest(type))});
  }
  return cast(x, type);
}

Value low_bits(Value x, int count) {
  return x & exact(x, Scalar::from_int(DType::I64, (int64_t{1} << count) - 1));
}

/// The elements `first`, `first + step` and so on of an axis whose size is a multiple of `step`.
Value every_nth(Value x, int axis, int first, int step) {
  Shape shape = x.shape();
  shape[axis] = floor_div(shape[axis], step);
  Index index = identity_index(shape);
  index[axis] = (index[axis] * step) + first;
  return view(x, shape, std::move(index));
}

Value reinterpret_reals(Value x, DType type) {
  const int from_bits = bit_width(x.dtype());
  const int to_bits = bit_width(type);
  if (from_bits == to_bits) return bitcast(x, type);
  const auto [narrow, wide] = std::minmax(from_bits, to_bits);
  const Fields fields{.bits = narrow, .count = wide / narrow};
  const Value source = cast(bitcast(x, integer_type(from_bits, TypeKind::Unsigned)),
                            compute_type(integer_type(wide, TypeKind::Unsigned)));
  const int axis = x.rank() - 1;
  const Value regrouped =
      from_bits > to_bits ? split_fields(source, axis, fields) : join_fields(source, axis, fields);
  return bitcast(cast(regrouped, integer_type(to_bits, TypeKind::Unsigned)), type);
}

}  // namespace

Value saturating_cast(Value x, DType type) {
  require_real_number(x.dtype());
  require_real_number(type);
  if (type == DType::Bool || x.dtype() == DType::Bool) return cast(x, type);
  if (type == DType::F8E8M0Fnu) return round_to_power_of_two(x, Rounding::Nearest, true);
  if (is_float(type)) return saturate_to_float(x, type);
  const Value wide = cast(x, compute_type(x.dtype()));
  return is_float(x.dtype()) ? saturate_float_to_integer(wide, type) : saturate_integer(wide, type);
}

Value round_to_power_of_two(Value x, Rounding rounding, bool saturate) {
  require_real_number(x.dtype());
  constexpr DType kType = DType::F8E8M0Fnu;
  // In f64 the whole range is normal, so a carry into the exponent does the rounding.
  const DTypeInfo& format = info(DType::F64);
  const Value magnitude = abs(cast(x, DType::F64));
  const Value inside = clamp(magnitude, exact(magnitude, Scalar::from_bits(kType, 0)),
                             exact(magnitude, Scalar::largest(kType)));
  const auto unit = static_cast<double>(int64_t{1} << format.mantissa_bits);
  Value bits = bitcast(inside, DType::I64);
  if (rounding != Rounding::Down) bits = bits + (rounding == Rounding::Up ? unit - 1 : unit / 2);
  const Value exponent = map(Op::Shr, {bits, constant(bits, format.mantissa_bits)}) -
                         (format.exponent_bias - info(kType).exponent_bias);
  const Value rounded = bitcast(cast(exponent, DType::U8), kType);
  const Value is_nan = saturate ? isnan(magnitude) : map(Op::Ne, {magnitude, inside});
  return select(is_nan, constant(rounded, std::numeric_limits<double>::quiet_NaN()), rounded);
}

Value reinterpret(Value x, DType type) {
  require(x.dtype() != DType::Bool && type != DType::Bool, Status::InvalidDataType,
          "the bits of {} cannot be read as {}", x.dtype(), type);
  if (x.dtype() == type) return x;
  if (x.rank() == 0) {
    const Value row = reinterpret(unsqueeze(x, {0}), type);
    return row.size(0) == 1 ? squeeze(row, {0}) : row;
  }
  const int axis = x.rank() - 1;
  require_nonnegative(x.graph(), -floor_mod(x.size(axis) * bit_width(x.dtype()), bit_width(type)),
                      fmt::format("a row of {} elements of {} is not a whole number of {}",
                                  x.size(axis), x.dtype(), type));
  if (const auto* constant = x.graph()[x.id()].as<prim::Constant>();
      constant != nullptr && x.dtype() == DType::U8 && is_packed(type)) {
    // The same bytes under another type, so that kernels see packed weights and no shifts.
    TensorType packed{type, x.shape()};
    packed.shape[axis] = packed.shape[axis] * (bit_width(DType::U8) / bit_width(type));
    return {x.graph(), x.graph().add(*constant, {}, std::move(packed))};
  }
  if (is_complex(x.dtype())) {
    Shape shape = x.shape();
    shape[axis] = shape[axis] * 2;
    x = reshape(pair_up(real(x), imag(x)), shape);
  }
  const Value reals = reinterpret_reals(x, real_type(type));
  if (!is_complex(type)) return reals;
  return map(Op::Complex, {every_nth(reals, axis, 0, 2), every_nth(reals, axis, 1, 2)});
}

Value split_fields(Value words, int axis, Fields fields) {
  Shape shape = words.shape();
  shape[axis] = shape[axis] * fields.count;
  Index index = identity_index(shape);
  const Value shift =
      iota(words.graph(), floor_mod(index[axis], fields.count) * fields.bits, shape);
  index[axis] = floor_div(index[axis], fields.count);
  const Value repeated = view(words, shape, std::move(index));
  return low_bits(map(Op::Shr, {repeated, cast(shift, words.dtype())}), fields.bits);
}

Value join_fields(Value values, int axis, Fields fields) {
  const Value masked = low_bits(values, fields.bits);
  Value words = every_nth(masked, axis, 0, fields.count);
  for (int field = 1; field < fields.count; ++field) {
    const Value next = every_nth(masked, axis, field, fields.count);
    words = words | map(Op::Shl, {next, constant(next, field * fields.bits)});
  }
  return words;
}

Value pair_up(Value first, Value second) {
  // Unlike a concat, a select reads both at one place, so what they share is computed once.
  Shape shape = first.shape();
  shape.emplace_back(2);
  const Value is_first = coordinates_along(first.graph(), shape, -1) < 1;
  return select(is_first, broadcast_from(first, shape, 0), broadcast_from(second, shape, 0));
}

}  // namespace frit::impl::ops
