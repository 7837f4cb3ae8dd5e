#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "helpers/guarded_pages.hpp"
#include "reference/host_tensor.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl::testing {

/// A strided tensor in pages of its own, in which all other bytes hold a marker.
class GuardedTensor {
 public:
  GuardedTensor(DType dtype, std::vector<int64_t> shape, std::vector<int64_t> strides, Guard guard);

  [[nodiscard]] TensorRef ref() const { return {data_, dtype_, shape_, strides_}; }
  /// The elements, with the markers between and around them.
  [[nodiscard]] std::span<std::byte> pages() const { return pages_.accessible(); }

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
  std::byte* data_ = nullptr;
  GuardedPages pages_;
};

}  // namespace frit::impl::testing
