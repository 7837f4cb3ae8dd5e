#include "device/sim/sim_device.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device/cpu/cpu_device.hpp"
#include "device/cpu/loaded_code.hpp"
#include "device/cpu/share_tasks.hpp"
#include "device/sim/block.hpp"
#include "support/error.hpp"
#include "target/architecture.hpp"

namespace frit::impl {
namespace {

/// Roughly the least that a block takes to simulate.
constexpr double kNanosecondsPerBlock = 10'000;

thread_local sim::Traffic* counted_traffic = nullptr;

int64_t most_blocks(const Target& target, int threads) {
  constexpr int64_t kMostIndices = std::numeric_limits<int32_t>::max();
  // AMD's dispatch packet counts a grid in threads, not in blocks.
  const bool counts_threads = target.row->instruction_set() == InstructionSet::Amdgcn;
  return counts_threads ? std::numeric_limits<uint32_t>::max() / threads : kMostIndices;
}

void check_limits(const KernelCall& call, const Target& target) {
  const Gpu& gpu = *target.gpu;
  require(call.threads > 0 && call.threads <= kMaxBlockThreads && call.threads % gpu.wave_size == 0,
          Status::RuntimeError, "a block on {} is whole waves of {} up to {} threads, but has {}",
          target.name, gpu.wave_size, kMaxBlockThreads, call.threads);
  require(call.shared_bytes >= 0 && call.shared_bytes <= gpu.shared_bytes, Status::RuntimeError,
          "a block on {} has at most {} bytes of shared memory, but asks for {}", target.name,
          gpu.shared_bytes, call.shared_bytes);
  const int64_t limit = most_blocks(target, call.threads);
  require(call.tasks <= limit, Status::RuntimeError,
          "a grid on {} is at most {} blocks of {} threads, but has {}", target.name, limit,
          call.threads, call.tasks);
}

/// The blocks of one launch, which the CPU's threads share out as the tasks of a CPU kernel.
class Grid {
 public:
  explicit Grid(const sim::BlockSetup& setup) : setup_(setup) {}

  Fault run() {
    void* self = this;
    const KernelCall& call = *setup_.call;
    const double nanoseconds = static_cast<double>(call.tasks) * kNanosecondsPerBlock;
    const int workers = setup_.updated == nullptr ? call.workers : 1;
    const Fault fault = run_on_threads(as_cpu_kernel, {.buffers = {&self, 1},
                                                       .tasks = call.tasks,
                                                       .workers = workers,
                                                       .nanoseconds = nanoseconds,
                                                       .team = call.team});
    if (failure_) std::rethrow_exception(failure_);
    return fault;
  }

  [[nodiscard]] const sim::Traffic& traffic() const { return traffic_; }

 private:
  static void as_cpu_kernel(void* const* buffers, const int64_t* /*sizes*/, int64_t first,
                            int64_t end, void* /*scratch*/, Fault* fault) {
    static_cast<Grid*>(buffers[0])->run_blocks(first, end, *fault);
  }

  /// Blocks before a failed one go on, so that the report does not depend on who ran what.
  void run_blocks(int64_t index, int64_t end, Fault& fault) noexcept {
    try {
      thread_local sim::Block block;
      block.prepare(setup_);
      for (; index < std::min(end, failed_block_.load()); ++index) {
        if (const Fault met = block.run(index); met.check != 0) fault = met;
      }
      const std::scoped_lock lock(mutex_);
      traffic_ += block.traffic();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (index >= failed_block_) return;
      failed_block_ = index;
      failure_ = std::current_exception();
    }
  }

  sim::BlockSetup setup_;
  std::mutex mutex_;
  std::atomic<int64_t> failed_block_ = std::numeric_limits<int64_t>::max();
  std::exception_ptr failure_;
  sim::Traffic traffic_;
};

class SimulatedKernel final : public LoadedKernel {
 public:
  SimulatedKernel(const KernelCode& code, const Target& target) : code_(code), target_(target) {
    invariant(code.size() > sizeof(header_), "a simulated kernel is cut short");
    std::memcpy(&header_, code.data(), sizeof(header_));
  }

  [[nodiscard]] Fault launch(const KernelCall& call) const override {
    check_limits(call, target_);
    invariant(call.threads == header_.threads && call.shared_bytes == header_.shared_bytes,
              "a kernel is launched with another block than it was compiled for");
    invariant(call.extents.size() == call.buffers.size(), "a simulated launch lacks its extents");
    std::byte* entry = reinterpret_cast<std::byte*>(code_.entry()) + sizeof(header_);
    sim::UpdatedMemory updated(header_, call);
    Grid grid({.kernel = reinterpret_cast<sim::ThreadKernel>(entry),
               .header = header_,
               .gpu = &*target_.gpu,
               .call = &call,
               .updated = updated.is_empty() ? nullptr : &updated,
               .counts_traffic = counted_traffic != nullptr});
    const Fault fault = grid.run();
    if (counted_traffic != nullptr) *counted_traffic += grid.traffic();
    updated.check_races(fault, [&] { return grid.run(); });
    return fault;
  }

 private:
  LoadedCode code_;
  const Target& target_;
  sim::KernelHeader header_;
};

class SimDevice final : public Device {
 public:
  explicit SimDevice(const Target& target)
      : name_(fmt::format("sim:{}", target.name)), target_(target) {
    target_.gpu->is_simulated = true;
  }

  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] const Target& target() const override { return target_; }
  [[nodiscard]] bool can_run(const Target& target) const override {
    return target.row == target_.row && target.gpu->is_simulated;
  }

  /// It is all ones, which floats take for NaN, so that no earlier result hides a missing store.
  [[nodiscard]] Memory allocate(int64_t bytes) override {
    Memory memory = cpu_device().allocate(bytes);
    std::memset(memory.get(), 0xff, bytes);
    return memory;
  }
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& code) override {
    return std::make_unique<SimulatedKernel>(code, target_);
  }
  [[nodiscard]] int workers_for(int64_t tasks, double /*nanoseconds*/,
                                const ThreadPool& pool) const override {
    return threads_for(tasks, static_cast<double>(tasks) * kNanosecondsPerBlock, pool);
  }

 private:
  /// Its memory goes straight back to the CPU.
  void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}

  std::string name_;
  Target target_;
};

}  // namespace

Device& sim_device(const Target& target) {
  require(target.gpu.has_value(), Status::InvalidArguments,
          "only a GPU can be simulated, and {} is a CPU", target.name);
  static auto& devices = *new std::vector<SimDevice>(gpu_targets().begin(), gpu_targets().end());
  const auto found = std::ranges::find(devices, target.row,
                                       [](const Device& device) { return device.target().row; });
  invariant(found != devices.end(), "a GPU is not in the database");
  return *found;
}

sim::Traffic count_traffic(const std::function<void()>& work) {
  sim::Traffic traffic;
  const auto stop = [outer = counted_traffic](sim::Traffic*) { counted_traffic = outer; };
  counted_traffic = &traffic;
  const std::unique_ptr<sim::Traffic, decltype(stop)> counting(&traffic, stop);
  work();
  return traffic;
}

}  // namespace frit::impl
