// The form of a kernel with a `tile::Stream`. A block takes some queries, of which each wave has
// its own, and runs over the keys tile by tile. The scores never leave the registers.
//
// The gradients of attention have this form too, with no maximum. In those of the keys and of the
// values, the roles are swapped: what this file calls queries are the keys.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lower/simt/matrix/tile_plan.hpp"

namespace frit::impl::simt {

/// A dot inside the scores.
struct ScoresPlan {
  Product product;
  TilePlan queries;
  TilePlan keys;
  /// One tile holds its whole depth, and so the queries are copied only once.
  bool is_resident = false;
};

struct AttentionPlan {
  tile::Stream stream;
  std::vector<int> batch;
  Dimension rows;
  Dimension keys;
  Dimension columns;  ///< Of the result. Blocks with other tiles of them repeat the scores.
  int waves = 1;
  int threads = 0;
  int stages = 1;
  /// The fragments of all the resident queries stay in registers, and leave shared memory free.
  bool holds_queries = false;

  std::vector<ScoresPlan> scores;
  Product total;
  TilePlan values;
  /// Only if the lanes hold the scores otherwise than the next product needs them.
  std::optional<TilePlan> weights;
};

/// Of the pipeline along the depth of scores that are not resident.
inline constexpr int kDepthStages = 2;

[[nodiscard]] std::optional<AttentionPlan> plan_attention(const Problem& problem);
[[nodiscard]] std::string to_string(const AttentionPlan& plan);

[[nodiscard]] Lowered lower_attention(const Problem& problem, const AttentionPlan& plan);

}  // namespace frit::impl::simt
