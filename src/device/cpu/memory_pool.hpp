// Keeps freed memory for the next allocation, since touching fresh pages costs more than most
// kernels do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace frit::impl {

/// Safe to use from many threads. Blocks of a huge page or more are on huge pages where the system
/// grants them.
class MemoryPool {
 public:
  /// It keeps at most `max_idle_bytes` of freed memory, and lets the oldest go first.
  explicit MemoryPool(int64_t max_idle_bytes);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// Never null, and aligned to `kMemoryAlignment`.
  [[nodiscard]] std::byte* allocate(int64_t bytes);
  /// `bytes` is what `allocate` was asked for.
  void release(std::byte* data, int64_t bytes) noexcept;
  [[nodiscard]] int64_t idle_bytes() const;

  /// To be held across `fork`, so that the child finds the pool whole.
  [[nodiscard]] std::mutex& mutex() { return mutex_; }

 private:
  struct Block {
    std::byte* data = nullptr;
    int64_t capacity = 0;
  };

  void free_oldest() noexcept;

  int64_t max_idle_bytes_;
  mutable std::mutex mutex_;
  std::vector<Block> idle_;  ///< The most recently freed is last.
  int64_t idle_bytes_ = 0;
  unsigned large_count_ = 0;
};

}  // namespace frit::impl
