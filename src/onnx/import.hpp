// From an ONNX model to a graph.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// What one call gives for an input.
struct Example {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  std::function<std::vector<std::byte>()> read;  ///< The elements, row-major.
};

/// Refuses a model whose opset is too new, or that has unsupported ops, and lists all of those.
void require_supported(const ModelProto& model);

/// `examples` has an entry for each input, or none. An input whose value decides a shape or an axis
/// becomes a constant with its example's value, and is no input of the graph. If a size has to be
/// known, all sizes become those of the examples.
///
/// The status of an `Error` is `InvalidArguments` only if the examples are missing or unfit.
[[nodiscard]] Graph import_model(const ModelProto& model, std::span<const Example> examples);

}  // namespace frit::impl::onnx
