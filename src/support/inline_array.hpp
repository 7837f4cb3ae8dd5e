#pragma once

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
  explicit InlineArray(size_t size) : size_(size) {
    if (size > kInline) spilled_ = std::make_unique_for_overwrite<T[]>(size);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] T* data() { return spilled_ ? spilled_.get() : reinterpret_cast<T*>(room_.data()); }
  [[nodiscard]] const T* data() const { return const_cast<InlineArray*>(this)->data(); }

  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  [[nodiscard]] T& operator[](size_t position) { return data()[position]; }
  [[nodiscard]] const T& operator[](size_t position) const { return data()[position]; }

 private:
  size_t size_;
  std::unique_ptr<T[]> spilled_;
  alignas(T) std::array<std::byte, kInline * sizeof(T)> room_;
};

}  // namespace frit::impl
