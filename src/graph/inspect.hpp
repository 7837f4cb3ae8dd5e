// What a graph knows about its values. docs/inspection.md defines the terms.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

namespace frit::impl {

/// A value of a graph, which must outlast it. Strides and devices may be unknown.
class Inspected {
 public:
  Inspected(const Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] DType dtype() const { return (*graph_)[id_].type.dtype; }
  [[nodiscard]] const Shape& sizes() const { return (*graph_)[id_].type.shape; }
  [[nodiscard]] int rank() const { return static_cast<int>(sizes().size()); }
  [[nodiscard]] Expr numel() const { return element_count(sizes()); }
  /// Only inputs, outputs and constants are sure to lie in memory, and so have strides.
  [[nodiscard]] std::optional<Strides> strides() const;
  /// Empty if the value is on whichever engine runs the graph.
  [[nodiscard]] std::string_view device() const { return graph_->device_of(id_); }
  /// Whether it is a tensor whose device is named, and whose sizes and strides are all numbers.
  [[nodiscard]] bool is_complete() const;

  /// Whether it is an integer or a float that is computed from no tensor.
  [[nodiscard]] bool is_scalar() const { return !scalar_formula().empty(); }
  /// For a scalar, the nodes that compute it, in order and ending with its own. Otherwise none.
  [[nodiscard]] std::vector<NodeId> scalar_formula() const;

 private:
  const Graph* graph_;
  NodeId id_;
};

// Each says whether the two are known to be the same. They may belong to different graphs.
[[nodiscard]] bool same_device(Inspected a, Inspected b);
[[nodiscard]] bool same_dtype(Inspected a, Inspected b);
[[nodiscard]] bool same_sizes(Inspected a, Inspected b);
[[nodiscard]] bool same_strides(Inspected a, Inspected b);

/// For messages, as in "f32[n, 768]" or "f32[n, 768] on cuda:0".
[[nodiscard]] std::string to_string(Inspected value);
/// For messages, as in "x: f32[n, 768]".
[[nodiscard]] std::string describe(Inspected value);

/// The value that `id` equals but for the elements which scatters and selects replace. Without any,
/// that is `id` itself. Over the memory of that value, only those elements need be written.
[[nodiscard]] NodeId patched_base(const Graph& graph, NodeId id);

/// "cpu", "cuda:0" or "hip:0" for any way of writing those, and "" for "". Else an `Error`.
[[nodiscard]] std::string canonical_device(std::string_view name);
/// The device without its index.
[[nodiscard]] std::string_view device_type(std::string_view device);
/// Two of `nodes` that name different devices, if there are any.
[[nodiscard]] std::optional<std::pair<Inspected, Inspected>> find_mixed_devices(
    const Graph& graph, std::span<const NodeId> nodes);
/// The device that the graph's inputs name, or "" if none does. Several are an `Error`.
[[nodiscard]] std::string_view fusion_device(const Graph& graph);

}  // namespace frit::impl
