// From an ONNX model to a graph.
#pragma once

#include <span>
#include <string>

#include "graph/source.hpp"
#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// Refuses a model whose opset is too new, or that has unsupported ops, and lists all of those.
void require_supported(const ModelProto& model);

/// `examples` has an entry for each input, or none. An input whose value decides a shape or an axis
/// becomes a constant with its example's value, and is no input of the graph. If a size has to be
/// known, all sizes become those of the examples.
///
/// The status of an `Error` is `InvalidArguments` only if the examples are missing or unfit.
[[nodiscard]] Graph import_model(const ModelProto& model, std::span<const Example> examples);

/// The same as `GraphSource::graph_for` asks: the graph keeps all inputs and symbols, and its hints
/// do not depend on the `call`.
[[nodiscard]] Graph import_variant(const ModelProto& model, std::span<const Example> call,
                                   const GraphChoices& choices);

/// `model` with these outputs, which may be the results of any of its nodes, and without the nodes
/// that they do not need. Without `names`, it stays as it is.
[[nodiscard]] ModelProto with_outputs(ModelProto model, std::span<const std::string> names);

/// `model`, in which these inputs that have an initializer follow the others, and must be given.
[[nodiscard]] ModelProto with_inputs(ModelProto model, std::span<const std::string> names);

}  // namespace frit::impl::onnx
