#pragma once

#include <functional>
#include <string_view>

#include "graph/graph.hpp"

namespace frit::impl::testing {

/// Performs `action`, which may refuse its input. An internal error becomes a `std::logic_error`.
void allowing_refusal(const std::function<void()>& action);

/// Throws a `std::logic_error` unless `holds`.
void insist(bool holds, std::string_view what);

/// Prints `graph` and reads it back. It may also be compiled for some target, and run between
/// guard pages. What is done depends on the graph alone.
void exercise(const Graph& graph);

}  // namespace frit::impl::testing
