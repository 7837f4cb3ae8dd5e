#include "schedule/phases/parallel_scatter.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "kernel/tile_builder.hpp"
#include "symbolic/bounds.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// Whether the result depends on the order of the updates.
bool rounds_each_update(const Instruction& store) {
  return is_float(store.type) && (store.combine() == Op::Add || store.combine() == Op::Mul);
}

/// Gives each place that the first index can name to one of several *owners*. Each runs through all
/// the updates in their order, and applies its own.
void share_among_owners(Kernel& kernel, const Tuning& tuning) {
  constexpr double kMostOwners = 1024;
  const Instruction& whole = kernel[kernel.find<inst::Store>().value()];
  const double rows = estimate(tile::point_count(kernel, kernel.parallel_axes()));
  const double wanted = tuning.cores * tuning.simt.busy_threads / 4 / std::max(rows, 1.0);
  const double places = estimate(kernel[whole.operands[1]].expr);
  const auto owners = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min({wanted, places, kMostOwners}))));
  if (owners < 2 || std::ssize(kernel.axes) == AxisSet::kCapacity) return;

  std::vector<tile::Axis> axes = kernel.axes;
  axes.insert(axes.begin(), {owners});
  const Kernel source = tile::with_axes(kernel, axes, [](int axis) { return axis + 1; });
  const auto rewrite = [&](tile::Builder& ir, ValueId id,
                           std::span<const ValueId> new_ids) -> std::optional<ValueId> {
    if (!source[id].is<inst::Store>()) return std::nullopt;
    Instruction store = tile::renumbered(source[id], new_ids);
    const ValueId owner = ir.map(Op::And, {store.operands[1], ir.index(owners - 1)});
    store.operands.push_back(ir.map(Op::Eq, {owner, ir.index(source.index(0))}));
    return ir.add(std::move(store));
  };
  kernel = tile::rebuild(source, rewrite);
}

/// A table has the number of the last update for each place that the indices can name. Two kernels
/// fill the entries that are used, and a third lets only those updates through.
class LastUpdates {
 public:
  LastUpdates(const BoundKernel& whole, const Instruction& store, const AddTemporary& add_temporary)
      : whole_(whole),
        source_(whole.kernel),
        store_(store),
        checks_(std::span(store.operands).subspan(1)) {
    const std::vector<AxisSet> varying = tile::varying_axes(source_);
    for (const ValueId check : checks_) own_axes_ |= varying[check] - store.inner;
    table_shape_ = tile::extents_of(source_, own_axes_);
    for (const ValueId check : checks_) table_shape_.push_back(source_[check].expr);
    const Expr updates = tile::point_count(source_, store.inner);
    type_ = updates.bounds().max <= std::numeric_limits<int32_t>::max() ? DType::I32 : DType::I64;
    table_ = add_temporary(type_, element_count(table_shape_));
  }

  [[nodiscard]] std::vector<BoundKernel> run() const {
    return {claim(Op::Min), claim(Op::Max), apply()};
  }

 private:
  /// The checks of the source in a kernel that has some of its axes, all parallel.
  struct Update {
    std::vector<ValueId> checks;
    Expr entry;  ///< Of the table.
    ValueId number = 0;
    IndexReplacer index_of;
  };

  Update locate(AxisSet axes, tile::Builder& ir) const {
    Kernel& kernel = ir.kernel();
    Index indices(source_.axes.size());
    for (const int axis : axes.list()) {
      kernel.axes.push_back({source_.axes[axis].extent});
      indices[axis] = kernel.index(static_cast<int>(kernel.axes.size()) - 1);
    }
    const auto indices_of = [&](AxisSet some) {
      Index found;
      for (const int axis : some.list()) found.push_back(indices[axis]);
      return found;
    };
    Update update{
        .index_of = [indices](int axis, const Expr& /*extent*/) { return indices[axis]; }};
    Index place = indices_of(own_axes_);
    for (const ValueId check : checks_) {
      update.checks.push_back(ir.copy(source_, check, update.index_of));
      place.push_back(Expr::index(tile::checked_slot(update.checks.back()), source_[check].expr));
    }
    update.entry = flatten(place, table_shape_);
    update.number = ir.cast(
        ir.index(flatten(indices_of(store_.inner), tile::extents_of(source_, store_.inner))),
        type_);
    return update;
  }

  /// With min, the entries get a number that no update is below. With max, they get the last.
  [[nodiscard]] BoundKernel claim(Op op) const {
    BoundKernel phase = whole_.with({});
    tile::Builder ir(phase.kernel);
    // If an axis that the indices ignore is empty, there are no updates, and perhaps no indices.
    const Expr others = tile::point_count(source_, source_.parallel_axes() - own_axes_);
    if (!provably_lt(0, others)) phase.kernel.axes.push_back({min(others, 1)});
    const Update update = locate(own_axes_ | store_.inner, ir);
    const ValueId value = op == Op::Min ? ir.constant(Scalar::from_int(type_, 0)) : update.number;
    ir.scatter(phase.number_of(table_), update.entry, value, {}, update.checks, op);
    phase.kernel.values.back().as<inst::Store>().is_atomic = true;
    tile::remove_dead_code(phase.kernel);
    return phase;
  }

  [[nodiscard]] BoundKernel apply() const {
    BoundKernel phase = whole_.with({});
    tile::Builder ir(phase.kernel);
    const Update update = locate(source_.parallel_axes() | store_.inner, ir);
    std::vector<Expr> has_entries;
    for (const ValueId check : checks_) has_entries.push_back(source_[check].expr - 1);
    const ValueId last = ir.load(phase.number_of(table_), type_, update.entry, has_entries);

    std::vector<ValueId> ids(source_.values.size());
    for (const ValueId operand : store_.operands) {
      ids[operand] = ir.copy(source_, operand, update.index_of);
    }
    Instruction store = tile::renumbered(store_, ids, update.index_of);
    store.inner = {};
    store.operands.push_back(ir.map(Op::Eq, {last, update.number}));
    ir.add(std::move(store));
    return phase;
  }

  const BoundKernel& whole_;
  const Kernel& source_;
  const Instruction& store_;
  std::span<const ValueId> checks_;
  AxisSet own_axes_;  ///< The parallel axes along which the indices vary.
  Shape table_shape_;
  DType type_;
  fusion::BufferId table_;
};

}  // namespace

std::vector<BoundKernel> parallelize_scatter(BoundKernel whole, const Target& target,
                                             const MathModes& modes,
                                             const AddTemporary& add_temporary) {
  Kernel& kernel = whole.kernel;
  if (!target.has_atomics || !tile::scatters(kernel) || kernel.reduces()) return {std::move(whole)};
  Instruction& store = kernel.values[kernel.find<inst::Store>().value()];
  const bool is_long = estimate(tile::point_count(kernel, store.inner)) >= kLeastParallelUpdates;
  if (!store.combine()) {
    if (is_long) return LastUpdates(whole, store, add_temporary).run();
  } else if (modes.is_deterministic && rounds_each_update(store)) {
    if (is_long) share_among_owners(kernel, target.tuning);
  } else if (bit_width(store.type) >= 32 && !store.inner.empty()) {
    store.as<inst::Store>().is_atomic = true;
    store.inner = {};
    for (tile::Axis& axis : kernel.axes) axis.parallel = true;
  }
  return {std::move(whole)};
}

}  // namespace frit::impl::schedule
