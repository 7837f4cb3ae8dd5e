#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>

namespace frit::impl {

/// An array whose length is set when it is made, and which needs no heap up to `kInline` elements.
/// The elements start uninitialised.
template <class T, size_t kInline = 64>
class InlineArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit InlineArray(size_t size)
      : size_(size), spilled_(size > kInline ? new T[size] : nullptr), data_(place()) {}
  InlineArray(InlineArray&& other) noexcept
      : size_(other.size_), spilled_(std::move(other.spilled_)), data_(place()) {
    if (!spilled_) std::copy_n(other.data_, size_, data_);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }

  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  [[nodiscard]] T& operator[](size_t position) { return data()[position]; }
  [[nodiscard]] const T& operator[](size_t position) const { return data()[position]; }

 private:
  [[nodiscard]] T* place() {
    return spilled_ ? spilled_.get() : reinterpret_cast<T*>(room_.data());
  }

  alignas(T) std::array<std::byte, kInline * sizeof(T)> room_;
  size_t size_;
  std::unique_ptr<T[]> spilled_;  // NOLINT(modernize-avoid-c-arrays)
  T* data_;
};

}  // namespace frit::impl
