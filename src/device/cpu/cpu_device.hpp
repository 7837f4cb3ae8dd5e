#pragma once

#include "runtime/device.hpp"

namespace frit::impl {

/// The host's processors and memory. It lasts as long as the process.
[[nodiscard]] Device& cpu_device();

}  // namespace frit::impl
