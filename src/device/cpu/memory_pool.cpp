#include "device/cpu/memory_pool.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/block_capacity.hpp"
#include "runtime/device.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/os/pages.hpp"

namespace frit::impl {
namespace {

constexpr size_t kMaxIdleBlocks = 256;

// Buffers that all start on a huge page would meet in the same cache sets, and loads from one would
// wait for stores to another. So each starts some steps in; a step moves both the page and the
// line.
constexpr int64_t kStaggerStep = 4096 + 256;
constexpr int64_t kStaggerPositions = 16;
constexpr int64_t kStaggerRoom = kStaggerStep * kStaggerPositions;

size_t mapped_bytes(int64_t capacity) {
  return round_up(capacity + kStaggerRoom, kHugePageBytes);
}

int64_t past_huge_page(const std::byte* data) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(data) % kHugePageBytes);
}

std::byte* new_block(int64_t capacity, unsigned turn) {
  if (capacity < kHugePageBytes) {
    return static_cast<std::byte*>(std::aligned_alloc(kMemoryAlignment, capacity));
  }
  std::byte* start = map_huge_pages(mapped_bytes(capacity)).release();
  return start == nullptr ? nullptr : start + (turn % kStaggerPositions * kStaggerStep);
}

void free_block(std::byte* data, int64_t capacity) {
  if (capacity < kHugePageBytes) {
    std::free(data);
  } else {
    UnmapPages{mapped_bytes(capacity)}(data - past_huge_page(data));
  }
}

}  // namespace

MemoryPool::MemoryPool(int64_t max_idle_bytes) : max_idle_bytes_(max_idle_bytes) {
  idle_.reserve(kMaxIdleBlocks);  // `release` must not allocate.
}

MemoryPool::~MemoryPool() {
  while (!idle_.empty()) free_oldest();
}

std::byte* MemoryPool::allocate(int64_t bytes) {
  const int64_t capacity = block_capacity(bytes);
  const std::scoped_lock lock(mutex_);

  const auto block = std::ranges::find(idle_.rbegin(), idle_.rend(), capacity, &Block::capacity);
  if (block != idle_.rend()) {
    std::byte* data = block->data;
    idle_.erase(std::next(block).base());
    idle_bytes_ -= capacity;
    return data;
  }

  if (capacity >= kHugePageBytes) ++large_count_;
  std::byte* data = new_block(capacity, large_count_);
  while (data == nullptr && !idle_.empty()) {
    free_oldest();
    data = new_block(capacity, large_count_);
  }
  require(data != nullptr, Status::OutOfMemory, "cannot allocate {} bytes", bytes);
  return data;
}

void MemoryPool::release(std::byte* data, int64_t bytes) noexcept {
  const int64_t capacity = block_capacity(bytes);
  if (capacity > max_idle_bytes_) {
    free_block(data, capacity);
    return;
  }
  const std::scoped_lock lock(mutex_);
  while (idle_.size() == kMaxIdleBlocks || idle_bytes_ + capacity > max_idle_bytes_) free_oldest();
  idle_.push_back({.data = data, .capacity = capacity});
  idle_bytes_ += capacity;
}

int64_t MemoryPool::idle_bytes() const {
  const std::scoped_lock lock(mutex_);
  return idle_bytes_;
}

void MemoryPool::free_oldest() noexcept {
  free_block(idle_.front().data, idle_.front().capacity);
  idle_bytes_ -= idle_.front().capacity;
  idle_.erase(idle_.begin());
}

}  // namespace frit::impl
