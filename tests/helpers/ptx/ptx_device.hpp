// A device that interprets the PTX which a real GPU would get, in the host's memory. It shares no
// code with the simulator, which runs the lane IR, so it also tests the translation and LLVM.
#pragma once

#include "runtime/device.hpp"

namespace frit::impl::testing {

/// For one of NVIDIA's targets. It lasts for ever.
[[nodiscard]] Device& ptx_device(const Target& target);

}  // namespace frit::impl::testing
