// The numbered capabilities of GPUs. Include frit/frit.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include "frit/handle.hpp"

namespace frit {

/// One byte, such as `gpu_capability::HasMFMA`. It compares and converts as its enumerator does.
class gpu_capability {
 public:
  enum enumerator : uint8_t {
#define FRIT_DETAIL_ENUMERATOR(name) name,
    FRIT_GPU_CAPABILITIES(FRIT_DETAIL_ENUMERATOR)
#undef FRIT_DETAIL_ENUMERATOR
        Count
  };

  /// The end marker, `Count`.
  constexpr gpu_capability() = default;
  constexpr gpu_capability(enumerator number) : number_(number) {}
  /// Any byte, whether or not it has a name.
  constexpr explicit gpu_capability(int number) : number_(static_cast<enumerator>(number)) {
    if (number != number_) {
      detail::fail(frit_invalid_arguments,
                   "no capability has the number " + std::to_string(number));
    }
  }
  /// The name is exact.
  explicit gpu_capability(const std::string& name)
      : gpu_capability(static_cast<int>(detail::query<frit_gpu_capability_t>(
            frit_gpu_capability_from_name, detail::c_text(name)))) {}

  constexpr operator enumerator() const { return number_; }

 private:
  enumerator number_ = Count;
};

[[nodiscard]] constexpr frit_gpu_capability_t convert_to_c(gpu_capability capability) {
  return static_cast<frit_gpu_capability_t>(static_cast<int>(capability));
}

/// As in "HasMFMA". It is empty for a number that has no name.
[[nodiscard]] inline std::string_view to_string(gpu_capability capability) {
  return detail::query<const char*>(frit_gpu_capability_get_name, convert_to_c(capability));
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             gpu_capability capability) {
  return out << to_string(capability);
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             gpu_capability::enumerator capability) {
  return out << to_string(capability);
}

}  // namespace frit

template <>
struct std::hash<frit::gpu_capability> {
  size_t operator()(frit::gpu_capability capability) const noexcept { return capability; }
};
