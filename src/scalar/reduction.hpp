// The table of reductions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "scalar/op.hpp"
#include "scalar/scalar.hpp"

namespace frit::impl {

// `argmin` and `argmax` give the row-major position among the reduced axes, as i64; the others
// give their operand's type. `squared_deviations` is the sum of (x - mean)^2, in one pass. `sum`
// may keep partial sums in a wider type, and `fixed_sum` may not.
// clang-format off
#define FRIT_REDUCTIONS(ROW)                                         \
  /*  id                 text                  operands    step */   \
  ROW(Sum,               "sum",                Arithmetic, Op::Add)  \
  ROW(FixedSum,          "fixed_sum",          Numeric,    Op::Add)  \
  ROW(Product,           "product",            Arithmetic, Op::Mul)  \
  ROW(Min,               "min",                Ordered,    Op::Min)  \
  ROW(Max,               "max",                Ordered,    Op::Max)  \
  ROW(ArgMin,            "argmin",             Ordered,    {})       \
  ROW(ArgMax,            "argmax",             Ordered,    {})       \
  ROW(SquaredDeviations, "squared_deviations", Float,      {})
// clang-format on

enum class Reduction : uint8_t {
#define FRIT_ROW(id, ...) id,
  FRIT_REDUCTIONS(FRIT_ROW)
#undef FRIT_ROW
};

struct ReductionInfo {
  std::string_view name;
  Operands operands;
  std::optional<Op> step;  ///< The op that it folds with, unless its state is a tuple.
};

[[nodiscard]] const ReductionInfo& info(Reduction reduction);
[[nodiscard]] std::span<const Reduction> all_reductions();
[[nodiscard]] std::optional<Reduction> find_reduction(std::string_view name);
[[nodiscard]] std::string_view to_string(Reduction reduction);
[[nodiscard]] bool is_sum(Reduction reduction);
[[nodiscard]] bool gives_position(Reduction reduction);
/// The type that elements of type `element` are taken in with.
[[nodiscard]] DType state_type(Reduction reduction, DType element);
/// The type that a long reduction merges the states of its blocks in.
[[nodiscard]] DType totals_type(Reduction reduction, DType element);
/// Whether a scan over elements of `type` gives the same results, or all but the same, however its
/// steps are grouped. If not, a running sum of positive numbers could fall where two groups meet.
[[nodiscard]] bool scans_alike_in_any_grouping(Reduction reduction, DType type);
/// The result over no elements, of the result type `type`.
[[nodiscard]] Scalar identity(Reduction reduction, DType type);

}  // namespace frit::impl
