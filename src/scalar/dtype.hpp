// The type table. docs/types.md describes each type.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "support/format.hpp"

namespace frit::impl {

enum class TypeKind : uint8_t {
  Bool,
  Signed,
  Unsigned,
  Float,
  Complex,
  Quantized,  ///< An integer that only means something together with a scale.
  Bits,       ///< Raw storage.
};

/// How a float format spends its special bit patterns.
enum class Specials : uint8_t {
  None,          ///< Every pattern is a finite number.
  Ieee,          ///< The top exponent holds the infinities and the NaNs.
  Finite,        ///< No infinity; NaN has every exponent and mantissa bit set.
  UnsignedZero,  ///< No infinity; NaN takes the place of negative zero.
  PowerOfTwo,    ///< No sign, zero or infinity; NaN has every bit set.
};

// The columns are the fields of `DTypeInfo`. The index is the C API's, and up to 45 PyTorch's.
// clang-format off
#define FRIT_DTYPES(ROW)                                                                                                                     \
  /*  id          index text          PyTorch's two names                      kind       bits value storage     mantissa, bias, specials */ \
  ROW(U8,         0,    "u8",         "uint8",            "Byte",              Unsigned,  8,   8,    U8,         0,  0,    None)             \
  ROW(I8,         1,    "i8",         "int8",             "Char",              Signed,    8,   8,    I8,         0,  0,    None)             \
  ROW(I16,        2,    "i16",        "int16",            "Short",             Signed,    16,  16,   I16,        0,  0,    None)             \
  ROW(I32,        3,    "i32",        "int32",            "Int",               Signed,    32,  32,   I32,        0,  0,    None)             \
  ROW(I64,        4,    "i64",        "int64",            "Long",              Signed,    64,  64,   I64,        0,  0,    None)             \
  ROW(F16,        5,    "f16",        "float16",          "Half",              Float,     16,  16,   F16,        10, 15,   Ieee)             \
  ROW(F32,        6,    "f32",        "float32",          "Float",             Float,     32,  32,   F32,        23, 127,  Ieee)             \
  ROW(F64,        7,    "f64",        "float64",          "Double",            Float,     64,  64,   F64,        52, 1023, Ieee)             \
  ROW(C32,        8,    "c32",        "complex32",        "ComplexHalf",       Complex,   32,  32,   F16,        0,  0,    None)             \
  ROW(C64,        9,    "c64",        "complex64",        "ComplexFloat",      Complex,   64,  64,   F32,        0,  0,    None)             \
  ROW(C128,       10,   "c128",       "complex128",       "ComplexDouble",     Complex,   128, 128,  F64,        0,  0,    None)             \
  ROW(Bool,       11,   "bool",       "bool",             "Bool",              Bool,      8,   8,    Bool,       0,  0,    None)             \
  ROW(QI8,        12,   "qi8",        "qint8",            "QInt8",             Quantized, 8,   8,    I8,         0,  0,    None)             \
  ROW(QU8,        13,   "qu8",        "quint8",           "QUInt8",            Quantized, 8,   8,    U8,         0,  0,    None)             \
  ROW(QI32,       14,   "qi32",       "qint32",           "QInt32",            Quantized, 32,  32,   I32,        0,  0,    None)             \
  ROW(BF16,       15,   "bf16",       "bfloat16",         "BFloat16",          Float,     16,  16,   BF16,       7,  127,  Ieee)             \
  ROW(QU4,        16,   "qu4",        "quint4x2",         "QUInt4x2",          Quantized, 4,   4,    U4,         0,  0,    None)             \
  ROW(QU2,        17,   "qu2",        "quint2x4",         "QUInt2x4",          Quantized, 2,   2,    U2,         0,  0,    None)             \
  ROW(Bits1x8,    18,   "bits1x8",    "bits1x8",          "Bits1x8",           Bits,      8,   8,    U8,         0,  0,    None)             \
  ROW(Bits2x4,    19,   "bits2x4",    "bits2x4",          "Bits2x4",           Bits,      8,   8,    U8,         0,  0,    None)             \
  ROW(Bits4x2,    20,   "bits4x2",    "bits4x2",          "Bits4x2",           Bits,      8,   8,    U8,         0,  0,    None)             \
  ROW(Bits8,      21,   "bits8",      "bits8",            "Bits8",             Bits,      8,   8,    U8,         0,  0,    None)             \
  ROW(Bits16,     22,   "bits16",     "bits16",           "Bits16",            Bits,      16,  16,   U16,        0,  0,    None)             \
  ROW(F8E5M2,     23,   "f8e5m2",     "float8_e5m2",      "Float8_e5m2",       Float,     8,   8,    F8E5M2,     2,  15,   Ieee)             \
  ROW(F8E4M3Fn,   24,   "f8e4m3fn",   "float8_e4m3fn",    "Float8_e4m3fn",     Float,     8,   8,    F8E4M3Fn,   3,  7,    Finite)           \
  ROW(F8E5M2Fnuz, 25,   "f8e5m2fnuz", "float8_e5m2fnuz",  "Float8_e5m2fnuz",   Float,     8,   8,    F8E5M2Fnuz, 2,  16,   UnsignedZero)     \
  ROW(F8E4M3Fnuz, 26,   "f8e4m3fnuz", "float8_e4m3fnuz",  "Float8_e4m3fnuz",   Float,     8,   8,    F8E4M3Fnuz, 3,  8,    UnsignedZero)     \
  ROW(U16,        27,   "u16",        "uint16",           "UInt16",            Unsigned,  16,  16,   U16,        0,  0,    None)             \
  ROW(U32,        28,   "u32",        "uint32",           "UInt32",            Unsigned,  32,  32,   U32,        0,  0,    None)             \
  ROW(U64,        29,   "u64",        "uint64",           "UInt64",            Unsigned,  64,  64,   U64,        0,  0,    None)             \
  ROW(U1In8,      30,   "u1in8",      "uint1",            "UInt1",             Unsigned,  8,   1,    U8,         0,  0,    None)             \
  ROW(U2In8,      31,   "u2in8",      "uint2",            "UInt2",             Unsigned,  8,   2,    U8,         0,  0,    None)             \
  ROW(U3In8,      32,   "u3in8",      "uint3",            "UInt3",             Unsigned,  8,   3,    U8,         0,  0,    None)             \
  ROW(U4In8,      33,   "u4in8",      "uint4",            "UInt4",             Unsigned,  8,   4,    U8,         0,  0,    None)             \
  ROW(U5In8,      34,   "u5in8",      "uint5",            "UInt5",             Unsigned,  8,   5,    U8,         0,  0,    None)             \
  ROW(U6In8,      35,   "u6in8",      "uint6",            "UInt6",             Unsigned,  8,   6,    U8,         0,  0,    None)             \
  ROW(U7In8,      36,   "u7in8",      "uint7",            "UInt7",             Unsigned,  8,   7,    U8,         0,  0,    None)             \
  ROW(I1In8,      37,   "i1in8",      "int1",             "Int1",              Signed,    8,   1,    I8,         0,  0,    None)             \
  ROW(I2In8,      38,   "i2in8",      "int2",             "Int2",              Signed,    8,   2,    I8,         0,  0,    None)             \
  ROW(I3In8,      39,   "i3in8",      "int3",             "Int3",              Signed,    8,   3,    I8,         0,  0,    None)             \
  ROW(I4In8,      40,   "i4in8",      "int4",             "Int4",              Signed,    8,   4,    I8,         0,  0,    None)             \
  ROW(I5In8,      41,   "i5in8",      "int5",             "Int5",              Signed,    8,   5,    I8,         0,  0,    None)             \
  ROW(I6In8,      42,   "i6in8",      "int6",             "Int6",              Signed,    8,   6,    I8,         0,  0,    None)             \
  ROW(I7In8,      43,   "i7in8",      "int7",             "Int7",              Signed,    8,   7,    I8,         0,  0,    None)             \
  ROW(F8E8M0Fnu,  44,   "f8e8m0fnu",  "float8_e8m0fnu",   "Float8_e8m0fnu",    Float,     8,   8,    F8E8M0Fnu,  0,  127,  PowerOfTwo)       \
  ROW(F4E2M1Fn,   45,   "f4e2m1fn",   "float4_e2m1fn_x2", "Float4_e2m1fn_x2",  Float,     4,   4,    F4E2M1Fn,   1,  1,    None)             \
  ROW(U4,         46,   "u4",         "",                 "",                  Unsigned,  4,   4,    U4,         0,  0,    None)             \
  ROW(I4,         47,   "i4",         "",                 "",                  Signed,    4,   4,    I4,         0,  0,    None)             \
  ROW(U2,         48,   "u2",         "",                 "",                  Unsigned,  2,   2,    U2,         0,  0,    None)             \
  ROW(I2,         49,   "i2",         "",                 "",                  Signed,    2,   2,    I2,         0,  0,    None)
// clang-format on

enum class DType : uint8_t {
#define FRIT_ROW(id, index, ...) id = (index),
  FRIT_DTYPES(FRIT_ROW)
#undef FRIT_ROW
};

struct DTypeInfo {
  std::string_view name;
  std::string_view torch_name;   ///< As in Python: "float32". Empty if PyTorch lacks the type.
  std::string_view scalar_type;  ///< As in PyTorch's C++: "Float". Empty likewise.
  TypeKind kind;
  int bits;           ///< In memory.
  int value_bits;     ///< The low bits that count, which are fewer only for u1in8 and its kin.
  DType storage;      ///< What memory holds: the type itself, an integer, or each of two parts.
  int mantissa_bits;  ///< Without the implicit one.
  int exponent_bias;
  Specials specials;
};

[[nodiscard]] const DTypeInfo& info(DType type);
/// In the order of their indices, which have no gaps.
[[nodiscard]] std::span<const DType> all_dtypes();
/// By any of a type's three names; by the first two in any letter case.
[[nodiscard]] std::optional<DType> find_dtype(std::string_view name);
/// The same, but an unknown name is an `Error` that suggests the nearest ones.
[[nodiscard]] DType parse_dtype(std::string_view name);
[[nodiscard]] std::string_view to_string(DType type);

[[nodiscard]] int bit_width(DType type);
/// A real float; a complex type is not one.
[[nodiscard]] bool is_float(DType type);
/// Signed or unsigned; bool and the quantized types are not integers.
[[nodiscard]] bool is_integer(DType type);
[[nodiscard]] bool is_signed_integer(DType type);
[[nodiscard]] bool is_complex(DType type);
/// A float narrower than f32. Its ops compute in f32 and round the result.
[[nodiscard]] bool is_narrow_float(DType type);
[[nodiscard]] bool is_fp8(DType type);
/// An integer with fewer than 8 bits of value, whether packed or alone in its byte.
[[nodiscard]] bool is_narrow_integer(DType type);
/// Several elements share a byte, the first in the low bits. Shapes and strides count elements.
[[nodiscard]] bool is_packed(DType type);

// What can be done with a type, from least to most. Every type can be moved and selected.

/// It has casts. The quantized and the raw types have only bitcasts.
[[nodiscard]] bool is_number(DType type);
/// It has more ops than casts. Floats below 16 bits and narrow integers do not.
[[nodiscard]] bool has_arithmetic(DType type);
/// Every processor computes in the type itself. f16, bf16 and the complex types are emulated.
[[nodiscard]] bool has_native_arithmetic(DType type);

/// Kernels handle the type as it is. Legalisation replaces the others before fusion, except that a
/// packed type may still be loaded and cast.
[[nodiscard]] bool is_kernel_type(DType type);

/// What holds a value while it is worked on: f32 for a narrow float, i32 for a narrow integer, c64
/// for c32, and otherwise `type`.
[[nodiscard]] DType compute_type(DType type);
/// The integer type that fills `bits` of memory: 2, 4, 8, 16, 32 or 64.
[[nodiscard]] DType integer_type(int bits, TypeKind signedness);
/// The type of each part of a complex type, and otherwise `type`.
[[nodiscard]] DType real_type(DType type);
/// The complex type with parts of type `part`, if there is one.
[[nodiscard]] std::optional<DType> complex_type(DType part);
/// The bytes that `count` densely packed elements take.
[[nodiscard]] int64_t byte_size(DType type, int64_t count = 1);

}  // namespace frit::impl
