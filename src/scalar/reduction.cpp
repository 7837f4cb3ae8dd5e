#include "scalar/reduction.hpp"

#include <array>

namespace frit::impl {

const ReductionInfo& info(Reduction reduction) {
#define FRIT_ROW(id, text, operands, step) ReductionInfo{text, Operands::operands, step},
  static constexpr std::array kTable{FRIT_REDUCTIONS(FRIT_ROW)};
#undef FRIT_ROW
  return kTable.at(static_cast<size_t>(reduction));
}

std::span<const Reduction> all_reductions() {
#define FRIT_ROW(id, ...) Reduction::id,
  static constexpr std::array kAll{FRIT_REDUCTIONS(FRIT_ROW)};
#undef FRIT_ROW
  return kAll;
}

std::optional<Reduction> find_reduction(std::string_view name) {
  for (const Reduction reduction : all_reductions()) {
    if (info(reduction).name == name) return reduction;
  }
  return std::nullopt;
}

std::string_view to_string(Reduction reduction) {
  return info(reduction).name;
}

bool is_sum(Reduction reduction) {
  return info(reduction).step == Op::Add;
}

bool gives_position(Reduction reduction) {
  return reduction == Reduction::ArgMin || reduction == Reduction::ArgMax;
}

DType state_type(Reduction reduction, DType element) {
  if (reduction == Reduction::FixedSum) return element;
  return reduction == Reduction::SquaredDeviations ? DType::F64 : compute_type(element);
}

DType totals_type(Reduction reduction, DType element) {
  if (reduction == Reduction::Sum && is_float(element)) return DType::F64;
  return state_type(reduction, element);
}

bool scans_alike_in_any_grouping(Reduction reduction, DType type) {
  const bool rounds = is_float(type) && (is_sum(reduction) || reduction == Reduction::Product);
  return !rounds || totals_type(reduction, type) != type;
}

Scalar identity(Reduction reduction, DType type) {
  if (reduction == Reduction::Min) return Scalar::highest(type);
  if (reduction == Reduction::Max) return Scalar::lowest(type);
  return Scalar::from_int(type, reduction == Reduction::Product ? 1 : 0);
}

}  // namespace frit::impl
