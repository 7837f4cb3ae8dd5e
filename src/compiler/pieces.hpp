// Cuts straight pieces out of a graph with control, one after another, and keeps track of the
// values that pass between them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/split.hpp"

namespace frit::impl {

[[nodiscard]] Expr bytes_of(const TensorType& type);

/// Kernels do not check their arithmetic, so a run checks the number of elements of each value,
/// unless that is sure to be within the limit.
[[nodiscard]] std::optional<Requirement> bounded_count(std::string_view name, const Shape& shape);
/// The same for all the live nodes of `graph`.
[[nodiscard]] std::vector<Requirement> bounded_counts(const Graph& graph);

class PieceCutter {
 public:
  /// A value that a piece must leave in `place`.
  struct Write {
    NodeId node = 0;
    BufferRef place;
    std::optional<NodeId> overwrites;  ///< The node whose memory `place` is, if it is read too.
  };

  /// `live` is by node. The pieces and the variables go into `result`.
  PieceCutter(const Graph& source, const std::vector<bool>& live,
              std::span<const int> frozen_inputs, SplitGraph& result);

  [[nodiscard]] BufferRef new_variable();
  /// From now on, pieces read the node from there.
  void set_place(NodeId id, BufferRef place) { places_[id] = place; }
  [[nodiscard]] BufferRef place_of(NodeId id) const { return places_[id].value(); }
  /// The variable that holds the node, if one does.
  [[nodiscard]] std::optional<int> variable_of(NodeId id) const {
    const bool has_one = places_[id] && places_[id]->kind == BufferRef::Kind::Variable;
    return has_one ? std::optional(places_[id]->position) : std::nullopt;
  }
  /// Notes that the node `user` will need its operands from no later piece than the next.
  void release_operands(NodeId user);
  /// The values from before the subgraphs in [opener, end] that they use, and that are not stored.
  [[nodiscard]] std::vector<NodeId> unstored_values_for(NodeId opener, NodeId end) const;

  /// Appends the steps that perform `writes` and store `wanted`. Whatever they compute on the way
  /// and a later piece needs is stored too.
  void cut(std::span<const Write> writes, std::span<const NodeId> wanted,
           const std::vector<std::string>& within, Steps& steps);

 private:
  class Builder;

  /// The node whose elements `id` shows through any views.
  [[nodiscard]] NodeId viewed(NodeId id) const;
  /// What a piece needs for `roots`, in order, down to the nodes that have a place.
  [[nodiscard]] std::vector<NodeId> cone(std::vector<NodeId> roots) const;
  /// Whether a piece computes it only once, and stores it for the others.
  [[nodiscard]] bool is_pending(NodeId id) const { return !is_repeated_[id] && !places_[id]; }

  const Graph& source_;
  const std::vector<bool>& live_;
  std::span<const int> frozen_inputs_;
  SplitGraph& result_;
  // By node.
  /// Each piece that needs it has its own copy: it is free, or is folded when the program is made.
  std::vector<bool> is_repeated_;
  std::vector<std::optional<BufferRef>> places_;
  std::vector<int> waiting_users_;  ///< Those that no piece or step has served yet.
};

}  // namespace frit::impl
