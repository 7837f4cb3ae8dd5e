// How a tile kernel is cut up for a CPU. A plan changes only speed, and the order of a sum.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/tile.hpp"
#include "lower/simd/plan/cost.hpp"

namespace frit::impl::simd {

/// A value that is computed ahead for the whole tile, into scratch memory.
struct Copy {
  /// The value depends on two axes only through `unit + step * other`. One longer loop along `unit`
  /// then covers both, and computes what overlapping windows share only once.
  struct Join {
    int unit = 0;
    int other = 0;
    int64_t step = 1;
  };

  tile::ValueId value = 0;
  int from = 0;  ///< The axis that it is computed along.
  int to = 0;    ///< The one that it ends up contiguous along. If they differ, squares are turned.
  int lanes = 1;
  int vectors = 1;  ///< In one step of the loop.
  std::vector<Join> joins;
};

/// Asks the cache for what `load` will read `distance` elements further on.
struct Prefetch {
  tile::ValueId load = 0;
  Expr distance;
};

/// A dot in register tiles of `rows` by the stage's vectors. Each step of a tile multiplies vectors
/// of one factor by a scalar of the other for each row. A panel is one tile's width of the former.
struct DotPlan {
  struct Block {
    int axis = 0;
    int64_t length = 0;
  };
  /// Each chunk asks the cache for some more `lines` of the next panel of the packed `load`.
  struct PanelPrefetch {
    tile::ValueId load = 0;
    int64_t lines = 0;
  };

  /// The products run in tile registers. A copy of the scalar factor has all of a task's
  /// row axes as one, and all the axes of a block's depth as one.
  struct TileRegisters {
    WordFactors factors;      ///< The scalar one first.
    int side = 0;             ///< The rows, and the columns, of a tile.
    int64_t block_words = 0;  ///< The depth of a block.
    int64_t step_words = 0;   ///< That of one instruction, which divides it.
  };

  /// Both factors vary along the columns, as in a depthwise convolution, so the "scalar" one is
  /// loaded in vectors too. The last axis of the depth is unrolled if there are `taps`. That factor
  /// is then the same wherever `row * row_step + tap * tap_step` is, and is loaded once for all
  /// those products.
  struct Window {
    int taps = 0;
    int64_t row_step = 1;
    int64_t tap_step = 0;

    [[nodiscard]] int64_t place(int64_t row, int tap) const {
      return (row * row_step) + (tap * tap_step);
    }
  };

  /// A narrow tile needs a scalar for every product or two. If its rows' windows overlap, a step
  /// takes all the taps along this `axis` of the depth, and loads each scalar once for them.
  struct SharedScalars {
    int axis = 0;
    Window window;
  };

  /// The vector factor is unpacked from `load`, whose type is narrower than a byte. Each lane's
  /// word in its panels holds neighbours along the depth, so one vector serves several steps, with
  /// no shuffle.
  struct Fields {
    tile::ValueId load = 0;
    /// A value that follows from the load alone, and is looked up in a table of its few results.
    std::optional<tile::ValueId> level;
  };

  /// The vector factor is `unscaled * scale`, and the scale stays the same along the last axis of
  /// the depth. It is applied to the sums over that axis.
  struct BlockScale {
    tile::ValueId unscaled = 0;
    tile::ValueId scale = 0;
  };

  /// Both factors of a stream's total are copied as words, which hold two neighbours along the last
  /// axis of the depth in bf16. `pack_words` cannot do that, since other stages share that axis.
  struct Pairs {
    static constexpr WordFactors kFactors{DType::BF16, DType::BF16};

    Copy scalars;
    Copy vectors;
  };

  std::optional<Pairs> pairs;
  /// Each step takes two words, with the instruction that multiplies these factors in squares. The
  /// scalar one comes first.
  std::optional<WordFactors> squares;
  std::optional<Fields> fields;
  std::optional<BlockScale> block_scale;
  std::optional<TileRegisters> tiles;
  std::optional<Window> window;
  std::optional<SharedScalars> shared_scalars;
  tile::ValueId vector_factor = 0;
  tile::ValueId scalar_factor = 0;
  std::optional<int> row_axis;
  /// A strip that passes the end of a short `row_axis` goes on at the next coordinate of this one,
  /// as it can in a dense copy. So a 7 by 7 image fills the tiles as well as 49 rows do.
  std::optional<int> outer_row_axis;
  int rows = 1;
  bool unrolls_steps = false;  ///< They are very few. That also decides the conditions on them.
  std::vector<Block> depth_blocks;  ///< Outermost first.
  std::optional<Copy> scalar_copy;  ///< For each block.
  std::optional<Copy> vector_copy;  ///< For each panel of a block.
  std::optional<Copy> scale_copy;   ///< The same for its scales, of a dot that scales blocks.
  /// The constants in the vector factor that are laid out in panels ahead of all runs, and loaded
  /// from there.
  std::vector<tile::ValueId> packed;
  /// A single strip reads each panel once, and so waits for memory. It asks the cache for these
  /// packed loads, further along their panels.
  std::vector<Prefetch> streamed;
  int64_t chunk = 0;  ///< How many steps of a tile lie between prefetches, if there are any.
  std::optional<PanelPrefetch> prefetch;
  /// Each tile runs the next and last stage on its registers, and leaves nothing in scratch memory.
  bool runs_epilogue = false;
  bool prefetches_rows = false;   ///< Those of the next strip.
  bool prefetches_depth = false;  ///< The same rows in the next block.
};

struct StagePlan {
  tile::Stage stage;
  bool reduces = false;
  double cost = 0;             ///< In instructions for each point.
  std::optional<DotPlan> dot;  ///< Without one, a dot runs as any other sum.

  std::optional<int> vector_axis;
  int lanes = 1;
  int copies = 1;  ///< How many vectors one step of the loop handles.
  /// The few vectors left after the last whole step are masked, even those that are full.
  bool masks_are_cheap = false;
  /// A reduction that is vectorised along a parallel axis runs across the whole tile a few rows at
  /// a time, with its totals in scratch memory, so that it reads memory in long runs.
  int sweep_rows = 0;

  /// By axis: where its loop is cut, so that conditions on it are decided in each piece.
  std::map<int, std::vector<Expr>> cuts;
  std::vector<Copy> staged;          ///< Made before the stage's loops.
  std::vector<tile::ValueId> keeps;  ///< Saved in scratch memory for later stages.
  std::vector<Prefetch> prefetches;
  bool streams = false;  ///< Its stores pass the cache by.
  /// Each row starts with a short piece, after which this store is aligned to cache lines.
  std::optional<tile::ValueId> aligned_store;
  /// Rows that are too short for that meet in scratch memory, and are streamed out as one run.
  bool joins_rows = false;

  /// The coordinates of the vector axis in one step.
  [[nodiscard]] int64_t width() const { return int64_t{lanes} * copies; }
  /// The axes of a dot's depth that its register tiles loop over.
  [[nodiscard]] tile::AxisSet stepped_axes() const {
    const auto& shared = dot.value().shared_scalars;
    return shared ? stage.inner - tile::AxisSet::of(shared->axis) : stage.inner;
  }
};

struct StreamPlan {
  /// A copy that all blocks share. It is only needed if none of these axes is empty.
  struct Invariant {
    Copy copy;
    tile::AxisSet needed_along;
  };

  tile::Stream parts;
  int64_t block = 0;  ///< Along the streamed axis.
  std::vector<Invariant> invariants;
};

/// A scatter whose indices name whole rows. It takes the updates in their order, and keeps the
/// tile's part of a row in registers for as long as they name the same one.
struct RowScatter {
  /// So many tasks share a tile. Each owns an equal share of the rows that the indices can name,
  /// and skips the updates of the others. So every element still gets its updates in their order.
  int64_t owners = 1;
  std::vector<tile::ValueId> prefetched;  ///< The loads whose rows are indexed.
  int64_t updates_ahead = 0;
};

struct Plan {
  /// By axis: how many coordinates of a parallel axis one task takes.
  std::vector<int64_t> tile;
  /// The parallel axes that each stage loops over. A task has one coordinate on the others.
  tile::AxisSet looped;
  std::vector<StagePlan> stages;
  std::optional<StreamPlan> stream;       ///< It holds all the stages that reduce.
  std::optional<RowScatter> row_scatter;  ///< With it, there is one stage.

  /// Whether a dot has the value `id` in panels. Every stage then loads it from there.
  [[nodiscard]] bool packs(tile::ValueId id) const {
    return std::ranges::any_of(stages, [&](const StagePlan& stage) {
      return stage.dot && std::ranges::count(stage.dot->packed, id) > 0;
    });
  }
  [[nodiscard]] Expr tile_count(const tile::Kernel& kernel, int axis) const {
    return ceil_div(kernel.axes[axis].extent, tile[axis]);
  }
  /// The estimated number of coordinates that a task has along the parallel `axis`.
  [[nodiscard]] double covered(const CostModel& model, int axis) const {
    return std::min(model.length(axis), static_cast<double>(tile[axis]));
  }
};

[[nodiscard]] std::string to_string(const Plan& plan);

}  // namespace frit::impl::simd
