// Some nodes of onnxruntime's graph as an ONNX model of their own, which Frit can import.
#pragma once

#include <span>

#include "ort.hpp"

namespace frit::provider {

struct Subgraph {
  std::span<const Ort::ConstNode> nodes;  ///< Each after those whose results it reads.
  Values inputs;  ///< The nodes read nothing else from outside, but for constants.
  Values outputs;
};

enum class Weights : uint8_t {
  Borrowed,  ///< The model must go before onnxruntime's graph does.
  Copied,
};

/// A node that Frit does not know, or cannot read, is an `error`.
[[nodiscard]] onnx_model export_model(const Ort::ConstGraph& graph, const Subgraph& part,
                                      Weights weights);

}  // namespace frit::provider
