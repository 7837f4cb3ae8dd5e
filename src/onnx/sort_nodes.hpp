#pragma once

#include <set>
#include <string_view>

#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// Puts each node after those whose results it uses, itself or in a subgraph. ONNX asks that of a
/// file, but graph editors and quantisers often append their nodes, and onnxruntime accepts that.
/// Nodes that are in order stay so. A cycle is an `Error`.
void sort_nodes(GraphProto& graph);

/// Removes the nodes, which are in order, that no output depends on.
void drop_unused_nodes(GraphProto& graph);

/// The names of the values that the nodes of `graph` use, also in subgraphs, and of its outputs.
[[nodiscard]] std::set<std::string_view> names_read_in(const GraphProto& graph);

}  // namespace frit::impl::onnx
