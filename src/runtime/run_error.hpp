#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/program.hpp"
#include "runtime/size_binder.hpp"
#include "support/error.hpp"

namespace frit::impl {

/// A failure of a run that callers may want to handle by itself, though it shares its status.
class RunError : public Error {
 public:
  /// The numbers are those of the C API.
  enum class Cause : uint8_t { IndexOutOfRange = 1, Overlap = 2, Cancelled = 3 };

  RunError(Cause cause, const std::string& message)
      : Error(cause == Cause::Cancelled ? Status::RuntimeError : Status::InvalidArguments, message),
        cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// A step has found sizes that the program does not allow. Only the last piece writes outputs, and
/// every check comes before that, so the run has written none.
class UnfitSizes : public Error {
 public:
  explicit UnfitSizes(const std::string& message) : Error(Status::InvalidShape, message) {}
};

template <class... Args>
[[noreturn]] void fail_run(RunError::Cause cause, fmt::format_string<const Args&...> format,
                           const Args&... arguments) {
  throw RunError(cause, fmt::format(format, arguments...));
}

[[noreturn]] inline void report_fault(const Fault& fault, std::span<const IndexCheck> checks,
                                      std::span<const int64_t> sizes) {
  invariant(fault.check >= 1 && fault.check <= std::ssize(checks), "a fault of no known check");
  const IndexCheck& check = checks[fault.check - 1];
  fail_run(RunError::Cause::IndexOutOfRange, "{}: index {} is out of range for axis {} of size {}",
           check.op, fault.index, check.axis, value_of(check.size, sizes));
}

/// What `allocate()` gives. If there is no room, the message starts with `name()`.
template <class Allocate, class Name>
auto naming_lack_of_memory(const Allocate& allocate, const Name& name) {
  try {
    return allocate();
  } catch (const Error& error) {
    if (error.status() != Status::OutOfMemory) throw;
    fail(Status::OutOfMemory, "{}: {}", name(), error.what());
  }
}

}  // namespace frit::impl
