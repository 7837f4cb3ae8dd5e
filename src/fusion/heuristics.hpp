// What is worth fusing. Changing anything here changes speed, and at most the order of a sum.
// Nothing depends on the number of threads, so results do not either.
#pragma once

#include <span>
#include <vector>

#include "fusion/domain.hpp"
#include "fusion/traits.hpp"
#include "graph/graph.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

// Limits that bound the time to compile a kernel, and the depth of the passes' recursion.
inline constexpr int kMaxGroupSize = 400;
inline constexpr int kMaxAccesses = 32;
inline constexpr int kMaxStages = 24;
inline constexpr size_t kMaxContractions = 4;
inline constexpr int kMaxAxes = 60;
inline constexpr int kMaxIndexComplexity = 200;
inline constexpr int kMaxGuards = 32;
inline constexpr int kMaxInlinedConcatParts = 8;

/// Whether a reduction is short enough to be written out as a chain of ops.
[[nodiscard]] bool can_unroll(const Graph& graph, const Node& reduce);

/// For each node, the cost of computing one element from the nearest values in memory.
[[nodiscard]] std::vector<double> recompute_costs(const Tuning& tuning, const Graph& graph);

/// How often a value that varies along `slots` is computed, once it is hoisted out of inner loops.
[[nodiscard]] double evaluation_count(const Domain& domain, std::span<const int> slots);

/// The same for a factor of a contraction, which is computed once for each tile of the result.
[[nodiscard]] double factor_evaluation_count(const Tuning& tuning, const Domain& domain,
                                             std::span<const int> slots);

/// Its operand is the better one to fold or to store.
[[nodiscard]] bool is_widening_cast(const Graph& graph, const Node& node);

/// Whether a factor is best computed inside its contraction however often that repeats it, because
/// what it comes from is smaller, as with weights that are dequantised.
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
  bool is_factor = false;
  bool is_in_windows = false;  ///< That overlap, as those of a pool do.
  bool replaces_uncached_source = false;
};

/// Whether a node is too large for the caches, and no smaller than what it is computed from.
/// Storing it then costs a trip to memory and saves none.
[[nodiscard]] bool replaces_uncached_source(const Tuning& tuning, const Node& node,
                                            const Traits& traits);

/// Whether the node pads its operand with its own elements, as by reflecting them.
[[nodiscard]] bool repeats_borders(const Graph& graph, const Node& node);

/// Whether the node turns the results of a contraction into bytes. It belongs in the kernel of that
/// contraction, which would otherwise store its wide sums.
[[nodiscard]] bool requantizes(const Graph& graph, const Node& node, const Traits& traits);

/// Whether the node is a cast whose narrow result should be stored, since its consumers would
/// otherwise read a wider tensor: quantised activations, and whatever is read many times.
[[nodiscard]] bool is_better_stored_narrow(const Graph& graph, const Node& node,
                                           const Traits& traits, const Demand& demand);

/// Whether computing a node wherever it is needed beats a write, the rereads and a launch.
[[nodiscard]] bool prefers_recomputing(const Tuning& tuning, double cost, const Demand& demand);

/// Whether `domain`, with only the axes `parallel` left parallel, has rows that are too few and too
/// long to keep the cores busy. Stages that depend on each other are then split apart again.
[[nodiscard]] bool is_starved(const Tuning& tuning, const Domain& domain,
                              std::span<const int> parallel);

}  // namespace frit::impl::fusion
