#include "api/devices.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_driver.hpp"
#include "device/hip/hip_driver.hpp"
#include "device/sim/sim_device.hpp"
#include "graph/inspect.hpp"
#include "runtime/accelerator.hpp"
#include "support/error.hpp"
#include "support/suggest.hpp"

namespace frit::impl::api {
namespace {

struct Vendor {
  std::string_view prefix;
  const GpuList& (*gpus)();
};

constexpr std::array kVendors{Vendor{"cuda", cuda_gpus}, Vendor{"hip", hip_gpus}};

Device& gpu_named(const std::string& name, const GpuList& gpus) {
  std::vector<std::string> present;
  for (const auto& device : gpus.devices) {
    if (device->name() == name) return *device;
    present.emplace_back(device->name());
  }
  std::vector<std::string> reasons = gpus.problems;
  if (!present.empty()) reasons.push_back(fmt::format("this machine has {}", join(present)));
  fail(Status::InvalidArguments, "there is no engine '{}': {}", name, join(reasons, "; "));
}

Device& simulator_named(std::string_view name) {
  const size_t colon = name.find(':');
  require(colon != std::string_view::npos && colon + 1 < name.size(), Status::InvalidArguments,
          "the engine '{}' needs a GPU to simulate, as in sim:sm_90 or sim:gfx942", name);
  return sim_device(find_target(name.substr(colon + 1)));
}

}  // namespace

std::vector<Device*> devices_of(frit_engine_kind_t kind) {
  if (kind == frit_cpu) return {&cpu_device()};
  std::vector<Device*> devices;
  if (kind != frit_gpu) return devices;
  for (const Vendor& vendor : kVendors) {
    for (const auto& device : vendor.gpus().devices) devices.push_back(device.get());
  }
  return devices;
}

std::string why_no_gpu() {
  if (!devices_of(frit_gpu).empty()) return "";
  std::vector<std::string> reasons;
  for (const Vendor& vendor : kVendors) reasons.push_back(join(vendor.gpus().problems, "; "));
  return join(reasons, "; ");
}

Device& device_named(std::string_view name) {
  std::string plain = plain_name(name);
  std::erase_if(plain, [](unsigned char letter) { return std::isspace(letter) != 0; });
  if (plain == "cpu" || plain == "cpu:0") return cpu_device();
  const std::string_view prefix = device_type(plain);
  if (prefix == "sim") return simulator_named(plain);
  const auto* vendor = std::ranges::find(kVendors, prefix, &Vendor::prefix);
  require(vendor != kVendors.end(), Status::InvalidArguments,
          "there is no engine '{}'; engines are named cpu, cuda:N, hip:N or sim:TARGET", name);
  const std::string canonical = canonical_device(plain);
  return gpu_named(canonical, vendor->gpus());
}

std::string_view memory_name(Device& device) {
  return (device.accelerator() == nullptr ? cpu_device() : device).name();
}

}  // namespace frit::impl::api
