// Names as people type them, and what they may have meant.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace frit::impl {

/// `text` in lower case and without the spaces around it, to compare a name that a user typed.
[[nodiscard]] std::string plain_name(std::string_view text);

/// The position of `name` among a few plain names. Otherwise an `Error` about an unknown `what`,
/// which lists them.
[[nodiscard]] size_t position_of_name(std::string_view name,
                                      std::span<const std::string_view> choices,
                                      std::string_view what);

/// The position among `known` of each of the `given` names, which must match exactly. An unknown or
/// a repeated one is an `Error` that lists all the known ones. `what` is as in "input".
[[nodiscard]] std::vector<size_t> positions_of_names(std::span<const std::string_view> given,
                                                     std::span<const std::string_view> known,
                                                     std::string_view what);

/// The end of a message about the unknown `name`, as in "; did you mean 'relu'?". It is empty if
/// none of the `known` names is close.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string_view> known);

/// The end of such a message that always offers a choice, as in "; the nearest are a, b, c".
[[nodiscard]] std::string name_nearest(std::string_view name,
                                       std::span<const std::string_view> known);

}  // namespace frit::impl
