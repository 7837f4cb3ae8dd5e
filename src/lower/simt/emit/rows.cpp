// Lowers a kernel by a `RowsPlan`.
#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simt/emit/forms.hpp"
#include "lower/simt/emit/shifted_sums.hpp"
#include "lower/simt/emit/team.hpp"
#include "math/index_arithmetic.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::Instruction;
using tile::ValueId;

/// The points of one step of a thread along inner axes: by row, then by group, then by neighbour.
struct Step {
  Points points;
  size_t groups = 0;
  size_t width = 0;

  [[nodiscard]] size_t first_of(size_t row, size_t group) const {
    return ((row * groups) + group) * width;
  }
};

/// The width of the groups in a strip of a space.
int width_in(const Space& strip, const Share& share) {
  return std::min(share.width, strip.alignment());
}

/// Whether each thread takes the elements of a reduction into `ShiftedSums`.
bool has_shifted_sums(const Instruction& root) {
  return root.is<inst::Reduce>() && root.as<inst::Reduce>().is_of_widened_f32;
}

/// What a reduction reduces, or the two factors of a dot.
std::span<const ValueId> reduced_operands(const tile::Kernel& kernel, const Instruction& root) {
  if (has_shifted_sums(root)) return kernel[root.operands.front()].operands;
  return std::span(root.operands).first(root.is<inst::Dot>() ? 2 : 1);
}

Values flattened(std::span<const Partial> partials) {
  Values all;
  for (const Partial& partial : partials) {
    all.insert(all.end(), partial.state.begin(), partial.state.end());
  }
  return all;
}

void assign(std::span<Partial> partials, const Values& all) {
  auto next = all.begin();
  for (Partial& partial : partials) {
    for (Value& part : partial.state) part = *next++;
  }
}

/// Runs the stages for the rows that one thread has a part in.
class RowsLowering {
 public:
  RowsLowering(Thread& thread, const RowsPlan& plan, Points rows)
      : thread_(thread),
        kernel_(thread.kernel()),
        indices_(thread.indices()),
        plan_(plan),
        rows_(std::move(rows)),
        member_(own_member(thread, plan.team)) {}

  void run() {
    bool has_read = false;
    for (const tile::Stage& stage : thread_.problem().stages) {
      // A dot that keeps inner axes is computed where it is needed.
      if (!stage.kept.empty()) continue;
      if (kernel_[stage.roots.front()].reduces()) {
        reduce(stage);
      } else {
        // Other members may still have to read what this one overwrites.
        if (has_read && plan_.team.size > 1 && thread_.problem().updates()) {
          thread_.builder().barrier();
        }
        store(stage);
      }
      has_read = true;
    }
  }

 private:
  [[nodiscard]] Step step_at(const Space& strip, int width, int copies, const Expr& number) {
    Step step{.groups = static_cast<size_t>(copies), .width = static_cast<size_t>(width)};
    for (const Point& row : rows_) {
      for (int copy = 0; copy < copies; ++copy) {
        const Expr group = (((number * copies) + copy) * plan_.team.size) + member_;
        append_run(indices_, strip, row, group * width, width, step.points);
      }
    }
    return step;
  }

  /// Calls `body` with each step along `axes`.
  using StepBody = std::function<Values(const Step& step, const Values& carried)>;
  Values for_each_step(tile::AxisSet axes, Values carried, const StepBody& body) {
    const Share& share = plan_.inner.at(axes);
    for (const Space& strip : Space(kernel_, share.order).strips(share.width)) {
      const int width = width_in(strip, share);
      const int copies = width == share.width ? share.copies : 1;
      const auto run_steps = [&](const Expr& first, const Expr& count) {
        carried = indices_.loop(count, carried, [&](const Expr& number, const Values& before) {
          return body(step_at(strip, width, copies, first + number), before);
        });
      };
      // Whole steps need no conditions, which pays for their own code if there are several.
      constexpr double kLeastWholeSteps = 4;
      const int64_t per_step = int64_t{plan_.team.size} * copies * width;
      Expr whole = floor_div(strip.size(), per_step);
      if (estimate(whole) < kLeastWholeSteps) whole = 0;
      run_steps(0, whole);
      run_steps(whole, ceil_div(strip.size() - (whole * per_step), per_step));
    }
    return carried;
  }

  /// Whether a sum over the steps along `axes` can be too long for the type of its elements.
  [[nodiscard]] bool may_take_many_steps(tile::AxisSet axes) const {
    constexpr int64_t kFewSteps = 32;
    const Share& share = plan_.inner.at(axes);
    const int64_t most = kFewSteps * plan_.team.size * share.copies * share.width;
    return Space(kernel_, share.order).size().bounds().max > most;
  }

  [[nodiscard]] math::Combiner combiner_of(const Instruction& root) const {
    const Reduction reduction = root.reduction();
    return {thread_.builder(), reduction, kernel_[root.operands.front()].type,
            math::index_type(root.expr), thread_.features()};
  }

  /// The state of the points [first, end) of a step, at which the root has `operands`.
  Values reduce_run(const Instruction& root, std::span<const Values> operands, const Step& step,
                    size_t first, size_t end) {
    const math::Combiner combiner = combiner_of(root);
    Values state;
    for (size_t number = first; number < end; ++number) {
      const Value element = operands.front()[number];
      if (root.is<inst::Dot>()) {
        const Value other = operands.back()[number];
        state = {state.empty() ? element * other : add_product(element, other, state.front())};
        continue;
      }
      const Value ordinal = thread_.builder().index(static_cast<int64_t>(number - first) + 1);
      const Value position = gives_position(root.reduction())
                                 ? indices_.evaluate(thread_.at(root.expr, step.points[number]))
                                 : ordinal;
      state = state.empty() ? combiner.single(element, position)
                            : combiner.accumulate(state, element, position, ordinal);
    }
    return state;
  }

  /// A row past the end is never stored, so only these matter to a reduction.
  [[nodiscard]] std::span<const Expr> inner_conditions(const Step& step, size_t row,
                                                       size_t number) const {
    return std::span(step.points[number].conditions).subspan(rows_[row].conditions.size());
  }

  /// `before`, with those of a step's `elements` that belong to one row.
  Values with_shifted_sums(const Values& before, const Values& elements, const Step& step,
                           size_t row) {
    Values own;
    Values counts;
    for (size_t number = step.first_of(row, 0); number < step.first_of(row + 1, 0); ++number) {
      own.push_back(elements[number]);
      counts.push_back(indices_.holds(inner_conditions(step, row, number)));
    }
    ShiftedSums sums = ShiftedSums::from(before);
    sums.add(own, counts);
    return sums.parts();
  }

  /// The state of one row over the points of a step.
  Values reduce_row(const Instruction& root, std::span<const Values> operands, const Step& step,
                    size_t row) {
    const math::Combiner combiner = combiner_of(root);
    const auto conditions_at = [&](size_t number) { return inner_conditions(step, row, number); };
    const size_t row_end = step.first_of(row + 1, 0);
    Values total;
    for (size_t first = step.first_of(row, 0), end = first; first < row_end; first = end) {
      while (end < row_end && std::ranges::equal(conditions_at(end), conditions_at(first))) ++end;
      const Values run = reduce_run(root, operands, step, first, end);
      const Value counts = indices_.holds(conditions_at(first));
      const Values state = select_each(counts, run, combiner.identity());
      total = total.empty() ? state : combiner.merge(total, state);
    }
    return total;
  }

  void reduce(const tile::Stage& stage) {
    const bool is_long = may_take_many_steps(stage.inner);
    const auto as_total = [&](const Partial& partial, const Values& state) {
      return is_long ? partial.combiner.widen(state) : state;
    };
    std::vector<Partial> partials;  // By root, then by row.
    std::vector<ValueId> elements;
    for (const ValueId id : stage.roots) {
      Partial partial{combiner_of(kernel_[id])};
      partial.state = has_shifted_sums(kernel_[id])
                          ? ShiftedSums::empty(thread_.builder()).parts()
                          : as_total(partial, partial.combiner.identity());
      partials.insert(partials.end(), rows_.size(), partial);
      std::ranges::copy(reduced_operands(kernel_, kernel_[id]), std::back_inserter(elements));
    }
    const auto add_step = [&](const Step& step, const Values& carried) {
      assign(partials, carried);
      thread_.fetch(elements, step.points);
      auto partial = partials.begin();
      for (const ValueId id : stage.roots) {
        std::vector<Values> operands;
        for (const ValueId operand : reduced_operands(kernel_, kernel_[id])) {
          operands.push_back(thread_.values(operand, step.points));
        }
        for (size_t row = 0; row < rows_.size(); ++row, ++partial) {
          Values& state = partial->state;
          state =
              has_shifted_sums(kernel_[id])
                  ? with_shifted_sums(state, operands.front(), step, row)
                  : partial->combiner.merge(
                        state, as_total(*partial, reduce_row(kernel_[id], operands, step, row)));
        }
      }
      return flattened(partials);
    };
    assign(partials, for_each_step(stage.inner, flattened(partials), add_step));
    finish(stage, partials);
  }

  void finish(const tile::Stage& stage, std::span<Partial> partials) {
    for (size_t number = 0; Partial& partial : partials) {
      const Instruction& root = kernel_[stage.roots[number++ / rows_.size()]];
      if (has_shifted_sums(root)) {
        partial.state = ShiftedSums::from(partial.state).as_state(root.reduction());
      }
      // The team's sum is a tree, which needs no wider type.
      if (partial.combiner.drifts()) partial.state = {partial.combiner.finish(partial.state)};
    }
    reduce_across(thread_, plan_.team, partials);
    for (const ValueId id : stage.roots) {
      Values results;
      for (const Partial& partial : partials.first(rows_.size())) {
        results.push_back(partial.combiner.finish(partial.state));
      }
      thread_.define(id, rows_, results);
      partials = partials.subspan(rows_.size());
    }
  }

  void store(const tile::Stage& stage) {
    if (stage.inner.empty()) {
      Points rows = rows_;
      for (Point& row : rows) row.conditions.push_back(-member_);
      thread_.store(stage.roots, rows);
      return;
    }
    for_each_step(stage.inner, {}, [&](const Step& step, const Values& /*carried*/) {
      if (plan_.is_serial) {
        store_in_order(stage, step);
      } else {
        thread_.store(stage.roots, step.points);
      }
      return Values{};
    });
  }

  void store_in_order(const tile::Stage& stage, const Step& step) {
    thread_.fetch(stage.roots, step.points);
    for (size_t group = 0; group < step.groups; ++group) {
      Points points;
      for (size_t row = 0; row < rows_.size(); ++row) {
        points.push_back(step.points[step.first_of(row, group)]);
      }
      thread_.store(stage.roots, points);
    }
  }

  Thread& thread_;
  const tile::Kernel& kernel_;
  Indices& indices_;
  const RowsPlan& plan_;
  Points rows_;
  Expr member_;  ///< The thread's number in its team.
};

/// The rows of one strip, which have blocks of their own.
struct RowStrip {
  Space space;
  int width = 1;
  int copies = 1;
  Expr blocks;  ///< For each line.
};

Points rows_of(Thread& thread, const RowsPlan& plan, const RowStrip& strip, const Expr& number) {
  Indices& indices = thread.indices();
  const Space lines(thread.kernel(), plan.lines);
  Point line = thread.origin();
  Expr block = number;
  if (!plan.lines.empty()) {
    line = lines.at(indices, line, indices.pin(floor_div(number, strip.blocks), lines.size()));
    block = indices.pin(floor_mod(number, strip.blocks), strip.blocks);
  }
  const Expr team = own_team(thread, plan.team);
  Points rows;
  for (int copy = 0; copy < strip.copies; ++copy) {
    const Expr group = (((block * strip.copies) + copy) * plan.teams()) + team;
    append_run(indices, strip.space, line, group * strip.width, strip.width, rows);
  }
  if (!plan.thin_axis) return rows;
  const int64_t thin_length = thread.kernel().axes[*plan.thin_axis].extent.constant_term();
  Points all;
  for (Point row : rows) {
    for (int64_t index = 0; index < thin_length; ++index) {
      row.coordinates[*plan.thin_axis] = index;
      all.push_back(row);
    }
  }
  return all;
}

}  // namespace

Lowered lower_rows(const Problem& problem, const RowsPlan& plan) {
  const Expr lines = Space(problem.kernel, plan.lines).size();
  std::vector<RowStrip> strips;
  Expr blocks = 0;
  for (const Space& space : Space(problem.kernel, plan.rows.order).strips(plan.rows.width)) {
    const int width = width_in(space, plan.rows);
    const int copies = width == plan.rows.width ? plan.rows.copies : 1;
    const Expr needed = ceil_div(space.size(), int64_t{plan.teams()} * copies * width);
    if (needed * lines != 0) strips.push_back({space, width, copies, needed});
    blocks = blocks + (needed * lines);
  }
  Thread thread(problem, plan.threads, blocks);
  Indices& indices = thread.indices();
  Expr first = 0;
  for (const RowStrip& strip : strips) {
    const Expr own = thread.block() - first;
    const Expr count = strip.blocks * lines;
    indices.when(Conditions{own, count - 1 - own}, [&] {
      const Expr block = strips.size() == 1 ? own : indices.pin(own, count);
      RowsLowering(thread, plan, rows_of(thread, plan, strip, block)).run();
    });
    first = first + count;
  }
  return std::move(thread).finish();
}

}  // namespace frit::impl::simt
