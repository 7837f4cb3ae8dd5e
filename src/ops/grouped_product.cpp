#include "ops/grouped_product.hpp"

#include <algorithm>
#include <array>

#include "ops/contraction.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The groups along an axis of `length`.
class Groups {
 public:
  Groups(Value ends, Expr length) : length_(std::move(length)), spans_(spans(ends)) {}

  [[nodiscard]] Expr count() const { return spans_.size(0); }

  /// The part of an axis that a group covers, in sizes that the run reads.
  [[nodiscard]] Slice part(int64_t axis, const Expr& group) const {
    const double usual = estimate(length_) / std::max(estimate(count()), 1.0);
    const Shape span = measure_anew(
        at_step(spans_, 0, group),
        {.name = "group", .hint = static_cast<int64_t>(std::clamp(usual, 1.0, 0x1p40))});
    require_nonnegative(spans_.graph(), length_ - span[0] - span[1], "a group leaves its axis");
    return {axis, span[0], span[0] + span[1]};
  }

 private:
  /// [groups, 2]: the start and the length of each.
  [[nodiscard]] Value spans(Value ends) const {
    require(ends.rank() == 1 && is_integer(ends.dtype()), Status::InvalidShape,
            "the ends are {}{}, not an integer for each group", ends.dtype(), ends.shape());
    const Value last = full(ends.graph(), length_, DType::I64, {});
    const Value stops = map(Op::Min, {cast(ends, DType::I64), last});
    const Value starts = pad_axis(stops, 0, 1, -1);
    require_all(starts <= stops, "the end of a group is negative, or precedes that of another");
    return concat(std::array{unsqueeze(starts, {1}), unsqueeze(stops - starts, {1})}, 1);
  }

  Expr length_;
  Value spans_;
};

/// Cuts `axis` of the result, which is also that of the operand with two axes.
Value products_side_by_side(Value a, Value b, Value ends, int axis) {
  const Groups groups(ends, (axis == 0 ? a : b).size(axis));
  require_equal(a.graph(), groups.count(), (axis == 0 ? b : a).size(0));
  const Shape shape{a.size(a.rank() - 2), b.size(b.rank() - 1)};
  const auto write_group = [&](const Expr& group, std::span<const Value> result) {
    const Slice part = groups.part(axis, group);
    const auto factor = [&](Value x) {
      return x.rank() == 2 ? slice(x, part) : at_step(x, 0, group);
    };
    return std::vector{set_slice(result[0], matmul(factor(a), factor(b)), part)};
  };
  const std::array zeros{broadcast(constant(a, 0), shape)};
  return repeat(a.graph(), groups.count(), zeros, write_group).front();
}

Value stacked_products(Value a, Value b, Value ends) {
  const Groups groups(ends, require_equal(a.graph(), a.size(1), b.size(0)));
  const auto multiply_group = [&](const Expr& group, std::span<const Value> /*carried*/) {
    const Slice part = groups.part(0, group);
    return std::vector{matmul(slice(a, {1, part.start, part.stop}), slice(b, part))};
  };
  return repeat(a.graph(), groups.count(), {}, multiply_group).front();
}

}  // namespace

Value grouped_matmul(Value a, Value b, Value ends) {
  if (a.rank() == 2 && b.rank() == 2) return stacked_products(a, b, ends);
  require(std::min(a.rank(), b.rank()) == 2 && std::max(a.rank(), b.rank()) == 3,
          Status::InvalidShape, "one operand needs 2 axes, and the other 2 or 3");
  return products_side_by_side(a, b, ends, a.rank() == 2 ? 0 : 1);
}

}  // namespace frit::impl::ops
