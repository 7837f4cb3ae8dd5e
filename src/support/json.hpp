// Writes JSON, indented by two spaces. The library's trees are of no use here: destroying one
// allocates, and so ends the process when memory is short.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace frit::impl::json {

/// Keys, and their values as JSON.
using Members = std::vector<std::pair<std::string_view, std::string>>;

/// Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string text(std::string_view value);
/// What is not finite becomes null.
[[nodiscard]] std::string number(double value);
[[nodiscard]] std::string array(const std::vector<std::string>& items);
[[nodiscard]] std::string object(const Members& members);

}  // namespace frit::impl::json
