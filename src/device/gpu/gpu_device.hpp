// The device of every vendor's GPU. docs/gpus.md says how it behaves.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "device/gpu/driver.hpp"
#include "runtime/accelerator.hpp"

namespace frit::impl::gpu {

/// The devices of the driver that `open` gives. Whatever fails becomes a problem of the list, which
/// starts with `vendor`. It takes no memory on any device.
[[nodiscard]] GpuList find_gpus(std::string_view vendor,
                                const std::function<std::shared_ptr<Driver>()>& open);

}  // namespace frit::impl::gpu
