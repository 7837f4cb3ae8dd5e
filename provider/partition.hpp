// Which nodes of a graph Frit takes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ort.hpp"

namespace frit::provider {

/// Hears of each node that is left to onnxruntime, and why.
using Refusal = std::function<void(const Ort::ConstNode& node, const std::string& reason)>;

/// The fewest groups of nodes that Frit has imported, or could once it has their inputs, such that
/// no path leaves a group and comes back to it.
[[nodiscard]] std::vector<Nodes> partition(const Ort::ConstGraph& graph, const Refusal& refuse);

}  // namespace frit::provider
