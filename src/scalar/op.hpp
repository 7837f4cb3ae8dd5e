// The op table: every scalar op of the graph and of both levels of the kernel IR.
// docs/numerics.md gives the result of each at the edges of its domain.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "scalar/dtype.hpp"

namespace frit::impl {

/// The types that an op accepts. All operands have one type, apart from the condition of `select`.
enum class Operands : uint8_t {
  Any,
  Equatable,   ///< Ordered, or Complex.
  Ordered,     ///< Bool, or Numeric.
  Arithmetic,  ///< Numeric, or Complex.
  Numeric,     ///< Integer, or Float.
  Analytic,    ///< Float, or Complex.
  Float,       ///< Floats with arithmetic.
  Integer,     ///< Integers with arithmetic.
  Bitwise,     ///< Bool, or Integer.
  Complex,
  Part,  ///< The floats that complex types are made of.
};

enum class Result : uint8_t {
  Same,
  Bool,
  Chosen,
  Real,     ///< The `real_type` of the operands.
  Complex,  ///< Their `complex_type`.
};

enum class Form : uint8_t {
  Native,     ///< An instruction of the lane IR.
  Expanded,   ///< `math` builds it from several instructions.
  Legalized,  ///< It is gone before fusion, as is every op on complex values.
};

// The cost is a rough count of vector instructions. `div` and `rem` round towards zero.
// `mul_add` rounds once or twice, whichever is faster on the device.
// clang-format off
#define FRIT_OPS(ROW)                                                     \
  /*  id        text        arity operands    result   form       cost */ \
  ROW(Add,      "add",      2,    Arithmetic, Same,    Native,    1)      \
  ROW(Sub,      "sub",      2,    Arithmetic, Same,    Native,    1)      \
  ROW(Mul,      "mul",      2,    Arithmetic, Same,    Native,    1)      \
  ROW(Div,      "div",      2,    Arithmetic, Same,    Native,    10)     \
  ROW(Rem,      "rem",      2,    Numeric,    Same,    Native,    60)     \
  ROW(Neg,      "neg",      1,    Arithmetic, Same,    Native,    1)      \
  ROW(Abs,      "abs",      1,    Arithmetic, Real,    Native,    1)      \
  ROW(Min,      "min",      2,    Ordered,    Same,    Native,    2)      \
  ROW(Max,      "max",      2,    Ordered,    Same,    Native,    2)      \
  ROW(MulAdd,   "mul_add",  3,    Float,      Same,    Native,    1)      \
  ROW(Sqrt,     "sqrt",     1,    Analytic,   Same,    Native,    12)     \
  ROW(Floor,    "floor",    1,    Float,      Same,    Native,    2)      \
  ROW(Ceil,     "ceil",     1,    Float,      Same,    Native,    2)      \
  ROW(Trunc,    "trunc",    1,    Float,      Same,    Native,    2)      \
  ROW(Round,    "round",    1,    Float,      Same,    Native,    2)      \
  ROW(CopySign, "copysign", 2,    Float,      Same,    Native,    2)      \
  ROW(Eq,       "eq",       2,    Equatable,  Bool,    Native,    1)      \
  ROW(Ne,       "ne",       2,    Equatable,  Bool,    Native,    1)      \
  ROW(Lt,       "lt",       2,    Ordered,    Bool,    Native,    1)      \
  ROW(Le,       "le",       2,    Ordered,    Bool,    Native,    1)      \
  ROW(And,      "and",      2,    Bitwise,    Same,    Native,    1)      \
  ROW(Or,       "or",       2,    Bitwise,    Same,    Native,    1)      \
  ROW(Xor,      "xor",      2,    Bitwise,    Same,    Native,    1)      \
  ROW(Not,      "not",      1,    Bitwise,    Same,    Native,    1)      \
  ROW(Shl,      "shl",      2,    Integer,    Same,    Native,    2)      \
  ROW(Shr,      "shr",      2,    Integer,    Same,    Native,    2)      \
  ROW(Select,   "select",   3,    Any,        Same,    Native,    1)      \
  ROW(Cast,     "cast",     1,    Any,        Chosen,  Native,    2)      \
  ROW(Bitcast,  "bitcast",  1,    Any,        Chosen,  Native,    0)      \
  ROW(Pow,      "pow",      2,    Arithmetic, Same,    Expanded,  99)     \
  ROW(Exp,      "exp",      1,    Analytic,   Same,    Expanded,  18)     \
  ROW(Exp2,     "exp2",     1,    Analytic,   Same,    Expanded,  18)     \
  ROW(Expm1,    "expm1",    1,    Analytic,   Same,    Expanded,  21)     \
  ROW(Log,      "log",      1,    Analytic,   Same,    Expanded,  25)     \
  ROW(Log2,     "log2",     1,    Analytic,   Same,    Expanded,  25)     \
  ROW(Log10,    "log10",    1,    Analytic,   Same,    Expanded,  27)     \
  ROW(Log1p,    "log1p",    1,    Analytic,   Same,    Expanded,  31)     \
  ROW(Sin,      "sin",      1,    Analytic,   Same,    Expanded,  18)     \
  ROW(Cos,      "cos",      1,    Analytic,   Same,    Expanded,  19)     \
  ROW(Tan,      "tan",      1,    Analytic,   Same,    Expanded,  52)     \
  ROW(Asin,     "asin",     1,    Analytic,   Same,    Expanded,  28)     \
  ROW(Acos,     "acos",     1,    Analytic,   Same,    Expanded,  31)     \
  ROW(Atan,     "atan",     1,    Analytic,   Same,    Expanded,  26)     \
  ROW(Atan2,    "atan2",    2,    Float,      Same,    Expanded,  37)     \
  ROW(Sinh,     "sinh",     1,    Analytic,   Same,    Expanded,  40)     \
  ROW(Cosh,     "cosh",     1,    Analytic,   Same,    Expanded,  31)     \
  ROW(Tanh,     "tanh",     1,    Analytic,   Same,    Expanded,  27)     \
  ROW(Asinh,    "asinh",    1,    Analytic,   Same,    Expanded,  62)     \
  ROW(Acosh,    "acosh",    1,    Analytic,   Same,    Expanded,  52)     \
  ROW(Atanh,    "atanh",    1,    Analytic,   Same,    Expanded,  48)     \
  ROW(Erf,      "erf",      1,    Float,      Same,    Expanded,  23)     \
  ROW(Erfc,     "erfc",     1,    Float,      Same,    Expanded,  80)     \
  ROW(Real,     "real",     1,    Complex,    Real,    Legalized, 0)      \
  ROW(Imag,     "imag",     1,    Complex,    Real,    Legalized, 0)      \
  ROW(Complex,  "complex",  2,    Part,       Complex, Legalized, 0)
// clang-format on

enum class Op : uint8_t {
#define FRIT_ROW(id, ...) id,
  FRIT_OPS(FRIT_ROW)
#undef FRIT_ROW
};

struct OpInfo {
  std::string_view name;
  int arity;
  Operands operands;
  Result result;
  Form form;
  int cost;
};

[[nodiscard]] const OpInfo& info(Op op);
[[nodiscard]] std::span<const Op> all_ops();
[[nodiscard]] std::optional<Op> find_op(std::string_view name);
[[nodiscard]] std::string_view to_string(Op op);
[[nodiscard]] bool accepts(Operands operands, DType type);

/// Why `op` cannot take these operand types, or nothing if it can. `chosen` is the type that a
/// cast or bitcast asks for; other ops ignore it.
[[nodiscard]] std::optional<std::string> type_error(Op op, std::span<const DType> operands,
                                                    DType chosen);
[[nodiscard]] DType result_type(Op op, std::span<const DType> operands, DType chosen);

}  // namespace frit::impl
