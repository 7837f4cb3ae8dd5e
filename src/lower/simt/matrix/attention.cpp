// Lowers a kernel by an `AttentionPlan`.
#include <algorithm>
#include <deque>
#include <map>

#include "kernel/lane_operators.hpp"
#include "lower/simt/emit/team.hpp"
#include "lower/simt/matrix/attention_plan.hpp"
#include "lower/simt/matrix/pipeline.hpp"
#include "lower/simt/matrix/score_tile.hpp"
#include "math/conversions.hpp"
#include "math/scalar_ops.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

/// What a thread has of the keys so far.
struct Running {
  Values maxima;             ///< By row.
  std::vector<Values> sums;  ///< By reduction, then by row. Each lane has its own keys' part.
  Values totals;             ///< A vector for each unit.

  [[nodiscard]] Values flattened() const {
    Values all = maxima;
    for (const Values& sum : sums) all.insert(all.end(), sum.begin(), sum.end());
    all.insert(all.end(), totals.begin(), totals.end());
    return all;
  }

  void assign(const Values& all) {
    auto next = all.begin();
    for (Value& maximum : maxima) maximum = *next++;
    for (Values& sum : sums) {
      for (Value& part : sum) part = *next++;
    }
    totals.assign(next, all.end());
  }
};

/// A thread's cells of a wave's sums, with the number of each one's row among the thread's rows.
struct Holding {
  WaveTile wave;
  std::vector<Cell> cells;
  std::vector<size_t> rows;
};

class AttentionLowering {
 public:
  AttentionLowering(const Problem& problem, const AttentionPlan& plan)
      : plan_(plan),
        kernel_(problem.kernel),
        unit_(plan.total.unit),
        batch_(kernel_, plan.batch),
        queries_(kernel_, plan.rows.axes),
        keys_(kernel_, plan.keys.axes),
        columns_(kernel_, plan.columns.axes),
        tiles_{batch_.size(), ceil_div(queries_.size(), plan.rows.tile),
               ceil_div(columns_.size(), plan.columns.tile)},
        thread_(problem, plan.threads, element_count(tiles_)),
        indices_(thread_.indices()),
        builder_(thread_.builder()) {
    std::ranges::copy_if(plan.stream.totals, std::back_inserter(sums_),
                         [&](ValueId id) { return id != plan.total.dot; });
  }

  Lowered run() && {
    locate_block();
    scores_ = hold(plan_.keys.tile);
    results_ = hold(plan_.columns.tile);
    Pipeline pipeline = visible_keys();
    if (plan_.holds_queries) hold_queries();
    add_tiles(pipeline);
    Running running = nothing_yet();
    const auto run_step = [&](const Expr& step, const Values& before) {
      running.assign(before);
      add_keys(step, running);
      return running.flattened();
    };
    running.assign(run_pipeline(thread_, pipeline, running.flattened(), run_step));
    store(running);
    return std::move(thread_).finish();
  }

 private:
  void locate_block() {
    Index tile = unflatten(thread_.block(), tiles_);
    // Under a causal mask the last queries take the longest, so they start first.
    tile[1] = tiles_[1] - 1 - tile[1];
    for (size_t axis = 0; axis < tile.size(); ++axis) {
      tile[axis] = indices_.pin(tile[axis], tiles_[axis]);
    }
    base_ = batch_.at(indices_, thread_.origin(), tile[0]);
    first_row_ = tile[1] * plan_.rows.tile;
    first_column_ = tile[2] * plan_.columns.tile;
  }

  Holding hold(int columns) {
    const int rows = plan_.rows.tile / plan_.waves;
    const Expr wave = thread_.digit(thread_.problem().gpu.wave_size, plan_.waves);
    Holding holding{{rows / unit_.rows(), columns / unit_.columns(), wave * rows, 0}};
    holding.cells = holding.wave.cells(thread_, unit_);
    for (const Cell& cell : holding.cells) {
      const auto [entry, is_new] = row_numbers_.try_emplace(cell.outer, rows_.size());
      if (is_new) rows_.push_back(queries_.at(indices_, base_, first_row_ + cell.outer));
      holding.rows.push_back(entry->second);
    }
    return holding;
  }

  /// The tiles of keys that the conditions of the stream let any query of the block see.
  Pipeline visible_keys() {
    const Expr count = ceil_div(keys_.size(), plan_.keys.tile);
    Pipeline pipeline{.stages = plan_.stages, .end = count, .extent = count};
    if (plan_.keys.axes.size() != 1 || plan_.stages == 1) return pipeline;
    Expr begin = 0;
    Expr end = keys_.size();
    for (const Expr& condition :
         kernel_[plan_.stream.maximum.value_or(plan_.total.dot)].conditions) {
      const int axis = plan_.keys.axes.front();
      const int64_t slope = tile::constant_step(condition, axis);
      const Expr rest =
          replace_index(condition, axis, kernel_.axes[axis].window.value_or(tile::Range()).begin);
      if (slope > 0) begin = max(begin, ceil_div(-rest, slope));
      if (slope < 0) end = min(end, floor_div(rest, -slope) + 1);
    }
    if (begin != 0) {
      pipeline.begin = over_block(Reduction::Min, floor_div(begin, plan_.keys.tile), count);
    }
    if (end != keys_.size()) {
      pipeline.end = over_block(Reduction::Max, ceil_div(end, plan_.keys.tile), count);
    }
    return pipeline;
  }

  /// The least or the greatest `value` at the block's queries, within [0, limit].
  Expr over_block(Reduction reduction, const Expr& value, const Expr& limit) {
    Partial partial{{builder_, reduction, DType::I64, DType::I64, thread_.features()}};
    partial.state = partial.combiner.identity();
    for (const Point& row : rows_) {
      const Value own = indices_.evaluate(max(min(thread_.at(value, row), limit), 0));
      partial.state = partial.combiner.merge(partial.state, {cast(own, DType::I64)});
    }
    reduce_across(thread_, {plan_.threads, 1}, {&partial, 1});
    return indices_.bind(partial.state.front(), limit + 1);
  }

  /// Takes the queries through shared memory, which the other tiles then reuse.
  void hold_queries() {
    if (plan_.scores.empty()) return;
    std::deque<SharedTile> tiles;
    Pipeline once{.end = 1, .extent = 1};
    for (const ScoresPlan& scores : plan_.scores) {
      once.fixed.push_back(
          {&tiles.emplace_back(thread_, scores.queries, base_, 1), {first_row_, 0}});
    }
    run_pipeline(thread_, once, {}, [&](const Expr& /*step*/, const Values& /*carried*/) {
      for (SharedTile& tile : tiles) {
        const Fragments at_depth = fragments_of(tile, 0, scores_.wave);
        std::map<Expr, Values>& held = held_queries_.emplace_back();
        for (int depth = 0; depth < tile.plan().depth.tile; depth += tile.plan().unit.depth()) {
          held[depth] = at_depth(depth);
        }
      }
      return Values{};
    });
    thread_.shared().recycle();
  }

  void add_tiles(Pipeline& pipeline) {
    values_.emplace(thread_, plan_.values, base_, plan_.stages);
    pipeline.tracks.push_back({&*values_, {first_column_, 0}, {0, plan_.keys.tile}});
    if (plan_.weights) weights_.emplace(thread_, *plan_.weights, base_, 1);
    for (const ScoresPlan& scores : plan_.scores) {
      SharedTile& keys = key_tiles_.emplace_back(thread_, scores.keys, base_,
                                                 scores.is_resident ? plan_.stages : kDepthStages);
      if (scores.is_resident) pipeline.tracks.push_back({&keys, {}, {plan_.keys.tile, 0}});
      if (plan_.holds_queries) continue;
      SharedTile& queries = query_tiles_.emplace_back(thread_, scores.queries, base_,
                                                      scores.is_resident ? 1 : kDepthStages);
      if (scores.is_resident) pipeline.fixed.push_back({&queries, {first_row_, 0}});
    }
  }

  Running nothing_yet() {
    const auto for_each_row = [&](ValueId id) {
      const tile::Instruction& root = kernel_[id];
      return Values(rows_.size(), builder_.constant(identity(root.reduction(), root.type)));
    };
    Running running{.totals = results_.wave.zeros(builder_, unit_)};
    if (plan_.stream.maximum) running.maxima = for_each_row(*plan_.stream.maximum);
    std::ranges::transform(sums_, std::back_inserter(running.sums), for_each_row);
    return running;
  }

  [[nodiscard]] math::Combiner combiner_of(const tile::Instruction& root) {
    return {builder_, root.reduction(), root.type, DType::I32, thread_.features()};
  }

  Value apply(Op op, std::initializer_list<Value> operands) {
    return math::apply(op, operands, operands.begin()->element(), thread_.features());
  }

  Value scaled(Value value, Value factor) {
    return apply(Op::Mul, {value, math::convert(factor, value.element(), thread_.features())});
  }

  /// Merges what the lanes that share a row have of it.
  Value across_lanes(const tile::Instruction& root, Value part) {
    Partial partial{combiner_of(root), {part}};
    reduce_across_lanes(thread_, lane_mask(unit_.sums.minor), partial);
    return partial.state.front();
  }

  Values multiply_scores(size_t number, const Expr& step) {
    const ScoresPlan& scores = plan_.scores[number];
    const Dimension& depth = scores.keys.depth;
    SharedTile& keys = key_tiles_[number];
    const Values zeros = scores_.wave.zeros(builder_, scores.product.unit);
    if (plan_.holds_queries) {
      return multiply(
          thread_, scores.product.unit, depth.tile,
          [&](const Expr& at) { return held_queries_[number].at(at); },
          fragments_of(keys, step, scores_.wave), zeros, /*may_loop=*/false);
    }
    SharedTile& queries = query_tiles_[number];
    const auto add_tile = [&](const Expr& tile, const Values& sums) {
      return multiply(thread_, scores.product.unit, depth.tile,
                      fragments_of(queries, tile, scores_.wave),
                      fragments_of(keys, tile, scores_.wave), sums);
    };
    if (scores.is_resident) return add_tile(step, zeros);
    const Expr count = ceil_div(Space(kernel_, depth.axes).size(), depth.tile);
    const Pipeline pipeline{.tracks = {{&queries, {first_row_, 0}, {0, depth.tile}},
                                       {&keys, {step * plan_.keys.tile, 0}, {0, depth.tile}}},
                            .stages = kDepthStages,
                            .end = count,
                            .extent = count};
    return run_pipeline(thread_, pipeline, zeros, add_tile);
  }

  /// Merges the elements of the reduction `root` in `scores` into the state of each row.
  void accumulate(const tile::Instruction& root, ScoreTile& scores, Values& rows) {
    const Values elements =
        scores.up_to_last_key(root.operands.front(), identity(root.reduction(), root.type));
    for (size_t cell = 0; cell < elements.size(); ++cell) {
      Value& row = rows[scores_.rows[cell]];
      row = combiner_of(root).merge({row}, {elements[cell]}).front();
    }
  }

  /// Raises the maxima to those of `scores`, and rescales what was summed under the old ones.
  void raise_maxima(ValueId id, ScoreTile& scores, Running& running) {
    const tile::Instruction& maximum = kernel_[id];
    const Values before = running.maxima;
    accumulate(maximum, scores, running.maxima);
    const Value least = builder_.constant(tile::least_shift(maximum.type));
    Values decays;
    for (size_t row = 0; row < rows_.size(); ++row) {
      running.maxima[row] = across_lanes(maximum, running.maxima[row]);
      const Value change =
          apply(Op::Max, {before[row], least}) - apply(Op::Max, {running.maxima[row], least});
      decays.push_back(apply(Op::Exp, {change}));
      for (Values& sum : running.sums) sum[row] = scaled(sum[row], decays.back());
    }
    thread_.define(id, rows_, running.maxima);
    auto row = results_.rows.begin();
    for (Value& total : running.totals) {
      Values elements = elements_of({total});
      for (Value& element : elements) element = scaled(element, decays[*row++]);
      total = builder_.vector(elements);
    }
  }

  Fragments fragments_in_registers(const Values& weights) {
    std::map<Cell, Value> by_cell;
    for (size_t cell = 0; cell < weights.size(); ++cell) {
      by_cell[scores_.cells[cell]] = weights[cell];
    }
    return [this, by_cell](const Expr& depth) {
      const Layout& layout = unit_.factors[kLeft];
      Values fragments;
      for (int64_t unit = 0; unit < scores_.wave.row_units; ++unit) {
        const Cell first{scores_.wave.first_row + (unit * unit_.rows()), depth};
        Values elements;
        for (int element = 0; element < layout.elements(); ++element) {
          elements.push_back(by_cell.at(first + cell_of(thread_, layout, element)));
        }
        fragments.push_back(unit_.pack(elements));
      }
      return fragments;
    };
  }

  Fragments fragments_of_weights(ScoreTile& scores) {
    const Factor& factor = plan_.total.factors[kLeft];
    Values weights =
        scores.up_to_last_key(factor.value, Scalar::from_bits(kernel_[factor.value].type, 0));
    for (Value& weight : weights) weight = factor.convert(weight, thread_.features());
    if (!weights_) return fragments_in_registers(weights);
    weights_->put(scores_.cells, weights);
    builder_.barrier();
    return fragments_of(*weights_, 0, scores_.wave);
  }

  void add_keys(const Expr& step, Running& running) {
    Points points;
    for (size_t cell = 0; cell < scores_.cells.size(); ++cell) {
      const Point row{rows_[scores_.rows[cell]].coordinates};
      points.push_back(
          keys_.at(indices_, row, (step * plan_.keys.tile) + scores_.cells[cell].depth));
    }
    for (size_t number = 0; number < plan_.scores.size(); ++number) {
      thread_.define(plan_.scores[number].product.dot, points,
                     elements_of(multiply_scores(number, step)));
    }
    ScoreTile scores(thread_, plan_, scores_.cells, std::move(points));
    if (plan_.stream.maximum) raise_maxima(*plan_.stream.maximum, scores, running);
    for (size_t sum = 0; sum < sums_.size(); ++sum) {
      accumulate(kernel_[sums_[sum]], scores, running.sums[sum]);
    }
    running.totals = multiply(thread_, unit_, plan_.keys.tile, fragments_of_weights(scores),
                              fragments_of(*values_, step, results_.wave), running.totals,
                              /*may_loop=*/weights_.has_value());
  }

  void store(Running& running) {
    if (plan_.stream.maximum) thread_.define(*plan_.stream.maximum, rows_, running.maxima);
    for (size_t sum = 0; sum < sums_.size(); ++sum) {
      for (Value& part : running.sums[sum]) part = across_lanes(kernel_[sums_[sum]], part);
      thread_.define(sums_[sum], rows_, running.sums[sum]);
    }
    Points points;
    for (size_t cell = 0; cell < results_.cells.size(); ++cell) {
      points.push_back(columns_.at(indices_, rows_[results_.rows[cell]],
                                   first_column_ + results_.cells[cell].depth));
    }
    thread_.define(plan_.total.dot, points, elements_of(running.totals));
    Points owned_rows = rows_;
    for (Point& row : owned_rows) {
      row.conditions.push_back(-first_column_ - results_.cells.front().depth);
    }
    for (const tile::Stage& stage : thread_.problem().stages) {
      if (kernel_[stage.roots.front()].reduces()) continue;
      thread_.store(stage.roots,
                    stage.inner.size() == std::ssize(plan_.columns.axes) ? points : owned_rows);
    }
  }

  const AttentionPlan& plan_;
  const tile::Kernel& kernel_;
  const Unit& unit_;
  std::vector<ValueId> sums_;  ///< The totals besides the dot.
  Space batch_;
  Space queries_;
  Space keys_;
  Space columns_;
  Shape tiles_;  ///< Along the batch, the queries and the columns.
  Thread thread_;
  Indices& indices_;
  lane::Builder& builder_;

  Point base_;
  Expr first_row_;
  Expr first_column_;
  Points rows_;  ///< That the thread has a part in.
  std::map<Expr, size_t> row_numbers_;
  Holding scores_;
  Holding results_;
  std::deque<SharedTile> query_tiles_;  ///< By dot of the scores.
  std::deque<SharedTile> key_tiles_;
  std::vector<std::map<Expr, Values>> held_queries_;  ///< By that dot, and then by depth.
  std::optional<SharedTile> values_;
  std::optional<SharedTile> weights_;
};

}  // namespace

Lowered lower_attention(const Problem& problem, const AttentionPlan& plan) {
  return AttentionLowering(problem, plan).run();
}

}  // namespace frit::impl::simt
