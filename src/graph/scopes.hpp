// Which subgraph each node of a graph is in, and which node defines each computed size.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "graph/node.hpp"

namespace frit::impl {

/// A subgraph is named by the node that opens it, which counts as a part of it.
class Scopes {
 public:
  /// Stands for the graph itself.
  static constexpr NodeId kOutermost = std::numeric_limits<NodeId>::max();

  [[nodiscard]] NodeId scope_of(NodeId id) const { return places_[id].scope; }
  /// The subgraph that the next node is added to.
  [[nodiscard]] NodeId innermost() const { return open_.empty() ? kOutermost : open_.back(); }
  /// The subgraphs that have not been closed, the outermost first.
  [[nodiscard]] std::span<const NodeId> open() const { return open_; }
  /// Whether the next node may use this one.
  [[nodiscard]] bool is_visible(NodeId id) const;
  /// The node that closes the subgraph.
  [[nodiscard]] NodeId closer_of(NodeId opener) const { return places_[opener].closer; }

  /// Nothing for a size that the arguments of a run determine.
  [[nodiscard]] std::optional<NodeId> definer_of(int slot) const { return sizes_[slot].definer; }
  /// Whether a copy of the `live` nodes is to declare the size. Without the node that defines it, a
  /// computed size would become one that the caller has to give.
  [[nodiscard]] bool is_needed(int slot, const std::vector<bool>& live) const {
    return !sizes_[slot].definer || live[*sizes_[slot].definer];
  }
  /// Whether nothing defines or uses the size yet.
  [[nodiscard]] bool is_new(int slot) const { return !sizes_[slot].is_used; }
  [[nodiscard]] bool has_computed_sizes(const Expr& expr) const;
  /// Whether the graph has any of the primitives of control.hpp.
  [[nodiscard]] bool has_control() const { return first_control_.has_value(); }

  // The graph calls these as it grows and shrinks.
  void add_size();
  void note_uses(const Expr& expr);
  /// After this, `add_node` cannot fail.
  void make_room();
  /// `defined` are the slots of the sizes that the node defines.
  void add_node(const Node& node, std::span<const int> defined) noexcept;
  void roll_back(NodeId node_count, size_t size_count, std::span<const NodeId> open) noexcept;

 private:
  struct Place {
    NodeId scope = kOutermost;
    NodeId closer = 0;  ///< Of a node that opens a subgraph.
  };
  struct Size {
    std::optional<NodeId> definer;
    bool is_used = false;
  };

  std::vector<Place> places_;  ///< By node.
  std::vector<NodeId> open_;
  std::vector<Size> sizes_;  ///< By slot.
  std::optional<NodeId> first_control_;
};

}  // namespace frit::impl
