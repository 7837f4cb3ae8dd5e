// Immutable bytes that graphs and programs share, whatever holds them.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace frit::impl {

using SharedBytes = std::shared_ptr<const std::span<const std::byte>>;

/// `bytes` last as long as `owner`, such as the mapping of a file.
[[nodiscard]] inline SharedBytes share(std::span<const std::byte> bytes,
                                       std::shared_ptr<const void> owner) {
  using Held = std::pair<std::span<const std::byte>, std::shared_ptr<const void>>;
  const auto held = std::make_shared<const Held>(bytes, std::move(owner));
  return {held, &held->first};
}

[[nodiscard]] inline SharedBytes share(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return share(*owner, owner);
}

}  // namespace frit::impl
