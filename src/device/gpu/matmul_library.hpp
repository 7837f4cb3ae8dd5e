#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "runtime/device.hpp"
#include "runtime/plain_matmul.hpp"

namespace frit::impl::gpu {

/// A vendor's library of matrix products, on one device. Safe to use from many threads.
class MatmulLibrary {
 public:
  /// Gives so many bytes of the device's memory, for the time of the product.
  using Borrow = std::function<std::byte*(int64_t bytes)>;

  virtual ~MatmulLibrary() = default;

  /// Queues the product in place of the kernel that `call` is for, or else gives false.
  [[nodiscard]] virtual bool try_queue(const PlainMatmul& matmul, const KernelCall& call,
                                       const Borrow& borrow) = 0;
};

}  // namespace frit::impl::gpu
