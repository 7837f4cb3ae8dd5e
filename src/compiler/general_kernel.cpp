#include "compiler/general_kernel.hpp"

#include <algorithm>

namespace frit::impl {
namespace {

/// A general kernel moves one element at a time. So many take a fraction of a compilation's time.
constexpr int64_t kMostPoints = 1 << 19;
/// Addresses of that many points then cannot overflow.
constexpr int64_t kLargestNumber = int64_t{1} << 40;

bool is_linear_and_static(const Expr& expr) {
  const auto is_small = [](int64_t number) {
    return -kLargestNumber <= number && number <= kLargestNumber;
  };
  const auto is_step = [&](const Term& term) {
    return is_small(term.coefficient) && term.factors.size() == 1 &&
           term.factors.front()->kind == AtomKind::Index;
  };
  return is_small(expr.constant_term()) && std::ranges::all_of(expr.terms(), is_step);
}

bool can_generalize(const tile::Kernel& kernel) {
  const auto is_plain = [](const tile::Instruction& value) {
    const bool is_elementwise = value.is<inst::Constant>() || value.is<inst::Test>() ||
                                value.is<inst::Map>() ||
                                (value.is_access() && !is_packed(value.type));
    return is_elementwise && is_linear_and_static(value.expr) &&
           std::ranges::all_of(value.conditions, is_linear_and_static);
  };
  const auto is_static = [](const tile::Axis& axis) {
    return axis.parallel && axis.extent.as_constant() > 0;
  };
  return std::ranges::all_of(kernel.axes, is_static) &&
         estimate(tile::point_count(kernel, kernel.parallel_axes())) <= kMostPoints &&
         std::ranges::all_of(kernel.values, is_plain);
}

}  // namespace

std::optional<GeneralKernel> generalize(const tile::Kernel& kernel) {
  if (!can_generalize(kernel)) return std::nullopt;
  GeneralKernel general{kernel};
  const auto as_size = [&](const Expr& number, int64_t least, int64_t most) {
    constexpr int64_t kHint = 16;  // The same for all, or their kernels would differ.
    const auto slot = static_cast<int>(general.arguments.size());
    general.arguments.push_back(number);
    return Expr::size(slot,
                      {.name = fmt::format("a{}", slot), .min = least, .max = most, .hint = kHint});
  };
  for (tile::Axis& axis : general.kernel.axes) axis.extent = as_size(axis.extent, 1, kMostPoints);
  // Even a step of 0 or 1 becomes a size, so that kernels differ only in their ops and their rank.
  const auto with_sizes = [&](const Expr& expr) {
    Expr sum = as_size(expr.constant_term(), -kLargestNumber, kLargestNumber);
    for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
      sum = sum + (general.kernel.index(axis) *
                   as_size(tile::constant_step(expr, axis), -kLargestNumber, kLargestNumber));
    }
    return sum;
  };
  for (tile::Instruction& value : general.kernel.values) {
    if (value.is_access()) value.expr = with_sizes(value.expr);
    for (Expr& condition : value.conditions) condition = with_sizes(condition);
  }
  return general;
}

}  // namespace frit::impl
