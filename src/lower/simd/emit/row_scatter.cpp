// A scatter that applies one whole row after another.
#include <array>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/stages.hpp"
#include "math/scalar_ops.hpp"

namespace frit::impl::simd {
namespace {

/// An offset that no row has. Negative ones are real, where rows lie in reverse.
constexpr int64_t kNoRow = kUnboundedBelow;

/// Whether the update at `point` has indices in range, of which the first lies in the owner's
/// share.
lane::Value is_owned(Point& point, tile::ValueId store, int64_t owners, lane::Value owner) {
  const tile::Kernel& kernel = point.context().kernel;
  const std::span<const tile::ValueId> checks = std::span(kernel[store].operands).subspan(1);
  lane::Value owned = point.builder().boolean(true);
  for (const tile::ValueId check : checks) {
    point.value(check, 0);
    owned = owned & point.passes(check, 0);
  }
  if (owners == 1) return owned;
  const lane::Value share = point.scalar(ceil_div(kernel[checks.front()].expr, owners));
  const lane::Value place = point.value(checks.front(), 0) - (owner * share);
  return owned & (cast(place, DType::U64) < cast(share, DType::U64));
}

/// The updates of one strip of columns. While they name the same row, it stays in registers: the
/// loop carries its offset, or `kNoRow` before the first, and then its vectors.
class Updates {
 public:
  Updates(const StagePlan& stage, const RowScatter& rows, const Point& columns)
      : stage_(stage),
        rows_(rows),
        id_(stage.stage.roots.front()),
        store_(columns.context().kernel[id_]),
        builder_(columns.builder()),
        base_(columns.location(id_).base),
        lanes_(columns.lanes()) {}

  [[nodiscard]] lane::Values nothing_held() const {
    const lane::Value zero = builder_.constant(Scalar::from_int(store_.type, 0));
    lane::Values held(lanes_.copies + 1, builder_.splat(zero, lanes_.count));
    held.front() = builder_.index(kNoRow);
    return held;
  }

  [[nodiscard]] lane::Values apply(Point& update, lane::Values held) const {
    for (const tile::ValueId load : rows_.prefetched) prefetch_later_row(update, load);
    const lane::Value row = update.scalar(update.location(id_).offset);
    held = builder_.when(not_equal(row, held.front()), held, [&] {
      write_back(held);
      prefetch_later_row(update, id_);
      lane::Values taken = held;
      taken.front() = row;
      for (int copy = 0; store_.combine() && copy < lanes_.copies; ++copy) {
        taken[copy + 1] = update.load(update.location(id_), copy, lane::Memory::Changing);
      }
      return taken;
    });
    for (int copy = 0; copy < lanes_.copies; ++copy) {
      const lane::Value value =
          builder_.splat(update.value(store_.operands.front(), copy), lanes_.count);
      const std::optional<Op> combine = store_.combine();
      held[copy + 1] = combine ? math::apply(*combine, std::array{held[copy + 1], value},
                                             store_.type, update.context().features)
                               : value;
    }
    return held;
  }

  void write_back(const lane::Values& held) const {
    builder_.only_if(not_equal(held.front(), builder_.index(kNoRow)), [&] {
      for (int copy = 0; copy < lanes_.copies; ++copy) {
        builder_.store({base_, held.front() + (copy * lanes_.count)}, held[copy + 1],
                       lanes_.mask_of(copy));
      }
    });
  }

 private:
  /// No hardware can foresee the row that a later update names.
  void prefetch_later_row(const Point& update, tile::ValueId access) const {
    const tile::Kernel& kernel = update.context().kernel;
    const int axis = stage_.stage.inner.last();
    const lane::Value last_with_later =
        update.scalar(kernel.axes[axis].extent - rows_.updates_ahead);
    builder_.only_if(update.scalar(kernel.index(axis)) < last_with_later, [&] {
      Point later = update;
      later.advance(axis, rows_.updates_ahead);
      for (const tile::ValueId operand : kernel[access].operands) {
        if (kernel[operand].is<inst::Check>()) later.value(operand, 0);
      }
      const Location row = later.location(access);
      const int per_line = static_cast<int>(update.context().target.cache_line_bytes /
                                            byte_size(kernel[access].type));
      for (int column = 0; column < lanes_.count * lanes_.copies; column += per_line) {
        builder_.prefetch({row.base, later.scalar(row.offset + column)});
      }
    });
  }

  const StagePlan& stage_;
  const RowScatter& rows_;
  tile::ValueId id_;
  const tile::Instruction& store_;
  lane::Builder& builder_;
  lane::Value base_;
  Lanes lanes_;
};

}  // namespace

void lower_row_scatter(Task& task, const StagePlan& stage, const RowScatter& rows,
                       lane::Value owner) {
  const Loops loops = task.loops_for(stage);
  Point outside = task.point();
  loops.for_each(outside, std::array{stage.vector_axis.value()}, [&](Point& columns) {
    const Updates updates(stage, rows, columns);
    const auto apply_if_owned = [&](Point& update, const lane::Values& held) {
      const lane::Value owned = is_owned(update, stage.stage.roots.front(), rows.owners, owner);
      return update.builder().when(owned, held, [&] {
        Point inside = update;
        return updates.apply(inside, held);
      });
    };
    updates.write_back(
        loops.over_axes(columns, stage.stage.inner.list(), updates.nothing_held(), apply_if_owned));
  });
}

}  // namespace frit::impl::simd
