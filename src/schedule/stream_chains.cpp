#include "schedule/stream_chains.hpp"

#include <algorithm>
#include <limits>

#include "kernel/tile_builder.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Skipping takes no score to be larger than this. A score that is has all but overflowed f32, and
/// the usual additive mask, the least finite number, still outweighs it.
constexpr double kLargestScore = 1e38;

bool is_float_cast(const Kernel& kernel, const Instruction& value) {
  const auto is_plain_float = [](DType type) { return is_float(type) && has_arithmetic(type); };
  return value.op() == Op::Cast && is_plain_float(value.type) &&
         is_plain_float(kernel[value.operands.front()].type);
}

/// The axes that the outer dots sum along, if all else that the kernel does fits their blocks.
std::optional<AxisSet> find_streamed_axes(const Kernel& kernel) {
  std::vector<ValueId> outer;
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    if (tile::is_chained_dot(kernel, id)) outer.push_back(id);
  }
  if (outer.empty()) return std::nullopt;
  const AxisSet summed = kernel[outer.front()].inner;
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const Instruction& value = kernel[id];
    bool fits = !value.is<inst::Store>() || !varying[id].intersects(summed);
    if (std::ranges::count(outer, id) > 0) {
      const std::vector<ValueId> needed = tile::cone(kernel, value.operands);
      fits = value.inner == summed && std::ranges::find_first_of(needed, outer) == needed.end();
    } else if (value.reduces()) {
      fits = varying[value.is<inst::Dot>() ? id : value.operands.front()].includes(summed);
    }
    if (!fits) return std::nullopt;
  }
  return summed;
}

/// Gives the totals the conditions on the indices without which a factor of each of them is zero.
void skip_zero_blocks(Kernel& kernel, std::span<const ValueId> totals) {
  const auto conditions_of = [&](ValueId dot) {
    std::vector<Expr> conditions;
    for (ValueId factor : kernel[dot].operands) {
      while (is_float_cast(kernel, kernel[factor])) factor = kernel[factor].operands.front();
      std::ranges::copy(tile::mask_conditions(kernel, factor, 0), std::back_inserter(conditions));
    }
    return conditions;
  };
  std::vector<Expr> common = conditions_of(totals.front());
  for (const ValueId id : totals) {
    const std::vector<Expr> own = conditions_of(id);
    std::erase_if(common, [&](const Expr& condition) {
      const AxisSet others = tile::axes_in(condition) - kernel.parallel_axes() - kernel[id].inner;
      return !others.empty() || std::ranges::count(own, condition) == 0;
    });
  }
  for (const ValueId id : totals) kernel.values[id].conditions = common;
}

/// A bound on the scores `id` that needs no dot, if a mask could make it a useful one. It is
/// rounded wherever the scores are, since rounding can raise them.
std::optional<ValueId> ceiling(tile::Builder& ir, ValueId id) {
  const auto needs_dot = [&](ValueId part) { return tile::needs_reduction(ir.kernel(), part); };
  if (!needs_dot(id)) return id;
  const Instruction value = ir.kernel()[id];
  if (is_float_cast(ir.kernel(), value)) {
    const std::optional<ValueId> bound = ceiling(ir, value.operands[0]);
    return bound ? std::optional(ir.cast(*bound, value.type)) : std::nullopt;
  }
  const size_t first = value.op() == Op::Select ? 1 : 0;
  if (value.op() != Op::Add && (value.op() != Op::Select || needs_dot(value.operands[0]))) {
    return std::nullopt;
  }
  if (needs_dot(value.operands[first]) && needs_dot(value.operands[first + 1])) return std::nullopt;
  std::vector<ValueId> operands = value.operands;
  for (ValueId& operand : std::span(operands).subspan(first)) {
    operand = ceiling(ir, operand).value_or(ir.number(value.type, kLargestScore));
  }
  return ir.map(value.as<inst::Map>().op, std::move(operands));
}

/// Gives the maximum the conditions of its masks, and a bound on the scores under those.
void skip_hidden_blocks(Kernel& kernel, ValueId maximum) {
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> new_ids) -> std::optional<ValueId> {
    if (id != maximum) return std::nullopt;
    Instruction reduce = tile::renumbered(kernel[id], new_ids);
    ValueId scores = reduce.operands.front();
    while (true) {
      const std::span<const Expr> conditions =
          tile::mask_conditions(ir.kernel(), scores, -kInfinity);
      if (conditions.empty()) break;
      std::ranges::copy(conditions, std::back_inserter(reduce.conditions));
      scores = ir.kernel()[scores].operands[1];
    }
    if (const std::optional<ValueId> bound = ceiling(ir, scores)) {
      reduce.operands.push_back(ir.cast(*bound, reduce.type));
    }
    return ir.add(std::move(reduce));
  };
  kernel = tile::rebuild(kernel, rewrite);
}

/// Whether everything that is stored of the value `id` has been rounded to `type`.
bool is_rounded_to(const Kernel& kernel, ValueId id, DType type) {
  std::vector<bool> is_unrounded(kernel.values.size());
  is_unrounded[id] = true;
  for (ValueId user = id + 1; user < kernel.values.size(); ++user) {
    const Instruction& value = kernel[user];
    const auto inherits = [&](ValueId operand) -> bool { return is_unrounded[operand]; };
    const bool rounds = value.op() == Op::Cast && value.type == type;
    is_unrounded[user] = !rounds && std::ranges::any_of(value.operands, inherits);
    if (is_unrounded[user] && value.is<inst::Store>()) return false;
  }
  return true;
}

void note_rounding(Kernel& kernel, std::span<const ValueId> totals) {
  for (const ValueId id : totals) {
    for (const DType type : {DType::F16, DType::BF16}) {
      if (kernel[id].is<inst::Dot>() && is_rounded_to(kernel, id, type)) {
        kernel.values[id].as<inst::Dot>().rounded_to = type;
      }
    }
  }
}

}  // namespace

void stream_chains(Kernel& kernel) {
  const std::optional<AxisSet> summed = find_streamed_axes(kernel);
  if (!summed) return;
  kernel.axes[summed->first()].streamed = true;
  const tile::Stream stream = tile::find_stream(kernel).value();
  if (!stream.maximum) return skip_zero_blocks(kernel, stream.totals);
  note_rounding(kernel, stream.totals);
  skip_hidden_blocks(kernel, *stream.maximum);
}

}  // namespace frit::impl::schedule
