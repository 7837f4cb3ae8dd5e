#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/shuffles.hpp"
#include "lower/simd/task.hpp"
#include "math/combiner.hpp"
#include "math/index_arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

/// How many elements one accumulator takes before it is added to the wide total.
constexpr int64_t kBlockLength = 128;

/// The states of all of a stage's reductions, for each of several copies, in one flat list.
class States {
 public:
  using Step =
      std::function<Values(const math::Combiner& combiner, ValueId root, int copy, size_t at)>;

  States(Context& context, std::span<const ValueId> roots) : roots_(roots) {
    for (const ValueId root : roots) {
      const tile::Instruction& reduce = context.kernel[root];
      combiners_.emplace_back(context.builder, reduce.reduction,
                              context.kernel[reduce.operands.front()].type,
                              math::index_type(reduce.expr), context.features);
      size_ += combiners_.back().state_size();
    }
  }

  [[nodiscard]] bool drift() const {
    return std::ranges::any_of(combiners_, &math::Combiner::drifts);
  }
  [[nodiscard]] int copies_in(const Values& states) const {
    return static_cast<int>(states.size() / size_);
  }

  /// Joins the results of `step` for each copy and reduction. `at` is where its state starts.
  [[nodiscard]] Values map(int copies, const Step& step) const {
    Values all;
    size_t at = 0;
    for (int copy = 0; copy < copies; ++copy) {
      for (size_t position = 0; position < roots_.size(); ++position) {
        std::ranges::copy(step(combiners_[position], roots_[position], copy, at),
                          std::back_inserter(all));
        at += combiners_[position].state_size();
      }
    }
    return all;
  }

  [[nodiscard]] static Values state(const Values& states, const math::Combiner& combiner,
                                    size_t at) {
    return slice(states, at, combiner.state_size());
  }

  [[nodiscard]] Values identity(int lanes, int copies) const {
    Values all =
        map(copies, [](const math::Combiner& combiner, auto...) { return combiner.identity(); });
    for (Value& part : all) part = part.builder->splat(part, lanes);
    return all;
  }

  [[nodiscard]] Values merge(const Values& a, const Values& b) const {
    return map(copies_in(a), [&](const math::Combiner& combiner, ValueId, int, size_t at) {
      return combiner.merge(state(a, combiner, at), state(b, combiner, at));
    });
  }

  [[nodiscard]] Values widen(const Values& states) const {
    return map(copies_in(states), [&](const math::Combiner& combiner, ValueId, int, size_t at) {
      return combiner.widen(state(states, combiner, at));
    });
  }

  /// Merges the copies by halves. Their number is a power of two.
  [[nodiscard]] Values fold_copies(Values states) const {
    while (states.size() > size_) {
      const size_t half = states.size() / 2;
      states = merge(slice(states, 0, half), slice(states, half, half));
    }
    return states;
  }

 private:
  static Values slice(const Values& values, size_t first, size_t count) {
    const auto part = std::span(values).subspan(first, count);
    return {part.begin(), part.end()};
  }

  std::span<const ValueId> roots_;
  std::vector<math::Combiner> combiners_;
  size_t size_ = 0;
};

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
        row_axes_(loops_.in_order(task.looped())),
        reduced_axes_(loops_.in_order(plan.stage.inner)),
        along_rows_(plan.vector_axis == reduced_axes_.back()) {
    Expr length = 1;
    for (const int axis : reduced_axes_) length = length * context_.kernel.axes[axis].extent;
    in_blocks_ = states_.drift() && length.bounds().max > block_size();
  }

  void run() {
    const std::vector<int> all_axes = loops_.in_order(task_.looped() | plan_.stage.inner);
    for (const ValueId id : plan_.keeps)
      keeps_.emplace(id, task_.allocate(context_.kernel[id].type, all_axes));
    for (const ValueId id : plan_.stage.roots) {
      if (!row_axes_.empty())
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

  /// Takes in the elements at `point`, which are number `step` of each accumulator.
  Values take_elements(Point& point, const Values& states, Value step) const {
    const Lanes& lanes = point.lanes();
    prefetch(plan_, point);
    Values next = states_.map(
        lanes.copies, [&](const math::Combiner& combiner, ValueId root, int copy, size_t at) {
          const tile::Instruction& reduce = context_.kernel[root];
          const Value element = point.value(reduce.operands.front(), copy);
          const Value position = point.evaluate(reduce.expr, copy);
          const Values state = States::state(states, combiner, at);
          if (!along_rows_ || !lanes.mask)
            return combiner.accumulate(state, element, position, step + 1);
          Values merged = combiner.merge(state, combiner.single(element, position));
          for (size_t part = 0; part < state.size(); ++part)
            merged[part] = select(*lanes.mask, merged[part], state[part]);
          return merged;
        });
    for (const auto& [id, location] : keeps_) {
      for (int copy = 0; copy < lanes.copies; ++copy)
        point.store(location, copy, point.value(id, copy));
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
      if (strip.masked && total) {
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
      return is_first ? splat_all(part) : splat_all(states_.merge(totals, part));
    };
    const Values totals =
        over_ranges(row, in_blocks_ ? block_size() : kUnboundedAbove, empty, add_range);
    if (!along_rows_) return totals;
    return fold_lanes(totals,
                      [&](const Values& a, const Values& b) { return states_.merge(a, b); });
  }

  [[nodiscard]] Values splat_all(Values values) const {
    for (Value& value : values) value = context_.builder.splat(value, plan_.lanes);
    return values;
  }

  void finish(const Point& row, const Values& totals) {
    (void)states_.map(row.lanes().copies,
                      [&](const math::Combiner& combiner, ValueId root, int copy, size_t at) {
                        const Value result = combiner.finish(States::state(totals, combiner, at));
                        if (row_axes_.empty()) {
                          task_.point().define(root, {result});
                        } else {
                          row.store(results_.at(root), copy, result);
                        }
                        return Values{};
                      });
  }

  void sweep(Point& outside) {
    std::vector<Location> saved;
    for (const Value part : widen(states_.identity(1, 1)))
      saved.push_back(task_.allocate(part.element(), row_axes_));
    const auto load_totals = [&](const Point& row) {
      Values totals;
      for (int copy = 0; copy < row.lanes().copies; ++copy) {
        for (const Location& location : saved)
          totals.push_back(row.load(location, copy, lane::Memory::Changing));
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
