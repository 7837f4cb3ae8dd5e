#include "device/gpu/gpu_device.hpp"

#include <utility>

#include "device/gpu/kernels.hpp"
#include "device/gpu/queue.hpp"
#include "device/gpu/resources.hpp"
#include "support/error.hpp"

namespace frit::impl::gpu {
namespace {

/// The share of a device's memory that its pool may keep idle.
constexpr int64_t kIdleMemoryDivisor = 8;

class DriverMemory final : public Allocator {
 public:
  explicit DriverMemory(const Context& context) : context_(context) {}

  [[nodiscard]] Memory allocate(int64_t bytes) override {
    const Driver& driver = *context_.driver;
    const Scope scope(context_);
    void* data = nullptr;
    const Result result = driver.attempt(driver.allocate, &data, bytes);
    require(result != kOutOfMemory, Status::OutOfMemory, "cannot allocate {} bytes on {}", bytes,
            context_.name);
    driver.check(result, driver.allocate.name);
    return {static_cast<std::byte*>(data), Release{.allocator = this, .bytes = bytes}};
  }

 private:
  void release(std::byte* data, int64_t /*bytes*/) noexcept override {
    Destroy{&context_, &context_.driver->free}(data);
  }

  const Context& context_;
};

class GpuDevice final : public Accelerator {
 public:
  GpuDevice(const std::shared_ptr<Driver>& driver, int ordinal)
      : facts_(driver->describe(ordinal)),
        resources_{.context = {driver, ordinal, driver->name_of(ordinal)}},
        kernels_(resources_.context, facts_),
        pool_(add_pool(std::make_shared<DriverMemory>(resources_.context),
                       facts_.memory_bytes / kIdleMemoryDivisor)) {}

  [[nodiscard]] std::string_view name() const override { return resources_.context.name; }
  [[nodiscard]] const Target& target() const override { return facts_.target; }
  [[nodiscard]] bool can_run(const Target& target) const override {
    return target.gpu && !target.gpu->is_simulated && facts_.can_run(target);
  }

  [[nodiscard]] Memory allocate(int64_t bytes) override { return pool_->allocate(bytes); }
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& code) override {
    return kernels_.load(code);
  }
  [[nodiscard]] int workers_for(int64_t /*tasks*/, double /*nanoseconds*/,
                                const ThreadPool& /*pool*/) const override {
    return 1;
  }

  [[nodiscard]] std::string place_of(const void* address) override {
    const Context& context = resources_.context;
    const Scope scope(context);
    const std::optional<int> owner = context.driver->owner_of(address, context.ordinal);
    if (owner == context.ordinal) return context.name;
    return owner ? context.driver->name_of(*owner) : "cpu";
  }

  [[nodiscard]] std::shared_ptr<Allocator> adopt(std::shared_ptr<Allocator> source) override {
    return add_pool(std::move(source), /*max_idle_bytes=*/0);
  }
  [[nodiscard]] std::unique_ptr<Queue> make_queue(Allocator& allocator,
                                                  const Queue::Options& options) override {
    Pool& pool = &allocator == this ? *pool_ : dynamic_cast<Pool&>(allocator);
    return make_gpu_queue(resources_, pool, options);
  }
  void retire(const Executable& executable) noexcept override {
    resources_.timeline.retire(executable);
    resources_.replays.forget(executable);
    pool_->drop_room_for_workspace();
  }

 private:
  /// Its memory goes straight back to the pool.
  void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}

  std::shared_ptr<Pool> add_pool(std::shared_ptr<Allocator> source, int64_t max_idle_bytes) {
    auto pool =
        std::make_shared<Pool>(*this, resources_.timeline, std::move(source), max_idle_bytes);
    resources_.pools.add(pool);
    return pool;
  }

  GpuFacts facts_;
  Resources resources_;
  KernelCache kernels_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace

GpuList find_gpus(std::string_view vendor, const std::function<std::shared_ptr<Driver>()>& open) {
  GpuList list;
  const auto noting_failure = [&](std::string_view subject, const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      list.problems.push_back(fmt::format("{}: {}", subject, error.what()));
    }
  };
  noting_failure(vendor, [&] {
    const std::shared_ptr<Driver> driver = open();
    require(driver->device_count() > 0, Status::RuntimeError, "the driver finds no device");
    for (int ordinal = 0; ordinal < driver->device_count(); ++ordinal) {
      noting_failure(driver->name_of(ordinal),
                     [&] { list.devices.push_back(std::make_unique<GpuDevice>(driver, ordinal)); });
    }
  });
  return list;
}

}  // namespace frit::impl::gpu
