#include "lower/simd/dot/tile_steps.hpp"

#include <algorithm>
#include <map>

#include "kernel/lane_operators.hpp"
#include "lower/simd/dot/pairs.hpp"
#include "lower/simd/dot/squares.hpp"
#include "lower/simd/emit/stages.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simd {

using lane::Value;
using lane::Values;

TileSteps::TileSteps(Task& task, const StagePlan& stage)
    : task_(task),
      stage_(stage),
      plan_(stage.dot.value()),
      context_(task.point().context()),
      builder_(context_.builder),
      dot_(context_.kernel[stage.stage.roots.front()]),
      weights_(stage) {}

void TileSteps::start_block() {
  if (plan_.scalar_copy) lower_copy(task_, *plan_.scalar_copy);
  if (plan_.pairs) scalar_pairs_ = copy_pairs(task_, plan_.pairs->scalars, depth_axis());
}

void TileSteps::start_panel() {
  if (plan_.vector_copy) lower_copy(task_, *plan_.vector_copy);
  if (plan_.pairs) vector_pairs_ = copy_pairs(task_, plan_.pairs->vectors, depth_axis());
}

Values TileSteps::run(Point& line, const Loops& loops, int height, const Values& sums) const {
  if (plan_.prefetches_rows && height == plan_.rows) prefetch_rows(line);
  if (plan_.fields) return run_fields(line, height, sums);
  if (plan_.pairs) return run_pairs(line, height, sums);
  return plan_.squares ? run_squares(line, height, sums) : run_steps(line, loops, height, sums);
}

Values TileSteps::run_steps(Point& line, const Loops& loops, int height, Values sums) const {
  const int axis = depth_axis();
  const tile::Range& range = line.range(axis);
  if (!plan_.unrolls_steps || range.begin != 0 || !range.end.is_constant()) {
    return loops.over_axes(line, {&axis, 1}, sums, [&](Point& step, Values carried) {
      add_products(step, height, carried);
      return carried;
    });
  }
  for (int64_t coordinate = 0; coordinate < range.end.constant_term(); ++coordinate) {
    Point step = line;
    step.bind(axis, builder_.index(coordinate));
    add_products(step, height, sums);
  }
  return sums;
}

Values TileSteps::run_fields(Point& line, int height, const Values& initial) const {
  const int axis = depth_axis();
  const int per_word = 32 / bit_width(context_.kernel[plan_.fields.value().load].type);
  const lane::LoopRange words{line.scalar(line.range(axis).begin),
                              line.scalar(line.range(axis).end), per_word};
  return builder_.loop(words, initial, [&](Value first, Values sums) {
    for (int field = 0; field < per_word; ++field) {
      Point step = line;
      step.bind(axis, first + field);
      add_products(step, weights_.in_fields(line, first, field), height, sums);
    }
    return sums;
  });
}

Values TileSteps::run_pairs(Point& line, int height, const Values& initial) const {
  const tile::Range& range = line.range(depth_axis());
  const lane::LoopRange pairs{line.scalar(range.begin), line.scalar(range.end), 2};
  return builder_.loop(pairs, initial, [&](Value first, Values sums) {
    Point step = line;
    step.bind(depth_axis(), first);
    const int vectors = step.lanes().copies;
    for (int position = 0; position < height * vectors; ++position) {
      const Expr offset =
          plan_.row_axis ? below(scalar_pairs_.offset, position / vectors) : scalar_pairs_.offset;
      sums[position] =
          builder_.dot_words(DotPlan::Pairs::kFactors, sums[position],
                             step.load({scalar_pairs_.base, offset}, 0, lane::Memory::Stable),
                             step.load(vector_pairs_, position % vectors, lane::Memory::Stable));
    }
    return sums;
  });
}

Values TileSteps::run_squares(Point& line, int height, const Values& initial) const {
  const tile::Range& range = line.range(depth_axis());
  const lane::LoopRange twos{line.scalar(range.begin), line.scalar(range.end), 2};
  return builder_.loop(twos, initial, [&](Value word, Values squares) {
    Point first = line;
    first.bind(depth_axis(), word);
    Point second = line;
    second.bind(depth_axis(), word + 1);
    const Location scalars = place_of_scalars(first);
    Values rows;
    for (int row = 0; row < round_up(height, 2); ++row) {
      const Value offset = first.scalar(below(scalars.offset, std::min(row, height - 1)));
      rows.push_back(builder_.load({scalars.base, offset}, 2, lane::Memory::Stable));
    }
    const Values at_first = weights_.at(first);
    add_to_squares(plan_.squares.value(), rows, at_first, weights_.at(second), squares);
    return squares;
  });
}

void TileSteps::add_products(Point& step, int height, Values& sums) const {
  if (plan_.shared_scalars) return add_all_taps(step, height, sums);
  if (plan_.prefetches_depth) prefetch_next_block(step);
  add_products(step, weights_.at(step), height, sums);
}

void TileSteps::add_products(Point& step, const Values& vectors, int height, Values& sums) const {
  for (int row = 0; row < height; ++row) add_to_row(scalar_factor(step, row), vectors, row, sums);
}

void TileSteps::add_all_taps(const Point& step, int height, Values& sums) const {
  const auto& [axis, window] = plan_.shared_scalars.value();
  std::vector<Point> taps(window.taps, step);
  std::vector<Values> vectors;
  std::map<int64_t, std::vector<std::pair<int, int>>> sharers;  // Their rows and taps, by place.
  for (int tap = 0; tap < window.taps; ++tap) {
    taps[tap].bind(axis, builder_.index(tap));
    vectors.push_back(weights_.at(taps[tap]));
    for (int row = 0; row < height; ++row) sharers[window.place(row, tap)].emplace_back(row, tap);
  }
  for (const auto& [place, pairs] : sharers) {
    const Value scalar = scalar_factor(taps[pairs.front().second], pairs.front().first);
    for (const auto& [row, tap] : pairs) add_to_row(scalar, vectors[tap], row, sums);
  }
}

void TileSteps::add_to_row(Value scalar, const Values& vectors, int row, Values& sums) const {
  const bool is_scalar_first = plan_.scalar_factor == dot_.operands.front();
  for (size_t position = row * vectors.size(); const Value vector : vectors) {
    sums[position] = is_scalar_first ? add_product(dot_, sums[position], scalar, vector)
                                     : add_product(dot_, sums[position], vector, scalar);
    ++position;
  }
}

Location TileSteps::place_of_scalars(const Point& step) const {
  const auto saved = context_.in_scratch.find(plan_.scalar_factor);
  return saved != context_.in_scratch.end() ? saved->second : step.location(plan_.scalar_factor);
}

Value TileSteps::scalar_factor(Point& step, int row) const {
  const tile::ValueId id = plan_.scalar_factor;
  if (!plan_.row_axis || !context_.varying[id].contains(*plan_.row_axis)) {
    return step.value(id, 0);
  }
  const Location first = place_of_scalars(step);
  return step.load({first.base, below(first.offset, row)}, 0, lane::Memory::Stable);
}

void TileSteps::prefetch_rows(const Point& chunk) const {
  Point start = chunk;
  start.bind(depth_axis(), chunk.scalar(chunk.range(depth_axis()).begin));
  if (plan_.shared_scalars) start.bind(plan_.shared_scalars->axis, builder_.index(0));
  const Location first = start.location(plan_.scalar_factor);
  for (int row = plan_.rows; row < 2 * plan_.rows; ++row) {
    builder_.prefetch({first.base, start.scalar(below(first.offset, row))});
  }
}

void TileSteps::prefetch_next_block(const Point& step) const {
  const int axis = depth_axis();
  const Location here = step.location(plan_.scalar_factor);
  const Expr ahead = context_.kernel.index(axis) + task_.longest(axis);
  builder_.prefetch({here.base, step.scalar(replace_index(here.offset, axis, ahead))});
}

Expr TileSteps::below(const Expr& offset, int rows) const {
  const int axis = plan_.row_axis.value();
  return replace_index(offset, axis, context_.kernel.index(axis) + rows);
}

}  // namespace frit::impl::simd
