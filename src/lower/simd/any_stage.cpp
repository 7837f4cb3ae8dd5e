#include "lower/simd/any_stage.hpp"

#include <map>

#include "lower/simd/dot/emit_dot.hpp"
#include "lower/simd/emit/stages.hpp"

namespace frit::impl::simd {

void lower_stage(Task& task, const StagePlan& stage, const Totals* totals) {
  std::map<tile::ValueId, Location>& saved = task.point().context().in_scratch;
  const std::map<tile::ValueId, Location> before = saved;
  for (const Copy& copy : stage.staged) lower_copy(task, copy, stage.stage.axes());
  if (stage.dot && stage.dot->window) {
    lower_dot_of_windows(task, stage);
  } else if (stage.dot && stage.dot->tiles) {
    lower_dot_in_tiles(task, stage);
  } else if (stage.dot) {
    lower_dot_in_vectors(task, stage, totals);
  } else if (stage.joins_rows) {
    lower_joined_rows(task, stage);
  } else {
    (stage.reduces ? lower_reductions : lower_stores)(task, stage);
  }
  if (!task.may_be_empty(stage.stage.axes())) return;
  // The copies are not made if the stage has no points, so no later one may read them.
  for (const Copy& copy : stage.staged) {
    saved.erase(copy.value);
    if (const auto earlier = before.find(copy.value); earlier != before.end()) {
      saved.insert(*earlier);
    }
  }
}

}  // namespace frit::impl::simd
