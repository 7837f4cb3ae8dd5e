// The GPU simulator. It runs a GPU's kernels on the host, and reports what a GPU would get wrong in
// silence or only now and then. docs/simulator.md lists the reports.
#pragma once

#include <functional>

#include "device/sim/traffic.hpp"
#include "runtime/device.hpp"

namespace frit::impl {

/// The simulator of the GPU `target`, which lasts as long as the process. It runs only what was
/// compiled for its own `target()`. Its memory is the host's, a launch returns when its blocks have
/// ended, and a report is an `Error` about the first block that has one.
[[nodiscard]] Device& sim_device(const Target& target);

/// Of the simulated kernels that `work` launches on the calling thread. Counting slows them down.
[[nodiscard]] sim::Traffic count_traffic(const std::function<void()>& work);

}  // namespace frit::impl
