#include "lower/simd/plan/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lower/simd/plan/cuts.hpp"
#include "lower/simd/plan/records.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {

using tile::AxisSet;
using tile::Instruction;
using tile::ValueId;

AxisSet tileable_axes(const tile::Kernel& kernel) {
  return kernel.parallel_axes() - tile::window_pickers(kernel);
}

std::vector<int> CostModel::rolling_buffers() const {
  std::vector<int> numbers;
  for (int number = 0; number < std::ssize(buffers_); ++number) {
    if (buffers_[number].rolls) numbers.push_back(number);
  }
  return numbers;
}

bool CostModel::is_static(ValueId access) const {
  std::vector<Expr> exprs = kernel_[access].conditions;
  exprs.push_back(kernel_[access].expr);
  for (const int axis : varying_[access].list()) exprs.push_back(kernel_.axes[axis].extent);
  return std::ranges::none_of(exprs, has_sizes);
}

std::vector<ValueId> CostModel::computed_for(ValueId id) const {
  return tile::cone(kernel_, {&id, 1}, [&](ValueId part) { return kernel_[part].reduces(); });
}

double CostModel::length(int axis) const {
  return kernel_.axes[axis].estimated_length();
}

double CostModel::planned_length(int axis) const {
  constexpr int64_t kShortestSymbolic = 64;
  const int64_t most = kernel_.axes[axis].extent.bounds().max;
  return std::max(length(axis), static_cast<double>(std::min(most, kShortestSymbolic)));
}

double CostModel::points(AxisSet axes) const {
  double count = 1;
  for (const int axis : axes.list()) count *= length(axis);
  return count;
}

double CostModel::bytes(ValueId access) const {
  AxisSet axes = varying_[access];
  for (const int axis : varying_[access].list()) {
    if (const auto& window = kernel_.axes[axis].window) axes |= tile::axes_in(window->begin);
  }
  return points(axes) * bit_width(kernel_[access].type) / 8;
}

std::optional<Expr> CostModel::stride(ValueId access, int axis) const {
  const Instruction& instruction = kernel_[access];
  for (const ValueId operand : instruction.operands) {
    if (kernel_[operand].is<inst::Check>() && varying_[operand].contains(axis)) {
      return std::nullopt;
    }
  }
  if (std::optional<Expr> step = coefficient_of(instruction.expr, axis)) return step;
  const std::vector<Expr> cuts = find_cuts(kernel_, {&access, 1}, axis);
  const tile::Range longest = longest_piece(cuts, kernel_.axes[axis].extent);
  return coefficient_of(simplified_in(kernel_, instruction.expr, axis, longest), axis);
}

Expr CostModel::usual_offset(ValueId access) const {
  Expr offset = kernel_[access].expr;
  for (const int axis : tile::axes_in(offset).list()) {
    const std::vector<Expr> cuts = find_cuts(kernel_, {&access, 1}, axis);
    offset = simplified_in(kernel_, offset, axis, longest_piece(cuts, kernel_.axes[axis].extent));
  }
  return offset;
}

AxisSet CostModel::short_rows() const {
  constexpr int64_t kLongest = 64;
  if (kernel_.has<inst::Dot>()) return {};
  AxisSet axes;
  for (int axis = 0; const tile::Axis& each : kernel_.axes) {
    if (!each.window && each.extent.bounds().max <= kLongest) axes |= AxisSet::of(axis);
    ++axis;
  }
  for (const Instruction& value : kernel_.values) {
    if (value.is<inst::Store>()) axes = axes - value.inner;
  }
  return axes;
}

std::optional<int> CostModel::transposable_axis(ValueId load, int axis) const {
  constexpr double kShortest = 8;
  const Instruction& instruction = kernel_[load];
  if (!instruction.is<inst::Load>()) return std::nullopt;
  AxisSet tiled = kernel_.parallel_axes();
  const AxisSet inner = varying_[load] - tiled;
  if (inner.size() == 1 && coefficient_of(instruction.expr, inner.first()) == Expr(1)) {
    tiled |= short_rows();
  }
  if (const auto stream = tile::find_stream(kernel_)) tiled |= AxisSet::of(stream->axis);
  const bool is_plain = instruction.operands.empty() && instruction.conditions.empty() &&
                        tiled.includes(varying_[load]);
  const std::optional<Expr> step = stride(load, axis);
  if (!is_plain || !step || length(axis) < kShortest) return std::nullopt;
  if (step->is_constant() && std::abs(step->constant_term()) <= kMaxShuffledStride) {
    return std::nullopt;
  }
  for (const int other : varying_[load].list()) {
    if (other != axis && coefficient_of(instruction.expr, other) == Expr(1) &&
        length(other) >= kShortest) {
      return other;
    }
  }
  return std::nullopt;
}

int CostModel::lanes(std::span<const ValueId> values, int axis) const {
  // Wider types take several registers, and that is as good as unrolling.
  constexpr int64_t kMostBytes = 4;
  constexpr int kMostLanes = 32;
  int64_t widest = 1;
  for (const ValueId id : values) {
    if (!varying_[id].contains(axis)) continue;
    widest = std::max(widest, std::min(byte_size(compute_type(kernel_[id].type)), kMostBytes));
  }
  const int64_t fitting = std::min<int64_t>(target_.vector_bytes / widest, kMostLanes);
  const int64_t most = kernel_.axes[axis].extent.bounds().max;
  const int64_t longest = std::clamp<int64_t>(most, 2, fitting);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(longest)));
}

double CostModel::work(ValueId id) const {
  constexpr double kRounding = 4;
  const Instruction& value = kernel_[id];
  const double registers = bit_width(value.type) == 64 ? 2 : 1;
  if (value.is<inst::Constant>() || value.is<inst::After>()) return 0;
  if (value.is_access()) return registers;
  if (const std::optional<Op> op = value.op()) {
    return (registers * info(*op).cost) + (is_narrow_float(value.type) ? kRounding : 0);
  }
  if (value.is<inst::Dot>()) return registers * product_cost(value);
  if (value.is<inst::Reduce>()) return registers * (info(value.reduction()).step ? 2 : 5);
  return 2 + static_cast<double>(value.expr.complexity());
}

double CostModel::work(std::span<const ValueId> values, std::optional<int> axis) const {
  double total = 0;
  for (const ValueId id : values) {
    const bool varies = !axis || varying_[id].contains(*axis) || kernel_[id].inner.contains(*axis);
    if (varies) total += work(id);
  }
  return total;
}

double CostModel::product_cost(const Instruction& dot) const {
  const std::optional<WordFactors>& words = dot.as<inst::Dot>().words;
  const double plain = target_.multiply_add_cost(dot.as<inst::Dot>().sum_type(dot.type));
  if (!words) return plain;
  const DotInstruction* instruction = target_.find_vector_dot(*words);
  return instruction != nullptr ? instruction->cost : words->per_word() * plain;
}

double CostModel::vector_work(std::span<const ValueId> values, int axis, int lanes) const {
  double total = 0;
  for (const ValueId id : values) {
    if (varying_[id].contains(axis)) total += vector_cost(id, axis, lanes);
  }
  return total;
}

double CostModel::vector_cost(ValueId id, int axis, int lanes) const {
  if (!kernel_[id].is_access()) return work(id);
  const std::optional<int64_t> step = stride(id, axis).value_or(kernel_.index(axis)).as_constant();
  if (step && std::abs(*step) <= 1) return work(id);
  if (spread_of(kernel_, id, axis, target_, lanes)) return work(id) + 1;
  if (const std::optional<Record> record = record_of(kernel_, id, axis)) {
    return work(id) * (1 + shuffles_per_field(record->size()));
  }
  if (kernel_[id].is<inst::Store>()) {
    const bool shares_lines = step && std::abs(*step) < per_line(kernel_[id].type);
    return (shares_lines ? 3 : 3.5) * lanes;
  }
  if (step > 0 && step <= kMaxShuffledStride) return 2.0 * static_cast<double>(*step);
  return 2.5 * lanes;
}

double CostModel::transposing_cost(int from, int lanes) const {
  constexpr double kInTile = 4;
  constexpr double kOfShortRow = 20;
  if (kernel_.axes[from].parallel || kernel_.axes[from].streamed) return kInTile;
  return kOfShortRow * std::ceil(length(from) / lanes) * lanes / length(from);
}

double CostModel::cost_per_element(const tile::Stage& stage, std::optional<int> axis) const {
  constexpr double kLoopOverhead = 4;
  constexpr double kSharingRows = 16;
  // Each chunk reads elements of its own, so chunks share nothing.
  const AxisSet domain = tileable_axes(kernel_) | stage.axes();
  const std::vector<ValueId> values = tile::cone(kernel_, stage.roots);
  if (!axis) return work(values, std::nullopt) + 1;

  const bool reduces = kernel_[stage.roots.front()].reduces();
  const bool by_columns = reduces && !stage.inner.contains(*axis);
  const int count = lanes(values, *axis);
  double per_vector = 0;
  for (const ValueId id : values) {
    const bool is_root = std::ranges::count(stage.roots, id) > 0;
    const bool hoisted = by_columns && !is_root && !varying_[id].intersects(stage.inner);
    if (is_root || varying_[id].contains(*axis)) {
      const std::optional<int> from = transposable_axis(id, *axis);
      const double cost = from ? transposing_cost(*from, count) : vector_cost(id, *axis, count);
      // What many rows share is copied once for a tile of them.
      const bool is_shared = !is_root && !kernel_[id].is<inst::Check>() &&
                             (!kernel_[id].is<inst::Load>() || kernel_[id].operands.empty());
      const double rows = is_shared ? std::min(points(domain - varying_[id]), kSharingRows) : 1;
      per_vector += cost / (hoisted ? points(stage.inner) : rows);
    } else if (by_columns && !hoisted) {
      per_vector += work(id) / 4;  // Shared among the copies.
    }
  }
  const double per_run = (per_vector * std::ceil(length(*axis) / count)) + kLoopOverhead;
  const double across_lanes =
      reduces && !by_columns ? tuning().simd.across_lanes_cost / points(stage.inner) : 0;
  return (per_run / length(*axis)) + across_lanes;
}

}  // namespace frit::impl::simd
