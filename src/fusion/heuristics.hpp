// What is worth fusing. Changing anything here changes speed, and at most the order of a sum.
// Nothing depends on the number of threads, so results do not either.
#pragma once

#include <span>
#include <vector>

#include "fusion/domain.hpp"
#include "fusion/traits.hpp"
#include "graph/graph.hpp"

namespace frit::impl::fusion {

// Limits that bound the time to compile a kernel, and the depth of the passes' recursion.
inline constexpr int kMaxGroupSize = 400;
inline constexpr int kMaxAccesses = 32;
inline constexpr int kMaxStages = 24;
inline constexpr int kMaxContractions = 4;
inline constexpr int kMaxAxes = 60;
inline constexpr int kMaxIndexComplexity = 200;
inline constexpr int kMaxGuards = 32;
inline constexpr int kMaxInlinedConcatParts = 8;

/// A run of memory that is no longer than this is too short to be read on its own.
inline constexpr int kLongestShortRun = 64;

/// Whether a reduction is short enough to be written out as a chain of ops.
[[nodiscard]] bool can_unroll(const Graph& graph, const Node& reduce);

/// For each node, the cost of computing one element from the nearest values in memory.
[[nodiscard]] std::vector<double> recompute_costs(const Graph& graph);

/// How often a value that varies along `slots` is computed, once it is hoisted out of inner loops.
[[nodiscard]] double evaluation_count(const Domain& domain, std::span<const int> slots);

/// The same for a factor of a contraction, which is computed once for each tile of the result.
[[nodiscard]] double factor_evaluation_count(const Domain& domain, std::span<const int> slots);

/// Whether a factor is best computed inside its contraction however often that repeats it, because
/// what it comes from is smaller: a cast, or weights that are dequantised.
[[nodiscard]] bool widens_factor(const Node& node, const Traits& traits, double cost);

/// Whether a mask or a bias is best computed inside each attention that uses it, because storing
/// it would make the memory grow with the square of a long sequence.
[[nodiscard]] bool is_large_mask(const Node& node, const Traits& traits, double cost);
/// Whether a constant is worth the memory that it takes to keep it. One that some kernel would
/// write in each run anyway, `is_stored`, may take more.
[[nodiscard]] bool is_worth_folding(const Node& node, const Traits& traits, bool is_stored);

struct Demand {
  double elements = 0;     ///< Of the node.
  double evaluations = 0;  ///< By all its consumers together.
  int accesses = 0;
  bool replaces_uncached_source = false;
};

/// Whether a node is too large for the caches, and no smaller than what it is computed from.
/// Storing it then costs a trip to memory and saves none.
[[nodiscard]] bool replaces_uncached_source(const Node& node, const Traits& traits);

/// Whether computing a node wherever it is needed beats a write, the rereads and a launch.
[[nodiscard]] bool prefers_recomputing(double cost, const Demand& demand);

/// Whether `rows` independent rows of `length` elements are too few and too long to keep a
/// machine's threads busy. Neighbouring rows that are `interleaved` in memory count as one.
[[nodiscard]] bool is_starved(double rows, double length, bool interleaved);
/// The same for a domain of which only the axes `parallel` stay parallel.
[[nodiscard]] bool is_starved(const Domain& domain, std::span<const int> parallel);
/// For each node, whether it is a reduction or a contraction that is starved, and should be split.
[[nodiscard]] std::vector<bool> find_split_reductions(const Graph& graph,
                                                      std::span<const double> costs);

}  // namespace frit::impl::fusion
