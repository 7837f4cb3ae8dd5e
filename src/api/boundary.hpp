// The edge of the C API: exceptions become statuses, and C arguments are checked.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "frit/frit.h"
#include "scalar/dtype.hpp"
#include "support/error.hpp"
#include "support/shared_bytes.hpp"

namespace frit::impl::api {

/// Keeps the message of the exception being handled for `frit_last_error`, and gives its status.
frit_status_t record_failure() noexcept;

/// Throws the failure of a C function that has given `status`, unless that is success.
void rethrow_failure(frit_status_t status);
/// How many failures this thread has recorded.
[[nodiscard]] uint64_t failure_count();

/// The body of every C function that can fail.
template <class Body>
frit_status_t guard(const Body& body) noexcept {
  try {
    body();
    return frit_success;
  } catch (...) {
    return record_failure();
  }
}

/// What `pointer`, the argument called `name`, points to.
template <class T>
[[nodiscard]] T& argument(T* pointer, std::string_view name) {
  require(pointer != nullptr, Status::InvalidArguments, "the argument '{}' is null", name);
  return *pointer;
}

[[nodiscard]] inline std::string_view text_argument(const char* text, std::string_view name) {
  return &argument(text, name);
}

/// An empty array may be null.
template <class T>
[[nodiscard]] std::span<T> array_argument(T* items, int64_t count, std::string_view name) {
  require(count >= 0, Status::InvalidArguments, "the length of '{}' is {}", name, count);
  if (count == 0) return {};
  return {&argument(items, name), static_cast<size_t>(count)};
}

[[nodiscard]] inline ByteSpan bytes_argument(const void* data, size_t size) {
  return array_argument(static_cast<const std::byte*>(data), static_cast<int64_t>(size), "data");
}

[[nodiscard]] DType from_c(frit_dtype_t dtype);
[[nodiscard]] inline frit_dtype_t to_c(DType dtype) {
  return static_cast<frit_dtype_t>(dtype);
}

/// For the caller to free with `frit_text_destroy`.
[[nodiscard]] char* new_text(const std::string& text);

/// For the names in tables, which are whole literals and so end in a zero.
[[nodiscard]] inline const char* c_text(std::string_view literal) {
  return literal.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

}  // namespace frit::impl::api
