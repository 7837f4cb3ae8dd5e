// The devices of this machine. A GPU's driver is opened only when something asks for it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frit/frit.h"
#include "runtime/device.hpp"

namespace frit::impl::api {

[[nodiscard]] std::vector<Device*> devices_of(frit_engine_kind_t kind);
/// Empty if there is a GPU.
[[nodiscard]] std::string why_no_gpu();
/// Letter case and spaces do not count. A name that this machine has no device for is an `Error`.
[[nodiscard]] Device& device_named(std::string_view name);
/// Whose memory its tensors are in, as a graph's inputs name it.
[[nodiscard]] std::string_view memory_name(Device& device);

}  // namespace frit::impl::api
