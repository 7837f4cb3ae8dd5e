#include "device/gpu/pool.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/accelerator.hpp"
#include "runtime/block_capacity.hpp"
#include "support/error.hpp"

namespace frit::impl::gpu {

bool Pool::Block::is_free_for(const Need& need) const {
  return std::ranges::all_of(uses, [&](const std::shared_ptr<Work>& work) {
    return work->is_over || (need.stream && work->precedes(*need.stream)) ||
           (need.replays_on && work->replays_on == need.replays_on);
  });
}

Pool::Pool(Accelerator& device, Timeline& timeline, std::shared_ptr<Allocator> source,
           int64_t max_idle_bytes)
    : device_(device),
      timeline_(timeline),
      source_(std::move(source)),
      max_idle_bytes_(max_idle_bytes) {}

Pool::~Pool() {
  drain();
}

Memory Pool::give(int64_t bytes, Need need) {
  const int64_t rounded = block_capacity(bytes);
  const int64_t capacity = max_idle_bytes_ == 0 ? std::max<int64_t>(bytes, 1) : rounded;
  std::byte* data = reuse(need, capacity);
  if (data == nullptr && need.may_poll) {
    timeline_.poll();
    data = reuse(need, capacity);
  }
  if (data == nullptr) data = add_block(capacity);
  return {data, Release{.allocator = this, .bytes = bytes, .owner = shared_from_this()}};
}

std::byte* Pool::reuse(const Need& need, int64_t capacity) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(idle_.rbegin(), idle_.rend(), [&](const Block& block) {
    return block.capacity == capacity && block.is_free_for(need);
  });
  if (found == idle_.rend()) return nullptr;
  const auto block = std::next(found).base();
  given_by_address_.emplace(block->memory.get(), block);
  given_.splice(given_.end(), idle_, block);
  idle_bytes_ -= capacity;
  return block->memory.get();
}

Memory Pool::take_from_source(int64_t capacity) {
  const Scope scope(timeline_.context());  // The caller's allocator may call the driver.
  try {
    return source_->allocate(capacity);
  } catch (const Error& error) {
    if (error.status() != Status::OutOfMemory) throw;
  }
  drain();
  return source_->allocate(capacity);
}

std::byte* Pool::add_block(int64_t capacity) {
  Blocks block;
  block.push_back({.memory = take_from_source(capacity), .capacity = capacity});
  std::byte* data = block.front().memory.get();
  const std::scoped_lock lock(mutex_);
  require(given_by_address_.emplace(data, block.begin()).second, Status::InvalidArguments,
          "the engine's allocator gave the address {} twice", static_cast<void*>(data));
  given_.splice(given_.end(), block);
  return data;
}

void Pool::note_use(const void* address, const std::shared_ptr<Work>& work) {
  const auto* byte = static_cast<const std::byte*>(address);
  const std::scoped_lock lock(mutex_);
  const auto next = given_by_address_.upper_bound(byte);
  if (next == given_by_address_.begin()) return;
  Block& block = *std::prev(next)->second;
  if (byte >= block.memory.get() + block.capacity) return;

  block.uses.reserve(block.uses.size() + 1);  // Nothing may fail once earlier uses are dropped.
  std::erase_if(block.uses, [&](const std::shared_ptr<Work>& earlier) {
    const bool is_followed = !work->is_captured && earlier->precedes(work->stream);
    return earlier == work || earlier->is_over || is_followed;
  });
  block.uses.push_back(work);
}

void Pool::release(std::byte* data, int64_t /*bytes*/) noexcept {
  std::unique_lock lock(mutex_);
  const Blocks::iterator block = given_by_address_.extract(data).mapped();
  idle_.splice(idle_.end(), given_, block);
  idle_bytes_ += block->capacity;
  lock.unlock();
  trim();
}

bool Pool::holds_too_much() const {
  constexpr size_t kMostIdleBlocks = 1024;
  return idle_bytes_ - workspace_room_ > max_idle_bytes_ || idle_.size() > kMostIdleBlocks;
}

bool Pool::wants_to_trim() {
  const std::scoped_lock lock(mutex_);
  return holds_too_much();
}

Memory Pool::allocate_workspace(const Work& work, int64_t bytes) {
  Memory memory = work.replays_on ? give(bytes, {.replays_on = work.replays_on, .may_poll = false})
                                  : allocate_for(work.stream, work.is_captured, bytes);
  const std::scoped_lock lock(mutex_);
  if (max_idle_bytes_ > 0) workspace_room_ = std::max(workspace_room_, block_capacity(bytes));
  return memory;
}

void Pool::drop_room_for_workspace() noexcept {
  std::unique_lock lock(mutex_);
  workspace_room_ = 0;
  lock.unlock();
  trim();
}

void Pool::trim() noexcept {
  Blocks leaving;
  std::unique_lock lock(mutex_);
  for (auto next = idle_.begin(); next != idle_.end() && holds_too_much();) {
    const auto block = next++;
    if (!block->is_free_for({})) continue;
    idle_bytes_ -= block->capacity;
    leaving.splice(leaving.end(), idle_, block);
  }
  lock.unlock();
  if (leaving.empty()) return;
  const Scope scope(timeline_.context(), std::nothrow);
  leaving.clear();
}

void Pool::drain() noexcept {
  Blocks leaving;
  std::unique_lock lock(mutex_);
  leaving.splice(leaving.end(), idle_);
  idle_bytes_ = 0;
  lock.unlock();

  for (const Block& block : leaving) {
    for (const auto& work : block.uses) timeline_.wait(*work);
  }
  lock.lock();
  for (auto next = leaving.begin(); next != leaving.end();) {
    const auto block = next++;
    if (block->is_free_for({})) continue;
    idle_bytes_ += block->capacity;
    idle_.splice(idle_.end(), leaving, block);
  }
}

}  // namespace frit::impl::gpu
