// What the import knows of a graph's small tensors: shapes, axes, and what is computed from them.
// It interprets primitives, so it sees through every op.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "onnx/formulas.hpp"
#include "ops/value.hpp"

namespace frit::impl::onnx {

using Elements = std::vector<Element>;  ///< Row-major.

class Known {
 public:
  static constexpr int64_t kMaxElements = 1024;

  explicit Known(Graph& graph) : graph_(graph) {}

  /// Null unless the node and all that it depends on are small and no inputs.
  [[nodiscard]] const Elements* find(NodeId id);
  /// A constant or an iota in place of a very small `value` that is known, or else `value`.
  [[nodiscard]] ops::Value simplest(ops::Value value);
  /// For a graph that has been rolled back to before the node `first`.
  void forget_from(NodeId first);

 private:
  [[nodiscard]] bool is_candidate(NodeId id);

  Graph& graph_;
  std::vector<bool> candidates_;  ///< By node: whether it is worth evaluating.
  std::unordered_map<NodeId, std::optional<Elements>> evaluated_;
  int64_t work_ = 0;  ///< The elements that evaluations have read and written.
};

}  // namespace frit::impl::onnx
