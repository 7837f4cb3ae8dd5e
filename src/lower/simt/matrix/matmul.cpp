// Lowers a kernel by a `MatmulPlan`.
#include <algorithm>
#include <deque>

#include "lower/simt/matrix/matmul_plan.hpp"
#include "lower/simt/matrix/pipeline.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using lane::Values;

/// Blocks that run together take this many tiles of rows, so that the cache holds their factors.
constexpr int kGroupedRows = 8;

class MatmulLowering {
 public:
  MatmulLowering(const Problem& problem, const MatmulPlan& plan)
      : plan_(plan),
        batch_(problem.kernel, plan.batch),
        rows_(problem.kernel, plan.rows.axes),
        columns_(problem.kernel, plan.columns.axes),
        row_tiles_(ceil_div(rows_.size(), plan.rows.tile)),
        column_tiles_(ceil_div(columns_.size(), plan.columns.tile)),
        thread_(problem, plan.threads, batch_.size() * row_tiles_ * column_tiles_),
        indices_(thread_.indices()) {}

  Lowered run() && {
    locate_block();
    const int wave_size = thread_.problem().gpu.wave_size;
    row_wave_ = thread_.digit(int64_t{wave_size} * plan_.column_waves, plan_.row_waves);
    const int rows = plan_.rows.tile / plan_.row_waves;
    const int columns = plan_.columns.tile / plan_.column_waves;
    wave_ = {rows / plan_.unit().rows(), columns / plan_.unit().columns(), row_wave_ * rows,
             thread_.digit(wave_size, plan_.column_waves) * columns};
    for (const DepthLoop& loop : plan_.loops) {
      run_loop(loop);
      thread_.shared().recycle();
    }
    run_epilogue();
    return std::move(thread_).finish();
  }

 private:
  struct Result {
    tile::ValueId dot = 0;
    Values sums;  ///< At the wave's cells.
  };

  void locate_block() {
    const Expr tiles = row_tiles_ * column_tiles_;
    base_ = batch_.at(indices_, thread_.origin(),
                      indices_.name(floor_div(thread_.block(), tiles), batch_.size()));
    const Expr number = indices_.name(floor_mod(thread_.block(), tiles), tiles);
    const Expr per_group = column_tiles_ * kGroupedRows;
    const Expr first_row = floor_div(number, per_group) * kGroupedRows;
    const Expr height = min(row_tiles_ - first_row, kGroupedRows);
    const Expr in_group = floor_mod(number, per_group);
    first_row_ =
        indices_.pin(first_row + floor_mod(in_group, height), row_tiles_) * plan_.rows.tile;
    first_column_ = indices_.pin(floor_div(in_group, height), column_tiles_) * plan_.columns.tile;
  }

  void run_loop(const DepthLoop& loop) {
    const Expr steps = ceil_div(Space(thread_.kernel(), loop.depth.axes).size(), loop.depth.tile);
    Pipeline pipeline{.stages = loop.stages, .end = steps, .extent = steps};
    std::deque<SharedTile> tiles;
    for (const TilePlan& tile : loop.tiles) {
      pipeline.tracks.push_back({&tiles.emplace_back(thread_, tile, base_, loop.stages),
                                 {tile.side == kLeft ? first_row_ : first_column_, 0},
                                 {0, loop.depth.tile}});
    }
    Values zeros;
    for (const Product& product : loop.products) {
      std::ranges::copy(wave_.zeros(thread_.builder(), product.unit), std::back_inserter(zeros));
    }
    const auto part_of = [&](const Values& all, size_t product) {
      const size_t count = all.size() / loop.products.size();
      const auto part = std::span(all).subspan(product * count, count);
      return Values(part.begin(), part.end());
    };
    const auto multiply_tiles = [&](const Expr& step, const Values& before) {
      Values after;
      for (size_t product = 0; product < loop.products.size(); ++product) {
        const auto [left, right] = loop.tiles_of[product];
        const Values sums =
            multiply(thread_, loop.products[product].unit, loop.depth.tile,
                     fragments_of(tiles[left], step, wave_),
                     fragments_of(tiles[right], step, wave_), part_of(before, product));
        after.insert(after.end(), sums.begin(), sums.end());
      }
      return after;
    };
    const Values sums = loop.steps_per_block == 0
                            ? run_pipeline(thread_, pipeline, zeros, multiply_tiles)
                            : sum_in_blocks(pipeline, loop.steps_per_block, zeros, multiply_tiles);
    for (size_t product = 0; product < loop.products.size(); ++product) {
      results_.push_back({loop.products[product].dot, elements_of(part_of(sums, product))});
    }
  }

  /// The loop carries the sums of the current block, and then the totals of the earlier ones.
  Values sum_in_blocks(const Pipeline& pipeline, int steps, const Values& zeros,
                       const Indices::LoopBody& add_step) {
    const auto joined = [](Values first, std::span<const lane::Value> second) {
      first.insert(first.end(), second.begin(), second.end());
      return first;
    };
    const auto totals_of = [&](const Values& carried) {
      Values totals;
      for (size_t at = 0; at < zeros.size(); ++at) {
        totals.push_back(add_elements(carried[at], carried[zeros.size() + at]));
      }
      return totals;
    };
    const auto run_step = [&](const Expr& step, const Values& carried) {
      const auto middle = carried.begin() + std::ssize(zeros);
      const Values next =
          joined(add_step(step, {carried.begin(), middle}), {middle, carried.end()});
      const lane::Value ends_block = indices_.holds(Conditions{floor_mod(step, steps) + 1 - steps});
      return thread_.builder().when(ends_block, next,
                                    [&] { return joined(zeros, totals_of(next)); });
    };
    return totals_of(run_pipeline(thread_, pipeline, joined(zeros, zeros), run_step));
  }

  [[nodiscard]] int rows_per_pass() const { return plan_.rows.tile / plan_.epilogue.passes; }

  /// Of a cell of one pass.
  [[nodiscard]] Expr offset_of(const Cell& cell) const {
    const int pitch = plan_.epilogue.pitch;
    return plan_.epilogue.is_along_rows ? (cell.depth * pitch) + cell.outer
                                        : (cell.outer * pitch) + cell.depth;
  }

  /// Through shared memory, each thread gets neighbours that it can store at once, and the
  /// epilogue's code is a loop rather than a copy for each sum.
  void run_epilogue() {
    const Epilogue& epilogue = plan_.epilogue;
    const int lines = epilogue.is_along_rows ? plan_.columns.tile : rows_per_pass();
    std::vector<Region> planes;
    for (const Result& result : results_) {
      planes.push_back(thread_.shared().allocate(thread_.kernel()[result.dot].type,
                                                 int64_t{lines} * epilogue.pitch));
    }
    const int pieces = rows_per_pass() * plan_.columns.tile / epilogue.width;
    const int copies = std::clamp(pieces / plan_.threads, 1, epilogue.copies);
    indices_.loop(epilogue.passes, {}, [&](const Expr& pass, const Values& /*carried*/) {
      publish(pass, planes);
      thread_.builder().barrier();
      indices_.loop(ceil_div(pieces, int64_t{plan_.threads} * copies), {},
                    [&](const Expr& step, const Values& /*carried*/) {
                      finish_pieces(pass, step * copies, copies, planes);
                      return Values{};
                    });
      if (epilogue.passes > 1) thread_.builder().barrier();
      return Values{};
    });
  }

  void publish(const Expr& pass, std::span<Region> planes) {
    const int waves = plan_.row_waves / plan_.epilogue.passes;
    const Expr own_pass = indices_.name(floor_div(row_wave_, waves), plan_.epilogue.passes);
    WaveTile part = wave_;
    part.first_row =
        indices_.name(floor_mod(row_wave_, waves), waves) * (plan_.rows.tile / plan_.row_waves);
    std::vector<Access> cells;
    for (const Cell& cell : part.cells(thread_, plan_.unit())) cells.push_back({offset_of(cell)});
    indices_.when(Conditions{own_pass - pass, pass - own_pass}, [&] {
      for (size_t number = 0; number < planes.size(); ++number) {
        planes[number].store(indices_, cells, results_[number].sums);
      }
    });
  }

  /// Stores `count` pieces of each thread, from the round `first` on.
  void finish_pieces(const Expr& pass, const Expr& first, int count, std::span<Region> planes) {
    const Epilogue& epilogue = plan_.epilogue;
    const int length = epilogue.is_along_rows ? rows_per_pass() : plan_.columns.tile;
    const int lines = rows_per_pass() * plan_.columns.tile / length;
    const int per_line = length / epilogue.width;
    Points points;
    std::vector<Access> cells;
    for (int copy = 0; copy < count; ++copy) {
      const Expr piece = ((first + copy) * plan_.threads) + thread_.number();
      const Expr line = floor_div(piece, per_line);
      for (int element = 0; element < epilogue.width; ++element) {
        Cell cell{line, (floor_mod(piece, per_line) * epilogue.width) + element};
        if (epilogue.is_along_rows) std::swap(cell.outer, cell.depth);
        cells.push_back({offset_of(cell), {lines - 1 - line}});
        Point point = base_;
        point.conditions = cells.back().conditions;
        point = rows_.at(indices_, point, first_row_ + (pass * rows_per_pass()) + cell.outer);
        points.push_back(columns_.at(indices_, point, first_column_ + cell.depth));
      }
    }
    for (size_t number = 0; number < planes.size(); ++number) {
      thread_.define(results_[number].dot, points, planes[number].load(indices_, cells));
    }
    thread_.store(thread_.problem().stages.back().roots, points);
  }

  const MatmulPlan& plan_;
  Space batch_;
  Space rows_;
  Space columns_;
  Expr row_tiles_;
  Expr column_tiles_;
  Thread thread_;
  Indices& indices_;

  Point base_;
  Expr first_row_;
  Expr first_column_;
  Expr row_wave_;
  WaveTile wave_;
  std::vector<Result> results_;
};

}  // namespace

Lowered lower_matmul(const Problem& problem, const MatmulPlan& plan) {
  return MatmulLowering(problem, plan).run();
}

}  // namespace frit::impl::simt
