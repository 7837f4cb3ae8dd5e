#include "device/cpu/cpu_device.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "device/cpu/loaded_code.hpp"
#include "device/cpu/memory_pool.hpp"
#include "device/cpu/share_tasks.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {
namespace {

/// An eighth of the machine's memory, up to 2 GiB.
int64_t idle_memory_limit() {
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(installed / 8, int64_t{2} << 30);
}

/// Never destroyed, since tensors may be freed while the process ends.
MemoryPool& pool() {
  static MemoryPool& instance = *new MemoryPool(idle_memory_limit());
  return instance;
}

class CpuLoadedKernel final : public LoadedKernel {
 public:
  explicit CpuLoadedKernel(const KernelCode& code) : code_(code) {}

  [[nodiscard]] Fault launch(const KernelCall& call) const override {
    return run_on_threads(code_.entry(), call);
  }

 private:
  LoadedCode code_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice() {
    std::ignore = configured_threads();  // Reports a bad setting now, not at the first large run.
    const auto unlock = [] { pool().mutex().unlock(); };
    pthread_atfork([] { pool().mutex().lock(); }, unlock, unlock);
  }

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] const Target& target() const override { return host_target(); }
  [[nodiscard]] bool can_run(const Target& target) const override { return runs_on_host(target); }

  [[nodiscard]] Memory allocate(int64_t bytes) override {
    return {pool().allocate(bytes), Release{.allocator = this, .bytes = bytes}};
  }
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& code) override {
    return std::make_unique<CpuLoadedKernel>(code);
  }
  [[nodiscard]] int workers_for(int64_t tasks, double nanoseconds,
                                const ThreadPool& threads) const override {
    return threads_for(tasks, nanoseconds, threads);
  }

 private:
  void release(std::byte* data, int64_t bytes) noexcept override { pool().release(data, bytes); }
};

}  // namespace

Device& cpu_device() {
  static Device& device = *new CpuDevice;
  return device;
}

}  // namespace frit::impl
