// What the runtime needs from a device: memory, and kernels that it can launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "runtime/program.hpp"
#include "threads/team.hpp"

namespace frit::impl {

inline constexpr int64_t kMemoryAlignment = 64;

class Accelerator;
class Allocator;

/// Gives memory back to the allocator that it came from.
struct Release {
  Allocator* allocator = nullptr;
  int64_t bytes = 0;
  std::shared_ptr<Allocator> owner;  ///< Set by an allocator that its memory must keep alive.
  void operator()(std::byte* data) const noexcept;
};
using Memory = std::unique_ptr<std::byte, Release>;

/// A source of a device's memory. Safe to use from many threads.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Uninitialised, never null, and aligned to `kMemoryAlignment`.
  [[nodiscard]] virtual Memory allocate(int64_t bytes) = 0;
  /// The device whose memory it gives, or null if that is the host's.
  [[nodiscard]] virtual Accelerator* accelerator() { return nullptr; }

 private:
  friend Release;
  virtual void release(std::byte* data, int64_t bytes) noexcept = 0;
};

/// The arguments of one launch.
struct KernelCall {
  std::span<void* const> buffers;
  std::span<const int64_t> sizes;
  int64_t tasks = 0;
  int workers = 1;
  std::byte* scratch = nullptr;  ///< `scratch_bytes` for each worker, one after another.
  int64_t scratch_bytes = 0;
  double nanoseconds = 0;              ///< Roughly, for one worker to perform all the tasks.
  Team* team = nullptr;                ///< Needed for more than one worker.
  std::span<const int64_t> arguments;  ///< The values of `Launch::arguments`.
  int64_t first_task = 0;              ///< Only a CPU can start later.

  // For a GPU, where the tasks are blocks, and a scalar input's buffer is its bits.
  int threads = 0;
  int64_t shared_bytes = 0;
  /// For a simulated GPU, by buffer: the memory that the kernel may touch. A scalar has none.
  std::span<const std::span<std::byte>> extents;
  /// For an accelerator, where a launch only queues the kernel: the driver's stream, and the
  /// address at which the kernel records its fault.
  void* stream = nullptr;
  void* fault = nullptr;
};

class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;

  /// Performs all the tasks. The fault that it gives does not depend on the number of workers.
  [[nodiscard]] virtual Fault launch(const KernelCall& call) const = 0;
};

/// Safe to use from many threads. It outlasts the memory and the kernels that it gives.
class Device : public Allocator {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// The target that suits it best.
  [[nodiscard]] virtual const Target& target() const = 0;
  [[nodiscard]] virtual bool can_run(const Target& target) const = 0;

  [[nodiscard]] virtual std::unique_ptr<LoadedKernel> load(const KernelCode& code) = 0;
  /// How many workers, from 1 to `tasks`, should share tasks that take one worker `nanoseconds`.
  [[nodiscard]] virtual int workers_for(int64_t tasks, double nanoseconds,
                                        const ThreadPool& pool) const = 0;
};

inline void Release::operator()(std::byte* data) const noexcept {
  allocator->release(data, bytes);
}

}  // namespace frit::impl
