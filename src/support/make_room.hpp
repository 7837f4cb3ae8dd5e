#pragma once

#include <vector>

namespace frit::impl {

/// After this, appending one item cannot fail.
template <class Item>
void make_room(std::vector<Item>& items) {
  if (items.size() == items.capacity()) items.reserve((2 * items.size()) + 1);
}

}  // namespace frit::impl
