#include "api/boundary.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>

#include "runtime/run_error.hpp"
#include "support/checksum.hpp"
#include "support/interrupt.hpp"
#include "support/os/build_id.hpp"

namespace frit::impl::api {
namespace {

static_assert(static_cast<int>(Status::OutOfMemory) == frit_out_of_memory &&
              static_cast<int>(Status::InvalidDataType) == frit_invalid_data_type &&
              static_cast<int>(RunError::Cause::Overlap) == frit_cause_overlap);

thread_local const char* last_error = "";
thread_local frit_cause_t last_cause = frit_cause_other;
thread_local uint64_t failures = 0;

/// It allocates nothing.
frit_status_t record_lack_of_memory() noexcept {
  last_cause = frit_cause_other;
  last_error = "out of memory";
  ++failures;
  return frit_out_of_memory;
}

frit_status_t record(frit_status_t status, const char* message,
                     frit_cause_t cause = frit_cause_other) noexcept {
  try {
    std::string copy = message;
    thread_local std::string storage;
    storage = std::move(copy);
    last_error = storage.c_str();
  } catch (const std::bad_alloc&) {
    return record_lack_of_memory();
  }
  last_cause = cause;
  ++failures;
  return status;
}

}  // namespace

frit_status_t record_failure() noexcept {
  try {
    throw;
  } catch (const RunError& error) {
    return record(static_cast<frit_status_t>(error.status()), error.what(),
                  static_cast<frit_cause_t>(error.cause()));
  } catch (const Error& error) {
    return record(static_cast<frit_status_t>(error.status()), error.what());
  } catch (const std::bad_alloc&) {
    return record_lack_of_memory();
  } catch (const std::length_error&) {
    return record_lack_of_memory();
  } catch (const std::exception& error) {
    return record(frit_runtime_error, error.what());
  } catch (...) {
    return record(frit_runtime_error, "an unknown exception");
  }
}

void rethrow_failure(frit_status_t status) {
  if (status == frit_success) return;
  if (last_cause != frit_cause_other)
    throw RunError(static_cast<RunError::Cause>(last_cause), last_error);
  throw Error(static_cast<Status>(status), last_error);
}

uint64_t failure_count() {
  return failures;
}

DType from_c(frit_dtype_t dtype) {
  const int number = static_cast<int>(dtype);
  require(number >= 0 && number < std::ssize(all_dtypes()), Status::InvalidDataType,
          "no type has the number {}", number);
  return all_dtypes()[number];
}

char* new_text(const std::string& text) {
  char* copy = new char[text.size() + 1];
  std::copy_n(text.c_str(), text.size() + 1, copy);
  return copy;
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

const char* frit_last_error() {
  return last_error;
}

frit_cause_t frit_last_error_cause() {
  return last_cause;
}

frit_status_t frit_op_fail(frit_status_t status, const char* message) {
  return record(status == frit_success ? frit_runtime_error : status,
                message == nullptr ? "" : message);
}

frit_status_t frit_set_interrupt_check(int (*check)(void* context), void* context) {
  set_interrupt_check({check, context});
  return frit_success;
}

const char* frit_build_id() {
  static const std::string kText = build_id().empty() ? "" : fingerprint(build_id());
  return kText.c_str();
}

const char* frit_version() {
  return FRIT_VERSION;
}

frit_status_t frit_text_destroy(char* text) {
  return guard([&] { delete[] text; });
}
