#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace frit::impl::testing {

/// Repeated, it is a large finite number in every type, so it shows in any result that it reaches.
inline constexpr int kMarker = 0x7B;

/// The end of a block that touches a page where any access is a crash.
enum class Guard : uint8_t { Before, After };

/// Whole pages that hold the marker, between two guard pages.
class GuardedPages {
 public:
  explicit GuardedPages(int64_t bytes);
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages();

  [[nodiscard]] std::span<std::byte> accessible() const { return accessible_; }
  /// Where the `bytes` that were asked for start, if they are to touch `guard`.
  [[nodiscard]] std::byte* block(Guard guard) const;

 private:
  int64_t bytes_;
  std::span<std::byte> mapping_;
  std::span<std::byte> accessible_;
};

}  // namespace frit::impl::testing
