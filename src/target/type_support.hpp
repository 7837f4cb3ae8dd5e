// What an architecture can do with each type.
#pragma once

#include <cstdint>
#include <string_view>

#include "scalar/dtype.hpp"

namespace frit::impl {

class Architecture;

/// From least to most. The numbers are those of the C API.
enum class TypeSupport : uint8_t {
  Unsupported,  ///< No value may have the type.
  StorageOnly,  ///< Values are moved, selected, cast and bitcast, but not computed with.
  Emulated,     ///< Every op works, through the instructions of other types.
  Native,       ///< The processor computes in the type itself.
};

/// A whole literal, which ends in a zero.
[[nodiscard]] std::string_view to_string(TypeSupport support);
/// In any letter case. An unknown name is an `Error`.
[[nodiscard]] TypeSupport type_support_named(std::string_view name);

[[nodiscard]] TypeSupport type_support(const Architecture& row, DType type);

}  // namespace frit::impl
