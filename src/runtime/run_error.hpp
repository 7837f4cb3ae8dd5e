#pragma once

#include <cstdint>
#include <string>

#include "support/error.hpp"

namespace frit::impl {

/// A failure of a run that callers may want to handle by itself, though it shares its status.
class RunError : public Error {
 public:
  /// The numbers are those of the C API.
  enum class Cause : uint8_t { IndexOutOfRange = 1, Overlap = 2 };

  RunError(Cause cause, const std::string& message)
      : Error(Status::InvalidArguments, message), cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

template <class... Args>
[[noreturn]] void fail_run(RunError::Cause cause, fmt::format_string<const Args&...> format,
                           const Args&... arguments) {
  throw RunError(cause, fmt::format(format, arguments...));
}

}  // namespace frit::impl
