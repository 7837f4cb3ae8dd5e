#include "rewrite/types/memory.hpp"

#include <utility>

#include "ops/conversions.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "rewrite/types/carriers.hpp"
#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::legalize {
namespace {

using ops::Value;

DType unsigned_like(DType type) {
  return integer_type(bit_width(type), TypeKind::Unsigned);
}

/// The axis of stride 1, if every row along it starts and ends with a byte.
std::optional<int> axis_of_whole_bytes(const Shape& shape, const Strides& strides, int per_byte) {
  std::optional<int> found;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    const bool is_row = strides[axis] == 1 && !found;
    if (known_divisor(is_row ? shape[axis] : strides[axis]) % per_byte != 0) return std::nullopt;
    if (is_row) found = axis;
  }
  return found;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  const Index index = identity_index(shape);
  return offset_of(index, strides) == flatten(index, shape) || element_count(shape) == 0;
}

}  // namespace

MemoryView::MemoryView(const TensorType& type, Strides strides)
    : user_(type), type_{info(type.dtype).storage, type.shape}, strides_(std::move(strides)) {
  if (type.dtype == DType::C128) {
    type_.shape.emplace_back(2);
    for (Expr& stride : strides_) stride = stride * 2;
    strides_.emplace_back(1);
  } else if (is_complex(type.dtype)) {
    type_.dtype = unsigned_like(type.dtype);
  }
}

MemoryView MemoryView::for_reading(const TensorType& type, const Strides& strides) {
  return {type, strides};
}

MemoryView MemoryView::for_writing(std::string_view name, const TensorType& type,
                                   const Strides& strides) {
  MemoryView view(type, strides);
  if (!is_packed(type.dtype)) return view;
  const int per_byte = view.per_byte();
  view.type_.dtype = DType::U8;
  view.packed_axis_ = axis_of_whole_bytes(type.shape, strides, per_byte);
  if (const std::optional<int> axis = view.packed_axis_) {
    for (Expr& stride : view.strides_) stride = floor_div(stride, per_byte);
    view.strides_[*axis] = 1;
    view.type_.shape[*axis] = floor_div(type.shape[*axis], per_byte);
  } else {
    require(is_row_major(type.shape, strides), Status::InvalidShape,
            "output '{}' is {} with strides {}, so it shares bytes with what lies between its "
            "elements; make it row-major, or each row a multiple of {} in length and stride",
            name, type, strides, per_byte);
    view.type_.shape = {ceil_div(element_count(type.shape), per_byte)};
    view.strides_ = {1};
  }
  return view;
}

Parts MemoryView::unpack(Value stored) const {
  const DType type = user_.dtype;
  if (type == DType::C128) return {pick(stored, -1, 0), pick(stored, -1, 1)};
  if (is_complex(type)) {
    const DType part = real_type(type);
    const Value high = ops::map(Op::Shr, {stored, constant(stored, bit_width(part))});
    return {bitcast(cast(stored, unsigned_like(part)), part),
            bitcast(cast(high, unsigned_like(part)), part)};
  }
  if (!is_packed(type) || is_packed(type_.dtype)) return {cast(stored, carrier_type(type))};
  Value bits = ops::split_fields(cast(stored, DType::I32), packed_axis_.value_or(0),
                                 {.bits = bit_width(type), .count = per_byte()});
  if (!packed_axis_) {
    bits = view(bits, user_.shape, {flatten(identity_index(user_.shape), user_.shape)});
  }
  return {from_bits(bits, type)};
}

Value MemoryView::pack(const Parts& parts) const {
  const DType type = user_.dtype;
  if (type == DType::C128) return pair_up(parts.front(), parts.back());
  if (is_complex(type)) {
    const auto word = [&](Value part) {
      return cast(bitcast(part, unsigned_like(part.dtype())), type_.dtype);
    };
    const Value high = word(parts.back());
    return word(parts.front()) |
           ops::map(Op::Shl, {high, constant(high, bit_width(real_type(type)))});
  }
  if (!is_packed(type)) return parts.front();
  Value bits = cast(to_bits(parts.front(), type), DType::U8);
  if (!packed_axis_) {
    const Expr count = element_count(user_.shape);
    bits = pad(reshape(bits, {count}), {0}, {(type_.shape.front() * per_byte()) - count},
               ops::PadMode::Constant, Scalar::from_int(DType::U8, 0));
  }
  const ops::Fields fields{.bits = bit_width(type), .count = per_byte()};
  return join_fields(bits, packed_axis_.value_or(0), fields);
}

}  // namespace frit::impl::legalize
