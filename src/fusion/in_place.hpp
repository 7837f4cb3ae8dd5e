#pragma once

#include "fusion/plan.hpp"

namespace frit::impl::fusion {

/// Makes the outputs that reuse inputs safe. One is written directly if each old element is last
/// read where the new one is written. Otherwise it goes to a temporary, which is copied at the end.
void place_updates(const Graph& graph, Plan& plan);

}  // namespace frit::impl::fusion
