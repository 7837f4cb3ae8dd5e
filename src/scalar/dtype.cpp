#include "scalar/dtype.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

#define FRIT_ROW(id, index, text, torch, scalar, kind, bits, value, storage, mantissa, bias, \
                 specials)                                                                   \
  DTypeInfo{text,  torch,          scalar,   TypeKind::kind, bits,                           \
            value, DType::storage, mantissa, bias,           Specials::specials},
constexpr std::array kTable{FRIT_DTYPES(FRIT_ROW)};
#undef FRIT_ROW

#define FRIT_ROW(id, ...) DType::id,
constexpr std::array kAll{FRIT_DTYPES(FRIT_ROW)};
#undef FRIT_ROW

static_assert(std::ranges::is_sorted(kAll) && static_cast<size_t>(kAll.back()) == kAll.size() - 1,
              "a type's index is its position in the table");

}  // namespace

const DTypeInfo& info(DType type) {
  return kTable.at(static_cast<size_t>(type));
}

std::span<const DType> all_dtypes() {
  return kAll;
}

std::optional<DType> find_dtype(std::string_view name) {
  const std::string plain = plain_name(name);
  if (plain.empty()) return std::nullopt;
  for (const DType type : kAll) {
    const DTypeInfo& row = info(type);
    // "Float" needs its capital, since NumPy's "float" is another type.
    if (plain == row.name || plain == row.torch_name || name == row.scalar_type) return type;
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view name) {
  if (const std::optional<DType> type = find_dtype(name)) return *type;
  std::vector<std::string_view> known;
  for (const DTypeInfo& row : kTable) {
    known.insert(known.end(), {row.name, row.torch_name, row.scalar_type});
  }
  std::erase(known, "");
  const std::string hint = suggest(name, known);
  fail(Status::InvalidDataType, "unknown type '{}'{}", name,
       hint.empty() ? fmt::format("; there are {}", join(kAll)) : hint);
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

bool is_complex(DType type) {
  return info(type).kind == TypeKind::Complex;
}

bool is_narrow_float(DType type) {
  return is_float(type) && bit_width(type) < 32;
}

bool is_fp8(DType type) {
  return is_float(type) && bit_width(type) == 8;
}

bool is_narrow_integer(DType type) {
  return is_integer(type) && info(type).value_bits < 8;
}

bool is_packed(DType type) {
  return bit_width(type) < 8;
}

bool is_number(DType type) {
  return info(type).kind != TypeKind::Quantized && info(type).kind != TypeKind::Bits;
}

bool has_arithmetic(DType type) {
  return is_float(type) ? bit_width(type) >= 16 : is_number(type) && !is_narrow_integer(type);
}

bool has_native_arithmetic(DType type) {
  return has_arithmetic(type) && !is_narrow_float(type) && !is_complex(type);
}

bool is_kernel_type(DType type) {
  return info(type).storage == type && !is_packed(type);
}

DType compute_type(DType type) {
  if (is_narrow_float(type)) return DType::F32;
  if (is_narrow_integer(type)) return DType::I32;
  return type == DType::C32 ? DType::C64 : type;
}

DType integer_type(int bits, TypeKind signedness) {
  for (const DType type : kAll) {
    const DTypeInfo& row = info(type);
    if (row.kind == signedness && row.bits == bits && row.value_bits == bits) return type;
  }
  internal_error("no integer type has this width");
}

DType real_type(DType type) {
  return is_complex(type) ? info(type).storage : type;
}

std::optional<DType> complex_type(DType part) {
  for (const DType type : kAll) {
    if (is_complex(type) && real_type(type) == part) return type;
  }
  return std::nullopt;
}

int64_t byte_size(DType type, int64_t count) {
  return ceil_div(checked_mul(count, bit_width(type)), 8);
}

}  // namespace frit::impl
