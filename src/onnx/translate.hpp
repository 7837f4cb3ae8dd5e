// Walks the nodes of an ONNX graph, and inlines its functions and subgraphs.
#pragma once

#include "onnx/use.hpp"

namespace frit::impl::onnx {

/// Adds the nodes of `model` to `graph` and gives its outputs. An `Error` names its node, and never
/// has the status `InvalidArguments`. It may also throw `Undecided`.
[[nodiscard]] Values translate(const ModelProto& model, Graph& graph, const Values& inputs,
                               Choices& choices);

}  // namespace frit::impl::onnx
