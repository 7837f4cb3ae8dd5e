#include "lower/simt/matrix/matmul_plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace frit::impl::simt {
namespace {

using tile::AxisSet;
using tile::ValueId;

constexpr int kLargestSide = 128;
/// The sums of a thread, and twice the elements that it holds while it copies.
constexpr int kMostHeldElements = 144;
constexpr int kMostMatmulThreads = 256;

double blocks_of(const Problem& problem, const MatmulPlan& plan) {
  return problem.points(plan.batch) * plan.rows.tiles(problem) * plan.columns.tiles(problem);
}

/// The parallel axes that only the left factors vary along, and those of only the right ones.
struct Partition {
  AxisSet rows;
  AxisSet columns;
  std::vector<ProductRequest> requests;
};

std::optional<Partition> find_partition(const Problem& problem) {
  const tile::Kernel& kernel = problem.kernel;
  const auto reduces = [&](ValueId id) { return kernel[id].reduces(); };
  AxisSet left;
  AxisSet right;
  Partition partition;
  for (const tile::Stage& stage : problem.stages) {
    const tile::Instruction& root = kernel[stage.roots.front()];
    if (root.is<inst::Store>() && stage.inner.empty()) continue;
    if (!root.is<inst::Dot>() || !stage.kept.empty() ||
        std::ranges::any_of(problem.needed_by(root.operands), reduces)) {
      return std::nullopt;
    }
    std::array operands{root.operands[0], root.operands[1]};
    if (problem.varying[operands[kLeft]].intersects(right - left)) {
      std::swap(operands[0], operands[1]);
    }
    left |= problem.varying[operands[kLeft]] & kernel.parallel_axes();
    right |= problem.varying[operands[kRight]] & kernel.parallel_axes();
    partition.requests.push_back({stage.roots.front(), operands});
  }
  partition.rows = left - right;
  partition.columns = right - left;
  // With less to reuse, each result is as well off as a reduction of its own.
  constexpr double kLeastResults = 64;
  if (partition.rows.empty() || partition.columns.empty() || tile::scatters(kernel) ||
      problem.points(partition.rows | partition.columns) < kLeastResults) {
    return std::nullopt;
  }
  return partition;
}

class MatmulPlanner {
 public:
  MatmulPlanner(const Problem& problem, const Partition& partition)
      : problem_(problem), products_(choose_products(problem, partition.requests)) {
    std::array<std::vector<ValueId>, 2> sides{problem.stages.back().roots,
                                              problem.stages.back().roots};
    for (const Product& product : products_) {
      for (const int side : {kLeft, kRight}) {
        sides.at(side).push_back(product.factors.at(side).value);
      }
      sum_bytes_ += static_cast<int>(byte_size(product.unit.sum));
    }
    outline_.batch = (problem.kernel.parallel_axes() - partition.rows - partition.columns).list();
    outline_.rows.axes = in_memory_order(problem, sides[kLeft], partition.rows);
    outline_.columns.axes = in_memory_order(problem, sides[kRight], partition.columns);
  }

  [[nodiscard]] std::vector<MatmulPlan> run(size_t most) const {
    std::multimap<double, MatmulPlan> candidates;
    for (int rows = kLargestSide; rows >= unit().rows(); rows /= 2) {
      for (int columns = kLargestSide; columns >= unit().columns(); columns /= 2) {
        MatmulPlan plan = outline_;
        plan.rows.tile = rows;
        plan.columns.tile = columns;
        if (share_among_waves(plan, problem_.tuning.simt.sum_registers)) {
          candidates.emplace(estimated_time(plan), plan);
        }
      }
    }
    std::vector<MatmulPlan> fitting;
    for (auto& [time, plan] : candidates) {
      if (fitting.size() == most) break;
      if (std::optional<MatmulPlan> wide = with_wide_waves(plan)) {
        fitting.push_back(*std::move(wide));
      } else if (plan_loops(plan) && plan_epilogue(plan)) {
        fitting.push_back(std::move(plan));
      }
    }
    return fitting;
  }

 private:
  [[nodiscard]] const Unit& unit() const { return products_.front().unit; }

  /// The same tiles for fewer waves, each of which then uses a fragment for more products. Only
  /// asynchronous copies leave the registers for that.
  [[nodiscard]] std::optional<MatmulPlan> with_wide_waves(const MatmulPlan& usual) const {
    MatmulPlan plan = outline_;
    plan.rows.tile = usual.rows.tile;
    plan.columns.tile = usual.columns.tile;
    if (!unit().instruction || is_fp8(unit().types[kLeft]) ||
        !share_among_waves(plan, problem_.tuning.simt.wide_sum_registers) ||
        plan.threads == usual.threads || !plan_loops(plan)) {
      return std::nullopt;
    }
    const bool is_async = std::ranges::all_of(plan.loops, [](const DepthLoop& loop) {
      return std::ranges::all_of(loop.tiles, &TilePlan::is_async);
    });
    return is_async && plan_epilogue(plan) ? std::optional(std::move(plan)) : std::nullopt;
  }

  /// In the time of one product of two elements. Copying an element takes as long as many.
  [[nodiscard]] double estimated_time(const MatmulPlan& plan) const {
    const SimtTuning& rates = problem_.tuning.simt;
    const double copy_cost =
        unit().instruction ? rates.copy_cost_on_matrix_units : rates.copy_cost_on_multiply_adds;
    const double rounds = std::ceil(blocks_of(problem_, plan) / problem_.tuning.cores);
    const double rows = plan.rows.tile;
    const double columns = plan.columns.tile;
    // One or two waves on a core leave most of it idle.
    const double idleness = std::max(
        1.0 * problem_.tuning.simt.busy_waves / (plan.row_waves * plan.column_waves * rounds), 1.0);
    return rounds * idleness * ((rows * columns) + (copy_cost * (rows + columns)));
  }

  /// Halves the longer side of a wave's part, until there are enough waves and the sums fit.
  [[nodiscard]] bool share_among_waves(MatmulPlan& plan, int sum_registers) const {
    const int wave_size = problem_.gpu.wave_size;
    int rows = plan.rows.tile;
    int columns = plan.columns.tile;
    const auto fits = [&] { return rows * columns * sum_bytes_ <= sum_registers * 4 * wave_size; };
    while (plan.row_waves * plan.column_waves < problem_.tuning.simt.busy_waves || !fits()) {
      const bool can_halve_columns = columns > unit().columns();
      if (rows > unit().rows() && (rows > columns || !can_halve_columns)) {
        rows /= 2;
        plan.row_waves *= 2;
      } else if (can_halve_columns) {
        columns /= 2;
        plan.column_waves *= 2;
      } else {
        break;
      }
    }
    plan.threads = plan.row_waves * plan.column_waves * wave_size;
    return fits() && plan.threads <= kMostMatmulThreads;
  }

  [[nodiscard]] bool plan_loops(MatmulPlan& plan) const {
    std::map<AxisSet, DepthLoop> loops;
    for (const Product& product : products_) {
      loops[problem_.kernel[product.dot].inner].products.push_back(product);
    }
    for (auto& [axes, loop] : loops) {
      std::vector<ValueId> factors;
      for (const Product& product : loop.products) {
        for (const Factor& factor : product.factors) factors.push_back(factor.value);
      }
      loop.depth.axes = in_memory_order(problem_, factors, axes);
      // Two blocks on a core hide each other's barriers.
      if (!choose_depth(plan, problem_.gpu.shared_bytes / 2, loop) &&
          !choose_depth(plan, problem_.gpu.shared_bytes, loop)) {
        return false;
      }
      constexpr int kBlockDepth = 512;
      // A matrix unit adds many products at once, and so has far shorter chains.
      if (!unit().instruction && unit().sum == DType::F32 &&
          problem_.points(axes) > 4 * kBlockDepth) {
        loop.steps_per_block = kBlockDepth / loop.depth.tile;
      }
      plan.loops.push_back(std::move(loop));
    }
    return true;
  }

  /// The deepest tiles whose pipeline fits in `budget`.
  [[nodiscard]] bool choose_depth(const MatmulPlan& plan, int64_t budget, DepthLoop& loop) const {
    int least = 4;
    for (const Product& product : loop.products) least = std::max(least, product.unit.depth());
    // Small tiles wait for memory, and so need more of it on the way.
    const bool is_small = plan.rows.tile + plan.columns.tile <= kLargestSide / 2;
    const int line_bytes = (unit().instruction ? 128 : 64) * (is_small ? 4 : 1);
    const int most = std::max(
        least, line_bytes / static_cast<int>(byte_size(loop.products.front().unit.types[kLeft])));
    const int64_t sums = std::ssize(products_) * plan.rows.tile * plan.columns.tile / plan.threads;
    const Expr length = problem_.size(loop.depth.axes);
    for (loop.depth.tile = power_of_two_above(estimate(length), least, most);
         loop.depth.tile >= least; loop.depth.tile /= 2) {
      plan_tiles(plan, loop);
      int64_t staged = 0;
      for (const TilePlan& tile : loop.tiles) staged += tile.staged_elements(plan.threads);
      if (sums + (2 * staged) > kMostHeldElements && loop.depth.tile > least) continue;
      const bool is_one_step = length.bounds().max <= loop.depth.tile;
      const int fewest = is_one_step ? 1 : (loop.depth.tile > 2 * least ? 3 : 2);
      for (loop.stages = is_one_step ? 1 : 4; loop.stages >= fewest; --loop.stages) {
        if (bytes_of(loop) <= budget) return true;
      }
      // A matrix unit gains more from a deep step than it loses by one more barrier.
      const bool is_async = std::ranges::any_of(loop.tiles, &TilePlan::is_async);
      if (is_one_step || is_async || !unit().instruction) continue;
      loop.stages = 2;
      for (TilePlan& tile : loop.tiles) tile.has_one_buffer = true;
      if (bytes_of(loop) <= budget) return true;
    }
    return false;
  }

  void plan_tiles(const MatmulPlan& plan, DepthLoop& loop) const {
    loop.tiles.clear();
    loop.tiles_of.clear();
    for (const Product& product : loop.products) {
      std::array<size_t, 2>& numbers = loop.tiles_of.emplace_back();
      for (const int side : {kLeft, kRight}) {
        const TilePlan tile =
            plan_tile(problem_, product, side, side == kLeft ? plan.rows : plan.columns, loop.depth,
                      plan.threads);
        numbers.at(side) = std::ranges::find(loop.tiles, tile) - loop.tiles.begin();
        if (numbers.at(side) == loop.tiles.size()) loop.tiles.push_back(tile);
      }
    }
  }

  [[nodiscard]] static int64_t bytes_of(const DepthLoop& loop) {
    int64_t bytes = 0;
    for (const TilePlan& tile : loop.tiles) bytes += tile.bytes(loop.stages);
    return bytes;
  }

  [[nodiscard]] bool plan_epilogue(MatmulPlan& plan) const {
    const std::vector<ValueId> values = problem_.needed_by(problem_.stages.back().roots);
    const auto grain_along = [&](const Dimension& dimension) {
      Grain grain = find_grain(problem_, values, AxisSet::of(dimension.axes.back()));
      grain.width = std::min({grain.width, problem_.alignment(dimension.axes), 8});
      return grain;
    };
    const Grain along_rows = grain_along(plan.rows);
    const Grain along_columns = grain_along(plan.columns);
    Epilogue& epilogue = plan.epilogue;
    epilogue.is_along_rows = along_rows.bytes > along_columns.bytes;
    epilogue.width = (epilogue.is_along_rows ? along_rows : along_columns).width;
    constexpr double kMostCostOfMany = 64;
    epilogue.copies = (problem_.cost(values) <= kMostCostOfMany ? 16 : 8) / epilogue.width;

    int64_t budget = problem_.gpu.shared_bytes / 4;
    for (const DepthLoop& loop : plan.loops) budget = std::max(budget, bytes_of(loop));
    for (;; epilogue.passes *= 2) {
      const int rows = plan.rows.tile / epilogue.passes;
      const int lines = epilogue.is_along_rows ? plan.columns.tile : rows;
      const Bits& bits = epilogue.is_along_rows ? unit().sums.major : unit().sums.minor;
      epilogue.pitch =
          padded_pitch(bits, unit().sum, rows * plan.columns.tile / lines, kGpuAccessBytes);
      const int64_t bytes = int64_t{lines} * epilogue.pitch * sum_bytes_;
      if (bytes <= budget || epilogue.passes == plan.row_waves) {
        return bytes <= problem_.gpu.shared_bytes;
      }
    }
  }

  const Problem& problem_;
  std::vector<Product> products_;
  int sum_bytes_ = 0;  ///< Of one result of all the products.
  MatmulPlan outline_;
};

}  // namespace

std::vector<MatmulPlan> plan_matmul(const Problem& problem, size_t most) {
  const std::optional<Partition> partition = find_partition(problem);
  return partition ? MatmulPlanner(problem, *partition).run(most) : std::vector<MatmulPlan>();
}

std::string to_string(const MatmulPlan& plan) {
  std::string text = fmt::format("  matmul: tiles of {} x {} for {} x {} waves\n", plan.rows.tile,
                                 plan.columns.tile, plan.row_waves, plan.column_waves);
  for (const DepthLoop& loop : plan.loops) {
    text += fmt::format("  loop: {} deep, {} stages\n", loop.depth.tile, loop.stages);
    if (loop.steps_per_block > 0) {
      text += fmt::format("    sums in blocks of {} steps\n", loop.steps_per_block);
    }
    for (const Product& product : loop.products) {
      text += fmt::format("    %{} by {}\n", product.dot, product.unit);
    }
    for (const TilePlan& tile : loop.tiles) text += fmt::format("    {}\n", tile);
  }
  const Epilogue& epilogue = plan.epilogue;
  return text + fmt::format("  epilogue: {} passes, {} x {} along the {}\n", epilogue.passes,
                            epilogue.copies, epilogue.width,
                            epilogue.is_along_rows ? "rows" : "columns");
}

}  // namespace frit::impl::simt
