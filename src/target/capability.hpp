// The facts that the architecture database can state.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

namespace frit::impl {

enum class InstructionSet : uint8_t { X86, AArch64, Amdgcn, Nvptx };

[[nodiscard]] std::string_view to_string(InstructionSet set);
/// In any letter case. An unknown name is an `Error`.
[[nodiscard]] InstructionSet instruction_set_named(std::string_view name);
[[nodiscard]] bool is_cpu(InstructionSet set);

enum class Capability : uint8_t {
#define CAPABILITY(id, ...) id,
#include "target/capabilities.inc"
#undef CAPABILITY
};

inline constexpr std::array kAllCapabilities{
#define CAPABILITY(id, ...) Capability::id,
#include "target/capabilities.inc"
#undef CAPABILITY
};

/// This and `meaning` give whole literals, which end in a zero.
[[nodiscard]] std::string_view to_string(Capability capability);
[[nodiscard]] std::string_view meaning(Capability capability);
/// Otherwise it is an integer.
[[nodiscard]] bool is_flag(Capability capability);
/// Whether an architecture with this instruction set can have the capability at all.
[[nodiscard]] bool describes(Capability capability, InstructionSet set);
/// The name is exact. One that is not `among` these is an `Error` that gives the nearest.
[[nodiscard]] Capability capability_named(std::string_view name,
                                          std::span<const Capability> among = kAllCapabilities);

/// A value for each capability: 0 if it is absent, 1 for a flag that is set, or a positive integer.
class CapabilityValues {
 public:
  [[nodiscard]] int64_t operator[](Capability capability) const {
    return values_[static_cast<size_t>(capability)];
  }
  [[nodiscard]] int64_t& operator[](Capability capability) {
    return values_[static_cast<size_t>(capability)];
  }
  /// A copy with these flags set, and these integers replaced.
  [[nodiscard]] CapabilityValues with(
      std::initializer_list<Capability> flags,
      std::initializer_list<std::pair<Capability, int64_t>> integers = {}) const;

  bool operator==(const CapabilityValues&) const = default;

 private:
  std::array<int64_t, kAllCapabilities.size()> values_{};
};

}  // namespace frit::impl
