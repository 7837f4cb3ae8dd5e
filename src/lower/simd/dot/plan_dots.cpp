#include "lower/simd/dot/plan_dots.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>

#include "lower/simd/dot/choose_blocks.hpp"
#include "lower/simd/dot/choose_registers.hpp"
#include "lower/simd/dot/choose_window.hpp"
#include "lower/simd/plan/stripes.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::ValueId;

/// Whether `candidate` beats summing its products as any other reduction.
bool beats_plain_loops(const CostModel& model, const DotChoice& candidate) {
  // The costs leave memory out. Plain loops read a large factor as one stream, and with more than a
  // few rows and columns they read it again and again.
  constexpr double kFewLines = 4;
  const tile::Stage& stage = candidate.stage.stage;
  if (model.first_root(stage).as<inst::Dot>().scales_blocks) return true;  // Only tiles can.
  const DotPlan& dot = candidate.dot();
  const double lines =
      std::min(model.points(row_axes(model, candidate)), model.length(candidate.column()));
  const bool is_large = model.bytes(dot.vector_factor) + model.bytes(dot.scalar_factor) >
                        static_cast<double>(model.tuning().l2_bytes);
  if (is_large && !dot.window && (lines > kFewLines || !dot.streamed.empty())) return true;
  return std::ranges::all_of((model.kernel().parallel_axes() | stage.axes()).list(), [&](int axis) {
    return candidate.stage.cost < model.cost_per_element(stage, axis);
  });
}

/// The short axes of rows that some tensor has inside the `row_axis`, as a filter has its taps
/// inside its channels. A task with only a part of them would use a part of each cache line.
AxisSet axes_within_lines(const CostModel& model, const DotPlan& dot) {
  constexpr int64_t kLongest = 16;
  constexpr double kMostPoints = 64;
  const tile::Kernel& kernel = model.kernel();
  AxisSet found;
  if (!dot.row_axis) return found;
  for (const int axis : (tileable_axes(kernel) - model.varying(dot.vector_factor)).list()) {
    const int64_t length = kernel.axes[axis].extent.as_constant().value_or(kUnboundedAbove);
    const auto has_it_inside = [&](const Instruction& value) {
      const int64_t step = value.is_access() ? tile::constant_step(value.expr, axis) : 0;
      return step > 0 && step < kLongest &&
             step * length <= tile::constant_step(value.expr, *dot.row_axis);
    };
    if (length > 1 && length <= kLongest && std::ranges::any_of(kernel.values, has_it_inside))
      found |= AxisSet::of(axis);
  }
  return model.points(found) <= kMostPoints ? found : AxisSet();
}

/// Chooses how many rows and columns a task takes: enough that fetching and copying the factors
/// pays, few enough that they stay in the cache, and so that the cores get equal shares.
class TileChooser {
 public:
  TileChooser(const CostModel& model, const DotChoice& dot, int dots)
      : model_(model),
        dot_(dot),
        plan_(dot.stage.dot.value()),
        dots_(dots),
        whole_axes_(plan_.outer_row_axis ? AxisSet::of(plan_.row_axis.value())
                                         : axes_within_lines(model, plan_)),
        thin_(thin_tile(model)) {
    depth_ = model.points(dot.stage.stage.inner);
    block_ = depth_;
    for (const auto& [axis, length] : plan_.depth_blocks) {
      block_ *= static_cast<double>(length) / model.length(axis);
    }
  }

  [[nodiscard]] std::vector<int64_t> best() const {
    std::pair<double, double> best{1, 1};
    double least = rating(tile_for(1, 1));
    for (const double rows : {8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512}) {
      for (const double panels : {1, 2, 3, 4, 6, 8, 16, 32}) {
        if (panels > 1 && !plan_.streamed.empty()) continue;
        if (const double each = rating(tile_for(rows, panels)); each < least) {
          least = each;
          best = {rows, panels};
        }
      }
    }
    const Departure& departure = model_.departure();
    const double panels = plan_.streamed.empty() ? scaled(best.second, departure.columns) : 1;
    return tile_for(std::max(scaled(best.first, departure.rows), 1.0), std::ceil(panels));
  }

 private:
  [[nodiscard]] std::vector<int64_t> tile_for(double rows, double panels) const {
    const tile::Kernel& kernel = model_.kernel();
    std::vector<int64_t> tile(kernel.axes.size(), 1);
    const int column = dot_.stage.vector_axis.value();
    const int64_t width = dot_.stage.width();
    tile[column] = round_up(
        balanced(model_.planned_length(column), panels * static_cast<double>(width), width), width);
    for (const int axis : whole_axes_.list()) {
      tile[axis] = kernel.axes[axis].extent.constant_term();
      rows = std::ceil(rows / static_cast<double>(tile[axis]));
    }
    const std::vector<int> axes =
        (tileable_axes(kernel) - model_.varying(plan_.vector_factor) - whole_axes_).list();
    for (const int axis : std::views::reverse(axes)) {
      const int64_t strip = axis == plan_.row_axis ? plan_.rows : 1;
      const double length = model_.planned_length(axis);
      const bool may_be_longer =
          static_cast<double>(kernel.axes[axis].extent.bounds().max) > length;
      tile[axis] = may_be_longer ? round_up(std::max<int64_t>(rows, 1), strip)
                                 : balanced(length, rows, strip);
      rows /= static_cast<double>(tile[axis]);
    }
    return tile;
  }

  /// A tile has to suit both the usual sizes, such as a batch of one, and larger ones.
  [[nodiscard]] double rating(std::span<const int64_t> tile) const {
    return time(tile, &CostModel::length) * time(tile, &CostModel::planned_length);
  }

  /// In instructions, on the busiest core.
  [[nodiscard]] double time(std::span<const int64_t> tile,
                            double (CostModel::*length_of)(int axis) const) const {
    const SimdTuning& rates = model_.tuning().simd;
    const int column = dot_.stage.vector_axis.value();
    double tasks = 1;
    double rows = model_.points(dot_.stage.stage.kept - AxisSet::of(column));
    double columns = (model_.*length_of)(column);
    double most_rows = rows;  // If the sizes turn out larger than their hints.
    bool is_thick = false;
    for (const int axis : model_.kernel().parallel_axes().list()) {
      const double length = (model_.*length_of)(axis);
      const double taken = std::min(length, static_cast<double>(tile[axis]));
      tasks *= std::ceil(length / taken);
      if (axis == column) {
        columns = taken;
      } else {
        rows *= taken;
        most_rows *= static_cast<double>(tile[axis]);
        is_thick |= static_cast<double>(tile[axis]) > thin_[axis];
      }
    }
    const auto width = static_cast<double>(dot_.stage.width());
    const double copied = plan_.scalar_copy ? most_rows * block_ * dot_.copied_share : 0;
    const double held = (most_rows * dots_ * columns) + (2 * block_ * width);
    const double room = 0.75 * static_cast<double>(model_.tuning().l2_bytes) /
                        static_cast<double>(model_.target().vector_bytes) * dot_.stage.lanes;
    if ((held + copied > room || is_thick) && rows > plan_.rows) return INFINITY;
    const double passes = held + (rows * block_) > room ? columns / width : 1 / dots_;
    const double each_row = plan_.scalar_copy
                                ? dot_.scalar_cost + (rates.fetch_cost * dot_.copied_share)
                                : rates.prefetch_cost * passes;
    const double each_column =
        plan_.vector_copy ? dot_.vector_cost + (1.5 * rates.fetch_cost) : 2 * rates.prefetch_cost;
    const double side = plan_.tiles ? plan_.tiles->side : 1;
    const double products = std::ceil(rows / side) * side * columns / dot_.stage.lanes;
    const double step = (products * dot_.product_cost) + (rows * each_row) +
                        (columns * each_column) + (dot_.sweeps ? rates.run_start_cost : 0);
    const double rounds = std::ceil(tasks / model_.tuning().cores) + rates.last_task_share;
    // Sums that outgrow the first-level cache go to the second and back, before the next stage.
    const double sums = products * dots_;
    const bool spills =
        2 * sums * model_.target().vector_bytes > static_cast<double>(model_.tuning().l1_bytes);
    return rounds * ((depth_ * step) + (spills ? sums * rates.spill_cost : 0) + rates.task_cost);
  }

  const CostModel& model_;
  const DotChoice& dot_;
  const DotPlan& plan_;
  double dots_;
  AxisSet whole_axes_;
  std::vector<double> thin_;
  double depth_;
  double block_;
};

/// Prefetches a scalar factor that is read in place and does not fit the cache.
void choose_scalar_prefetch(const CostModel& model, const Plan& plan, StagePlan& stage) {
  DotPlan& dot = stage.dot.value();
  const Instruction& scalar = model.kernel()[dot.scalar_factor];
  const bool is_large =
      scalar.is<inst::Load>() && !model.rolls(dot.scalar_factor) &&
      model.bytes(dot.scalar_factor) > static_cast<double>(model.tuning().l2_bytes) / 2;
  // Keys and values are far away only for the first tile of queries that reads them.
  const bool is_reread = plan.stream && model.length(stage.vector_axis.value()) >
                                            2 * static_cast<double>(stage.width());
  if (!is_large || is_reread || dot.scalar_copy || dot.tiles || dot.pairs) return;
  const int depth = stage.stepped_axes().last();
  dot.prefetches_depth = plan.stream && plan.stream->parts.axis == depth;
  dot.prefetches_rows = dot.row_axis && coefficient_of(scalar.expr, depth) == Expr(1);
  if (dot.prefetches_rows) dot.chunk = model.per_line(scalar.type);
}

/// The strips of one panel share the work of prefetching the next, evenly, so that memory is never
/// idle and never holds up the products.
void choose_panel_prefetch(const CostModel& model, const Plan& plan, StagePlan& stage) {
  constexpr double kLinesAtOnce = 4;
  constexpr double kLongestChunk = 32;
  DotPlan& dot = stage.dot.value();
  const auto is_panel = [&](ValueId id) { return model.varying(id).includes(stage.stage.inner); };
  const auto load = std::ranges::find_if(dot.packed, is_panel);
  if (load == dot.packed.end() || !dot.streamed.empty()) return;
  const bool joins_rows = dot.tiles || dot.outer_row_axis;
  double strips = 1;
  for (const int axis : (plan.looped - model.varying(dot.vector_factor)).list()) {
    const double length = plan.covered(model, axis);
    strips *= axis == dot.row_axis && !joins_rows ? std::ceil(length / dot.rows) : length;
  }
  if (joins_rows) strips = std::ceil(strips / dot.rows);
  if (dot.tiles) dot.chunk = dot.tiles->step_words;
  const int64_t taps = dot.shared_scalars ? dot.shared_scalars->window.taps : 1;
  const auto step_bytes =
      static_cast<double>(byte_size(model.kernel()[*load].type, taps * stage.width()));
  const double lines_per_step =
      step_bytes / static_cast<double>(model.target().cache_line_bytes) / strips;
  if (dot.chunk == 0) {
    const double wanted =
        std::clamp(kLinesAtOnce / lines_per_step, dot.squares ? 2.0 : 1.0, kLongestChunk);
    dot.chunk = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted)));
  }
  const auto chunk = static_cast<double>(dot.chunk);
  const double steps =
      dot.tiles ? chunk : std::min(chunk, model.length(stage.stepped_axes().last()));
  dot.prefetch = {*load, static_cast<int64_t>(std::ceil(lines_per_step * steps))};
}

/// Makes the tile of `plan` hold what the loops of `stage` need.
void fit_tile(const CostModel& model, const StagePlan& stage, Plan& plan) {
  const DotPlan& dot = stage.dot.value();
  const int column = stage.vector_axis.value();
  plan.tile[column] = std::lcm(plan.tile[column], stage.width());
  AxisSet axes = AxisSet::of(column);
  if (dot.tiles && !dot.scalar_copy) {  // A tile that reads rows in place must not pass the last.
    const int rows = dot.row_axis.value();
    plan.tile[rows] = round_up(plan.tile[rows], dot.tiles->side);
  }
  if (dot.row_axis) axes |= AxisSet::of(*dot.row_axis);
  if (dot.scalar_copy) axes |= AxisSet::of(dot.scalar_copy->from);
  for (int axis = 0; axis < std::ssize(plan.tile); ++axis) {
    if (plan.tile[axis] > 1) axes |= AxisSet::of(axis);
  }
  plan.looped |= axes & model.kernel().parallel_axes();
}

/// The parallel axis with the most rows of weights that share the other factor of a total.
AxisSet query_axis(const CostModel& model, const tile::Stream& stream) {
  const tile::Kernel& kernel = model.kernel();
  AxisSet queries = tileable_axes(kernel);
  if (stream.maximum) queries = queries & model.varying(kernel[*stream.maximum].operands.front());
  for (const ValueId total : stream.totals) {
    for (const ValueId factor : kernel[total].operands) {
      if (!tile::needs_reduction(kernel, factor)) queries = queries - model.varying(factor);
    }
  }
  const std::vector<int> axes = queries.list();
  if (axes.empty()) return {};
  return AxisSet::of(
      std::ranges::max(axes, {}, [&](int axis) { return model.planned_length(axis); }));
}

}  // namespace

void plan_dots(const CostModel& model, Plan& plan) {
  const tile::Kernel& kernel = model.kernel();
  std::optional<DotChoice> first;
  int dots = 0;
  for (StagePlan& stage : plan.stages) {
    if (!model.first_root(stage.stage).is<inst::Dot>()) continue;
    // With a query in each lane, attention copies neither keys nor values, and no lanes meet.
    const AxisSet columns = plan.stream ? query_axis(model, plan.stream->parts)
                                        : kernel.parallel_axes() | stage.stage.kept;
    std::optional<DotChoice> best =
        choose_dot(model, stage, columns, plan.stream ? 0 : model.departure().rank);
    invariant(best || !model.first_root(stage.stage).as<inst::Dot>().scales_blocks,
              "a dot in blocks has no columns");
    if (!best || (!plan.stream && !best->sweeps && !beats_plain_loops(model, *best))) continue;
    stage = best->stage;
    if (dots++ == 0) first = std::move(best);
  }
  if (!first) return;
  if (plan.stream) {
    plan.tile.assign(kernel.axes.size(), 1);
  } else {
    plan.tile = first->dot().window ? tile_of_windows(model, *first)
                                    : TileChooser(model, *first, dots).best();
  }
  for (const StagePlan& stage : plan.stages) {
    if (stage.dot) fit_tile(model, stage, plan);
  }
  for (StagePlan& stage : plan.stages) {
    // The softmax reads a constant bias too, and would have to gather it from several panels.
    if (plan.stream && stage.dot && stage.dot->vector_copy &&
        plan.tile[stage.vector_axis.value()] != stage.width()) {
      stage.dot->packed.clear();
    }
    if (!stage.dot || stage.dot->window || model.departure().omits_prefetches) continue;
    choose_scalar_prefetch(model, plan, stage);
    choose_panel_prefetch(model, plan, stage);
  }
}

}  // namespace frit::impl::simd
