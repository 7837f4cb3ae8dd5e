// NVIDIA's GPUs, through the driver API.
#pragma once

#include <vector>

#include "runtime/accelerator.hpp"

namespace frit::impl {

/// The first call opens the machine's driver. The result lasts for ever.
[[nodiscard]] const GpuList& cuda_gpus();
/// New devices of the driver in the file `library`. They seek cuBLASLt in `blas_files`.
[[nodiscard]] GpuList open_cuda(const char* library,
                                const std::vector<const char*>& blas_files = {});

}  // namespace frit::impl
