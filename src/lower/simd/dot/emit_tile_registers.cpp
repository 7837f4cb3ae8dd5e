// A dot in tile registers. Four hold the sums of two tiles of rows by two tiles of columns, and
// four the factors of one step. Tiles are always whole: past the last row or column they compute on
// whatever the scratch memory holds, and nothing reads those sums.
#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/dot/dot_loops.hpp"
#include "lower/simd/dot/emit_dot.hpp"
#include "lower/simd/emit/stages.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simd {
namespace {

using lane::Opcode;
using lane::Value;
using lane::Values;

constexpr int kMostTiles = 2;  ///< Of rows, and of columns.

constexpr int sum_register(int row, int column) {
  return (kMostTiles * row) + column;
}
constexpr int row_register(int row) {
  return (kMostTiles * kMostTiles) + row;
}
constexpr int column_register(int column) {
  return row_register(kMostTiles) + column;
}

/// Several axes of a task as one, in row-major order.
struct FlatAxes {
  Expr position = 0;
  Expr count = 1;
  int64_t most = 1;
};

class TileStage {
 public:
  TileStage(Task& task, const StagePlan& stage)
      : task_(task),
        stage_(stage),
        plan_(stage.dot.value()),
        tiles_(plan_.tiles.value()),
        context_(task.point().context()),
        builder_(context_.builder),
        side_(tiles_.side),
        column_(stage.vector_axis.value()),
        outer_(task, stage),
        rows_(flattened(outer_.rows())),
        row_pitch_(find_row_pitch()),
        sum_pitch_(pitch_for(round_up(flattened(tile::AxisSet::of(column_)).most, stage.width()))) {
  }

  void run() {
    const tile::ValueId dot = stage_.stage.roots.front();
    const FlatAxes batch = flattened(outer_.batch());
    const int64_t plane = round_up(rows_.most, side_) * sum_pitch_;
    sums_ = {task_.reserve(context_.kernel[dot].type, batch.most * plane),
             (batch.position * plane) + (rows_.position * sum_pitch_) + within(column_)};
    shape_registers();
    outer_.over_blocks([&] {
      const Location rows = find_rows();
      outer_.over_panels([&] { multiply_panel(rows); });
    });
    context_.in_scratch.emplace(dot, sums_);
  }

 private:
  /// The coordinate along `axis` from the start of its current range.
  [[nodiscard]] Expr within(int axis) const {
    return context_.kernel.index(axis) - task_.point().range(axis).begin;
  }

  [[nodiscard]] FlatAxes flattened(tile::AxisSet axes) const {
    FlatAxes flat;
    for (const int axis : axes.list()) {
      const Expr length = task_.point().range(axis).length();
      flat = {(flat.position * length) + within(axis), flat.count * length,
              flat.most *
                  std::min(task_.longest(axis), context_.kernel.axes[axis].extent.bounds().max)};
    }
    return flat;
  }

  /// An odd number of cache lines, so that the rows of a tile fall into different sets of the
  /// cache.
  [[nodiscard]] int64_t pitch_for(int64_t words) const {
    return (ceil_div(words, side_) | 1) * side_;
  }

  /// The word's number within its block.
  [[nodiscard]] Expr depth_position() const {
    Expr position = 0;
    for (const int axis : stage_.stage.inner.list()) {
      const int64_t length = context_.kernel.axes[axis].fixed_length().value();
      position = (position * std::min(length, task_.longest(axis))) + within(axis);
    }
    return position;
  }

  void shape_registers() const {
    std::vector<int64_t> shapes;
    const auto add = [&](int registers, int64_t rows, int64_t columns) {
      for (int tile = 0; tile < registers; ++tile) shapes.insert(shapes.end(), {rows, columns});
    };
    add(kMostTiles * kMostTiles, side_, side_);
    add(kMostTiles, side_, tiles_.step_words);
    add(kMostTiles, tiles_.step_words, side_);
    builder_.shape_tiles(std::move(shapes));
  }

  [[nodiscard]] int64_t find_row_pitch() const {
    // A transposing copy writes up to a tile past the end of a row.
    if (plan_.scalar_copy) return pitch_for(tiles_.block_words + side_ - 1);
    return tile::constant_step(context_.kernel[plan_.scalar_factor].expr, plan_.row_axis.value());
  }

  [[nodiscard]] Location find_rows() const {
    if (!plan_.scalar_copy) return task_.point().location(plan_.scalar_factor);
    const Location rows{
        task_.reserve(DType::U32, (round_up(rows_.most, side_) + side_) * row_pitch_),
        (rows_.position * row_pitch_) + depth_position()};
    copy_into(task_, *plan_.scalar_copy, rows);
    return rows;
  }

  [[nodiscard]] Location find_panel() const {
    if (!plan_.vector_copy) return task_.point().location(plan_.vector_factor);
    const Location panel{task_.reserve(DType::U32, (tiles_.block_words + side_) * stage_.width()),
                         (depth_position() * stage_.width()) + within(column_)};
    copy_into(task_, *plan_.vector_copy, panel);
    return panel;
  }

  /// Where the rows, the panel and the sums start.
  struct Corners {
    lane::Address rows;
    lane::Address panel;
    lane::Address sums;
  };

  void multiply_panel(const Location& rows) const {
    const Location panel = find_panel();
    Point corner = task_.point();
    for (const int axis : (task_.looped() | stage_.stage.inner).list()) {
      corner.bind(axis, corner.scalar(corner.range(axis).begin));
    }
    const Corners corners{{rows.base, corner.scalar(rows.offset)},
                          {panel.base, corner.scalar(panel.offset)},
                          {sums_.base, corner.scalar(sums_.offset)}};
    const int64_t strip = int64_t{kMostTiles} * side_;
    const Value end = corner.scalar(rows_.count);
    const Value end_of_strips = (end + (side_ - 1)) & -strip;
    const auto strips_of = [&](int height) {
      return [&, height](Value row, const Values& fetched) {
        return multiply_strip(corners, row, height, fetched);
      };
    };
    const Values fetched = builder_.loop({builder_.index(0), end_of_strips, strip},
                                         {outer_.next_panel()}, strips_of(kMostTiles));
    builder_.loop({end_of_strips, end, side_}, fetched, strips_of(1));
  }

  /// `height` tiles of rows from `row` on. `fetched` holds the byte up to which the next panel has
  /// been prefetched.
  [[nodiscard]] Values multiply_strip(const Corners& corners, Value row, int height,
                                      Values fetched) const {
    const auto for_each_sum = [&](const std::function<void(int, lane::Address)>& action) {
      for (int down = 0; down < height; ++down) {
        for (int across = 0; across < stage_.copies; ++across) {
          const Value first = corners.sums.offset + (row * sum_pitch_);
          action(sum_register(down, across),
                 {corners.sums.base, first + (side_ * ((down * sum_pitch_) + across))});
        }
      }
    };
    const Value continues = outer_.follows_a_block(task_.point());
    builder_.only_if(continues, [&] {
      for_each_sum([&](int tile, lane::Address sums) {
        builder_.move_tile(Opcode::LoadTile, tile, sums, sum_pitch_);
      });
    });
    builder_.only_if(~continues, [&] {
      for_each_sum([&](int tile, lane::Address /*sums*/) { builder_.clear_tile(tile); });
    });
    const lane::LoopRange steps{builder_.index(0), builder_.index(tiles_.block_words),
                                tiles_.step_words};
    fetched = builder_.loop(steps, fetched, [&](Value word, const Values& carried) {
      add_products({corners.rows.base, corners.rows.offset + (row * row_pitch_) + word},
                   {corners.panel.base, corners.panel.offset + (word * stage_.width())}, height);
      return Values{outer_.prefetch_panel(carried.front())};
    });
    for_each_sum([&](int tile, lane::Address sums) {
      builder_.move_tile(Opcode::StoreTile, tile, sums, sum_pitch_);
    });
    return fetched;
  }

  /// Each factor is loaded just before its first product, since a load waits for the last product
  /// that read its register. The rows pass the panel by in the cache.
  void add_products(lane::Address rows, lane::Address columns, int height) const {
    for (int down = 0; down < height; ++down) {
      builder_.move_tile(Opcode::StreamTile, row_register(down),
                         {rows.base, rows.offset + (down * side_ * row_pitch_)}, row_pitch_);
      for (int across = 0; across < stage_.copies; ++across) {
        if (down == 0) {
          builder_.move_tile(Opcode::LoadTile, column_register(across),
                             {columns.base, columns.offset + (across * side_)}, stage_.width());
        }
        builder_.tile_product(tiles_.factors, sum_register(down, across), row_register(down),
                              column_register(across));
      }
    }
  }

  Task& task_;
  const StagePlan& stage_;
  const DotPlan& plan_;
  const DotPlan::TileRegisters& tiles_;
  Context& context_;
  lane::Builder& builder_;
  int64_t side_;
  int column_;
  DotLoops outer_;
  FlatAxes rows_;
  int64_t row_pitch_;  ///< In words, of the scalar factor or its copy.
  int64_t sum_pitch_;
  Location sums_;
};

}  // namespace

void lower_dot_in_tiles(Task& task, const StagePlan& stage) {
  TileStage(task, stage).run();
}

}  // namespace frit::impl::simd
