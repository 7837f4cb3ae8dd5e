// Loading and launching a GPU's kernels.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "device/gpu/context.hpp"
#include "runtime/device.hpp"

namespace frit::impl::gpu {

class Module;

/// Keeps what the driver has made of each code, since it takes long to compile PTX, and stalls the
/// device to unload a module. Safe to use from many threads.
class KernelCache {
 public:
  KernelCache(const Context& context, const GpuFacts& facts) : context_(context), facts_(facts) {}

  /// A launch of the result needs a `Scope`. It only queues the kernel, and so gives no fault.
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& code);

 private:
  [[nodiscard]] std::shared_ptr<Module> module_for(const KernelCode& code);

  const Context& context_;
  const GpuFacts& facts_;
  std::mutex mutex_;
  std::unordered_map<std::string_view, std::shared_ptr<Module>> modules_;  ///< By their own code.
};

}  // namespace frit::impl::gpu
