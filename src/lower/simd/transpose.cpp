#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/packed.hpp"
#include "lower/simd/shuffles.hpp"
#include "lower/simd/task.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

/// Copies the square whose corner is `point`. Scratch memory is padded to whole squares, so a
/// square at the edge just repeats its last row.
void copy_square(const Point& point, const Transposition& transposition, const Location& saved) {
  const auto& [load, from, to, side] = transposition;
  const tile::Kernel& kernel = point.context().kernel;
  const tile::Range& rows = point.range(to);
  Location below = point.location(load);
  below.offset = below.offset + coefficient_of(below.offset, to).value_or(0) * side;
  Values vectors;
  for (int row = 0; row < side; ++row) {
    Point source = point;
    source.bind(to, point.scalar(min(rows.begin + row, rows.end - 1)));
    vectors.push_back(source.load(point.location(load), 0, lane::Memory::Stable));
    if (const auto address = source.contiguous(below, 0)) point.builder().prefetch(*address);
  }
  const Value first_column = point.scalar(kernel.index(from));
  for (int column = 0; const Value vector : transposed(std::move(vectors))) {
    Point target = point;
    target.bind(from, first_column + column++);
    target.bind(to, point.scalar(rows.begin));
    target.vectorise({to, side});
    target.store(saved, 0, vector);
  }
}

}  // namespace

void lower_transposition(Task& task, const Transposition& transposition) {
  const auto& [load, from, to, side] = transposition;
  Context& context = task.point().context();
  const tile::AxisSet square = tile::AxisSet::of(from) | tile::AxisSet::of(to);
  const std::vector<int> outer = ((context.varying[load] & task.looped()) - square).list();
  std::vector<int> layout = outer;
  layout.insert(layout.end(), {from, to});
  const Location saved = task.allocate(lane_type(context.kernel[load].type), layout, side);

  const StagePlan plan{.vector_axis = from, .lanes = side, .masks_are_cheap = true};
  const Loops loops(plan, {});
  const auto copy_rows = [&](Point& rows, const Values& /*carried*/) {
    loops.for_each(rows, {&transposition.from, 1},
                   [&](Point& corner) { copy_square(corner, transposition, saved); });
    return Values{};
  };
  loops.for_each(task.point(), outer, [&](Point& plane) {
    Loops::over_blocks(plane, transposition.to, transposition.side, {}, copy_rows);
  });
  context.in_scratch.emplace(load, saved);
}

}  // namespace frit::impl::simd
