#include "helpers/engines.hpp"

#include <algorithm>
#include <cstdlib>

#include "api/devices.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/sim/sim_device.hpp"
#include "helpers/ptx/ptx_device.hpp"
#include "runtime/accelerator.hpp"

namespace frit::impl::testing {

Device& tested_device() {
  const char* variable = std::getenv("FRIT_TEST_ENGINE");
  const std::string_view name = variable == nullptr ? "cpu" : variable;
  constexpr std::string_view kInterpreter = "ptx:";
  if (name.starts_with(kInterpreter))
    return ptx_device(find_target(name.substr(kInterpreter.size())));
  return api::device_named(name);
}

std::vector<Target> tested_gpus(std::span<const std::string_view> names) {
  if (tested_device().target().gpu) return {tested_device().target()};
  std::vector<Target> targets;
  for (const std::string_view name : names)
    targets.push_back(sim_device(find_target(name)).target());
  return targets;
}

Device& device_for(const Target& target) {
  if (!target.gpu) return cpu_device();
  return target.gpu->is_simulated ? sim_device(target) : tested_device();
}

void* Mirror::upload(std::span<std::byte> bytes, void* address) {
  if (accelerator_ == nullptr || bytes.empty()) return address;
  auto copy = std::ranges::find(copies_, bytes.data(),
                                [](const auto& known) { return known.first.data(); });
  if (copy == copies_.end()) {
    copy = copies_.emplace(copy, bytes, accelerator_->allocate(std::ssize(bytes)));
    accelerator_->make_private_queue()->copy(copy->second.get(), bytes.data(), std::ssize(bytes));
  }
  return copy->second.get() + (static_cast<std::byte*>(address) - bytes.data());
}

void Mirror::download() {
  for (const auto& [bytes, memory] : copies_) {
    accelerator_->make_private_queue()->copy(bytes.data(), memory.get(), std::ssize(bytes));
  }
}

}  // namespace frit::impl::testing
