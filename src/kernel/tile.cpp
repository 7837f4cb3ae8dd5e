#include "kernel/tile.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "symbolic/bounds.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::tile {

std::vector<int> AxisSet::list() const {
  std::vector<int> axes;
  for (uint64_t rest = bits_; rest != 0; rest &= rest - 1) axes.push_back(std::countr_zero(rest));
  return axes;
}

std::vector<int> AxisSet::ending_with(std::optional<int> axis) const {
  std::vector<int> axes = list();
  std::ranges::stable_partition(axes, [&](int other) { return other != axis; });
  return axes;
}

Expr Axis::visited_length() const {
  return window ? substitute_indices(window->length(), std::vector<Expr>(AxisSet::kCapacity))
                : extent;
}

std::optional<int64_t> Axis::fixed_length() const {
  const std::optional<int64_t> whole = extent.as_constant();
  const std::optional<int64_t> length = visited_length().as_constant();
  return whole && length > 0 && *whole % *length == 0 ? length : std::nullopt;
}

double Axis::estimated_length() const {
  return std::max(estimate(visited_length()), 1.0);
}

bool Axis::may_be_empty() const {
  return !parallel && !provably_lt(0, extent);
}

AxisSet Kernel::parallel_axes() const {
  AxisSet parallel;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].parallel) parallel |= AxisSet::of(axis);
  }
  return parallel;
}

std::optional<Op> Instruction::op() const {
  return is<inst::Map>() ? std::optional(as<inst::Map>().op) : std::nullopt;
}

std::optional<Op> Instruction::combine() const {
  return is<inst::Store>() ? as<inst::Store>().combine : std::nullopt;
}

int Instruction::buffer() const {
  if (is<inst::Sort>()) return as<inst::Sort>().workspace;
  return is<inst::Load>() ? as<inst::Load>().buffer : as<inst::Store>().buffer;
}

Reduction Instruction::reduction() const {
  if (is<inst::Dot>()) return Reduction::FixedSum;
  return is<inst::Scan>() ? as<inst::Scan>().reduction : as<inst::Reduce>().reduction;
}

bool Kernel::has_windows() const {
  return std::ranges::any_of(axes, [](const Axis& axis) { return axis.window.has_value(); });
}

ValueId Kernel::add(Instruction instruction) {
  values.push_back(std::move(instruction));
  return static_cast<ValueId>(values.size() - 1);
}

std::vector<Expr> extents_of(const Kernel& kernel, AxisSet axes) {
  std::vector<Expr> extents;
  for (const int axis : axes.list()) extents.push_back(kernel.axes[axis].extent);
  return extents;
}

Expr point_count(const Kernel& kernel, AxisSet axes) {
  return element_count(extents_of(kernel, axes));
}

AxisSet window_pickers(const Kernel& kernel) {
  AxisSet pickers;
  for (const Axis& axis : kernel.axes) {
    if (axis.window) pickers |= axes_in(axis.window->begin);
  }
  return pickers;
}

int64_t constant_step(const Expr& expr, int axis) {
  return coefficient_of(expr, axis).value_or(0).as_constant().value_or(0);
}

AxisSet axes_in(const Expr& expr) {
  AxisSet axes;
  for_each_atom(expr, [&](const AtomNode& atom) {
    if (atom.kind == AtomKind::Index && atom.slot < AxisSet::kCapacity) {
      axes |= AxisSet::of(atom.slot);
    }
  });
  return axes;
}

std::vector<AxisSet> varying_axes(const Kernel& kernel) {
  const AxisSet parallel = kernel.parallel_axes();
  std::vector<AxisSet> varying;
  for (const Instruction& value : kernel.values) {
    AxisSet axes = axes_in(value.expr);
    for (const Expr& condition : value.conditions) axes |= axes_in(condition);
    for (const ValueId operand : value.operands) axes |= varying[operand];
    if (value.reduces() || value.sorts()) {
      axes = (axes - value.inner) | parallel;
    } else if (value.is<inst::Store>() || !value.inner.empty()) {
      axes |= value.inner | parallel;
    }
    varying.push_back(axes);
  }
  return varying;
}

bool scatters(const Kernel& kernel) {
  return std::ranges::any_of(kernel.values, [](const Instruction& value) {
    return value.is<inst::Store>() && value.operands.size() > 1;
  });
}

std::optional<ValueId> find_ordered(const Kernel& kernel) {
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    if (kernel[id].is<inst::Scan>() || kernel[id].sorts()) return id;
  }
  return std::nullopt;
}

std::vector<Stage> ordered_stages(const Kernel& kernel) {
  const std::vector<AxisSet> varying = varying_axes(kernel);
  // A reduction's level is the length of the longest chain of reductions that ends in it. Each dot
  // is a stage of its own, after the reductions of its level.
  using Key = std::tuple<int, std::optional<ValueId>, AxisSet>;
  std::vector<int> levels;
  std::map<Key, Stage> reductions;
  // A store over fewer axes may overwrite what one over more axes still broadcasts, so it is later.
  std::map<Key, Stage> stores;
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const Instruction& value = kernel[id];
    int level = 0;
    for (const ValueId operand : value.operands) level = std::max(level, levels[operand]);
    if (value.reduces()) {
      const auto dot = value.is<inst::Dot>() ? std::optional(id) : std::nullopt;
      Stage& stage = reductions[{++level, dot, value.inner}];
      stage.roots.push_back(id);
      stage.kept = varying[id] - kernel.parallel_axes();
    }
    if (value.is<inst::Store>()) {
      stores[{-value.inner.size(), std::nullopt, value.inner}].roots.push_back(id);
    }
    levels.push_back(level);
  }
  std::vector<Stage> stages;
  for (const auto* keyed : {&reductions, &stores}) {
    for (const auto& [key, stage] : *keyed) {
      stages.push_back({std::get<AxisSet>(key), stage.roots, stage.kept});
    }
  }
  return stages;
}

std::optional<Stream> find_stream(const Kernel& kernel) {
  const auto axis = std::ranges::find_if(kernel.axes, &Axis::streamed);
  if (axis == kernel.axes.end()) return std::nullopt;
  Stream stream{static_cast<int>(axis - kernel.axes.begin())};
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    if (!kernel[id].reduces() || !kernel[id].inner.contains(stream.axis)) continue;
    stream.summed = kernel[id].inner;
    if (kernel[id].reduction() == Reduction::Max) {
      stream.maximum = id;
    } else {
      stream.totals.push_back(id);
    }
  }
  return stream;
}

Scalar least_shift(DType type) {
  return Scalar::from_bits(type, Scalar::lowest(type).bits() - 1);
}

std::vector<ValueId> cone(const Kernel& kernel, std::span<const ValueId> roots,
                          const std::function<bool(ValueId)>& is_boundary) {
  std::vector<bool> needed(kernel.values.size());
  for (const ValueId root : roots) needed[root] = true;
  std::vector<ValueId> found;
  for (auto id = static_cast<ValueId>(kernel.values.size()); id-- > 0;) {
    if (!needed[id]) continue;
    found.push_back(id);
    const bool is_earlier_stage = kernel[id].reduces() && std::ranges::count(roots, id) == 0;
    if (is_earlier_stage || (is_boundary && is_boundary(id))) continue;
    for (const ValueId operand : kernel[id].operands) needed[operand] = true;
  }
  std::ranges::reverse(found);
  return found;
}

bool needs_reduction(const Kernel& kernel, ValueId id) {
  return std::ranges::any_of(cone(kernel, {&id, 1}),
                             [&](ValueId part) { return kernel[part].reduces(); });
}

bool is_widened_from(const Kernel& kernel, ValueId id, DType type) {
  const Instruction& value = kernel[id];
  const auto operand = [&](size_t position) {
    return is_widened_from(kernel, value.operands[position], type);
  };
  if (value.type == type || value.is_constant(0)) return true;
  if (!is_float(value.type)) return false;
  if (value.op() == Op::Cast) return bit_width(value.type) >= 32 && operand(0);
  return value.op() == Op::Select && operand(1) && operand(2);
}

bool is_chained_dot(const Kernel& kernel, ValueId id) {
  return kernel[id].is<inst::Dot>() &&
         std::ranges::any_of(kernel[id].operands,
                             [&](ValueId factor) { return needs_reduction(kernel, factor); });
}

bool has_chain(const Kernel& kernel) {
  const auto ids = std::views::iota(ValueId{0}, static_cast<ValueId>(kernel.values.size()));
  return std::ranges::any_of(ids, [&](ValueId id) { return is_chained_dot(kernel, id); });
}

std::span<const Expr> mask_conditions(const Kernel& kernel, ValueId id, double fill) {
  const Instruction& select = kernel[id];
  if (select.op() != Op::Select || !kernel[select.operands[2]].is_constant(fill)) return {};
  const Instruction& test = kernel[select.operands[0]];
  if (!test.is<inst::Test>() || !test.operands.empty()) return {};
  return test.conditions;
}

Instruction renumbered(Instruction instruction, std::span<const ValueId> new_ids,
                       const IndexReplacer& axis_of) {
  const auto renumber = [&](Expr& expr) {
    expr = replace_indices(expr, [&](int slot, const Expr& extent) -> std::optional<Expr> {
      if (slot < checked_slot(0)) return axis_of ? axis_of(slot, extent) : std::nullopt;
      return Expr::index(checked_slot(new_ids[slot - checked_slot(0)]), extent);
    });
  };
  for (ValueId& operand : instruction.operands) operand = new_ids[operand];
  renumber(instruction.expr);
  std::ranges::for_each(instruction.conditions, renumber);
  return instruction;
}

Kernel with_axes(const Kernel& source, std::vector<Axis> axes,
                 const std::function<int(int)>& axis_of) {
  Kernel result{std::move(axes)};
  const AxisSet parallel = result.parallel_axes();
  const auto index_of = [&](int axis, const Expr& extent) {
    return Expr::index(axis_of(axis), extent);
  };
  std::vector<ValueId> ids;
  for (const Instruction& original : source.values) {
    Instruction value = renumbered(original, ids, index_of);
    value.inner = original.inner.renumbered(axis_of) - parallel;
    ids.push_back(result.add(std::move(value)));
  }
  return result;
}

void rewrite_expressions(Kernel& kernel, const std::function<Expr(const Expr&)>& change) {
  for (Instruction& value : kernel.values) {
    value.expr = change(value.expr);
    for (Expr& condition : value.conditions) condition = change(condition);
  }
}

void remove_dead_code(Kernel& kernel) {
  std::vector<bool> live(kernel.values.size());
  for (size_t id = kernel.values.size(); id-- > 0;) {
    if (kernel.values[id].is<inst::Store>()) live[id] = true;
    if (!live[id]) continue;
    for (const ValueId operand : kernel.values[id].operands) live[operand] = true;
  }
  std::vector<Instruction> old = std::exchange(kernel.values, {});
  std::vector<ValueId> new_ids(old.size());
  for (size_t id = 0; id < old.size(); ++id) {
    if (live[id]) new_ids[id] = kernel.add(renumbered(std::move(old[id]), new_ids));
  }
}

}  // namespace frit::impl::tile
