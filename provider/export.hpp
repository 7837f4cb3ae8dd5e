// Some nodes of onnxruntime's graph as an ONNX model of their own, which Frit can import.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ort.hpp"

namespace frit::provider {

struct Subgraph {
  std::span<const Ort::ConstNode> nodes;  ///< Each after those whose results it reads.
  Values inputs;  ///< The nodes read nothing else from outside, but for constants.
  Values outputs;
};

/// The weights are not written into the model, which protobuf limits to 2 GiB. Each is an external
/// file in memory.
class ExportedModel {
 public:
  /// It borrows the weights from `graph`. A node that cannot be written is an `error`.
  ExportedModel(const Ort::ConstGraph& graph, const Subgraph& part);

  /// After this, it may outlast onnxruntime's graph.
  void copy_weights();

  // These borrow the weights from this object.
  [[nodiscard]] onnx_model parse() const;
  [[nodiscard]] Ort::Session new_session(const Ort::Env& environment) const;

 private:
  [[nodiscard]] std::vector<std::string> locations() const;

  std::vector<std::string_view> weights_;  ///< The location of each is its position.
  std::string bytes_;
  /// For onnxruntime, which would hold a model's inputs to shapes that were only hints between
  /// nodes.
  std::string bytes_without_shapes_;
  std::vector<std::vector<char>> copies_;
};

}  // namespace frit::provider
