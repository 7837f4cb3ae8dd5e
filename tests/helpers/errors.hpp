#pragma once

#include <functional>
#include <string>

namespace frit::impl::testing {

/// The message of the `Error` that `action` throws, or "no error".
[[nodiscard]] std::string error_message(const std::function<void()>& action);

}  // namespace frit::impl::testing
