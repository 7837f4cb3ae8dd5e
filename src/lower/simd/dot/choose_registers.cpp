#include "lower/simd/dot/choose_registers.hpp"

#include <algorithm>
#include <cmath>

#include "lower/simd/dot/choose_blocks.hpp"
#include "lower/simd/dot/choose_tile_registers.hpp"
#include "lower/simd/dot/choose_unpacking.hpp"
#include "lower/simd/dot/choose_window.hpp"
#include "lower/simd/dot/pairs.hpp"
#include "lower/simd/dot/squares.hpp"
#include "lower/simd/plan/choose_copies.hpp"
#include "lower/simd/plan/joined_axes.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::ValueId;

/// Plans one dot, given which factor is loaded in vectors, along which axis, and how many at once.
class DotPlanner {
 public:
  DotPlanner(const CostModel& model, const StagePlan& stage, int vector_side, int column,
             int vectors)
      : model_(model),
        dot_(model.first_root(stage.stage)),
        is_streamed_(tile::find_stream(model.kernel())),
        result_(start_choice(model, stage, vector_side, column, vectors)),
        rows_(row_axes(model, result_)) {}

  std::optional<DotChoice> run() && {
    if (!can_fill_vectors()) return std::nullopt;
    choose_rows();
    choose_scalar_source();
    choose_vector_source(model_, result_.stage.stage.inner, result_);
    choose_scale_copy();
    // A single strip would read its copy only once.
    if (!scales_blocks() && row_count() <= plan().rows && plan().vector_copy &&
        plan().vector_copy->from == column()) {
      plan().vector_copy.reset();
    }
    join_short_axes();
    result_.sweeps = should_sweep();
    choose_depth_blocks(model_, result_);
    choose_scalar_source();  // A block that cuts the windows leaves them less to share.
    choose_outer_rows();
    choose_streamed_loads();
    choose_unpacking(model_, result_);
    choose_pairs(model_, result_);
    choose_squares(model_, result_);
    choose_shared_scalars(model_, result_);
    choose_unrolling();
    add_cost_of_copies(model_, result_);
    if (!plan().streamed.empty()) result_.stage.cost *= imbalance();
    return std::move(result_);
  }

 private:
  DotPlan& plan() { return result_.dot(); }
  [[nodiscard]] int column() const { return result_.column(); }
  [[nodiscard]] double length(int axis) const { return model_.planned_length(axis); }
  [[nodiscard]] int64_t panel_width() const { return result_.stage.width(); }

  [[nodiscard]] bool scales_blocks() const { return dot_.as<inst::Dot>().scales_blocks; }

  [[nodiscard]] bool could_take_squares() const {
    return dot_.as<inst::Dot>().words && !scales_blocks() &&
           std::ranges::any_of(model_.target().dot_instructions, &DotInstruction::takes_squares);
  }

  [[nodiscard]] double row_count() const { return planned_rows(model_, result_); }

  /// One step of a tile. Too few sums wait for each other, and loads compete with the products.
  [[nodiscard]] double step_cost(double rows, double vectors) const {
    constexpr double kLoopOverhead = 1.5;
    if (rows == 0 || vectors == 0) return 0;
    const double each = model_.product_cost(dot_);
    // Each row is a stream of its own through the cache, so it costs more than a vector.
    return std::max({each * rows * vectors, rows + vectors, model_.tuning().simd.sums_in_flight}) +
           (rows / 2) + (vectors / 4) + kLoopOverhead;
  }

  /// For each product, with the strips and the vectors that are left over at the edges.
  [[nodiscard]] double tile_cost(int rows, int vectors) const {
    constexpr double kLeastBusyRows = 3;
    double height = 1;
    for (const std::optional<int> axis : {result_.dot().row_axis, result_.dot().outer_row_axis}) {
      if (axis) height *= length(*axis);
    }
    const double width = length(column());
    const double panels = std::floor(width / (vectors * result_.stage.lanes));
    const double rest = std::ceil(width / result_.stage.lanes) - (panels * vectors);
    const auto strip = [&](double count) {
      return (panels * step_cost(count, vectors)) + step_cost(count, rest);
    };
    // The second-level cache cannot supply a panel as fast as a very low strip would use it.
    const double left = std::fmod(height, rows);
    const double last = left > 0 && height > rows ? std::max(left, kLeastBusyRows) : left;
    return ((std::floor(height / rows) * strip(rows)) + strip(last)) / (height * width);
  }

  /// As many as leave a register for a scalar, and one for a product that is not fused.
  [[nodiscard]] int most_rows() const {
    constexpr int kMostRows = 12;  // Each may take a register for its address.
    const int registers =
        model_.target().vector_registers - (model_.product_cost(dot_) > 1 ? 2 : 1);
    if (could_take_squares()) {  // Two steps of the vectors, and a register for each two rows.
      const int vectors = result_.stage.copies;
      return std::clamp(2 * (registers - (2 * vectors)) / ((2 * vectors) + 1), 1, kMostRows);
    }
    const int per_sum = scales_blocks() ? 2 : 1;  // Of the block, and of all blocks so far.
    return std::clamp(((registers / result_.stage.copies) - 1) / per_sum, 1, kMostRows);
  }

  [[nodiscard]] bool can_fill_vectors() const {
    constexpr int kUsualVectors = 4;
    const StagePlan& stage = result_.stage;
    if ((stage.copies - 1) * stage.lanes >= length(column())) return false;
    // The other stages of a stream take 1, 2 or 4 vectors at once.
    if (is_streamed_) return kUsualVectors % stage.copies == 0;
    return stage.copies <= kUsualVectors || row_count() <= most_rows();
  }

  void choose_rows() {
    StagePlan& stage = result_.stage;
    stage.cost = INFINITY;
    for (int rows = plan().row_axis ? most_rows() : 1; rows > 0; --rows) {
      const double cost = tile_cost(rows, stage.copies);
      if (cost >= stage.cost || (could_take_squares() && rows > 1 && rows % 2 != 0)) continue;
      stage.cost = cost;
      plan().rows = rows;
    }
  }

  void choose_outer_rows() {
    constexpr int64_t kLongestRow = 24;
    const std::optional<Copy>& copy = plan().scalar_copy;
    if (rows_.size() < 2 || plan().row_axis != rows_.last() || !copy || !copy->joins.empty() ||
        rows_.contains(copy->to) || is_streamed_ || scales_blocks()) {
      return;
    }
    const int outer = (rows_ - AxisSet::of(rows_.last())).last();
    const std::vector<tile::Axis>& axes = model_.kernel().axes;
    if (!model_.varying(plan().scalar_factor).contains(outer) ||
        !axes[outer].extent.is_constant() ||
        axes[rows_.last()].extent.as_constant().value_or(kUnboundedAbove) > kLongestRow) {
      return;
    }
    plan().outer_row_axis = outer;
    choose_rows();
  }

  /// With few rows, the time goes to reading a large vector factor. A panel of one that lies along
  /// the columns takes only a sliver from each of its rows, which memory serves slowly.
  [[nodiscard]] bool should_sweep() const {
    constexpr double kFewRows = 32;
    constexpr double kWideRow = 512;
    const DotPlan& dot = result_.dot();
    if (row_count() > kFewRows || length(column()) < kWideRow || !dot.packed.empty()) {
      return false;
    }
    return std::ranges::any_of(model_.computed_for(dot.vector_factor), [&](ValueId id) {
      return model_.kernel()[id].is<inst::Load>() && model_.stride(id, column()) == Expr(1) &&
             model_.bytes(id) > static_cast<double>(model_.tuning().l2_bytes);
    });
  }

  /// Whether the tiles can broadcast the scalar factor from where it is. Reading it across its
  /// rows only pays if that is not repeated for panel after panel.
  [[nodiscard]] bool has_scalars_in_place() const {
    const DotPlan& dot = result_.dot();
    const Instruction& factor = model_.kernel()[dot.scalar_factor];
    if (factor.reduces()) return true;
    if (!factor.is_direct_load() || !factor.conditions.empty()) {
      return false;
    }
    if (dot.row_axis && !coefficient_of(factor.expr, *dot.row_axis)) return false;
    const bool has_one_panel =
        is_streamed_ || length(column()) <= static_cast<double>(panel_width());
    return has_one_panel ||
           coefficient_of(factor.expr, result_.stage.stage.inner.last()) == Expr(1);
  }

  [[nodiscard]] AxisSet whole_depth_axes() const {
    AxisSet axes = result_.stage.stage.inner;
    for (const DotPlan::Block& block : result_.dot().depth_blocks)
      axes = axes - AxisSet::of(block.axis);
    return axes;
  }

  void choose_scalar_source() {
    if (has_scalars_in_place()) return;
    const AxisSet axes = rows_ | result_.stage.stage.inner;
    if (const auto cheapest = cheapest_copy(model_, plan().scalar_factor, axes, std::nullopt)) {
      plan().scalar_copy = cheapest->copy;
      if (!is_streamed_) {
        result_.copied_share = join_windows(model_, rows_, whole_depth_axes(), *plan().scalar_copy);
      }
      result_.scalar_cost = cheapest->cost * result_.copied_share;
    }
  }

  /// Unrolled steps would keep the scalars that their rows share in registers, and spill the sums.
  void choose_unrolling() {
    constexpr int64_t kMostSteps = 4;
    const int axis = result_.stage.stepped_axes().last();
    const int64_t steps = model_.kernel().axes[axis].extent.bounds().max;
    plan().unrolls_steps = steps <= kMostSteps && !overlapping_window(model_, result_, axis);
  }

  void choose_scale_copy() {
    if (!scales_blocks()) return;
    const ValueId scales = dot_.operands[inst::Dot::kScales + 1];
    if (!model_.varying(scales).contains(column())) return;
    const AxisSet axes = result_.stage.stage.inner | AxisSet::of(column());
    plan().scale_copy = cheapest_copy(model_, scales, axes, column()).value().copy;
  }

  void join_short_axes() {
    if (!plan().vector_copy || !plan().packed.empty() || is_streamed_) return;
    const std::optional<PricedCopy> joined =
        copy_from_joined_axes(model_, plan().vector_factor, result_.stage.stage.inner, column());
    if (!joined || joined->cost >= result_.vector_cost) return;
    plan().vector_copy = joined->copy;
    result_.vector_cost = joined->cost;
  }

  void choose_streamed_loads() {
    constexpr double kShareOfScales = 0.25;  // They are read more slowly.
    if (row_count() > plan().rows || plan().vector_copy) return;
    for (const ValueId id : plan().packed) {
      const AxisSet depth = result_.stage.stage.inner;
      if (!model_.varying(id).intersects(depth)) continue;
      const double bytes = model_.tuning().simd.prefetched_bytes_of_panels *
                           (model_.varying(id).includes(depth) ? 1 : kShareOfScales);
      const auto elements = static_cast<int64_t>(8 * bytes) / bit_width(model_.kernel()[id].type);
      plan().streamed.push_back({id, elements});
    }
  }

  /// With a single strip, a task is a panel. This is the share of the busiest core over a fair one.
  [[nodiscard]] double imbalance() const {
    // A small factor does not repay a second thread.
    if (model_.bytes(result_.dot().vector_factor) <=
        static_cast<double>(model_.tuning().l2_bytes) / 4)
      return 1;
    const AxisSet parallel = model_.kernel().parallel_axes();
    const double batch = model_.points(parallel - rows_ - AxisSet::of(column()));
    const auto width = static_cast<double>(panel_width());
    const double cores = model_.tuning().cores;
    const double rounds = std::ceil(batch * std::ceil(length(column()) / width) / cores);
    return rounds * std::min(width, length(column())) * cores / (batch * length(column()));
  }

  const CostModel& model_;
  const Instruction& dot_;
  bool is_streamed_;
  DotChoice result_;
  AxisSet rows_;
};

/// The axes along which only the operand `side` of the dot of `stage` varies.
AxisSet own_axes(const CostModel& model, const tile::Stage& stage, int side) {
  const std::vector<ValueId>& factors = model.first_root(stage).operands;
  return model.varying(factors[side]) - model.varying(factors[1 - side]) - stage.inner;
}

AxisSet shared_axes(const CostModel& model, const tile::Stage& stage) {
  const std::vector<ValueId>& factors = model.first_root(stage).operands;
  return model.varying(factors[0]) & model.varying(factors[1]) & tileable_axes(model.kernel());
}

/// What ranks the choices. Each is planned for a long symbolic axis, but vectors along one that is
/// usually shorter than a vector, such as a batch, would be mostly empty.
double usual_cost(const CostModel& model, const StagePlan& stage) {
  const int column = stage.vector_axis.value();
  const double planned = std::min<double>(model.planned_length(column), stage.lanes);
  return stage.cost * std::max(planned / model.length(column), 1.0);
}

}  // namespace

std::optional<DotChoice> choose_dot(const CostModel& model, const StagePlan& stage, AxisSet columns,
                                    size_t rank) {
  std::vector<DotChoice> choices;
  const bool scales_blocks = model.first_root(stage.stage).as<inst::Dot>().scales_blocks;
  for (const int side : scales_blocks ? std::vector{1} : std::vector{1, 0}) {
    // Of equal choices the first wins, which should be the axis that is nearest in memory.
    std::vector<int> own = (own_axes(model, stage.stage, side) & columns).list();
    std::ranges::reverse(own);
    for (const int column : own) {
      for (const int vectors : {8, 6, 4, 3, 2, 1}) {
        std::optional<DotChoice> choice = DotPlanner(model, stage, side, column, vectors).run();
        if (choice) choices.push_back(*std::move(choice));
      }
      std::optional<DotChoice> in_tiles = choose_tile_registers(model, stage, side, column);
      if (in_tiles) choices.push_back(*std::move(in_tiles));
    }
    if (scales_blocks || tile::find_stream(model.kernel())) continue;
    for (const int column : (shared_axes(model, stage.stage) & columns).list()) {
      std::optional<DotChoice> window = choose_window(model, stage, side, column);
      if (window) choices.push_back(*std::move(window));
    }
  }
  if (choices.empty()) return std::nullopt;
  std::ranges::stable_sort(
      choices, {}, [&](const DotChoice& choice) { return usual_cost(model, choice.stage); });
  return std::move(choices[std::min(rank, choices.size() - 1)]);
}

}  // namespace frit::impl::simd
