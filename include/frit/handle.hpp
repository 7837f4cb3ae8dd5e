// What the C++ API adds to the C API: exceptions and ownership. Include frit/frit.hpp.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "frit/frit.h"

namespace frit {

/// Every failure of the C++ API. `what()` names the cause.
struct error : std::runtime_error {
  error(frit_status_t code, const std::string& message)
      : std::runtime_error(message), status(code) {}

  frit_status_t status;
};

/// Specialised for each C handle type, with a static `destructor`.
template <class T>
struct handle_traits;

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
  [[nodiscard]] T get(bool allow_empty = false) const {
    if (!object_ && !allow_empty) throw error(frit_invalid_arguments, "the handle is empty");
    return object_.get();
  }

  explicit operator T() const { return object_.get(); }
  explicit operator bool() const { return object_ != nullptr; }
  /// Whether both refer to one object, or both are empty.
  bool operator==(const handle&) const = default;

 private:
  std::shared_ptr<std::remove_pointer_t<T>> object_;
};

/// An argument that takes a vector, an array, a span or a braced list, and copies none of them.
template <class T>
struct list : std::span<const T> {
  using std::span<const T>::span;
  list(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}

  [[nodiscard]] int count() const { return static_cast<int>(this->size()); }
};

namespace detail {

inline void check(frit_status_t status) {
  if (status != frit_success) throw error(status, frit_last_error());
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
