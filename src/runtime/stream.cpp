#include "runtime/stream.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "runtime/buffer_checks.hpp"
#include "runtime/copy_elements.hpp"
#include "runtime/overlap.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace frit::impl {
namespace {

/// Independent runs overlap even where a kernel gets only one thread.
constexpr int kMinBackgroundThreads = 2;

// One mutex guards the records of all streams, so that `fork` can hold it. A stream that is in
// order and does not profile never takes it.
std::mutex records_mutex;
[[maybe_unused]] const int kForkHandler = pthread_atfork(
    [] { records_mutex.lock(); }, [] { records_mutex.unlock(); }, [] { records_mutex.unlock(); });

/// A run that has passed its checks, with its own copy of all that it needs.
class QueuedRun {
 public:
  QueuedRun(const Run& run, std::span<const int64_t> sizes, const RunContext& context)
      : executable_(run.executable),
        inputs_(run.inputs.begin(), run.inputs.end()),
        outputs_(run.outputs.begin(), run.outputs.end()),
        owners_(run.owners.begin(), run.owners.end()),
        sizes_(sizes.begin(), sizes.end()),
        context_(context) {
    if (run.workspace != nullptr) workspace_.emplace(*run.workspace);
    copy_scalars();
  }

  void operator()() const {
    const TensorRef workspace = workspace_ ? workspace_->ref() : TensorRef();
    RunContext context = context_;
    context.workspace = workspace_ ? &workspace : nullptr;
    executable_->launch(refs_of(inputs_), refs_of(outputs_), sizes_, context);
  }

 private:
  /// Scalars are passed by value, so the caller's may change once the run is queued.
  void copy_scalars() {
    const std::vector<TensorSpec>& specs = executable_->program().signature.inputs;
    for (size_t position = 0; position < specs.size(); ++position) {
      if (!specs[position].is_scalar) continue;
      TensorRef scalar = inputs_[position].ref();
      void* copy = scalars_.emplace_back(std::make_shared<uint64_t>()).get();
      scalar.data = std::memcpy(copy, scalar.data, byte_size(scalar.dtype));
      inputs_[position] = Tensor(scalar);
    }
  }

  static InlineArray<TensorRef> refs_of(std::span<const Tensor> tensors) {
    InlineArray<TensorRef> refs(tensors.size());
    std::ranges::transform(tensors, refs.begin(), &Tensor::ref);
    return refs;
  }

  std::shared_ptr<const Executable> executable_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::optional<Tensor> workspace_;
  std::vector<Tensor> owners_;
  std::vector<std::shared_ptr<uint64_t>> scalars_;
  std::vector<int64_t> sizes_;
  RunContext context_;
};

void require_profiling(const Stream::Options& options) {
  require(options.profiling, Status::InvalidArguments,
          "the stream was created without the profiling flag");
}

[[noreturn]] void refuse_native(const Device& device) {
  fail(Status::InvalidArguments, "engine {} has no native streams: only a GPU does", device.name());
}

std::unique_ptr<Queue> make_queue(Device& device, Allocator& allocator,
                                  const Stream::Options& options) {
  Accelerator* accelerator = device.accelerator();
  if (accelerator == nullptr) {
    if (options.native) refuse_native(device);
    return nullptr;
  }
  require(!options.pool, Status::InvalidArguments,
          "engine {} cannot use a thread pool or a limit on threads", device.name());
  require(!options.native || !options.out_of_order, Status::InvalidArguments,
          "a native stream cannot be out_of_order");
  return accelerator->make_queue(allocator, {.out_of_order = options.out_of_order,
                                             .profiling = options.profiling,
                                             .replaying = options.replaying,
                                             .native = options.native});
}

}  // namespace

Stream::Stream(Device& device, Allocator& allocator, Options options)
    : device_(device),
      queue_(make_queue(device, allocator, options)),
      allocator_(queue_ ? queue_->allocator() : allocator),
      options_(std::move(options)) {}

Stream::~Stream() {
  if (queues_on_host()) drain();
}

void* Stream::native() const {
  if (!queue_) refuse_native(device_);
  return queue_->native();
}

void Stream::follow(const Event& event) {
  queue_ ? queue_->follow(event) : event.wait();
}

void Stream::copy(const Tensor& source, const Tensor& destination) {
  check_copy(device_, source, destination);
  wait();
  const TensorRef from = source.ref();
  const TensorRef to = destination.ref();
  if (from.empty()) return;
  const Transfer transfer = [&](void* target, const void* origin, int64_t bytes) {
    if (queue_) return queue_->copy(target, origin, bytes);
    std::memcpy(target, origin, bytes);
  };
  // One range of bytes serves unless it would overwrite the caller's gaps.
  if (!have_equal_strides(from, to) || !(destination.owns_memory() || is_dense(to))) {
    return copy_elements(from, to, transfer);
  }
  const ByteRange range = byte_range(from);
  transfer(static_cast<std::byte*>(to.data) + range.begin,
           static_cast<const std::byte*>(from.data) + range.begin, range.end - range.begin);
}

void Stream::wait() {
  if (queue_) return queue_->wait();
  if (!options_.out_of_order) return;
  drain();
  const std::scoped_lock lock(records_mutex);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

std::vector<const KernelTime*> Stream::kernel_times() {
  require_profiling(options_);
  std::vector<KernelTime> on_device = queue_ ? queue_->take_times() : std::vector<KernelTime>();
  const std::scoped_lock lock(records_mutex);
  retire();
  if (!on_device.empty()) timed_.push_back({.times = std::move(on_device)});
  std::vector<const KernelTime*> times;
  for (const Record& record : timed_) {
    for (const KernelTime& time : record.times) times.push_back(&time);
  }
  return times;
}

void Stream::reset_profiling() {
  require_profiling(options_);
  if (queue_) std::ignore = queue_->take_times();
  const std::scoped_lock lock(records_mutex);
  retire();
  timed_.clear();
}

Stream::Records Stream::new_record(const Executable& executable) const {
  Records record(1);
  if (!options_.profiling) return record;
  for (const Launch& launch : executable.program().launches) {
    record.front().times.push_back({.name = launch.name});
  }
  return record;
}

void Stream::run_in_order(const Run& run) {
  RunContext given = context_for(run);
  const SizeValues sizes = run.executable->check(run.inputs, run.outputs, run.named, given);
  for (const Event& event : run.after) {
    while (!event.wait_for(kInterruptInterval)) {
      given.cancellation.poll();
      poll_interrupt();
    }
  }
  for (const Event& event : run.after) {
    if (const std::exception_ptr failure = event.failure()) std::rethrow_exception(failure);
  }

  Records record = new_record(*run.executable);
  given.times = record.front().times;
  run.executable->launch(run.inputs, run.outputs, sizes, given);
  if (!options_.profiling) return;
  const std::scoped_lock lock(records_mutex);
  timed_.splice(timed_.end(), record);
}

Event Stream::enqueue(const Run& run) {
  RunContext given = context_for(run);
  const SizeValues sizes = run.executable->check(run.inputs, run.outputs, run.named, given);
  Records record = new_record(*run.executable);
  given.times = record.front().times;
  Event end = add_job(QueuedRun(run, sizes, given), {run.after.begin(), run.after.end()},
                      std::max(default_pool().thread_count(), kMinBackgroundThreads));
  record.front().end = end;

  const std::scoped_lock lock(records_mutex);
  retire();  // A caller that only ever waits for events must not make the list grow.
  queued_.splice(queued_.end(), record);
  return end;
}

Event Stream::submit_to_device(const Run& run) {
  const RunContext given = context_for(run);
  const SizeValues sizes = run.executable->check(run.inputs, run.outputs, run.named, given);
  return queue_->submit(*run.executable, {run.inputs, run.outputs, sizes, given}, run.after);
}

void Stream::drain() noexcept {
  std::unique_lock lock(records_mutex);
  const uint64_t submitted_count = retired_count_ + queued_.size();
  // The newest mostly ends last, so waiting for it first wakes this thread only once.
  for (retire(); retired_count_ < submitted_count; retire()) {
    const bool newest_runs =
        queued_.size() == submitted_count - retired_count_ && !queued_.back().end.has_ended();
    const Event next = (newest_runs ? queued_.back() : queued_.front()).end;
    lock.unlock();
    next.wait();
    lock.lock();
  }
}

void Stream::retire() noexcept {
  for (; !queued_.empty() && queued_.front().end.has_ended(); ++retired_count_) {
    const std::exception_ptr failure = queued_.front().end.failure();
    if (!failure_) failure_ = failure;
    if (options_.profiling && !failure) {
      timed_.splice(timed_.end(), queued_, queued_.begin());
    } else {
      queued_.pop_front();
    }
  }
}

}  // namespace frit::impl
