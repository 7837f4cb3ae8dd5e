// A GPU's memory, pooled in the order of its streams. Freeing never waits: a block remembers the
// runs that use it, and serves again once they are over, or at once behind them on their stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "device/gpu/timeline.hpp"
#include "runtime/device.hpp"

namespace frit::impl::gpu {

/// Safe to use from many threads. It holds no lock while it calls its source, which may be the
/// caller's. Its memory keeps it alive.
class Pool final : public Allocator, public std::enable_shared_from_this<Pool> {
 public:
  /// Beyond `max_idle_bytes` and room for a workspace, it keeps only the freed memory that runs are
  /// still using.
  Pool(Accelerator& device, Timeline& timeline, std::shared_ptr<Allocator> source,
       int64_t max_idle_bytes);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  /// Waits for the runs that use its memory.
  ~Pool() override;

  [[nodiscard]] Accelerator* accelerator() override { return &device_; }
  [[nodiscard]] Memory allocate(int64_t bytes) override { return give(bytes, {}); }
  /// The work that is on `stream` may still be using the memory, unless the stream is capturing.
  [[nodiscard]] Memory allocate_for(Handle stream, bool captures, int64_t bytes) {
    return give(bytes, captures ? Need{.may_poll = false} : Need{.stream = stream});
  }

  /// For what `work` needs only while it runs. Unless the pool keeps nothing, such a block may stay
  /// idle beyond its limit. So no run has to allocate its workspace anew, however large that is.
  [[nodiscard]] Memory allocate_workspace(const Work& work, int64_t bytes);

  /// If `address` is in one of its blocks, that lasts until `work`, which is not yet queued, is
  /// over.
  void note_use(const void* address, const std::shared_ptr<Work>& work);
  /// Gives back to the source what it should not keep, as far as its runs are known to be over.
  void trim() noexcept;
  /// Whether it could give memory back, if it knew of more runs that are over.
  [[nodiscard]] bool wants_to_trim();
  void drop_room_for_workspace() noexcept;

 private:
  struct Need {
    std::optional<Handle> stream;
    /// Graphs that are launched on one stream never overlap, so they can share a workspace.
    std::optional<Handle> replays_on;
    bool may_poll = true;  ///< HIP ends a capture if its thread asks whether an event has ended.
  };

  struct Block {
    Memory memory;
    int64_t capacity = 0;
    std::vector<std::shared_ptr<Work>> uses;

    [[nodiscard]] bool is_free_for(const Need& need) const;
  };
  /// A block moves between lists by splicing, so freeing cannot fail.
  using Blocks = std::list<Block>;

  [[nodiscard]] Memory give(int64_t bytes, Need need);
  void release(std::byte* data, int64_t bytes) noexcept override;
  /// Null if no idle block fits.
  [[nodiscard]] std::byte* reuse(const Need& need, int64_t capacity);
  [[nodiscard]] std::byte* add_block(int64_t capacity);
  [[nodiscard]] Memory take_from_source(int64_t capacity);
  [[nodiscard]] bool holds_too_much() const;
  /// Waits for the runs that use idle blocks, and gives back all that no graph holds.
  void drain() noexcept;

  Accelerator& device_;
  Timeline& timeline_;
  std::shared_ptr<Allocator> source_;
  int64_t max_idle_bytes_;

  std::mutex mutex_;
  Blocks given_;
  std::map<const std::byte*, Blocks::iterator> given_by_address_;
  Blocks idle_;  ///< The most recently freed is last.
  int64_t idle_bytes_ = 0;
  int64_t workspace_room_ = 0;
};

}  // namespace frit::impl::gpu
