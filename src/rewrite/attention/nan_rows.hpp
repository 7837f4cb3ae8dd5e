#pragma once

#include "graph/graph.hpp"

namespace frit::impl {

/// A row of a softmax is NaN everywhere or nowhere, just as its total is. So a test for NaN among
/// the weights becomes one of the totals. Exporters write such a test to zero the rows of an
/// attention that are hidden altogether.
[[nodiscard]] Graph find_nans_by_row(Graph graph);

}  // namespace frit::impl
