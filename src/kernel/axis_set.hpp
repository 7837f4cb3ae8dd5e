#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace frit::impl::tile {

/// Some of a tile kernel's axes, by their numbers.
class AxisSet {
 public:
  static constexpr int kCapacity = 64;

  AxisSet() = default;
  [[nodiscard]] static AxisSet of(int axis) { return AxisSet(uint64_t{1} << axis); }

  [[nodiscard]] bool contains(int axis) const { return ((bits_ >> axis) & 1) != 0; }
  [[nodiscard]] bool includes(AxisSet other) const { return (other.bits_ & ~bits_) == 0; }
  [[nodiscard]] bool intersects(AxisSet other) const { return (other.bits_ & bits_) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] int size() const { return std::popcount(bits_); }
  /// The least and the greatest of a set that is not empty.
  [[nodiscard]] int first() const { return std::countr_zero(bits_); }
  [[nodiscard]] int last() const { return kCapacity - 1 - std::countl_zero(bits_); }
  /// Ascending.
  [[nodiscard]] std::vector<int> list() const;
  /// The same, but with `axis` last if it is among them.
  [[nodiscard]] std::vector<int> ending_with(std::optional<int> axis) const;
  /// The set of the numbers that `axis_of` gives for its axes.
  template <class AxisOf>
  [[nodiscard]] AxisSet renumbered(const AxisOf& axis_of) const {
    AxisSet result;
    for (const int axis : list()) result |= of(axis_of(axis));
    return result;
  }

  AxisSet operator|(AxisSet other) const { return AxisSet(bits_ | other.bits_); }
  AxisSet operator&(AxisSet other) const { return AxisSet(bits_ & other.bits_); }
  AxisSet operator-(AxisSet other) const { return AxisSet(bits_ & ~other.bits_); }
  AxisSet& operator|=(AxisSet other) { return *this = *this | other; }
  auto operator<=>(const AxisSet&) const = default;

 private:
  explicit AxisSet(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

}  // namespace frit::impl::tile
