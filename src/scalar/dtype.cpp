#include "scalar/dtype.hpp"

#include <array>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {

const DTypeInfo& info(DType type) {
  switch (type) {
#define FRIT_ROW(id, index, text, kind, bits, mantissa, bias, specials)  \
  case DType::id: {                                                      \
    static constexpr DTypeInfo kRow{                                     \
        text, TypeKind::kind, bits, mantissa, bias, Specials::specials}; \
    return kRow;                                                         \
  }
    FRIT_DTYPES(FRIT_ROW)
#undef FRIT_ROW
  }
  internal_error("a type is missing from the type table");
}

std::span<const DType> all_dtypes() {
#define FRIT_ROW(id, ...) DType::id,
  static constexpr std::array kAll{FRIT_DTYPES(FRIT_ROW)};
#undef FRIT_ROW
  return kAll;
}

std::optional<DType> find_dtype(std::string_view name) {
  for (const DType type : all_dtypes()) {
    if (info(type).name == name) return type;
  }
  return std::nullopt;
}

std::string_view to_string(DType type) {
  return info(type).name;
}

int bit_width(DType type) {
  return info(type).bits;
}

bool is_float(DType type) {
  return info(type).kind == TypeKind::Float;
}

bool is_integer(DType type) {
  return is_signed_integer(type) || info(type).kind == TypeKind::Unsigned;
}

bool is_signed_integer(DType type) {
  return info(type).kind == TypeKind::Signed;
}

bool is_narrow_float(DType type) {
  return is_float(type) && bit_width(type) < 32;
}

bool has_arithmetic(DType type) {
  return !is_float(type) || bit_width(type) >= 16;
}

DType compute_type(DType type) {
  return is_narrow_float(type) ? DType::F32 : type;
}

DType integer_type(int bits, TypeKind signedness) {
  for (const DType type : all_dtypes()) {
    if (info(type).kind == signedness && bit_width(type) == bits) return type;
  }
  internal_error("no integer type has this width");
}

int64_t byte_size(DType type, int64_t count) {
  return ceil_div(checked_mul(count, bit_width(type)), 8);
}

}  // namespace frit::impl
