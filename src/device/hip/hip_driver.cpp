#include "device/hip/hip_driver.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "device/gpu/gpu_device.hpp"
#include "device/hip/hip_api.hpp"
#include "support/error.hpp"
#include "target/architecture.hpp"

namespace frit::impl {
namespace hip {
namespace {

/// A code object is for one processor. It runs with a switch on or off, unless it asks for it.
bool runs_on(const Target& target, const TargetName& device) {
  const TargetName& wanted = target.row->name_parts();
  return wanted.processor == device.processor && (device.sramecc || !wanted.sramecc) &&
         (device.xnack || !wanted.xnack);
}

/// The row that runs and names the most switches.
const Target& best_target(const TargetName& device) {
  const Target* best = nullptr;
  for (const Target& target : gpu_targets()) {
    if (!runs_on(target, device)) continue;
    if (best == nullptr || target.name.size() > best->name.size()) best = &target;
  }
  require(best != nullptr, Status::Unimplemented, "the database has no target for {}",
          to_string(device));
  return *best;
}

class HipDriver final : public gpu::Driver {
 public:
#define FRIT_ROW(id, symbol, ...) , id##_(library, #symbol)
  HipDriver(const gpu::Library& library, std::vector<const char*> blas_files)
      : Driver(library, gpu::Vendor::Hip, std::move(blas_files)) FRIT_HIP_CALLS(FRIT_ROW) {
    start();
  }
#undef FRIT_ROW

  [[nodiscard]] gpu::GpuFacts describe(int ordinal) const override {
    DeviceProperties properties{};
    perform(properties_, &properties, ordinal);
    properties.architecture.back() = '\0';
    const TargetName device = parse_target_name(properties.architecture.data());

    Target target = best_target(device);
    target.tuning.cores = properties.multiprocessors;
    target.gpu->shared_bytes =
        std::min(target.gpu->shared_bytes, static_cast<int64_t>(properties.shared_bytes_per_block));
    return {.target = target,
            .can_run = [device](const Target& other) { return runs_on(other, device); },
            .memory_bytes = static_cast<int64_t>(properties.memory_bytes),
            .most_grid_threads = std::numeric_limits<uint32_t>::max()};
  }

  [[nodiscard]] int enter(int ordinal) override {
    int before = 0;
    perform(get_device_, &before);
    if (before != ordinal) perform(set_device_, ordinal);
    return before;
  }

  void leave(int ordinal, int before) noexcept override {
    if (before != ordinal) attempt(set_device_, before);
  }

  [[nodiscard]] std::optional<int> owner_of(const void* address, int current) const override {
    PointerAttributes attributes{};
    const gpu::Result result = attempt(pointer_attributes_, &attributes, address);
    if (result == kInvalidValue) return std::nullopt;  // Some versions say so of the host's memory.
    check(result, pointer_attributes_.name);
    if (attributes.is_managed != 0 || attributes.memory_type == kMemoryTypeManaged) return current;
    if (attributes.memory_type != kMemoryTypeDevice) return std::nullopt;
    return attributes.device;
  }

  void queue_copy(void* to, const void* from, int64_t bytes, Handle stream) const override {
    perform(copy_, to, from, bytes, kCopyByAddress, stream);
  }

  [[nodiscard]] Handle load_module(const KernelCode& code) const override {
    Handle module = nullptr;
    perform(load_, &module, code.data());
    return module;
  }

  /// A block may have all that there is.
  void allow_shared_memory(Handle /*function*/, int64_t /*bytes*/) const override {}

 private:
  void forget_failure() const noexcept override { take_last_error_.function(); }

#define FRIT_ROW(id, symbol, ...) const gpu::Call<__VA_ARGS__> id##_;
  FRIT_HIP_CALLS(FRIT_ROW)
#undef FRIT_ROW
};

}  // namespace
}  // namespace hip

GpuList open_hip(std::span<const char* const> libraries,
                 const std::vector<const char*>& blas_files) {
  return gpu::find_gpus(
      "HIP", [&] { return std::make_shared<hip::HipDriver>(gpu::Library(libraries), blas_files); });
}

const GpuList& hip_gpus() {
  constexpr std::array kLibraries{"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                  "/opt/rocm/lib/libamdhip64.so"};
  static const GpuList& list =
      *new GpuList(open_hip(kLibraries, {"libhipblaslt.so", "libhipblaslt.so.1",
                                         "libhipblaslt.so.0", "/opt/rocm/lib/libhipblaslt.so"}));
  return list;
}

}  // namespace frit::impl
