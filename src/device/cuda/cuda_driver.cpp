#include "device/cuda/cuda_driver.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

#include "device/cuda/cuda_api.hpp"
#include "device/cuda/cuda_targets.hpp"
#include "device/gpu/gpu_device.hpp"

namespace frit::impl {
namespace cuda {
namespace {

class CudaDriver final : public gpu::Driver {
 public:
#define FRIT_ROW(id, symbol, ...) , id##_(library, #symbol)
  CudaDriver(const gpu::Library& library, std::vector<const char*> blas_files)
      : Driver(library, gpu::Vendor::Cuda, std::move(blas_files)) FRIT_CUDA_CALLS(FRIT_ROW) {
    start();
    contexts_ = std::vector<Primary>(device_count());
    for (int ordinal = 0; Primary& primary : contexts_) {
      perform(get_device_, &primary.device, ordinal++);
    }
  }
#undef FRIT_ROW
  CudaDriver(const CudaDriver&) = delete;
  CudaDriver& operator=(const CudaDriver&) = delete;

  ~CudaDriver() override {
    for (const Primary& primary : contexts_) {
      if (primary.context != nullptr) attempt(release_context_, primary.device);
    }
  }

  [[nodiscard]] gpu::GpuFacts describe(int ordinal) const override {
    const int device = contexts_[ordinal].device;
    const auto attribute = [&](int which) {
      int value = 0;
      perform(device_attribute_, &value, which, device);
      return value;
    };
    Platform platform{.compute_capability = (10 * attribute(kComputeCapabilityMajor)) +
                                            attribute(kComputeCapabilityMinor)};
    perform(driver_version_, &platform.driver_version);
    size_t memory_bytes = 0;
    perform(total_memory_, &memory_bytes, device);

    Target target = best_target(platform);
    target.tuning.cores = attribute(kMultiprocessorCount);
    target.gpu->shared_bytes =
        std::min<int64_t>(target.gpu->shared_bytes, attribute(kMaxSharedMemoryPerBlockOptin));
    return {.target = target,
            .can_run = [platform](const Target& other) { return runs_on(other, platform); },
            .memory_bytes = static_cast<int64_t>(memory_bytes),
            .most_grid_threads = std::numeric_limits<int64_t>::max()};
  }

  [[nodiscard]] int enter(int ordinal) override {
    perform(push_context_, primary_context(ordinal));
    return 0;
  }

  void leave(int /*ordinal*/, int /*before*/) noexcept override {
    Handle popped = nullptr;
    attempt(pop_context_, &popped);
  }

  [[nodiscard]] std::optional<int> owner_of(const void* address, int current) const override {
    unsigned memory_type = 0;
    unsigned is_managed = 0;
    int ordinal = 0;
    std::array attributes{kPointerMemoryType, kPointerIsManaged, kPointerDeviceOrdinal};
    std::array<void*, 3> values{&memory_type, &is_managed, &ordinal};
    perform(pointer_attributes_, attributes.size(), attributes.data(), values.data(), address);
    if (is_managed != 0) return current;
    return memory_type == kMemoryTypeDevice ? std::optional(ordinal) : std::nullopt;
  }

  void queue_copy(void* to, const void* from, int64_t bytes, Handle stream) const override {
    perform(copy_, to, from, bytes, stream);
  }

  [[nodiscard]] Handle load_module(const KernelCode& code) const override {
    std::array<char, 2048> log{};
    std::array options{kJitErrorLog, kJitErrorLogBytes};
    std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
    Handle module = nullptr;
    const gpu::Result result =
        attempt(load_, &module, code.data(), options.size(), options.data(), values.data());
    check(result, load_.name, log.data());
    return module;
  }

  void allow_shared_memory(Handle function, int64_t bytes) const override {
    constexpr int64_t kWithoutAsking = 48 << 10;
    if (bytes <= kWithoutAsking) return;
    perform(set_attribute_, function, kFunctionMaxDynamicSharedBytes, bytes);
  }

 private:
  /// The context that the CUDA runtime, and so PyTorch, uses for the device.
  struct Primary {
    int device = 0;
    std::atomic<Handle> context = nullptr;  ///< Null until it is needed: it takes much memory.
  };

  [[nodiscard]] Handle primary_context(int ordinal) {
    Primary& primary = contexts_[ordinal];
    if (Handle context = primary.context) return context;
    const std::scoped_lock lock(mutex_);
    Handle context = primary.context;
    if (context == nullptr) perform(retain_context_, &context, primary.device);
    return primary.context = context;
  }

#define FRIT_ROW(id, symbol, ...) const gpu::Call<__VA_ARGS__> id##_;
  FRIT_CUDA_CALLS(FRIT_ROW)
#undef FRIT_ROW
  std::mutex mutex_;
  std::vector<Primary> contexts_;  ///< By ordinal.
};

}  // namespace
}  // namespace cuda

GpuList open_cuda(const char* library, const std::vector<const char*>& blas_files) {
  return gpu::find_gpus("CUDA", [&] {
    return std::make_shared<cuda::CudaDriver>(gpu::Library({&library, 1}), blas_files);
  });
}

const GpuList& cuda_gpus() {
  static const GpuList& list =
      *new GpuList(open_cuda("libcuda.so.1", {"libcublasLt.so.13", "libcublasLt.so.12"}));
  return list;
}

}  // namespace frit::impl
