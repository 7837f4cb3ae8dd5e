// C++ types for the elements that C++20 lacks. They hold and convert values; compute in `float`.
// Include frit/frit.hpp.
#pragma once

#include <bit>
#include <cstdint>

namespace frit {
namespace detail {

inline constexpr uint32_t f32_infinity = 0x7f800000;

/// Drops the low `count` bits, rounding to nearest even.
[[nodiscard]] constexpr uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

}  // namespace detail

/// An f16. Conversions round to nearest even.
struct half {
  half() = default;
  constexpr explicit half(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    bits = static_cast<uint16_t>(((word >> 16) & 0x8000) | narrow(word & 0x7fffffff));
  }

  // NOLINTNEXTLINE(google-explicit-constructor): it is exact.
  constexpr operator float() const {
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t normal = magnitude < infinity ? (magnitude << 13) + rebias
                                                 : (magnitude << 13) | detail::f32_infinity;
    const float value =
        magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F : std::bit_cast<float>(normal);
    return magnitude == bits ? value : -value;
  }

  uint16_t bits;

 private:
  static constexpr uint32_t infinity = 0x7c00;
  static constexpr uint32_t rebias = (127U - 15U) << 23;

  static constexpr uint32_t narrow(uint32_t magnitude) {
    if (magnitude > detail::f32_infinity) return infinity | 0x200;
    const auto value = std::bit_cast<float>(magnitude);
    if (value >= 0x1p16F) return infinity;
    if (value >= 0x1p-14F) return detail::round_off(magnitude - rebias, 13);
    // The last place of 0.5 is the least subnormal, so adding it does the rounding.
    return std::bit_cast<uint32_t>(value + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  }
};

/// A bf16. Conversions round to nearest even.
struct bfloat16 {
  bfloat16() = default;
  constexpr explicit bfloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffff) > detail::f32_infinity;
    bits = static_cast<uint16_t>(is_nan ? (word >> 16) | 0x40 : detail::round_off(word, 16));
  }

  // NOLINTNEXTLINE(google-explicit-constructor): it is exact.
  constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

/// A c32, with the accessors of `std::complex`.
class complex_half {
 public:
  using value_type = half;

  complex_half() = default;
  constexpr complex_half(half real, half imag) : real_(real), imag_(imag) {}
  constexpr complex_half(float real, float imag) : real_(real), imag_(imag) {}

  [[nodiscard]] constexpr half real() const { return real_; }
  [[nodiscard]] constexpr half imag() const { return imag_; }
  constexpr bool operator==(const complex_half& other) const {
    return real_ == other.real_ && imag_ == other.imag_;
  }

 private:
  half real_;
  half imag_;
};

}  // namespace frit
