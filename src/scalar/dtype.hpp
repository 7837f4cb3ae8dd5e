// The type table.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "support/format.hpp"

namespace frit::impl {

enum class TypeKind : uint8_t { Bool, Signed, Unsigned, Float };

/// How a float format spends its special bit patterns.
enum class Specials : uint8_t {
  None,          ///< Not a float.
  Ieee,          ///< The top exponent holds the infinities and the NaNs.
  Finite,        ///< No infinity; NaN has every exponent and mantissa bit set.
  UnsignedZero,  ///< No infinity; NaN takes the place of negative zero.
};

// The index is PyTorch's and the C API's. Sizes count bits, so that packed types fit.
// clang-format off
#define FRIT_DTYPES(ROW)                                                           \
  /*  id          index text           kind      bits mantissa bias specials */    \
  ROW(U8,         0,    "u8",          Unsigned, 8,   0,       0,    None)         \
  ROW(I8,         1,    "i8",          Signed,   8,   0,       0,    None)         \
  ROW(I16,        2,    "i16",         Signed,   16,  0,       0,    None)         \
  ROW(I32,        3,    "i32",         Signed,   32,  0,       0,    None)         \
  ROW(I64,        4,    "i64",         Signed,   64,  0,       0,    None)         \
  ROW(F16,        5,    "f16",         Float,    16,  10,      15,   Ieee)         \
  ROW(F32,        6,    "f32",         Float,    32,  23,      127,  Ieee)         \
  ROW(F64,        7,    "f64",         Float,    64,  52,      1023, Ieee)         \
  ROW(Bool,       11,   "bool",        Bool,     8,   0,       0,    None)         \
  ROW(BF16,       15,   "bf16",        Float,    16,  7,       127,  Ieee)         \
  ROW(F8E5M2,     23,   "f8e5m2",      Float,    8,   2,       15,   Ieee)         \
  ROW(F8E4M3Fn,   24,   "f8e4m3fn",    Float,    8,   3,       7,    Finite)       \
  ROW(F8E5M2Fnuz, 25,   "f8e5m2fnuz",  Float,    8,   2,       16,   UnsignedZero) \
  ROW(F8E4M3Fnuz, 26,   "f8e4m3fnuz",  Float,    8,   3,       8,    UnsignedZero) \
  ROW(U16,        27,   "u16",         Unsigned, 16,  0,       0,    None)         \
  ROW(U32,        28,   "u32",         Unsigned, 32,  0,       0,    None)         \
  ROW(U64,        29,   "u64",         Unsigned, 64,  0,       0,    None)
// clang-format on

enum class DType : uint8_t {
#define FRIT_ROW(id, index, ...) id = (index),
  FRIT_DTYPES(FRIT_ROW)
#undef FRIT_ROW
};

struct DTypeInfo {
  std::string_view name;
  TypeKind kind;
  int bits;           ///< In memory.
  int mantissa_bits;  ///< Without the implicit one.
  int exponent_bias;
  Specials specials;
};

[[nodiscard]] const DTypeInfo& info(DType type);
[[nodiscard]] std::span<const DType> all_dtypes();
[[nodiscard]] std::optional<DType> find_dtype(std::string_view name);
[[nodiscard]] std::string_view to_string(DType type);

[[nodiscard]] int bit_width(DType type);
[[nodiscard]] bool is_float(DType type);
/// Signed or unsigned; bool is not an integer.
[[nodiscard]] bool is_integer(DType type);
[[nodiscard]] bool is_signed_integer(DType type);
/// A float narrower than f32. Its ops compute in f32 and round the result.
[[nodiscard]] bool is_narrow_float(DType type);
/// False for types that can only be moved, selected and cast (fp8).
[[nodiscard]] bool has_arithmetic(DType type);

/// f32 for a narrow float, otherwise `type`.
[[nodiscard]] DType compute_type(DType type);
[[nodiscard]] DType integer_type(int bits, TypeKind signedness);
/// The bytes that `count` densely packed elements take.
[[nodiscard]] int64_t byte_size(DType type, int64_t count = 1);

}  // namespace frit::impl
