// AMD's GPUs, through HIP's runtime.
#pragma once

#include <span>
#include <vector>

#include "runtime/accelerator.hpp"

namespace frit::impl {

/// The first call opens the machine's runtime. The result lasts for ever.
[[nodiscard]] const GpuList& hip_gpus();
/// New devices of the runtime in one of the files `libraries`. They seek hipBLASLt in `blas_files`.
[[nodiscard]] GpuList open_hip(std::span<const char* const> libraries,
                               const std::vector<const char*>& blas_files = {});

}  // namespace frit::impl
