#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "lower/simd/emit/stages.hpp"
#include "lower/simd/emit/states.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

/// How many elements one accumulator takes before it is added to the wide total.
constexpr int64_t kBlockLength = 128;

/// A stage is vectorised along its rows, and then ends with a step across the lanes; or across its
/// rows, with a row in each lane.
class ReductionStage {
 public:
  ReductionStage(Task& task, const StagePlan& plan)
      : task_(task),
        plan_(plan),
        context_(task.point().context()),
        loops_(task.loops_for(plan)),
        states_(context_, plan.stage.roots),
        row_axes_(loops_.in_order(task.looped() | plan.stage.kept)),
        reduced_axes_(loops_.in_order(plan.stage.inner)),
        along_rows_(plan.vector_axis == reduced_axes_.back()) {
    Expr length = 1;
    for (const int axis : reduced_axes_) {
      const Expr& extent = context_.kernel.axes[axis].extent;
      length = length * (task.longest(axis) < extent.bounds().max ? task.longest(axis) : extent);
    }
    in_blocks_ = states_.drift() && length.bounds().max > block_size();
  }

  void run() {
    const std::vector<int> all_axes = loops_.in_order(task_.looped() | plan_.stage.inner);
    for (const ValueId id : plan_.keeps) {
      keeps_.emplace(id, task_.allocate(context_.kernel[id].type, all_axes,
                                        tile::AxisSet::of(all_axes.back()), plan_.lanes));
    }
    for (const ValueId id : plan_.stage.roots) {
      results_.emplace(id, task_.allocate(context_.kernel[id].type, row_axes_));
    }
    Point outside = task_.point();
    if (plan_.sweep_rows > 0) {
      sweep(outside);
    } else {
      loops_.for_each(outside, row_axes_, [&](Point& row) { finish(row, reduce_row(row)); });
    }
    context_.in_scratch.merge(keeps_);
    context_.in_scratch.merge(results_);
  }

 private:
  [[nodiscard]] int64_t block_size() const {
    return along_rows_ ? kBlockLength * plan_.lanes * plan_.copies : kBlockLength;
  }

  [[nodiscard]] Values widen(const Values& states) const {
    return in_blocks_ ? states_.widen(states) : states;
  }

  [[nodiscard]] Values empty_totals(const Point& point) const {
    return widen(states_.identity(plan_.lanes, along_rows_ ? 1 : point.lanes().copies));
  }

  /// Without a `step`, the lanes of `state` may have taken different numbers of elements.
  Values take_element(Point& point, const States::Entry& entry, const Values& state,
                      std::optional<Value> step) const {
    const tile::Instruction& reduce = context_.kernel[entry.root];
    const Value element = point.value(reduce.operands.front(), entry.copy);
    if (reduce.is<inst::Dot>()) {
      return {add_product(reduce, state[0], element, point.value(reduce.operands[1], entry.copy))};
    }
    const Value position = point.evaluate(reduce.expr, entry.copy);
    if (step) return entry.combiner.accumulate(state, element, position, *step + 1);
    return entry.combiner.merge(state, entry.combiner.single(element, position));
  }

  /// Takes in the elements at `point`, which are number `step` of each accumulator.
  Values take_elements(Point& point, const Values& states, Value step) const {
    const Lanes& lanes = point.lanes();
    prefetch(plan_, point);
    Values next = states_.map(lanes.copies, [&](const States::Entry& entry) {
      const Values state = entry.in(states);
      const bool is_masked = along_rows_ && lanes.mask_of(entry.copy);
      if (!is_masked) return take_element(point, entry, state, step);
      return select_each(*lanes.mask, take_element(point, entry, state, std::nullopt), state);
    });
    for (const auto& [id, location] : keeps_) {
      for (int copy = 0; copy < lanes.copies; ++copy) {
        point.store(location, copy, point.value(id, copy));
      }
    }
    return next;
  }

  /// The states over the current range of the innermost reduced axis.
  Values reduce_range(Point& point) const {
    const int axis = reduced_axes_.back();
    const auto body = [&](Point& inside, const Values& states, Value step) {
      return take_elements(inside, states, step);
    };
    std::optional<Values> total;
    for (const Strip& strip : loops_.strips(point, axis)) {
      if (strip.masked && strip.copies == 1 && total) {
        total = loops_.over_strip(point, axis, strip, *total, body);
        continue;
      }
      const Values empty =
          states_.identity(plan_.lanes, along_rows_ ? strip.copies : point.lanes().copies);
      Values part = loops_.over_strip(point, axis, strip, empty, body);
      if (along_rows_) part = states_.fold_copies(std::move(part));
      total = total ? states_.merge(*total, part) : part;
    }
    return total ? *total : states_.identity(plan_.lanes, along_rows_ ? 1 : point.lanes().copies);
  }

  /// Runs `body` on each range of the innermost reduced axis that is at most `size` long.
  Values over_ranges(Point& point, int64_t size, const Values& initial,
                     const Loops::Body& body) const {
    const auto outer = std::span(reduced_axes_).first(reduced_axes_.size() - 1);
    return loops_.over_axes(point, outer, initial, [&](Point& line, Values carried) {
      for (Point& piece : loops_.pieces(line, reduced_axes_.back())) {
        carried = Loops::over_blocks(piece, reduced_axes_.back(), size, carried, body);
      }
      return carried;
    });
  }

  Values reduce_row(Point& row) const {
    const Values empty = empty_totals(row);
    const auto add_range = [&](Point& range, const Values& totals) {
      const Values part = widen(reduce_range(range));
      const bool is_first = std::ranges::equal(totals, empty, {}, &Value::id, &Value::id);
      return is_first ? part : states_.merge(totals, part);
    };
    Values totals = over_ranges(row, in_blocks_ ? block_size() : kUnboundedAbove, empty, add_range);
    if (!along_rows_) return totals;
    return fold_lanes(totals, plan_.lanes,
                      [&](const Values& a, const Values& b) { return states_.merge(a, b); });
  }

  void finish(const Point& row, const Values& totals) {
    for (const States::Entry& entry : states_.entries(row.lanes().copies)) {
      row.store(results_.at(entry.root), entry.copy, entry.combiner.finish(entry.in(totals)));
    }
  }

  void sweep(Point& outside) {
    std::vector<Location> saved;
    for (const Value part : widen(states_.identity(1, 1))) {
      saved.push_back(task_.allocate(part.element(), row_axes_));
    }
    const auto load_totals = [&](const Point& row) {
      Values totals;
      for (int copy = 0; copy < row.lanes().copies; ++copy) {
        for (const Location& location : saved) {
          totals.push_back(row.load(location, copy, lane::Memory::Changing));
        }
      }
      return totals;
    };
    const auto store_totals = [&](const Point& row, const Values& totals) {
      for (size_t part = 0; part < totals.size(); ++part) {
        row.store(saved[part % saved.size()], static_cast<int>(part / saved.size()), totals[part]);
      }
    };
    loops_.for_each(outside, row_axes_, [&](Point& row) { store_totals(row, empty_totals(row)); });
    over_ranges(outside, plan_.sweep_rows, {}, [&](Point& range, const Values& /*carried*/) {
      loops_.for_each(range, row_axes_, [&](Point& row) {
        const Values part = widen(reduce_range(row));
        store_totals(row, states_.merge(load_totals(row), part));
      });
      return Values{};
    });
    loops_.for_each(outside, row_axes_, [&](Point& row) { finish(row, load_totals(row)); });
  }

  Task& task_;
  const StagePlan& plan_;
  Context& context_;
  Loops loops_;
  States states_;
  std::vector<int> row_axes_;
  std::vector<int> reduced_axes_;
  bool along_rows_;
  bool in_blocks_ = false;
  std::map<ValueId, Location> keeps_;
  std::map<ValueId, Location> results_;
};

}  // namespace

void lower_reductions(Task& task, const StagePlan& stage) {
  ReductionStage(task, stage).run();
}

}  // namespace frit::impl::simd
