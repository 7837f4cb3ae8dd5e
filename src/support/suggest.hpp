#pragma once

#include <span>
#include <string>
#include <string_view>

namespace frit::impl {

/// The end of a message about the unknown `name`, as in "; did you mean 'relu'?". It is empty if
/// none of the `known` names is close.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string_view> known);

}  // namespace frit::impl
