#pragma once

#include <functional>

#include "onnx/use.hpp"

namespace frit::impl::onnx {

/// The outputs of an `If`. A condition that is a constant leaves no trace in the graph.
[[nodiscard]] Data import_if(Use& use);

/// A branch on `condition`, whose subgraphs are what the two functions add.
[[nodiscard]] Value either(Graph& graph, const Expr& condition,
                           const std::function<Value()>& if_positive,
                           const std::function<Value()>& if_not);

}  // namespace frit::impl::onnx
