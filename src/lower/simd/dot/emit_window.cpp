// A dot whose factors are both loaded in vectors. A register holds the sums of one row's channels,
// and a window slides along a strip of rows, so that each vector that is loaded serves several of
// them.
#include <algorithm>
#include <map>

#include "kernel/lane_operators.hpp"
#include "lower/simd/dot/dot_loops.hpp"
#include "lower/simd/dot/emit_dot.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

class WindowStage {
 public:
  WindowStage(Task& task, const StagePlan& stage)
      : task_(task),
        stage_(stage),
        plan_(stage.dot.value()),
        window_(plan_.window.value()),
        context_(task.point().context()),
        builder_(context_.builder),
        dot_(context_.kernel[stage.stage.roots.front()]),
        row_axis_(plan_.row_axis.value()),
        loops_(stage, {}),
        outer_(task, stage) {}

  void run() {
    if (!plan_.runs_epilogue) result_ = task_.allocate(dot_.type, loops_.in_order(task_.looped()));
    std::vector<int> lines = outer_.batch().list();
    lines.push_back(stage_.vector_axis.value());
    std::ranges::copy((outer_.rows() - tile::AxisSet::of(row_axis_)).list(),
                      std::back_inserter(lines));
    outer_.over_blocks([&] {
      outer_.over_panels([&] {
        if (plan_.vector_copy) lower_copy(task_, *plan_.vector_copy);
        loops_.for_each(task_.point(), lines, [&](Point& line) { slide_along(line); });
      });
    });
    if (!plan_.runs_epilogue) context_.in_scratch.emplace(stage_.stage.roots.front(), result_);
  }

 private:
  /// Covers the task's rows with strips. If the next lower height cannot take all that is left, the
  /// last strip moves back, and computes some rows again.
  void slide_along(const Point& line) const {
    const Value first = line.scalar(line.range(row_axis_).begin);
    const Value end = line.scalar(line.range(row_axis_).end);
    const std::vector<int> heights = outer_.strip_heights(row_axis_);
    Value begin = first;
    for (size_t position = 0; position < heights.size(); ++position) {
      const int height = heights[position];
      const int lower = position + 1 < heights.size() ? heights[position + 1] : 0;
      const Value stop = select(end - first >= height, end - lower, begin);
      begin = builder_
                  .loop({begin, stop, height}, {begin},
                        [&](Value row, const Values& /*next*/) {
                          multiply_strip(line, min(row, end - height), height);
                          return Values{row + height};
                        })
                  .front();
    }
  }

  void multiply_strip(Point corner, Value first_row, int64_t height) const {
    std::vector<int> looped = stage_.stage.inner.list();
    if (window_.taps > 0) looped.pop_back();
    const Values zeros(height, builder_.splat(builder_.zero(dot_.type), stage_.lanes));
    const Values sums = loops_.over_axes(
        corner, looped, zeros,
        [&](Point& step, const Values& carried) { return add_products(step, first_row, carried); });
    corner.bind(row_axis_, first_row);
    if (plan_.runs_epilogue) return outer_.run_epilogue(corner, sums);
    for (int64_t row = 0; row < height; ++row)
      corner.store(result_.shifted(row_axis_, row), 0, sums[row]);
  }

  /// Row by row, so that the few vectors that neighbours share are all that has to stay in
  /// registers.
  [[nodiscard]] Values add_products(const Point& step, Value first_row, Values sums) const {
    const bool is_weight_first = plan_.vector_factor == dot_.operands.front();
    const auto at_tap = [&](int tap) {
      Point point = step;
      if (window_.taps > 0) point.bind(stage_.stage.inner.last(), builder_.index(tap));
      if (window_.taps > 0) point.confine(stage_.stage.inner.last(), {tap, tap + 1});
      return point;
    };
    Values weights;
    for (int tap = 0; tap < std::max(window_.taps, 1); ++tap) {
      weights.push_back(at_tap(tap).value(plan_.vector_factor, 0));
    }
    std::map<int64_t, Value> loaded;
    for (int64_t row = 0; row < std::ssize(sums); ++row) {
      for (int tap = 0; const Value weight : weights) {
        const int64_t place = window_.place(row, tap);
        if (!loaded.contains(place)) {
          Point point = at_tap(tap);
          point.bind(row_axis_, first_row + row);
          // The whole strip lies inside the axis, so only its outer rows can reach any padding.
          point.confine(row_axis_, {row, context_.kernel.axes[row_axis_].extent -
                                             (std::ssize(sums) - 1 - row)});
          loaded.emplace(place, point.value(plan_.scalar_factor, 0));
        }
        sums[row] = is_weight_first ? add_product(dot_, sums[row], weight, loaded.at(place))
                                    : add_product(dot_, sums[row], loaded.at(place), weight);
        ++tap;
      }
    }
    return sums;
  }

  Task& task_;
  const StagePlan& stage_;
  const DotPlan& plan_;
  const DotPlan::Window& window_;
  Context& context_;
  lane::Builder& builder_;
  const tile::Instruction& dot_;
  int row_axis_;
  Loops loops_;
  DotLoops outer_;
  Location result_;
};

}  // namespace

void lower_dot_of_windows(Task& task, const StagePlan& stage) {
  WindowStage(task, stage).run();
}

}  // namespace frit::impl::simd
