// What Frit uses of CUDA's driver beyond device/gpu/driver_api.hpp, and checked like it.
#pragma once

#include <cstddef>

#include "device/gpu/driver_api.hpp"

namespace frit::impl::cuda {

using gpu::Handle;

// Attributes of a device.
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kMaxSharedMemoryPerBlockOptin = 97;

// Attributes of a pointer.
inline constexpr int kPointerMemoryType = 2;
inline constexpr int kPointerIsManaged = 8;
inline constexpr int kPointerDeviceOrdinal = 9;
inline constexpr unsigned kMemoryTypeDevice = 2;

inline constexpr int kFunctionMaxDynamicSharedBytes = 8;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogBytes = 6;

// clang-format off
#define FRIT_CUDA_CALLS(ROW)                                                                       \
  ROW(driver_version,     cuDriverGetVersion,           int*)                                      \
  ROW(get_device,         cuDeviceGet,                  int*, int)                                 \
  ROW(device_attribute,   cuDeviceGetAttribute,         int*, int, int)                            \
  ROW(total_memory,       cuDeviceTotalMem_v2,          size_t*, int)                              \
  ROW(retain_context,     cuDevicePrimaryCtxRetain,     Handle*, int)                              \
  ROW(release_context,    cuDevicePrimaryCtxRelease_v2, int)                                       \
  ROW(push_context,       cuCtxPushCurrent_v2,          Handle)                                    \
  ROW(pop_context,        cuCtxPopCurrent_v2,           Handle*)                                   \
  ROW(pointer_attributes, cuPointerGetAttributes,       unsigned, int*, void**, const void*)       \
  ROW(copy,               cuMemcpyAsync,                void*, const void*, size_t, Handle)        \
  ROW(load,               cuModuleLoadDataEx,           Handle*, const void*, unsigned, int*,      \
                                                        void**)                                    \
  ROW(set_attribute,      cuFuncSetAttribute,           Handle, int, int)
// clang-format on

}  // namespace frit::impl::cuda
