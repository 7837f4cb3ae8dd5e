#include "graph/scopes.hpp"

#include <algorithm>

#include "support/make_room.hpp"

namespace frit::impl {

bool Scopes::is_visible(NodeId id) const {
  return scope_of(id) == kOutermost || std::ranges::count(open_, scope_of(id)) > 0;
}

bool Scopes::has_computed_sizes(const Expr& expr) const {
  bool is_found = false;
  for_each_size(expr, [&](int slot) { is_found |= sizes_[slot].definer.has_value(); });
  return is_found;
}

void Scopes::add_size() {
  sizes_.emplace_back();
}

void Scopes::note_uses(const Expr& expr) {
  for_each_size(expr, [&](int slot) { sizes_[slot].is_used = true; });
}

void Scopes::make_room() {
  impl::make_room(places_);
  impl::make_room(open_);
}

void Scopes::add_node(const Node& node, std::span<const int> defined) noexcept {
  const auto id = static_cast<NodeId>(places_.size());
  if (closes_subgraph(node)) {
    places_[open_.back()].closer = id;
    open_.pop_back();
  }
  if (opens_subgraph(node)) open_.push_back(id);
  places_.push_back({innermost()});
  for (const int slot : defined) sizes_[slot] = {.definer = id, .is_used = true};
  if (!first_control_ && is_control(node)) first_control_ = id;
}

void Scopes::roll_back(NodeId node_count, size_t size_count,
                       std::span<const NodeId> open) noexcept {
  places_.resize(node_count);
  open_.assign(open.begin(), open.end());  // It has held them before, so it has the room.
  sizes_.resize(size_count);
  if (!first_control_) return;
  for (Size& size : sizes_) {
    if (size.definer >= node_count) size = {};
  }
  if (first_control_ >= node_count) first_control_.reset();
}

}  // namespace frit::impl
