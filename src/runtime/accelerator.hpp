// What the runtime needs from a device that has its own memory and works in the background.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/executable.hpp"
#include "runtime/scheduler.hpp"

namespace frit::impl {

/// A run that has passed its checks.
struct BoundRun {
  std::span<const TensorRef> inputs;
  std::span<const TensorRef> outputs;
  std::span<const int64_t> sizes;
  const RunContext& context;
};

/// What one run asks of its device. That takes place in order, perhaps after the calls return.
class Sequence {
 public:
  virtual ~Sequence() = default;

  /// Aligned memory that lasts until the run has ended.
  [[nodiscard]] virtual std::byte* borrow(int64_t bytes) = 0;
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;
  /// Between tensors whose strides differ. On a GPU it waits for the earlier work.
  virtual void rearrange(const TensorRef& from, const TensorRef& to) = 0;
  /// Waits for the earlier work, throws its failure, and copies to the host's memory.
  virtual void read(std::span<std::byte> to, const void* from) = 0;
  /// Whether the work is only recorded, to be replayed without the host.
  [[nodiscard]] virtual bool is_captured() const = 0;
  /// Notes that the run uses a tensor that was not among its arguments.
  virtual void use(const TensorRef& tensor) = 0;
  /// `number` is its position in the program. It is also called for a launch without tasks.
  virtual void launch(int number, const Launch& launch, const LoadedKernel& kernel,
                      KernelCall call) = 0;
};

/// The accelerator's side of a `Stream`. Safe to use from many threads.
class Queue {
 public:
  struct Options {
    bool out_of_order = false;
    bool profiling = false;
    bool replaying = false;  ///< A run that comes again may be a graph of the driver.
    /// The caller's stream of the driver, which may be the null stream. Else the queue has its own,
    /// and waits for them when it is destroyed.
    std::optional<void*> native;
  };

  virtual ~Queue() = default;

  /// The driver's stream. A queue that is out of order has several, which is an `Error`.
  [[nodiscard]] virtual void* native() const = 0;
  /// For the outputs of its runs. Earlier runs of the queue may still be using the memory.
  [[nodiscard]] virtual Allocator& allocator() = 0;

  /// On the caller's stream, which nobody may ever wait for, an earlier run's failure that is known
  /// by now is an `Error`, and then nothing is queued.
  virtual Event submit(const Executable& executable, const BoundRun& run,
                       std::span<const Event> after) = 0;
  /// Later work starts after `event`. The call blocks for an event of another device.
  virtual void follow(const Event& event) = 0;
  /// Blocks until all the work has ended, and throws the first failure that is not yet reported.
  virtual void wait() = 0;
  /// Between any memory of the host or of the driver. It comes after all the work, and then waits.
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;
  /// Of the runs that have ended well since the last call, in order of submission.
  [[nodiscard]] virtual std::vector<KernelTime> take_times() = 0;
};

class Accelerator : public Device {
 public:
  [[nodiscard]] Accelerator* accelerator() final { return this; }

  /// The name of the device whose memory holds `address`, or "cpu".
  [[nodiscard]] virtual std::string place_of(const void* address) = 0;

  /// An allocator that gives memory back to `source` only once no kernel uses it.
  [[nodiscard]] virtual std::shared_ptr<Allocator> adopt(std::shared_ptr<Allocator> source) = 0;
  /// `allocator` is this device, or a result of `adopt` that outlasts the queue.
  [[nodiscard]] virtual std::unique_ptr<Queue> make_queue(Allocator& allocator,
                                                          const Queue::Options& options) = 0;
  /// Blocks until the runs of `executable` have ended, and frees what its captured runs hold.
  virtual void retire(const Executable& executable) noexcept = 0;

  /// A queue for work that belongs to no stream of the caller's.
  [[nodiscard]] std::unique_ptr<Queue> make_private_queue() { return make_queue(*this, {}); }
};

/// What one vendor's driver finds on this machine.
struct GpuList {
  std::vector<std::unique_ptr<Accelerator>> devices;
  std::vector<std::string> problems;  ///< Why there are none, or why some are left out.
};

}  // namespace frit::impl
