// The types that a device supports. Include frit/frit.hpp.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "frit/dtype.hpp"

namespace frit {

/// From least to most, so they can be compared.
enum class type_support {  // NOLINT(performance-enum-size): it has the C enum's size.
  unsupported = frit_type_unsupported,
  storage_only = frit_type_storage_only,
  emulated = frit_type_emulated,
  native = frit_type_native,
};

[[nodiscard]] constexpr frit_type_support_t convert_to_c(type_support support) {
  return static_cast<frit_type_support_t>(support);
}

/// As in "storage_only".
[[nodiscard]] inline std::string_view to_string(type_support support) {
  return detail::query<const char*>(frit_type_support_get_name, convert_to_c(support));
}

/// One word with a bit for each type, which is also a field such as `has_f32`.
struct device_capability : frit_dtype_flags_t {
  /// Every type.
  device_capability() : device_capability(FRIT_ALL_DTYPES) {}
  /// Bit `i` is for the type with the number `i`.
  explicit device_capability(uint64_t word)
      : frit_dtype_flags_t(std::bit_cast<frit_dtype_flags_t>(word)) {}

  [[nodiscard]] uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
  [[nodiscard]] bool has(dtype type) const { return (bits() & bit_of(type)) != 0; }
  void set(dtype type, bool supported = true) {
    *this = device_capability(supported ? bits() | bit_of(type) : bits() & ~bit_of(type));
  }

  /// Calls `visit` with each type that is set, in order. It allocates nothing.
  template <std::invocable<dtype> Visitor>
  void for_each(Visitor&& visit) const {
    for (uint64_t rest = bits() & FRIT_ALL_DTYPES; rest != 0; rest &= rest - 1) {
      visit(static_cast<dtype>(std::countr_zero(rest)));
    }
  }

  bool operator==(const device_capability& other) const { return bits() == other.bits(); }

 private:
  static uint64_t bit_of(dtype type) {
    const auto number = static_cast<int>(type);
    if (number >= 0 && number < std::popcount(FRIT_ALL_DTYPES)) return uint64_t{1} << number;
    detail::fail(frit_invalid_data_type, "no type has the number " + std::to_string(number));
  }
};

[[nodiscard]] inline frit_device_capability_t convert_to_c(device_capability capability) {
  return {capability.bits()};
}

}  // namespace frit
