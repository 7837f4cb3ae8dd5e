#include "device/gpu/queue.hpp"

#include <algorithm>
#include <atomic>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "device/gpu/kernel_times.hpp"
#include "runtime/copy_elements.hpp"
#include "runtime/kernel_observer.hpp"
#include "support/error.hpp"

namespace frit::impl::gpu {
namespace {

/// How many runs of a queue that is out of order can overlap.
constexpr int kOverlappingStreams = 4;

/// Puts the steps of one run on its stream.
class StreamSequence final : public Sequence {
 public:
  StreamSequence(Resources& resources, Pool& pool, std::shared_ptr<Work> work, bool is_timed)
      : resources_(resources), pool_(pool), work_(std::move(work)), is_timed_(is_timed) {}

  [[nodiscard]] std::byte* borrow(int64_t bytes) override {
    borrowed_.push_back(pool_.allocate_workspace(*work_, bytes));
    std::byte* data = borrowed_.back().get();
    pool_.note_use(data, work_);
    return data;
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    resources_.context.driver->queue_copy(to, from, bytes, work_->stream);
  }

  void rearrange(const TensorRef& from, const TensorRef& to) override {
    require(!work_->is_captured, Status::InvalidArguments,
            "a stream that is capturing a graph cannot copy a tensor with strides [{}] to [{}]",
            join(from.strides), join(to.strides));
    const auto on_device = [&](TensorRef tensor) {
      tensor.accelerator = pool_.accelerator();
      return tensor;
    };
    const Driver& driver = *resources_.context.driver;
    const Scope scope(resources_.context);
    copy_elements(on_device(from), on_device(to),
                  [&](void* target, const void* source, int64_t bytes) {
                    copy(target, source, bytes);
                    driver.perform(driver.wait_for_stream, work_->stream);
                  });
  }

  void read(std::span<std::byte> to, const void* from) override {
    require(!work_->is_captured, Status::InvalidArguments,
            "a stream that is capturing a graph cannot run one whose sizes or conditions depend on "
            "data");
    const Driver& driver = *resources_.context.driver;
    const Scope scope(resources_.context);
    copy(to.data(), from, std::ssize(to));
    driver.perform(driver.wait_for_stream, work_->stream);
    report_faults(*work_);
  }

  [[nodiscard]] bool is_captured() const override { return work_->is_captured; }

  void use(const TensorRef& tensor) override {
    for (const std::shared_ptr<Pool>& pool : resources_.pools.all()) {
      pool->note_use(tensor.data, work_);
    }
  }

  void launch(int number, const Launch& launch, const LoadedKernel& kernel,
              KernelCall call) override {
    if (is_timed_ && work_->marks.empty()) start_timing();
    if (call.tasks > 0) {
      call.stream = work_->stream;
      if (!launch.checks.empty()) call.fault = probe(launch, call.sizes);
      queue(launch, kernel, call);
    }
    if (!is_timed_) return;
    work_->timed_launches.push_back(number);
    mark();
  }

 private:
  void queue(const Launch& launch, const LoadedKernel& kernel, const KernelCall& call) {
    try {
      if (launch.matmul && resources_.matmuls->try_queue(*launch.matmul, call, as_caller())) return;
      std::ignore = kernel.launch(call);
    } catch (const Error& error) {
      fail(error.status(), "cannot launch {} on {}: {}", launch.name, resources_.context.name,
           error.what());
    }
  }

  [[nodiscard]] MatmulLibrary::Caller as_caller() {
    return {.stream = work_->replays_on.value_or(work_->stream),
            .is_captured = work_->is_captured,
            .borrow = [this](int64_t bytes) { return library_workspace(bytes); }};
  }

  /// The products of a run take turns with it.
  [[nodiscard]] std::byte* library_workspace(int64_t bytes) {
    if (bytes > std::ssize(library_workspace_)) {
      library_workspace_ = std::span(borrow(bytes), bytes);
    }
    return library_workspace_.data();
  }

  [[nodiscard]] Fault* probe(const Launch& launch, std::span<const int64_t> sizes) {
    work_->sizes.assign(sizes.begin(), sizes.end());
    std::vector<Work::Probe>& probes = work_->probes;
    // The iterations of a loop share one.
    const auto earlier = std::ranges::find(probes, &launch, &Work::Probe::launch);
    if (earlier != probes.end()) return earlier->record.get();
    probes.push_back({&launch, resources_.fault_records.take()});
    *probes.back().record = {};
    return probes.back().record.get();
  }

  void start_timing() {
    for (const Launch& launch : work_->executable->program().launches) {
      work_->launch_names.push_back(launch.name);
    }
    mark();
  }

  void mark() {
    const Driver& driver = *resources_.context.driver;
    work_->marks.push_back(new_event(resources_.context, kEventDefault));
    driver.perform(driver.record_event, work_->marks.back().get(), work_->stream);
  }

  Resources& resources_;
  Pool& pool_;
  std::shared_ptr<Work> work_;
  bool is_timed_;
  std::vector<Memory> borrowed_;  ///< The pool knows that the work goes on using them.
  std::span<std::byte> library_workspace_;
};

class GpuQueue final : public Queue, private Allocator {
 public:
  GpuQueue(Resources& resources, Pool& pool, const Options& options)
      : resources_(resources), pool_(pool), options_(options) {
    if (options.native) {
      require(reinterpret_cast<uintptr_t>(*options.native) != kStreamPerThread,
              Status::InvalidArguments,
              "the per-thread default stream cannot be wrapped: it differs between threads");
      streams_.push_back(*options.native);
      return;
    }
    const Scope scope(context());
    for (int count = options.out_of_order ? kOverlappingStreams : 1; count > 0; --count) {
      streams_.push_back(owned_.emplace_back(new_stream(context(), kStreamDefault)).get());
    }
  }
  GpuQueue(const GpuQueue&) = delete;
  GpuQueue& operator=(const GpuQueue&) = delete;

  ~GpuQueue() override {
    if (!owned_.empty()) finish();
  }

  [[nodiscard]] void* native() const override {
    require(!options_.out_of_order, Status::InvalidArguments,
            "an out_of_order stream has several native streams");
    return streams_.front();
  }

  [[nodiscard]] Allocator& allocator() override { return *this; }

  Event submit(const Executable& executable, const BoundRun& run,
               std::span<const Event> after) override {
    const Scope scope(context(), Scope::OnlyToQueue{});
    const std::shared_ptr<Work> work = begin_work(executable);
    for (const Event& event : after) order_after(event, *work);

    StreamSequence sequence(resources_, pool_, work, options_.profiling && !work->is_captured);
    try {
      for (const TensorRef& input : run.inputs) sequence.use(input);
      for (const TensorRef& output : run.outputs) sequence.use(output);
      if (run.context.workspace != nullptr) sequence.use(*run.context.workspace);
      if (!try_replay(run, work)) executable.issue(run, sequence);
    } catch (...) {
      timeline().add(work);  // Its first steps may be on the stream.
      throw;
    }
    if (!work->is_captured) work->outcomes = outcomes_;
    timeline().add(work);
    return Event(work);
  }

  void follow(const Event& event) override {
    const Work* earlier = work_of(event);
    if (earlier == nullptr) return event.wait();
    const Scope scope(context());
    for (Handle stream : streams_) order_after(*earlier, stream, is_capturing(context(), stream));
  }

  void wait() override {
    const Scope scope(context());
    refuse_capture();
    const Result result = finish();
    timeline().report(*outcomes_, Timeline::Failures::All);
    driver().check(result, driver().wait_for_stream.name);
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes == 0) return;
    const Scope scope(context());
    refuse_capture();
    driver().queue_copy(to, from, bytes, streams_.front());
    driver().perform(driver().wait_for_stream, streams_.front());
  }

  [[nodiscard]] std::vector<KernelTime> take_times() override {
    return kernel_times(context(), timeline().take_timed(*outcomes_));
  }

 private:
  [[nodiscard]] const Context& context() const { return resources_.context; }
  [[nodiscard]] const Driver& driver() const { return *context().driver; }
  [[nodiscard]] Timeline& timeline() const { return resources_.timeline; }

  [[nodiscard]] Accelerator* accelerator() override { return pool_.accelerator(); }
  [[nodiscard]] Memory allocate(int64_t bytes) override {
    if (options_.out_of_order) return pool_.allocate(bytes);
    const Scope scope(context(), Scope::OnlyToQueue{});
    return pool_.allocate_for(streams_.front(), is_capturing(context(), streams_.front()), bytes);
  }
  /// Its memory goes straight back to the pool.
  void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}

  [[nodiscard]] std::shared_ptr<Work> begin_work(const Executable& executable) {
    auto work = std::make_shared<Work>(timeline());
    work->executable = &executable;
    work->stream = streams_[turn_++ % streams_.size()];
    work->is_captured = is_capturing(context(), work->stream);
    if (work->is_captured) return work;
    if (timeline().is_poll_due() || pool_.wants_to_trim()) {
      timeline().poll();
      pool_.trim();
    }
    if (options_.native) timeline().report(*outcomes_, Timeline::Failures::NotYetKnown);
    work->end = resources_.events.take();
    return work;
  }

  /// A profiler could not see the kernels of a replay, and one kernel is as quick without.
  [[nodiscard]] bool try_replay(const BoundRun& run, const std::shared_ptr<Work>& work) {
    const bool is_watched = options_.profiling || threads_kernel_observer != nullptr;
    if (!options_.replaying || is_watched || work->is_captured ||
        !run.context.late_outputs.empty() || work->executable->program().launches.size() < 2) {
      return false;
    }
    return resources_.replays.try_replay(run, work, [&](const std::shared_ptr<Work>& captured) {
      StreamSequence sequence(resources_, pool_, captured, /*is_timed=*/false);
      captured->executable->issue(run, sequence);
    });
  }

  /// Null for an event of another device.
  [[nodiscard]] Work* work_of(const Event& event) const {
    auto* work = dynamic_cast<Work*>(event.on_device());
    return work != nullptr && &work->timeline == &timeline() ? work : nullptr;
  }

  void order_after(const Event& event, Work& work) const {
    Work* earlier = work_of(event);
    if (earlier == nullptr) return event.wait_and_rethrow();
    order_after(*earlier, work.stream, work.is_captured);
    if (!earlier->is_captured && !work.is_captured) {
      work.after.push_back(earlier->shared_from_this());
    }
  }

  void order_after(const Work& earlier, Handle stream, bool captures) const {
    if (earlier.stream == stream) return;
    require(!earlier.is_captured, Status::InvalidArguments,
            "a run that was captured in a graph cannot order the runs of another stream");
    if (captures && !earlier.is_over) timeline().poll();
    if (earlier.is_over) return;
    require(!captures, Status::InvalidArguments,
            "a stream that is capturing a graph cannot follow a run that has not ended");
    driver().perform(driver().follow_event, stream, earlier.end.get(), 0);
  }

  void refuse_capture() const {
    require(!is_capturing(context(), streams_.front()), Status::InvalidArguments,
            "a stream cannot be waited for while it is capturing a graph");
  }

  /// Blocks until the streams are idle, and gives the driver's first failure.
  Result finish() noexcept {
    const Scope scope(context(), std::nothrow);
    Result first = kSuccess;
    for (Handle stream : streams_) {
      const Result result = driver().attempt(driver().wait_for_stream, stream);
      if (first == kSuccess) first = result;
    }
    timeline().poll();
    pool_.trim();
    return first;
  }

  Resources& resources_;
  Pool& pool_;
  Options options_;
  std::vector<Owned> owned_;
  std::vector<Handle> streams_;
  std::atomic<size_t> turn_ = 0;
  std::shared_ptr<Outcomes> outcomes_ = std::make_shared<Outcomes>();
};

}  // namespace

std::unique_ptr<Queue> make_gpu_queue(Resources& resources, Pool& pool,
                                      const Queue::Options& options) {
  return std::make_unique<GpuQueue>(resources, pool, options);
}

}  // namespace frit::impl::gpu
