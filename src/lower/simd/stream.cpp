// The reductions of a `tile::Stream`, block by block. Each stage runs as usual on one block, and
// its results are then merged into those of the earlier blocks.
#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/any_stage.hpp"
#include "lower/simd/emit/stages.hpp"
#include "lower/simd/emit/totals.hpp"
#include "math/scalar_ops.hpp"

namespace frit::impl::simd {
namespace {

using lane::Memory;
using lane::Value;
using lane::Values;
using tile::ValueId;

/// The greatest value of `expr` in the ranges of the axes that `point` has not bound, if it is
/// linear in them.
std::optional<Expr> greatest_in_ranges(const Point& point, Expr expr) {
  for (const int axis : (tile::axes_in(expr) - point.bound_axes()).list()) {
    const std::optional<int64_t> slope = coefficient_of(expr, axis).value_or(expr).as_constant();
    if (!slope) return std::nullopt;
    const tile::Range& range = point.range(axis);
    expr = replace_index(expr, axis, *slope > 0 ? range.end - 1 : range.begin);
  }
  return expr;
}

class StreamLoop {
 public:
  StreamLoop(Task& task, const StreamPlan& plan, std::span<const StagePlan> stages)
      : task_(task),
        plan_(plan),
        stages_(stages),
        context_(task.point().context()),
        builder_(context_.builder),
        lead_id_(plan.parts.maximum.value_or(plan.parts.totals.front())),
        lead_(context_.kernel[lead_id_]) {}

  void run() {
    for (const StagePlan& stage : stages_) {
      // A task with one panel of queries finds a packed bias at linear addresses, in all stages.
      if (stage.dot && !stage.dot->packed.empty()) {
        const int queries = stage.vector_axis.value();
        if (task_.longest(queries) == stage.width())
          task_.point().confine_to_block(queries, stage.width());
      }
      if (!carries(stage)) continue;
      for (const ValueId id : stage.stage.roots) {
        const tile::Instruction& root = context_.kernel[id];
        running_.emplace(id, task_.allocate(root.type, result_axes(stage)));
        task_.fill(running_.at(id), Loops(stage, {}), result_axes(stage),
                   builder_.constant(identity(root.reduction(), root.type)));
      }
    }
    task_.unless_empty(lead_.inner, [&] {
      for (const auto& [copy, needed_along] : plan_.invariants) {
        lower_copy(task_, copy, needed_along);
      }
      task_.over_blocks(plan_.parts.axis, plan_.block,
                        [&] { task_.when(conditions_can_hold(), [&] { run_block(); }); });
    });
    context_.in_scratch.merge(running_);
  }

 private:
  [[nodiscard]] bool carries(const StagePlan& stage) const {
    return stage.stage.inner.contains(plan_.parts.axis);
  }

  [[nodiscard]] bool finds_maximum(const StagePlan& stage) const {
    return stage.stage.roots.front() == plan_.parts.maximum;
  }

  [[nodiscard]] std::vector<int> result_axes(const StagePlan& stage) const {
    return Loops(stage, {}).in_order(task_.looped() | stage.stage.kept);
  }

  [[nodiscard]] Value apply(Op op, std::initializer_list<Value> operands) const {
    return math::apply(op, operands, lead_.type, context_.features);
  }

  [[nodiscard]] Value shift_for(Value maximum) const {
    return apply(Op::Max, {maximum, builder_.constant(tile::least_shift(lead_.type))});
  }

  [[nodiscard]] Value conditions_can_hold() const {
    Value all = builder_.boolean(true);
    for (const Expr& condition : lead_.conditions) {
      const std::optional<Expr> greatest = greatest_in_ranges(task_.point(), condition);
      if (greatest) all = all & (task_.point().scalar(*greatest) >= 0);
    }
    return all;
  }

  /// Whether the bound on the scores lets any element of the block have a weight.
  [[nodiscard]] Value any_weight_counts(const StagePlan& stage) const {
    constexpr double kExponentOfZero = -800;  // In f64 too.
    if (lead_.operands.size() < 2) return builder_.boolean(true);
    const Value none = builder_.splat(builder_.boolean(false), stage.lanes);
    const Loops loops(stage, {});
    const auto look = [&](Point& point, Values seen) {
      for (int copy = 0; copy < point.lanes().copies; ++copy) {
        const Value so_far = point.load(running_.at(lead_id_), copy, Memory::Changing);
        const Value bound = point.value(lead_.operands[1], copy);
        const Value counts = ~(bound - shift_for(so_far) < kExponentOfZero);
        const std::optional<Value> mask = point.lanes().mask_of(copy);
        seen[0] = seen[0] | (mask ? counts & *mask : counts);
      }
      return seen;
    };
    Point outside = task_.point();
    const std::vector<int> axes = loops.in_order(task_.looped() | stage.stage.inner);
    return builder_.any(loops.over_axes(outside, axes, {none}, look).front());
  }

  void run_block() {
    if (!plan_.parts.maximum) return run_stages();
    const StagePlan& search = *std::ranges::find_if(
        stages_, [&](const StagePlan& stage) { return finds_maximum(stage); });
    for (const Copy& copy : search.staged) {
      if (context_.kernel[copy.value].is<inst::Load>()) lower_copy(task_, copy);
    }
    task_.when(any_weight_counts(search), [&] { run_stages(); });
  }

  void run_stages() {
    for (const StagePlan& stage : stages_) {
      if (carries(stage) && stage.dot && !stage.dot->tiles && stage.dot->depth_blocks.empty()) {
        const Totals totals{running_.at(stage.stage.roots.front()), decay_};
        lower_stage(task_, stage, &totals);
        continue;
      }
      lower_stage(task_, stage);
      if (finds_maximum(stage)) {
        merge_maximum(stage);
      } else if (carries(stage)) {
        merge_totals(stage);
      }
    }
  }

  void for_each_result(const StagePlan& stage, const std::function<void(Point&, int)>& body) const {
    Point outside = task_.point();
    Loops(stage, {}).for_each(outside, result_axes(stage), [&](Point& point) {
      for (int copy = 0; copy < point.lanes().copies; ++copy) body(point, copy);
    });
  }

  /// Later stages of the block see the maximum of all the blocks so far.
  void merge_maximum(const StagePlan& stage) {
    const ValueId id = lead_id_;
    const Location merged = task_.allocate(lead_.type, result_axes(stage));
    decay_ = task_.allocate(lead_.type, result_axes(stage));
    for_each_result(stage, [&](Point& row, int copy) {
      const Value before = row.load(running_.at(id), copy, Memory::Changing);
      const Value after = apply(Op::Max, {before, row.value(id, copy)});
      row.store(running_.at(id), copy, after);
      row.store(merged, copy, after);
      row.store(decay_.value(), copy, apply(Op::Exp, {shift_for(before) - shift_for(after)}));
    });
    context_.in_scratch.insert_or_assign(id, merged);
  }

  void merge_totals(const StagePlan& stage) const {
    for_each_result(stage, [&](Point& point, int copy) {
      for (const ValueId id : stage.stage.roots) {
        Totals{running_.at(id), decay_}.add(point, copy, point.value(id, copy));
      }
    });
  }

  Task& task_;
  const StreamPlan& plan_;
  std::span<const StagePlan> stages_;
  Context& context_;
  lane::Builder& builder_;
  ValueId lead_id_;  ///< The maximum, or else a total: it says which blocks can be skipped.
  const tile::Instruction& lead_;
  std::map<ValueId, Location> running_;  ///< The maximum and the totals of the blocks so far.
  std::optional<Location> decay_;        ///< What the new maximum scales the earlier totals by.
};

}  // namespace

void lower_stream(Task& task, const StreamPlan& plan, std::span<const StagePlan> stages) {
  StreamLoop(task, plan, stages).run();
}

}  // namespace frit::impl::simd
