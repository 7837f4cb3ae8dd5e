// Each iteration of one loop keeps the best remaining box of every image and class, and strikes out
// the boxes that overlap it. So the memory is that of the scores, and never that of all pairs.
#include "ops/suppression.hpp"

#include <array>

#include "ops/activations.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/reductions.hpp"
#include "ops/selection.hpp"
#include "ops/slicing.hpp"
#include "ops/sorting.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The sides of the boxes along one axis of the images.
struct Sides {
  Value low;
  Value high;
};

/// Each value is [images, 1, count].
struct Rectangles {
  std::array<Sides, 2> sides;
  Value area;
};

Rectangles rectangles_of(Value boxes, bool is_centered) {
  const auto sides_along = [&](int axis) -> Sides {
    const Value first = unsqueeze(pick(widen(boxes), 2, axis), {1});
    const Value second = unsqueeze(pick(widen(boxes), 2, axis + 2), {1});
    if (is_centered) return {first - (second / 2), first + (second / 2)};
    return {map(Op::Min, {first, second}), map(Op::Max, {first, second})};
  };
  const Sides down = sides_along(0);
  const Sides across = sides_along(1);
  return {{down, across}, (down.high - down.low) * (across.high - across.low)};
}

/// Whether each box overlaps by more than `threshold` the box at `best`, [images, classes, 1].
Value overlaps(const Rectangles& boxes, Value best, Value threshold) {
  const auto of_best = [&](Value all) {
    return gather(broadcast(all, {best.size(0), best.size(1), all.size(2)}), best, 2,
                  Negative::Error);
  };
  const auto shared_length = [&](const Sides& sides) {
    return relu(map(Op::Min, {sides.high, of_best(sides.high)}) -
                map(Op::Max, {sides.low, of_best(sides.low)}));
  };
  const Value shared = shared_length(boxes.sides[0]) * shared_length(boxes.sides[1]);
  return (0 < shared) & (threshold < shared / (boxes.area + of_best(boxes.area) - shared));
}

Value exceeds(Value scores, Value threshold) {
  return cast(reshape(threshold, {}), compute_type(scores.dtype())) < widen(scores);
}

/// The position of the greatest of `keys` along the last axis, or -1 if all are `struck_out`.
Value best_remaining(Value keys, Value struck_out) {
  const Value best = reduce(Reduction::ArgMax, keys, {2});
  return select(struck_out < reduce(Reduction::Max, keys, {2}), best, constant(best, -1));
}

/// The boxes that each iteration keeps, as [iterations, images, classes], with -1 for none.
Value kept_in_turn(const Rectangles& boxes, Value scores, const Suppression& options) {
  Graph& graph = scores.graph();
  const Expr count = scores.size(2);
  const Value threshold = cast(reshape(options.iou_threshold, {}), boxes.area.dtype());
  // Among integer keys, there is one below that of every score.
  Value first_keys = sorting_keys(scores);
  const Value struck_out = full(graph, Scalar::lowest(first_keys.dtype()), {});
  if (options.score_threshold) {
    first_keys = select(exceeds(scores, *options.score_threshold), first_keys, struck_out);
  }
  const auto goes_on = [&](Value best, const Expr& kept) {
    const Value has_any = any(0 <= best, {0, 1});
    if (!options.limit) return has_any;
    const Value limit = cast(reshape(*options.limit, {}), DType::I64);
    return has_any & (full(graph, kept, DType::I64, {}) < limit);
  };
  const Value first_best = best_remaining(first_keys, struck_out);
  const Value starts = goes_on(first_best, 0);

  const OpenLoop loop = begin_loop(graph, count, "kept");
  std::ignore = carry(loop.opener, starts);
  const Value keys = carry(loop.opener, first_keys);
  const Value best = carry(loop.opener, first_best);
  const Value at = unsqueeze(relu(best), {2});
  const Value is_struck =
      overlaps(boxes, at, threshold) | map(Op::Eq, {arange(graph, 0, count, 1), at});
  const Value next_keys = select(is_struck, struck_out, keys);
  const Value next_best = best_remaining(next_keys, struck_out);
  const std::array next{goes_on(next_best, loop.counter + 1), next_keys, next_best, best};
  return end_loop(loop.opener, next, /*is_conditional=*/true).back();
}

}  // namespace

Value non_max_suppression(Value boxes, Value scores, const Suppression& options) {
  require(boxes.rank() == 3 && scores.rank() == 3, Status::InvalidShape,
          "the boxes and the scores have the shapes {} and {}, not 3 axes", boxes.shape(),
          scores.shape());
  require_accepted(Operands::Float, scores.dtype());
  if (options.limit) {
    require(is_integer(options.limit->dtype()), Status::InvalidDataType,
            "the limit is {}, not an integer", options.limit->dtype());
  }
  Graph& graph = boxes.graph();
  const Expr images = require_equal(graph, boxes.size(0), scores.size(0));
  const Expr count = require_equal(graph, boxes.size(1), scores.size(2));
  boxes = broadcast(boxes, {images, count, require_equal(graph, boxes.size(2), 4)});
  scores = broadcast(scores, {images, scores.size(1), count});
  std::optional<Value> candidates;
  if (options.score_threshold) {
    // Most boxes of a detector pass the threshold for no class, so the loop need not see them.
    candidates = flat_nonzero(any(exceeds(scores, *options.score_threshold), {0, 1}));
    boxes = slices_at(boxes, *candidates, 1);
    scores = slices_at(scores, *candidates, 2);
  }
  const Value kept =
      permute(kept_in_turn(rectangles_of(boxes, options.is_centered), scores, options), {1, 2, 0});
  const Value is_box = 0 <= kept;
  Value positions = masked_select(kept, is_box);
  if (candidates) positions = slices_at(*candidates, positions);
  return concat(std::array{slice(nonzero(is_box), {1, 0, 2}), unsqueeze(positions, {1})}, 1);
}

}  // namespace frit::impl::ops
