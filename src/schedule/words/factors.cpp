#include "schedule/words/factors.hpp"

#include <algorithm>

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

constexpr Interval kAnyNumber{kUnboundedBelow, kUnboundedAbove};

}  // namespace

Interval range_of(DType type) {
  if (!is_integer(type) || bit_width(type) > 32) return kAnyNumber;
  return {Scalar::lowest(type).to_int(), Scalar::highest(type).to_int()};
}

bool is_within(Interval inner, Interval outer) {
  return outer.min <= inner.min && inner.max <= outer.max;
}

std::vector<Interval> find_ranges(const Kernel& kernel) {
  std::vector<Interval> ranges;
  for (const Instruction& value : kernel.values) {
    const auto operand = [&](size_t position) { return ranges[value.operands[position]]; };
    Interval range = kAnyNumber;
    if (value.is<inst::Constant>() && is_integer(value.type) && bit_width(value.type) <= 32) {
      const int64_t number = value.as<inst::Constant>().value.to_int();
      range = {number, number};
    } else if (value.op() == Op::Cast) {
      range = operand(0);
    } else if (value.op() == Op::Add) {
      range = operand(0) + operand(1);
    } else if (value.op() == Op::Sub) {
      range = operand(0) + (operand(1) * Interval{-1, -1});
    } else if (value.op() == Op::Select) {
      range = {std::min(operand(1).min, operand(2).min), std::max(operand(1).max, operand(2).max)};
    }
    const bool stays = is_integer(value.type) && is_within(range, range_of(value.type)) &&
                       is_within(range, range_of(DType::I32)) &&
                       (range.min >= 0 || is_signed_integer(value.type));
    ranges.push_back(stays ? range : range_of(value.type));
  }
  return ranges;
}

double reuse_of(const Kernel& kernel, const Instruction& dot) {
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const auto side = [&](ValueId own, ValueId other) {
    return estimate(tile::point_count(kernel, varying[own] - varying[other] - dot.inner));
  };
  return std::min(side(dot.operands[0], dot.operands[1]), side(dot.operands[1], dot.operands[0]));
}

bool has_plain_factors(const Kernel& kernel, const Instruction& dot) {
  return std::ranges::none_of(tile::cone(kernel, dot.operands), [&](ValueId id) {
    return kernel[id].reduces() || kernel[id].is<inst::Check>();
  });
}

}  // namespace frit::impl::schedule
