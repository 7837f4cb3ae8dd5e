// Whether a node can be computed inside a consumer's group, once per element.
#pragma once

#include <optional>

#include "fusion/plan.hpp"

namespace frit::impl::fusion {

/// Why `group` cannot compute the node at `access` and write it out. The node is no reduction.
[[nodiscard]] std::optional<Refusal> obstacle_to_write(const Group& group, const Node& node,
                                                       const Access& access);

/// What a group needs a node's elements for.
enum class Role : uint8_t {
  Plain,
  Weight,  ///< For the weights of attention: the softmax, and the scores before it.
  Factor,  ///< For any other operand of a contraction.
};

struct StageRequest {
  bool split = false;         ///< The stage is to run in two phases.
  bool inside_stage = false;  ///< Another stage of the group needs its result.
  Role role = Role::Plain;
  bool attends = false;
};

/// Why the reduction or contraction `node`, needed at `access`, cannot be a stage of `group`.
[[nodiscard]] std::optional<Refusal> obstacle_to_stage(const Graph& graph, const Group& group,
                                                       const Node& node, const Access& access,
                                                       StageRequest request);

}  // namespace frit::impl::fusion
