#include "schedule/phases/parallel_scatter.hpp"

#include <algorithm>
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

/// One thread applies fewer updates in the time of two more launches.
constexpr double kLeastUpdates = 64;

bool has_atomic(Op op, DType type) {
  if (bit_width(type) < 32) return false;
  return op == Op::Add || (is_integer(type) && (op == Op::Min || op == Op::Max));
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
                                             const AddTemporary& add_temporary) {
  Kernel& kernel = whole.kernel;
  if (!target.has_atomics || !tile::scatters(kernel) || kernel.reduces()) return {std::move(whole)};
  Instruction& store = kernel.values[kernel.find<inst::Store>().value()];
  if (!store.combine() && estimate(tile::point_count(kernel, store.inner)) >= kLeastUpdates) {
    return LastUpdates(whole, store, add_temporary).run();
  }
  if (store.combine() && has_atomic(*store.combine(), store.type) && !store.inner.empty()) {
    store.as<inst::Store>().is_atomic = true;
    store.inner = {};
    for (tile::Axis& axis : kernel.axes) axis.parallel = true;
  }
  return {std::move(whole)};
}

}  // namespace frit::impl::schedule
