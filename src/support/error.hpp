// A caller's mistake (`require`, `fail`) and a bug of ours (`invariant`) are different errors.
#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>

#include "support/format.hpp"

namespace frit::impl {

/// The numbers are those of the C API.
enum class Status : uint8_t {
  OutOfMemory = 1,
  InvalidArguments = 2,
  Unimplemented = 3,
  RuntimeError = 5,
  InvalidGraph = 7,
  InvalidGraphOp = 8,
  InvalidShape = 9,
  InvalidDataType = 10,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

[[noreturn]] void throw_error(Status status, fmt::string_view format, fmt::format_args arguments);

/// Reports a bug in Frit, as opposed to bad input.
[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

template <class... Args>
[[noreturn]] void fail(Status status, fmt::format_string<const Args&...> format,
                       const Args&... arguments) {
  throw_error(status, format, fmt::make_format_args(arguments...));
}

/// Refuses bad input. The message is only formatted on failure.
template <class... Args>
void require(bool condition, Status status, fmt::format_string<const Args&...> format,
             const Args&... arguments) {
  if (!condition) throw_error(status, format, fmt::make_format_args(arguments...));
}

inline void invariant(bool condition, std::string_view what,
                      std::source_location where = std::source_location::current()) {
  if (!condition) internal_error(what, where);
}

}  // namespace frit::impl
