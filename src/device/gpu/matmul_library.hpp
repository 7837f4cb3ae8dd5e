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
  /// The run that a product is part of.
  struct Caller {
    void* stream;  ///< On which it takes place, also if another one captures it.
    bool is_captured;
    /// Gives so many bytes of the device's memory, for the time of the product.
    std::function<std::byte*(int64_t bytes)> borrow;
  };

  virtual ~MatmulLibrary() = default;

  /// Queues the product in place of the kernel that `call` is for, or else gives false.
  [[nodiscard]] virtual bool try_queue(const PlainMatmul& matmul, const KernelCall& call,
                                       const Caller& caller) = 0;
};

}  // namespace frit::impl::gpu
