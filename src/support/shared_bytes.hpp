// Immutable bytes: borrowed, or shared among graphs and programs, whatever holds them.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace frit::impl {

using ByteSpan = std::span<const std::byte>;
using SharedBytes = std::shared_ptr<const ByteSpan>;

/// `bytes` last as long as `owner`, such as the mapping of a file.
[[nodiscard]] inline SharedBytes share(ByteSpan bytes, std::shared_ptr<const void> owner) {
  using Held = std::pair<ByteSpan, std::shared_ptr<const void>>;
  const auto held = std::make_shared<const Held>(bytes, std::move(owner));
  return {held, &held->first};
}

[[nodiscard]] inline SharedBytes share(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return share(*owner, owner);
}

[[nodiscard]] inline SharedBytes share_copy(ByteSpan bytes) {
  return share({bytes.begin(), bytes.end()});
}

[[nodiscard]] inline std::string_view as_text(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace frit::impl
