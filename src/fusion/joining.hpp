// Whether a node can be computed inside a consumer's group, once per element.
#pragma once

#include <optional>

#include "fusion/plan.hpp"
#include "target/tuning.hpp"

namespace frit::impl::fusion {

/// Why `group` cannot compute the node at `access` and write it out. The node is no reduction.
[[nodiscard]] std::optional<Refusal> obstacle_to_write(const Group& group, const Node& node,
                                                       const Access& access);

/// What a group needs a node's elements for.
enum class Role : uint8_t {
  Plain,
  Weight,  ///< For the left factor of the outer contraction of a chain.
  Factor,  ///< For any other operand of a contraction.
};

struct StageRequest {
  Role role = Role::Plain;
  bool chains = false;  ///< See `Traits`.
};

/// Why the reduction, contraction, scan or sort `node`, needed at `access`, cannot be a stage of
/// `group`.
[[nodiscard]] std::optional<Refusal> obstacle_to_stage(const Graph& graph, const Tuning& tuning,
                                                       const Group& group, const Node& node,
                                                       const Access& access, StageRequest request);

}  // namespace frit::impl::fusion
