#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "reference/host_tensor.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl::testing {

/// The end of a tensor that touches a page where any access is a crash.
enum class Guard : uint8_t { Before, After };

/// A strided tensor in pages of its own, in which all other bytes hold a marker.
class GuardedTensor {
 public:
  GuardedTensor(DType dtype, std::vector<int64_t> shape, std::vector<int64_t> strides, Guard guard);
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;
  ~GuardedTensor();

  [[nodiscard]] TensorRef ref() const { return {data_, dtype_, shape_, strides_}; }
  /// The elements, with the markers between and around them.
  [[nodiscard]] std::span<std::byte> pages() const { return accessible_; }

  /// Where strides make elements share memory, the last one wins.
  void store(const reference::HostTensor& values);
  [[nodiscard]] reference::HostTensor load() const;
  /// Whether the bytes between and around the elements still hold the marker.
  [[nodiscard]] bool gaps_are_untouched() const;

 private:
  DType dtype_;
  std::vector<int64_t> shape_;
  std::vector<int64_t> strides_;
  std::vector<int64_t> offsets_;  ///< Of each element from `data_`.
  std::span<std::byte> mapping_;
  std::span<std::byte> accessible_;
  std::byte* data_ = nullptr;
};

}  // namespace frit::impl::testing
