#pragma once

#include <functional>
#include <string_view>

#include "fuzz/readers.hpp"
#include "graph/graph.hpp"

namespace frit::impl::testing {

/// Performs `action`, which may refuse its input. An internal error becomes a `std::logic_error`.
void allowing_refusal(const std::function<void()>& action);

/// Throws a `std::logic_error` unless `holds`.
void insist(bool holds, std::string_view what);

/// Prints `graph` and reads it back. It is also explained, lowered for GPUs, and compiled and run
/// between guard pages. Which of those make a sample depends on the graph alone.
void exercise(const Graph& graph, Steps steps);

}  // namespace frit::impl::testing
