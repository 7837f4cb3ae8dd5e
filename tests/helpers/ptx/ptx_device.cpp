#include "helpers/ptx/ptx_device.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "device/cpu/cpu_device.hpp"
#include "helpers/ptx/block.hpp"
#include "support/error.hpp"

namespace frit::impl::testing {
namespace {

class InterpretedKernel final : public LoadedKernel {
 public:
  explicit InterpretedKernel(const KernelCode& code)
      : module_(reinterpret_cast<const char*>(code.data())) {
    for (const ptx::Statement& statement : module_.statements)
      actions_.push_back(action_of(statement));
  }

  [[nodiscard]] Fault launch(const KernelCall& call) const override {
    alignas(sizeof(Fault)) Fault fault;
    std::vector<uint64_t> parameters{std::bit_cast<uint64_t>(&fault)};
    for (void* buffer : call.buffers) parameters.push_back(std::bit_cast<uint64_t>(buffer));
    parameters.insert(parameters.end(), call.arguments.begin(), call.arguments.end());
    invariant(std::ssize(parameters) >= module_.parameter_count && call.threads == module_.threads,
              "a launch does not fit its PTX");
    ptx::Slots slots = module_.initial;
    for (int number = 0; number < module_.parameter_count; ++number) {
      set(slots, fmt::format("kernel_param_{}", number), parameters[number]);
    }
    for (int64_t block = 0; block < call.tasks; ++block) {
      set(slots, "%ctaid.x", block);
      std::vector<std::byte> shared(call.shared_bytes, std::byte{0xff});
      std::vector<ptx::Thread> threads(call.threads, {.slots = slots, .shared = shared});
      for (int number = 0; ptx::Thread& thread : threads) set(thread.slots, "%tid.x", number++);
      run_block(module_, actions_, threads);
    }
    return fault;
  }

 private:
  void set(ptx::Slots& slots, const std::string& name, uint64_t value) const {
    const auto used = module_.slot_of.find(name);
    if (used != module_.slot_of.end()) slots[used->second] = value;
  }

  ptx::Module module_;
  std::vector<ptx::Action> actions_;
};

class PtxDevice final : public Device {
 public:
  explicit PtxDevice(const Target& target)
      : name_("ptx:" + std::string(target.name)), target_(target) {}

  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] const Target& target() const override { return target_; }
  [[nodiscard]] bool can_run(const Target& target) const override {
    return target.row == target_.row && !target.gpu->is_simulated;
  }
  [[nodiscard]] Memory allocate(int64_t bytes) override {
    Memory memory = cpu_device().allocate(bytes);
    std::memset(memory.get(), 0xff, bytes);
    return memory;
  }
  [[nodiscard]] std::unique_ptr<LoadedKernel> load(const KernelCode& code) override {
    return std::make_unique<InterpretedKernel>(code);
  }
  [[nodiscard]] int workers_for(int64_t /*tasks*/, double /*nanoseconds*/,
                                const ThreadPool& /*pool*/) const override {
    return 1;
  }

 private:
  /// Its memory goes straight back to the CPU.
  void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}

  std::string name_;
  Target target_;
};

}  // namespace

Device& ptx_device(const Target& target) {
  static std::mutex mutex;
  static std::map<std::string, PtxDevice> devices;
  const std::scoped_lock lock(mutex);
  return devices.try_emplace(std::string(target.name), find_target(target.name)).first->second;
}

}  // namespace frit::impl::testing
