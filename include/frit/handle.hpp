// What the C++ API adds to the C API: exceptions and ownership. Include frit/frit.hpp.
#pragma once

#include <cstdio>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "frit/frit.h"

// Without exceptions, a failure writes its message to stderr and traps. The compiler decides,
// unless the program defines this macro, alike in all its files.
#ifndef FRIT_ENABLE_EXCEPTIONS
#ifdef __cpp_exceptions
#define FRIT_ENABLE_EXCEPTIONS 1
#else
#define FRIT_ENABLE_EXCEPTIONS 0
#endif
#endif

/// Fails, with or without exceptions.
#define FRIT_THROW_ERROR(status, message) ::frit::detail::fail(status, message)

/// Defines `| & ^ ~ |= &= ^=` for an enum of flags. Use it in the enum's namespace.
#define FRIT_DEFINE_BITMASK_OPS(type)                                              \
  FRIT_DETAIL_BITMASK_OP(type, |, |=)                                              \
  FRIT_DETAIL_BITMASK_OP(type, &, &=)                                              \
  FRIT_DETAIL_BITMASK_OP(type, ^, ^=)                                              \
  [[maybe_unused]] constexpr type operator~(type flags) {                          \
    return static_cast<type>(~static_cast<::std::underlying_type_t<type>>(flags)); \
  }

#define FRIT_DETAIL_BITMASK_OP(type, op, assign)                            \
  constexpr type operator op(type a, type b) {                              \
    using bits = ::std::underlying_type_t<type>;                            \
    return static_cast<type>(static_cast<bits>(a) op static_cast<bits>(b)); \
  }                                                                         \
  [[maybe_unused]] constexpr type& operator assign(type& a, type b) {       \
    return a = a op b;                                                      \
  }

namespace frit {

/// Every failure of the C++ API. `what()` names the cause.
struct error : std::runtime_error {
  error(frit_status_t code, const std::string& text, frit_cause_t kind = frit_cause_other)
      : std::runtime_error(text), status(code), cause(kind), message(std::runtime_error::what()) {}

  /// Fails with `text` unless `code` is `frit_success`.
  static void wrap_c_api(frit_status_t code, const char* text);

  frit_status_t status;
  frit_cause_t cause;   ///< Tells a bad index and an overlap from other failures.
  const char* message;  ///< The text of `what()`, which copies of an exception share.
};

namespace detail {

[[noreturn]] inline void fail([[maybe_unused]] frit_status_t status, const std::string& message,
                              [[maybe_unused]] frit_cause_t cause = frit_cause_other) {
#if FRIT_ENABLE_EXCEPTIONS
  throw error(status, message, cause);
#else
  std::fprintf(stderr, "%s\n", message.c_str());
  std::fflush(stderr);
  __builtin_trap();
#endif
}

/// For the C API, which would take a NUL for the end.
[[nodiscard]] inline const char* c_text(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    fail(frit_invalid_arguments, "a name cannot hold a NUL character: " + text);
  }
  return text.c_str();
}

}  // namespace detail

inline void error::wrap_c_api(frit_status_t code, const char* text) {
  if (code != frit_success) detail::fail(code, text);
}

/// Specialised for each C handle type, with a static `destructor`.
template <class T>
struct handle_traits {};

/// Shares a C object: copies refer to the same one, and the last of them destroys it.
template <class T, class Traits = handle_traits<T>>
class handle {
 public:
  /// Empty.
  handle() = default;
  /// A weak handle only borrows the object, and cannot tell when it has gone.
  explicit handle(T object, bool weak = false) { reset(object, weak); }

  void reset(T object, bool weak = false) {
    object_.reset(object, [weak](T owned) {
      if (!weak && owned != nullptr) Traits::destructor(owned);
    });
  }

  /// An empty handle is an `error` unless it is allowed.
  T get(bool allow_empty = false) const {
    if (!object_ && !allow_empty) detail::fail(frit_invalid_arguments, "the handle is empty");
    return object_.get();
  }

  explicit operator T() const { return object_.get(); }
  explicit operator bool() const { return object_ != nullptr; }
  /// Whether both refer to one object, or both are empty.
  bool operator==(const handle&) const = default;

 protected:
  bool operator==(T object) const { return object_.get() == object; }

 private:
  std::shared_ptr<std::remove_pointer_t<T>> object_;
};

/// An argument that takes a vector, an array, a span or a braced list, and copies none of them.
template <class T>
struct list : std::span<const T> {
  using std::span<const T>::span;
  list(std::span<const T> items) : std::span<const T>(items) {}
  list(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}

  [[nodiscard]] int count() const { return static_cast<int>(this->size()); }
};

namespace detail {

inline void check(frit_status_t status) {
  if (status != frit_success) fail(status, frit_last_error(), frit_last_error_cause());
}

/// The context of a callback, which casts it back to `T*`.
template <class T>
[[nodiscard]] void* untyped(T& object) {
  return const_cast<std::remove_const_t<T>*>(std::addressof(object));
}

/// Calls the user's code from the C API, which no exception may cross. The C API notices what is
/// left undone.
template <class Callback>
void call_back(const Callback& callback) noexcept {
#ifdef __cpp_exceptions
  try {
    callback();
  } catch (...) {
  }
#else
  callback();
#endif
}

/// Calls a C function whose first parameter receives a new object.
template <class T, class... Parameters, class... Arguments>
[[nodiscard]] T create(frit_status_t (*function)(T*, Parameters...), Arguments... arguments) {
  T object = nullptr;
  check(function(&object, arguments...));
  return object;
}

/// Calls a C function whose last parameter receives a `T`.
template <class T, class Function, class... Arguments>
[[nodiscard]] T query(Function function, Arguments... arguments) {
  T result{};
  check(function(arguments..., &result));
  return result;
}

/// Likewise for text that the caller must free.
template <class Function, class... Arguments>
[[nodiscard]] std::string query_text(Function function, Arguments... arguments) {
  const std::unique_ptr<char, decltype(&frit_text_destroy)> text(
      query<char*>(function, arguments...), frit_text_destroy);
  return text.get();
}

template <auto Destroy>
struct destroyed_by {
  static constexpr auto destructor = Destroy;
};

}  // namespace detail
}  // namespace frit
