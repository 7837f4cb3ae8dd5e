// Sizes that may be symbolic, and the attributes of ops. Include frit/frit.hpp.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frit/dtype.hpp"

namespace frit {

// NOLINTBEGIN(google-explicit-constructor): these types are written as braced lists.

/// A size or a stride: an integer, or an expression of a graph's symbols such as "2*n + 1".
class dim {
 public:
  template <std::integral T>
  dim(T constant) : constant_(static_cast<int64_t>(constant)) {}
  dim(std::string expression) : expression_(std::move(expression)) {}
  dim(const char* expression) : expression_(expression) {}
  dim(const frit_dim_t& other)
      : dim(other.expression == nullptr ? dim(other.value) : dim(other.expression)) {}

  /// Nothing for an expression.
  [[nodiscard]] std::optional<int64_t> constant() const { return constant_; }
  /// Compares as written. The sizes that a graph gives are in one canonical form.
  bool operator==(const dim&) const = default;

  friend std::string to_string(const dim& size) {
    return size.constant_ ? std::to_string(*size.constant_) : size.expression_;
  }
  /// The result borrows from `size`.
  friend frit_dim_t convert_to_c(const dim& size) {
    return {size.constant_.value_or(0),
            size.constant_ ? nullptr : detail::c_text(size.expression_)};
  }

  friend dim operator+(const dim& a, const dim& b) { return combine(a, '+', b); }
  friend dim operator-(const dim& a, const dim& b) { return combine(a, '-', b); }
  friend dim operator*(const dim& a, const dim& b) { return combine(a, '*', b); }
  /// Rounds down.
  friend dim operator/(const dim& a, const dim& b) { return combine(a, '/', b); }
  friend dim operator%(const dim& a, const dim& b) { return combine(a, '%', b); }

 private:
  static dim combine(const dim& a, char op, const dim& b) {
    return '(' + to_string(a) + ')' + op + '(' + to_string(b) + ')';
  }

  std::optional<int64_t> constant_;
  std::string expression_;
};

/// A stride of an input that may have any value.
inline constexpr const char* any_stride = FRIT_ANY_STRIDE;

namespace detail {

[[nodiscard]] inline std::vector<frit_dim_t> c_dims(list<dim> dims) {
  std::vector<frit_dim_t> converted;
  for (const dim& size : dims) converted.push_back(convert_to_c(size));
  return converted;
}

}  // namespace detail

/// An argument of an op that is not a tensor, as in `{"axis", -1}`, `{"shape", {n, 4}}`,
/// `{"epsilon", 1e-5}` or `{"mode", "edge"}`.
class attribute {
 public:
  attribute(std::string name, const dim& size) : attribute(std::move(name), frit_attribute_dim) {
    dims_.push_back(size);
  }
  template <std::integral T>
  attribute(std::string name, T number) : attribute(std::move(name), dim(number)) {}

  attribute(std::string name, list<dim> sizes) : attribute(std::move(name), frit_attribute_dims) {
    dims_.assign(sizes.begin(), sizes.end());
  }
  attribute(std::string name, std::initializer_list<dim> sizes)
      : attribute(std::move(name), list<dim>(sizes)) {}

  template <std::floating_point T>
  attribute(std::string name, T real) : attribute(std::move(name), frit_attribute_real) {
    real_ = real;
  }

  // A template, so that the list `{0}` is never taken for a null pointer.
  template <std::convertible_to<std::string_view> T>
  attribute(std::string name, const T& word) : attribute(std::move(name), frit_attribute_word) {
    word_ = word;
  }
  attribute(std::string name, dtype type) : attribute(std::move(name), to_string(type)) {}

 private:
  friend class graph;

  attribute(std::string name, frit_attribute_kind_t kind) : name_(std::move(name)), kind_(kind) {}

  /// The result borrows from this object and from `storage`.
  [[nodiscard]] frit_attribute_t to_c(std::vector<frit_dim_t>& storage) const {
    storage = detail::c_dims(dims_);
    const auto count = static_cast<int>(storage.size());
    return {detail::c_text(name_), kind_, count, storage.data(), real_, detail::c_text(word_)};
  }

  std::string name_;
  frit_attribute_kind_t kind_;
  std::vector<dim> dims_;
  double real_ = 0;
  std::string word_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace frit
