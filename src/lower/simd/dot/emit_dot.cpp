// A dot in register tiles. From the outside in, its loops run over blocks of the depth, panels of
// columns, strips of rows, and the depth within a block.
#include "lower/simd/dot/emit_dot.hpp"

#include <algorithm>
#include <set>

#include "kernel/lane_operators.hpp"
#include "lower/simd/dot/dot_loops.hpp"
#include "lower/simd/dot/integer_blocks.hpp"
#include "lower/simd/dot/pairs.hpp"
#include "lower/simd/dot/squares.hpp"
#include "lower/simd/dot/vector_factor.hpp"
#include "lower/simd/emit/stages.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

/// The heights of the strips that cover any range that an axis is cut into, tallest first.
std::set<int, std::greater<>> strip_heights(const tile::Axis& axis, int64_t longest, int tallest) {
  std::set<int, std::greater<>> heights;
  const auto cover = [&](int64_t length) {
    if (length >= tallest) heights.insert(tallest);
    if (length % tallest != 0) heights.insert(static_cast<int>(length % tallest));
  };
  if (const std::optional<int64_t> whole = axis.extent.as_constant(); whole && !axis.window) {
    cover(std::min(*whole, longest));
    cover(*whole % longest);
    return heights;
  }
  return {tallest, std::max(tallest / 2, 1), 1};
}

class DotStage {
 public:
  DotStage(Task& task, const StagePlan& stage)
      : task_(task),
        stage_(stage),
        plan_(stage.dot.value()),
        context_(task.point().context()),
        builder_(context_.builder),
        dot_(context_.kernel[stage.stage.roots.front()]),
        column_(stage.vector_axis.value()),
        weights_(stage),
        outer_(task, stage) {}

  void run() {
    const Loops plain(stage_, {});
    const std::vector<int> axes = plain.in_order(task_.looped() | stage_.stage.kept);
    result_ = task_.allocate(dot_.type, axes);
    if (task_.may_be_empty(stage_.stage.inner)) task_.fill(result_, plain, axes, zero());

    outer_.over_blocks([&] {
      if (plan_.scalar_copy) lower_copy(task_, *plan_.scalar_copy);
      if (plan_.pairs) scalar_pairs_ = copy_pairs(task_, plan_.pairs->scalars, depth_axis());
      outer_.over_panels([&] { multiply_panel(); });
    });
    context_.in_scratch.emplace(stage_.stage.roots.front(), result_);
  }

 private:
  [[nodiscard]] Value zero() const { return builder_.zero(dot_.type); }
  [[nodiscard]] int depth_axis() const { return stage_.stage.inner.last(); }

  void multiply_panel() {
    if (plan_.vector_copy) lower_copy(task_, *plan_.vector_copy);
    if (plan_.pairs) vector_pairs_ = copy_pairs(task_, plan_.pairs->vectors, depth_axis());
    if (dot_.as<inst::Dot>().scales_blocks) integer_blocks_.emplace(task_, stage_);
    const Loops loops = task_.loops_for(stage_);
    std::vector<int> outer = outer_.batch().list();
    outer.push_back(column_);
    for (const int axis : outer_.rows().list()) {
      if (axis != plan_.row_axis) outer.push_back(axis);
    }
    loops.over_axes(
        task_.point(), outer, {outer_.next_panel()},
        [&](Point& line, const Values& fetched) { return multiply_strips(line, loops, fetched); });
  }

  /// `fetched` holds the byte up to which the next panel has been prefetched.
  Values multiply_strips(Point& line, const Loops& loops, Values fetched) const {
    if (!plan_.row_axis) return multiply_tile(line, loops, 1, fetched.front());
    const int axis = *plan_.row_axis;
    const Value end = line.scalar(line.range(axis).end);
    Value begin = line.scalar(line.range(axis).begin);
    for (const int height :
         strip_heights(context_.kernel.axes[axis], task_.longest(axis), plan_.rows)) {
      const Value covered = end - cast(cast(end - begin, DType::U64) % height, DType::I64);
      fetched =
          builder_.loop({begin, covered, height}, fetched, [&](Value row, const Values& carried) {
            Point strip = line;
            strip.bind(axis, row);
            return multiply_tile(strip, loops, height, carried.front());
          });
      begin = covered;
    }
    return fetched;
  }

  /// Its loops carry the sums, row by row, and then `fetched`.
  Values multiply_tile(Point& corner, const Loops& loops, int height, Value fetched) const {
    const std::vector<int> depth = stage_.stage.inner.list();
    const auto run_chunk = [&](Point& chunk, Values carried) {
      carried.back() = outer_.prefetch_panel(carried.back());
      if (plan_.prefetches_rows && height == plan_.rows) prefetch_rows(chunk, depth.back());
      const Value lines = carried.back();
      carried.pop_back();
      carried = plan_.fields ? run_words(chunk, height, carried)
                             : run_steps(chunk, loops, height, carried);
      carried.push_back(lines);
      return carried;
    };
    const auto run_chunks = [&](Point& line, const Values& carried) {
      return Loops::over_blocks(line, depth.back(), plan_.chunk > 0 ? plan_.chunk : kUnboundedAbove,
                                carried, run_chunk);
    };
    const int vectors = corner.lanes().copies;
    Values carried(round_up(height, plan_.squares ? 2 : 1) * vectors,
                   builder_.splat(zero(), stage_.lanes));
    const auto run_line = [&, zeros = carried](Point& line, Values totals) {
      if (!plan_.block_scale && !integer_blocks_) return run_chunks(line, totals);
      Values sums = integer_blocks_ ? integer_blocks_->first_sums(line, height) : zeros;
      sums.push_back(totals.back());
      sums = run_chunks(line, sums);
      totals.back() = sums.back();
      if (integer_blocks_) return integer_blocks_->add_scaled(line, height, sums, totals);
      const Values scales = weights_.scales(line);
      for (size_t position = 0; position < zeros.size(); ++position) {
        totals[position] =
            mul_add(sums[position], scales[position % scales.size()], totals[position]);
      }
      return totals;
    };
    carried.push_back(fetched);
    carried = loops.over_axes(corner, std::span(depth).first(depth.size() - 1), carried, run_line);
    Values sums(carried.begin(), carried.end() - 1);
    if (plan_.squares) sums = rows_of_squares(sums, vectors);
    save(corner, {sums.begin(), sums.begin() + (std::ptrdiff_t{height} * vectors)});
    return {carried.back()};
  }

  /// Runs along the innermost axis of the depth. A very short one is unrolled, which also decides
  /// the conditions on it.
  Values run_steps(Point& line, const Loops& loops, int height, Values sums) const {
    constexpr int64_t kMostUnrolled = 4;
    if (plan_.pairs) return run_pairs(line, height, sums);
    if (plan_.squares) return run_squares(line, height, sums);
    const int axis = depth_axis();
    const tile::Range& range = line.range(axis);
    if (range.begin != 0 || range.end.as_constant().value_or(kUnboundedAbove) > kMostUnrolled) {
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

  /// The same for `DotPlan::Fields`, a word at a time.
  Values run_words(Point& line, int height, const Values& initial) const {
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

  /// The same for `DotPlan::Pairs`.
  Values run_pairs(Point& line, int height, const Values& initial) const {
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

  /// The same for `DotPlan::squares`. A strip of odd height repeats its last row.
  Values run_squares(Point& line, int height, const Values& initial) const {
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

  void add_products(Point& step, int height, Values& sums) const {
    if (plan_.prefetches_depth) prefetch_next_block(step);
    add_products(step, weights_.at(step), height, sums);
  }

  void add_products(Point& step, const Values& vectors, int height, Values& sums) const {
    const bool is_scalar_first = plan_.scalar_factor == dot_.operands.front();
    for (int row = 0; row < height; ++row) {
      const Value scalar = scalar_factor(step, row);
      for (size_t position = row * vectors.size(); const Value vector : vectors) {
        sums[position] = is_scalar_first ? add_product(dot_, sums[position], scalar, vector)
                                         : add_product(dot_, sums[position], vector, scalar);
        ++position;
      }
    }
  }

  [[nodiscard]] Location place_of_scalars(const Point& step) const {
    const auto saved = context_.in_scratch.find(plan_.scalar_factor);
    return saved != context_.in_scratch.end() ? saved->second : step.location(plan_.scalar_factor);
  }

  [[nodiscard]] Value scalar_factor(Point& step, int row) const {
    const tile::ValueId id = plan_.scalar_factor;
    if (!plan_.row_axis || !context_.varying[id].contains(*plan_.row_axis)) {
      return step.value(id, 0);
    }
    const Location first = place_of_scalars(step);
    return step.load({first.base, below(first.offset, row)}, 0, lane::Memory::Stable);
  }

  /// Each block is summed from zero and then added to the earlier ones, which bounds the drift.
  void save(const Point& corner, Values sums) const {
    const int vectors = corner.lanes().copies;
    const auto place_of = [&](int position) {
      return plan_.row_axis ? result_.shifted(*plan_.row_axis, position / vectors) : result_;
    };
    sums = builder_.when(outer_.follows_a_block(corner), sums, [&] {
      Values totals;
      for (int position = 0; const Value sum : sums) {
        totals.push_back(
            sum + corner.load(place_of(position), position % vectors, lane::Memory::Changing));
        ++position;
      }
      return totals;
    });
    for (int position = 0; const Value sum : sums) {
      corner.store(place_of(position), position % vectors, sum);
      ++position;
    }
  }

  /// The first panel of a block would wait for each strip's rows to come from further away.
  void prefetch_rows(const Point& chunk, int depth_axis) const {
    Point start = chunk;
    start.bind(depth_axis, chunk.scalar(chunk.range(depth_axis).begin));
    const Location first = start.location(plan_.scalar_factor);
    for (int row = plan_.rows; row < 2 * plan_.rows; ++row) {
      builder_.prefetch({first.base, start.scalar(below(first.offset, row))});
    }
  }

  void prefetch_next_block(const Point& step) const {
    const int axis = depth_axis();
    const Location here = step.location(plan_.scalar_factor);
    const Expr ahead = context_.kernel.index(axis) + task_.longest(axis);
    builder_.prefetch({here.base, step.scalar(replace_index(here.offset, axis, ahead))});
  }

  [[nodiscard]] Expr below(const Expr& offset, int rows) const {
    const int axis = plan_.row_axis.value();
    return replace_index(offset, axis, context_.kernel.index(axis) + rows);
  }

  Task& task_;
  const StagePlan& stage_;
  const DotPlan& plan_;
  Context& context_;
  lane::Builder& builder_;
  const tile::Instruction& dot_;
  int column_;
  VectorFactor weights_;
  DotLoops outer_;
  Location result_;
  std::optional<IntegerBlocks> integer_blocks_;
  Location scalar_pairs_;
  Location vector_pairs_;
};

}  // namespace

void lower_dot_in_vectors(Task& task, const StagePlan& stage) {
  DotStage(task, stage).run();
}

}  // namespace frit::impl::simd
