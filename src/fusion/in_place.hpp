#pragma once

#include "fusion/plan.hpp"

namespace frit::impl::fusion {

/// Makes the outputs that reuse inputs safe. One is written directly if each old element is last
/// read where the new one is written. Otherwise it goes to a temporary, which is copied at the end.
void place_updates(const Graph& graph, Plan& plan);

/// By node: whether it holds the updates of a scatter, and is computed from the scatter's base. If
/// it is stored first, the scatter can overwrite that base.
[[nodiscard]] std::vector<bool> find_staged_updates(const Graph& graph);

}  // namespace frit::impl::fusion
