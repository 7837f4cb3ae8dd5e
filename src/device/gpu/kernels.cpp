#include "device/gpu/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "support/error.hpp"
#include "support/inline_array.hpp"

namespace frit::impl::gpu {
namespace {

const char* entry_name(const KernelCode& code) {
  const std::string_view bytes = as_text(code);
  const size_t before = bytes.substr(0, bytes.size() - 1).rfind('\0');
  require(bytes.ends_with('\0') && before != std::string_view::npos, Status::InvalidArguments,
          "a kernel's code does not end in its name");
  return &bytes[before + 1];
}

}  // namespace

class Module {
 public:
  Module(const Context& context, KernelCode code)
      : driver_(*context.driver),
        code_(std::move(code)),
        entry_(entry_name(code_)),
        module_(driver_.load_module(code_), Destroy{&context, &driver_.unload_module}) {
    driver_.perform(driver_.find_function, &function_, module_.get(), entry_);
  }

  [[nodiscard]] const KernelCode& code() const { return code_; }

  void launch(const KernelCall& call) {
    if (call.shared_bytes > allowed_shared_bytes_) allow_shared_memory(call.shared_bytes);
    // The driver reads as many as the kernel takes, and changes none.
    InlineArray<const void*> arguments(1 + call.buffers.size() + call.arguments.size());
    const void** next = arguments.data();
    *next++ = static_cast<const void*>(&call.fault);
    for (void* const& buffer : call.buffers) *next++ = static_cast<const void*>(&buffer);
    for (const int64_t& number : call.arguments) *next++ = &number;
    driver_.perform(driver_.launch, function_, call.tasks, 1, 1, call.threads, 1, 1,
                    call.shared_bytes, call.stream, const_cast<void**>(arguments.data()), nullptr);
  }

 private:
  void allow_shared_memory(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (bytes <= allowed_shared_bytes_) return;
    driver_.allow_shared_memory(function_, bytes);
    allowed_shared_bytes_ = bytes;
  }

  const Driver& driver_;
  KernelCode code_;
  const char* entry_;
  Owned module_;
  Handle function_ = nullptr;
  std::mutex mutex_;
  std::atomic<int64_t> allowed_shared_bytes_ = 0;
};

namespace {

class GpuKernel final : public LoadedKernel {
 public:
  GpuKernel(std::shared_ptr<Module> module, const GpuFacts& facts)
      : module_(std::move(module)), facts_(facts) {}

  [[nodiscard]] Fault launch(const KernelCall& call) const override {
    invariant(call.threads > 0, "a GPU's launch has no threads");
    const int64_t most_blocks = std::min<int64_t>(std::numeric_limits<int32_t>::max(),
                                                  facts_.most_grid_threads / call.threads);
    require(call.tasks <= most_blocks, Status::RuntimeError,
            "it needs {} blocks of {} threads, but a grid has at most {}", call.tasks, call.threads,
            most_blocks);
    const int64_t most_shared = facts_.target.gpu->shared_bytes;
    require(call.shared_bytes <= most_shared, Status::RuntimeError,
            "it needs {} bytes of shared memory, but a block has at most {}", call.shared_bytes,
            most_shared);
    module_->launch(call);
    return {};
  }

 private:
  std::shared_ptr<Module> module_;
  const GpuFacts& facts_;
};

}  // namespace

std::unique_ptr<LoadedKernel> KernelCache::load(const KernelCode& code) {
  return std::make_unique<GpuKernel>(module_for(code), facts_);
}

std::shared_ptr<Module> KernelCache::module_for(const KernelCode& code) {
  const Scope scope(context_);
  std::unique_lock lock(mutex_);
  if (const auto found = modules_.find(as_text(code)); found != modules_.end())
    return found->second;
  lock.unlock();
  const auto module = std::make_shared<Module>(context_, code);

  constexpr size_t kMostModules = 1024;
  lock.lock();
  if (modules_.size() >= kMostModules) {
    std::erase_if(modules_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return modules_.emplace(as_text(module->code()), module).first->second;
}

}  // namespace frit::impl::gpu
