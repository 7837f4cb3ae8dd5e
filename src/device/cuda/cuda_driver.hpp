// NVIDIA's GPUs, through the driver API.
#pragma once

#include "runtime/accelerator.hpp"

namespace frit::impl {

/// The first call opens the machine's driver. The result lasts for ever.
[[nodiscard]] const GpuList& cuda_gpus();
/// New devices of the driver in the file `library`.
[[nodiscard]] GpuList open_cuda(const char* library);

}  // namespace frit::impl
