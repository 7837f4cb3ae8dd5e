#include "lower/simd/plan_dot.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <ranges>

#include "lower/simd/plan_copy.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Opcode;
using tile::ValueId;

int64_t knob(const char* name, int64_t fallback) {      // KNOB
  const char* text = std::getenv(name);                 // KNOB
  return text == nullptr ? fallback : std::atoi(text);  // KNOB
}  // KNOB

/// About how many rows or columns of a task share one copy of a factor.
constexpr double kTileSide = 256;

/// The length that a dot is planned for. A small hint must not ruin the larger sizes.
double planned_length(const CostModel& model, int axis) {
  constexpr int64_t kShortestSymbolic = 64;
  const int64_t most = model.kernel().axes[axis].extent.bounds().max;
  return std::max(model.length(axis), static_cast<double>(std::min(most, kShortestSymbolic)));
}

double planned_points(const CostModel& model, AxisSet axes) {
  double points = 1;
  for (const int axis : axes.list()) points *= planned_length(model, axis);
  return points;
}

/// Cuts `length` into equal parts of at most about `most`, and gives their length.
int64_t balanced(double length, double most, int64_t multiple) {
  const double parts = std::ceil(length / std::max(most, 1.0));
  const auto part = static_cast<int64_t>(std::ceil(length / parts));
  return parts > 1 ? round_up(part, multiple) : part;
}

/// A way to run a dot, and its cost in instructions for each product.
struct Candidate {
  StagePlan stage;
  double scalar_cost = 0;  ///< Of copying one element of each factor.
  double vector_cost = 0;
  bool sweeps = false;  ///< It reads the vector factor in long runs, a few rows of it at a time.
};

/// Plans one dot, given which factor is loaded in vectors, along which axis, and how many at once.
class DotPlanner {
 public:
  DotPlanner(const CostModel& model, const StagePlan& stage, int vector_side, int column,
             int vectors)
      : model_(model), dot_(model.kernel()[stage.stage.roots.front()]), result_{stage} {
    result_.stage.vector_axis = column;
    result_.stage.copies = vectors;
    result_.stage.lanes =
        std::min(static_cast<int>(model.target().vector_bytes / byte_size(dot_.type)),
                 model.lanes({}, column));
    DotPlan& plan = result_.stage.dot.emplace();
    plan.vector_factor = dot_.operands[vector_side];
    plan.scalar_factor = dot_.operands[1 - vector_side];
    rows_ = (model.kernel().parallel_axes() | stage.stage.kept) - model.varying(plan.vector_factor);
    const AxisSet own_rows = rows_ & model.varying(plan.scalar_factor);
    if (!own_rows.empty()) plan.row_axis = own_rows.list().back();
  }

  std::optional<Candidate> run() && {
    if (!can_fill_vectors()) return std::nullopt;
    choose_rows();
    choose_scalar_source();
    choose_vector_source();
    result_.sweeps = should_sweep();
    choose_depth_blocks();
    choose_packed_width();
    result_.stage.cost += (result_.scalar_cost / std::min(length(column()), kTileSide)) +
                          (result_.vector_cost / std::min(row_count(), kTileSide)) +
                          cost_of_turning_result();
    return std::move(result_);
  }

 private:
  DotPlan& plan() { return result_.stage.dot.value(); }
  [[nodiscard]] int column() const { return result_.stage.vector_axis.value(); }
  [[nodiscard]] double length(int axis) const { return planned_length(model_, axis); }
  [[nodiscard]] double row_count() const { return planned_points(model_, rows_); }
  [[nodiscard]] int64_t panel_width() const {
    return int64_t{result_.stage.lanes} * result_.stage.copies;
  }

  /// One step of a tile. Too few sums wait for each other, and loads compete with the products.
  [[nodiscard]] double step_cost(double rows, double vectors) const {
    constexpr double kSumsInFlight = 8;
    constexpr double kLoopOverhead = 1.5;
    if (rows == 0 || vectors == 0) return 0;
    const double each = model_.product_cost(dot_);
    // Each row is a stream of its own through the first-level cache, so it costs more than a
    // vector.
    return std::max({each * rows * vectors, rows + vectors, kSumsInFlight}) + (rows / 2) +
           (vectors / 4) + kLoopOverhead;
  }

  /// For each product, with the strips and the vectors that are left over at the edges.
  [[nodiscard]] double tile_cost(std::optional<int> row_axis, int rows, int vectors) const {
    const double height = row_axis ? length(*row_axis) : 1;
    const double width = length(column());
    const double panels = std::floor(width / (vectors * result_.stage.lanes));
    const double rest = std::ceil(width / result_.stage.lanes) - (panels * vectors);
    const auto strip = [&](double count) {
      return (panels * step_cost(count, vectors)) + step_cost(count, rest);
    };
    return ((std::floor(height / rows) * strip(rows)) + strip(std::fmod(height, rows))) /
           (height * width);
  }

  /// As many as leave a register for a scalar, and one for a product that is not fused.
  [[nodiscard]] int most_rows() const {
    constexpr int kMostRows = 12;  // Each may take a register for its address.
    const int registers =
        model_.target().vector_registers - (model_.product_cost(dot_) > 1 ? 2 : 1);
    return std::clamp((registers / result_.stage.copies) - 1, 1, kMostRows);
  }

  [[nodiscard]] bool can_fill_vectors() const {
    constexpr int kUsualVectors = 4;
    const StagePlan& stage = result_.stage;
    if (knob("NV", stage.copies) != stage.copies) return false;  // KNOB
    if ((stage.copies - 1) * stage.lanes >= length(column())) return false;
    // The other stages of a stream take 1, 2 or 4 vectors at once.
    if (tile::find_stream(model_.kernel())) return kUsualVectors % stage.copies == 0;
    return stage.copies <= kUsualVectors || row_count() <= most_rows();
  }

  void choose_rows() {
    StagePlan& stage = result_.stage;
    stage.cost = INFINITY;
    for (int rows = plan().row_axis ? most_rows() : 1; rows > 0; --rows) {
      const double cost = tile_cost(plan().row_axis, rows, stage.copies);
      if (cost >= stage.cost) continue;
      stage.cost = cost;
      plan().rows = rows;
    }
  }

  /// With few rows, the time goes to reading a large vector factor. A panel of one that lies along
  /// the columns takes only a sliver from each of its rows, which memory serves slowly.
  [[nodiscard]] bool should_sweep() const {
    constexpr double kFewRows = 32;
    constexpr double kWideRow = 512;
    const DotPlan& dot = result_.stage.dot.value();
    if (row_count() > kFewRows || length(column()) < kWideRow || !dot.packed_loads.empty())
      return false;
    return std::ranges::any_of(model_.computed_for(dot.vector_factor), [&](ValueId id) {
      return model_.kernel()[id].opcode == Opcode::Load && model_.stride(id, column()) == Expr(1) &&
             model_.bytes(id) > static_cast<double>(model_.target().l2_bytes);
    });
  }

  /// A panel of one block stays in the cache for all the strips. Inner axes are taken whole while
  /// they fit, the next is cut, and the rest run one coordinate at a time.
  void choose_depth_blocks() {
    constexpr int64_t kWholeVectors = 16;
    constexpr double kSweptRows = 8;
    const auto panel_bytes = static_cast<double>(model_.target().l2_bytes) / 8;
    double room = panel_bytes / static_cast<double>(byte_size(dot_.type, panel_width()));
    if (plan().scalar_copy) room /= 2;  // Its block has to stay in the cache too.
    if (result_.sweeps) room = kSweptRows;
    room = static_cast<double>(knob("KC", static_cast<int64_t>(room)));  // KNOB
    if (!result_.stage.stage.kept.empty() && tile::find_stream(model_.kernel())) return;
    const std::vector<int> axes = result_.stage.stage.inner.list();
    for (const int axis : std::views::reverse(axes)) {
      const Expr& extent = model_.kernel().axes[axis].extent;
      const auto most = static_cast<double>(extent.bounds().max);
      if (most <= room) {
        room /= most;
        continue;
      }
      const int64_t multiple = room >= 4 * kWholeVectors ? kWholeVectors : 1;
      const int64_t block = extent.is_constant() ? balanced(most, room, multiple)
                                                 : round_up(std::max<int64_t>(room, 1), multiple);
      plan().depth_blocks.insert(plan().depth_blocks.begin(), {axis, block});
      room = 0;
    }
  }

  void choose_scalar_source() {
    const Instruction& factor = model_.kernel()[plan().scalar_factor];
    const int depth = result_.stage.stage.inner.list().back();
    if (factor.opcode == Opcode::Load && factor.operands.empty() && factor.conditions.empty() &&
        (!plan().row_axis || coefficient_of(factor.expr, *plan().row_axis)) &&
        knob("PACKA", 0) == 0 &&  // KNOB
        (coefficient_of(factor.expr, depth) == Expr(1) || length(column()) <= panel_width() ||
         tile::find_stream(model_.kernel()))) {
      return;
    }
    const AxisSet axes = rows_ | result_.stage.stage.inner;
    if (const auto cheapest = cheapest_copy(model_, plan().scalar_factor, axes, std::nullopt)) {
      if (factor.reduces()) return;
      plan().scalar_copy = cheapest->copy;
      result_.scalar_cost = cheapest->cost;
    }
  }

  /// Whether `id` loads a constant that takes little more room in panels than it does now.
  [[nodiscard]] bool can_pack(ValueId id) const {
    constexpr double kMostGrowth = 1.125;
    constexpr double kSlackElements = 4096;
    const Instruction& load = model_.kernel()[id];
    if (load.opcode != Opcode::Load || !load.operands.empty() || !model_.is_static(id))
      return false;
    if (!model_.varying(id).contains(column()) || panel_width() * bit_width(load.type) % 8 != 0)
      return false;
    const double padded = std::ceil(length(column()) / static_cast<double>(panel_width())) *
                          static_cast<double>(panel_width());
    const double elements = model_.points(model_.varying(id)) / length(column()) * padded;
    const std::optional<int64_t> now = model_.constant_elements(load.number);
    return now && elements <= (kMostGrowth * static_cast<double>(*now)) + kSlackElements;
  }

  void choose_vector_source() {
    const ValueId factor = plan().vector_factor;
    const int lanes = result_.stage.lanes;
    double in_place = 0;
    for (const ValueId id : model_.computed_for(factor)) {
      if (can_pack(id)) plan().packed_loads.push_back(id);
      in_place += can_pack(id) ? 1 : model_.vector_work({&id, 1}, column(), lanes);
    }
    const bool is_ready =
        model_.kernel()[factor].reduces() || std::ranges::count(plan().packed_loads, factor) > 0;
    if (is_ready) return;
    PricedCopy cheapest =
        cheapest_copy(model_, factor, result_.stage.stage.inner | AxisSet::of(column()), column())
            .value();
    if (const double straight = (in_place + 1) / lanes; straight <= cheapest.cost) {
      cheapest = {{factor, column(), column(), lanes, result_.stage.copies}, straight};
    } else {
      plan().packed_loads.clear();
    }
    result_.vector_cost = cheapest.cost;
    // A single strip would read its copy only once.
    const bool is_single_strip = row_count() <= plan().rows;
    if (!is_single_strip || cheapest.copy.from != column()) plan().vector_copy = cheapest.copy;
  }

  /// A single strip waits for memory, so each cache line of its step gets a stream of its own.
  void choose_packed_width() {
    plan().packed_width = panel_width();
    if (row_count() > plan().rows || plan().vector_copy || knob("MS", 1) == 0) return;  // KNOB
    for (const ValueId id : plan().packed_loads) {
      const int64_t per_line =
          8 * model_.target().cache_line_bytes / bit_width(model_.kernel()[id].type);
      const bool divides = per_line % result_.stage.lanes == 0 && panel_width() % per_line == 0;
      if (divides && model_.varying(id).includes(result_.stage.stage.inner))
        plan().packed_width = per_line;
    }
  }

  /// A result that no store writes along the columns is transposed first.
  [[nodiscard]] double cost_of_turning_result() const {
    constexpr double kTurning = 0.75;
    const tile::Kernel& kernel = model_.kernel();
    for (ValueId id = 0; id < kernel.values.size(); ++id) {
      if (kernel[id].opcode == Opcode::Store && model_.stride(id, column()) == Expr(1)) return 0;
    }
    return kTurning / model_.points(result_.stage.stage.inner);
  }

  const CostModel& model_;
  const Instruction& dot_;
  Candidate result_;
  AxisSet rows_;
};

/// The axes along which only the operand `side` of the dot of `stage` varies.
AxisSet own_axes(const CostModel& model, const tile::Stage& stage, int side) {
  const std::vector<ValueId>& factors = model.kernel()[stage.roots.front()].operands;
  return model.varying(factors[side]) - model.varying(factors[1 - side]) - stage.inner;
}

/// The cheapest plan with vectors along one of `columns`.
std::optional<Candidate> best_candidate(const CostModel& model, const StagePlan& stage,
                                        AxisSet columns) {
  std::optional<Candidate> best;
  for (const int side : {1, 0}) {
    for (const int column : (own_axes(model, stage.stage, side) & columns).list()) {
      for (const int vectors : {8, 4, 3, 2, 1}) {
        std::optional<Candidate> candidate = DotPlanner(model, stage, side, column, vectors).run();
        if (candidate && (!best || candidate->stage.cost < best->stage.cost))
          best = std::move(candidate);
      }
    }
  }
  return best;
}

/// Whether `candidate` beats summing its products as any other reduction.
bool beats_plain_loops(const CostModel& model, const Candidate& candidate) {
  const tile::Stage& stage = candidate.stage.stage;
  return std::ranges::all_of((model.kernel().parallel_axes() | stage.axes()).list(), [&](int axis) {
    return candidate.stage.cost < model.cost_per_element(stage, axis);
  });
}

/// Chooses how many rows and columns a task takes: enough that fetching and copying the factors
/// pays, few enough that they stay in the cache, and so that the cores get equal shares.
class TileChooser {
 public:
  TileChooser(const CostModel& model, const Candidate& dot, int dots)
      : model_(model), dot_(dot), plan_(dot.stage.dot.value()), dots_(dots) {
    depth_ = model.points(dot.stage.stage.inner);
    block_ = depth_;
    for (const auto& [axis, length] : plan_.depth_blocks) {
      block_ *= static_cast<double>(length) / model.length(axis);
    }
  }

  [[nodiscard]] std::vector<int64_t> best() const {
    std::vector<int64_t> best = tile_for(1, 1);
    for (const double rows : {8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512}) {
      for (const double panels : {1, 2, 3, 4, 6, 8, 16, 32}) {
        if (panels > 1 && plan_.packed_width < dot_.stage.lanes * dot_.stage.copies) continue;
        if (knob("MC", rows) != rows || knob("NP", panels) != panels) continue;  // KNOB
        std::vector<int64_t> tile = tile_for(rows, panels);
        if (time(tile) < time(best)) best = std::move(tile);
      }
    }
    return best;
  }

 private:
  [[nodiscard]] std::vector<int64_t> tile_for(double rows, double panels) const {
    const tile::Kernel& kernel = model_.kernel();
    std::vector<int64_t> tile(kernel.axes.size(), 1);
    const int column = dot_.stage.vector_axis.value();
    const int64_t width = int64_t{dot_.stage.lanes} * dot_.stage.copies;
    tile[column] = round_up(
        balanced(planned_length(model_, column), panels * static_cast<double>(width), width),
        width);
    const std::vector<int> axes =
        (kernel.parallel_axes() - model_.varying(plan_.vector_factor)).list();
    for (const int axis : std::views::reverse(axes)) {
      const int64_t strip = axis == plan_.row_axis ? plan_.rows : 1;
      const double length = planned_length(model_, axis);
      const bool may_be_longer =
          static_cast<double>(kernel.axes[axis].extent.bounds().max) > length;
      tile[axis] = may_be_longer ? round_up(std::max<int64_t>(rows, 1), strip)
                                 : balanced(length, rows, strip);
      rows /= static_cast<double>(tile[axis]);
    }
    return tile;
  }

  /// In instructions, on the busiest core.
  [[nodiscard]] double time(std::span<const int64_t> tile) const {
    // For one element from the shared cache, while a copy waits for it or while products run.
    constexpr double kFetch = 0.6;
    constexpr double kPrefetch = 0.15;
    constexpr double kRunStart = 200;
    constexpr double kTaskOverhead = 500;
    const int column = dot_.stage.vector_axis.value();
    double tasks = 1;
    double rows = 1;
    double columns = planned_length(model_, column);
    double most_rows = 1;
    for (const int axis : model_.kernel().parallel_axes().list()) {
      const double length = planned_length(model_, axis);
      const double taken = std::min(length, static_cast<double>(tile[axis]));
      tasks *= std::ceil(length / taken);
      if (axis == column) {
        columns = taken;
      } else {
        rows *= taken;
        most_rows *= static_cast<double>(tile[axis]);
      }
    }
    const double width = dot_.stage.lanes * dot_.stage.copies;
    const double copied = plan_.scalar_copy ? most_rows * block_ : 0;
    const double held = (most_rows * dots_ * columns) + (2 * block_ * width);
    const double room = 0.75 * static_cast<double>(model_.target().l2_bytes) /
                        static_cast<double>(model_.target().vector_bytes) * dot_.stage.lanes;
    if (held + copied > room && rows > plan_.rows && knob("MC", 0) == 0) return INFINITY;  // KNOB
    const double passes = held + (rows * block_) > room ? columns / width : 1 / dots_;
    const double each_row = plan_.scalar_copy ? dot_.scalar_cost + kFetch : kPrefetch * passes;
    const double each_column =
        plan_.vector_copy ? dot_.vector_cost + (1.5 * kFetch) : 2 * kPrefetch;
    const double step = (rows * columns / dot_.stage.lanes) + (rows * each_row) +
                        (columns * each_column) + (dot_.sweeps ? kRunStart : 0);
    return std::ceil(tasks / model_.target().cores) * ((depth_ * step) + kTaskOverhead);
  }

  const CostModel& model_;
  const Candidate& dot_;
  const DotPlan& plan_;
  double dots_;
  double depth_;
  double block_;
};

/// The strips of one panel share the work of prefetching the next, evenly, so that memory is never
/// idle and never holds up the products.
void choose_prefetches(const CostModel& model, const Plan& plan, StagePlan& stage) {
  constexpr double kLinesAtOnce = 4;
  DotPlan& dot = stage.dot.value();
  if (dot.packed_width < int64_t{stage.lanes} * stage.copies) return;
  const Instruction& scalar = model.kernel()[dot.scalar_factor];
  // Keys and values are far away only for the first tile of queries that reads them.
  if (plan.stream && model.length(*stage.vector_axis) > 2.0 * stage.lanes * stage.copies) return;
  const int depth = stage.stage.inner.list().back();
  const auto line_bytes = static_cast<double>(model.target().cache_line_bytes);
  double longest_chunk = line_bytes / static_cast<double>(byte_size(scalar.type));
  dot.prefetches_rows =
      dot.row_axis && !dot.scalar_copy && scalar.opcode == Opcode::Load &&
      knob("PA", 1) == 1 &&  // KNOB
      coefficient_of(scalar.expr, depth) == Expr(1) &&
      model.bytes(dot.scalar_factor) > static_cast<double>(model.target().l2_bytes) / 2;
  if (dot.prefetches_rows) dot.chunk = static_cast<int64_t>(longest_chunk);

  const auto is_panel = [&](ValueId id) { return model.varying(id).includes(stage.stage.inner); };
  const auto load = std::ranges::find_if(dot.packed_loads, is_panel);
  if (load == dot.packed_loads.end() || knob("PF", 1) == 0) return;  // KNOB
  double strips = 1;
  for (const int axis : (plan.looped - model.varying(dot.vector_factor)).list()) {
    const double length = std::min(model.length(axis), static_cast<double>(plan.tile[axis]));
    strips *= axis == dot.row_axis ? std::ceil(length / dot.rows) : length;
  }
  const double step_bytes =
      stage.lanes * stage.copies * bit_width(model.kernel()[*load].type) / 8.0;
  const double lines_per_step = step_bytes / line_bytes / strips;
  if (!dot.prefetches_rows) {
    longest_chunk = std::clamp(kLinesAtOnce / lines_per_step, 1.0, 2 * longest_chunk);
    dot.chunk = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(longest_chunk)));
  }
  const double steps = std::min(static_cast<double>(dot.chunk), model.length(depth));
  dot.prefetch = {*load, static_cast<int64_t>(std::ceil(lines_per_step * steps))};
}

/// Makes the tile of `plan` hold what the loops of `stage` need.
void fit_tile(const CostModel& model, const StagePlan& stage, Plan& plan) {
  const DotPlan& dot = stage.dot.value();
  const int column = stage.vector_axis.value();
  plan.tile[column] = std::lcm(plan.tile[column], int64_t{stage.lanes} * stage.copies);
  AxisSet axes = AxisSet::of(column);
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
  AxisSet queries = model.varying(kernel[stream.maximum].operands.front()) & kernel.parallel_axes();
  for (const ValueId total : stream.totals) {
    for (const ValueId factor : kernel[total].operands) {
      const std::vector<ValueId> values = tile::cone(kernel, {&factor, 1});
      if (std::ranges::count(values, stream.maximum) == 0)
        queries = queries - model.varying(factor);
    }
  }
  const std::vector<int> axes = queries.list();
  if (axes.empty()) return {};
  return AxisSet::of(
      std::ranges::max(axes, {}, [&](int axis) { return planned_length(model, axis); }));
}

}  // namespace

void plan_dots(const CostModel& model, Plan& plan) {
  const tile::Kernel& kernel = model.kernel();
  const auto has_window = [](const tile::Axis& axis) { return axis.window.has_value(); };
  if (std::ranges::any_of(kernel.axes, has_window)) return;
  std::optional<Candidate> first;
  int dots = 0;
  for (StagePlan& stage : plan.stages) {
    if (kernel[stage.stage.roots.front()].opcode != Opcode::Dot) continue;
    // With a query in each lane, attention copies neither keys nor values, and no lanes meet.
    const AxisSet columns = plan.stream ? query_axis(model, plan.stream->parts)
                                        : kernel.parallel_axes() | stage.stage.kept;
    std::optional<Candidate> best = best_candidate(model, stage, columns);
    if (!best || (!plan.stream && !beats_plain_loops(model, *best))) continue;
    stage = best->stage;
    if (dots++ == 0) first = std::move(best);
  }
  if (!first) return;
  plan.tile = plan.stream ? std::vector<int64_t>(kernel.axes.size(), 1)
                          : TileChooser(model, *first, dots).best();
  for (const StagePlan& stage : plan.stages) {
    if (stage.dot) fit_tile(model, stage, plan);
  }
  for (StagePlan& stage : plan.stages) {
    if (stage.dot) choose_prefetches(model, plan, stage);
  }
}

}  // namespace frit::impl::simd
