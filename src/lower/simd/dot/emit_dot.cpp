// A dot in register tiles. From the outside in, its loops run over blocks of the depth, panels of
// columns, strips of rows, and the depth within a block.
#include "lower/simd/dot/emit_dot.hpp"

#include "kernel/lane_operators.hpp"
#include "lower/simd/dot/dot_loops.hpp"
#include "lower/simd/dot/integer_blocks.hpp"
#include "lower/simd/dot/squares.hpp"
#include "lower/simd/dot/tile_steps.hpp"
#include "lower/simd/dot/vector_factor.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

class DotStage {
 public:
  DotStage(Task& task, const StagePlan& stage, const Totals* totals)
      : task_(task),
        totals_(totals),
        stage_(stage),
        plan_(stage.dot.value()),
        context_(task.point().context()),
        builder_(context_.builder),
        dot_(context_.kernel[stage.stage.roots.front()]),
        column_(stage.vector_axis.value()),
        steps_(task, stage),
        outer_(task, stage) {}

  void run() {
    if (totals_ != nullptr || plan_.runs_epilogue) return multiply_blocks();
    const Loops plain(stage_, {});
    const std::vector<int> axes = plain.in_order(task_.looped() | stage_.stage.kept);
    result_ = task_.allocate(dot_.type, axes);
    if (task_.may_be_empty(stage_.stage.inner)) task_.fill(result_, plain, axes, zero());
    multiply_blocks();
    context_.in_scratch.emplace(stage_.stage.roots.front(), result_);
  }

 private:
  [[nodiscard]] Value zero() const { return builder_.zero(dot_.type); }

  void multiply_blocks() {
    outer_.over_blocks([&] {
      steps_.start_block();
      outer_.over_panels([&] { multiply_panel(); });
    });
  }

  void multiply_panel() {
    steps_.start_panel();
    if (dot_.as<inst::Dot>().scales_blocks) integer_blocks_.emplace(task_, stage_);
    const Loops loops = task_.loops_for(stage_);
    std::vector<int> outer = outer_.batch().list();
    outer.push_back(column_);
    for (const int axis : outer_.rows().list()) {
      if (axis != plan_.row_axis && axis != outer_row_axis()) outer.push_back(axis);
    }
    loops.over_axes(
        task_.point(), outer, {outer_.next_panel()},
        [&](Point& line, const Values& fetched) { return multiply_strips(line, loops, fetched); });
  }

  /// That of the plan, unless another dot's tile or copy has left gaps between the rows.
  [[nodiscard]] std::optional<int> outer_row_axis() const {
    if (!plan_.outer_row_axis) return std::nullopt;
    const int inner = plan_.row_axis.value();
    const Expr& length = context_.kernel.axes[inner].extent;
    const auto is_dense = [&](const Location& rows) {
      return coefficient_of(rows.offset, *plan_.outer_row_axis) ==
             coefficient_of(rows.offset, inner).value() * length;
    };
    const bool has_whole_rows = task_.point().range(inner) == tile::Range{0, length};
    return has_whole_rows && is_dense(result_) &&
                   is_dense(context_.in_scratch.at(plan_.scalar_factor))
               ? plan_.outer_row_axis
               : std::nullopt;
  }

  /// `fetched` holds the byte up to which the next panel has been prefetched.
  Values multiply_strips(Point& line, const Loops& loops, Values fetched) const {
    if (!plan_.row_axis) return multiply_tile(line, loops, 1, fetched.front());
    const int axis = *plan_.row_axis;
    const std::optional<int> outer = outer_row_axis();
    const Expr rows_each = outer ? line.range(axis).end : 1;
    const Value end =
        line.scalar(outer ? line.range(*outer).length() * rows_each : line.range(axis).end);
    Value begin = line.scalar(line.range(axis).begin);
    for (const int height : outer_.strip_heights(outer.value_or(axis), rows_each.constant_term())) {
      const Value covered = end - cast(cast(end - begin, DType::U64) % height, DType::I64);
      fetched =
          builder_.loop({begin, covered, height}, fetched, [&](Value row, const Values& carried) {
            Point strip = line;
            strip.bind(axis, row);
            if (outer) strip.bind(*outer, line.scalar(line.range(*outer).begin));
            return multiply_tile(strip, loops, height, carried.front());
          });
      begin = covered;
    }
    return fetched;
  }

  /// Its loops carry the sums, row by row, and then `fetched`.
  Values multiply_tile(Point& corner, const Loops& loops, int height, Value fetched) const {
    const std::vector<int> depth = stage_.stepped_axes().list();
    const auto run_chunk = [&](Point& chunk, Values carried) {
      const Value lines = outer_.prefetch_panel(carried.back());
      carried.pop_back();
      carried = steps_.run(chunk, loops, height, carried);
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
      const Values scales = VectorFactor(stage_).scales(line);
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
    sums.resize(static_cast<size_t>(height) * vectors);
    if (totals_ != nullptr) {
      add_to_totals(corner, sums);
    } else if (plan_.runs_epilogue) {
      outer_.run_epilogue(corner, sums);
    } else {
      save(corner, sums);
    }
    return {carried.back()};
  }

  void add_to_totals(const Point& corner, const Values& sums) const {
    const int vectors = corner.lanes().copies;
    for (int position = 0; const Value sum : sums) {
      (plan_.row_axis ? totals_->shifted(*plan_.row_axis, position / vectors) : *totals_)
          .add(corner, position % vectors, sum);
      ++position;
    }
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

  Task& task_;
  const Totals* totals_;
  const StagePlan& stage_;
  const DotPlan& plan_;
  Context& context_;
  lane::Builder& builder_;
  const tile::Instruction& dot_;
  int column_;
  TileSteps steps_;
  DotLoops outer_;
  Location result_;
  std::optional<IntegerBlocks> integer_blocks_;
};

}  // namespace

void lower_dot_in_vectors(Task& task, const StagePlan& stage, const Totals* totals) {
  DotStage(task, stage, totals).run();
}

}  // namespace frit::impl::simd
