// What Frit uses of HIP's runtime beyond device/gpu/driver_api.hpp, and checked like it. It is as
// in ROCm 6 and later.
#pragma once

#include <array>
#include <cstddef>

#include "device/gpu/driver_api.hpp"

namespace frit::impl::hip {

using gpu::Handle;

inline constexpr gpu::Result kInvalidValue = 1;
inline constexpr int kCopyByAddress = 4;
inline constexpr int kMemoryTypeDevice = 2;
inline constexpr int kMemoryTypeManaged = 3;

struct DeviceProperties {
  std::array<std::byte, 288> before_memory;
  size_t memory_bytes;
  size_t shared_bytes_per_block;
  std::array<std::byte, 84> before_multiprocessors;
  int multiprocessors;
  std::array<std::byte, 768> before_architecture;
  std::array<char, 256> architecture;  ///< As in "gfx942:sramecc+:xnack-".
  std::array<std::byte, 56> rest;
};

struct PointerAttributes {
  int memory_type;
  int device;
  void* device_pointer;
  void* host_pointer;
  int is_managed;
  unsigned flags;
};

// clang-format off
#define FRIT_HIP_CALLS(ROW)                                                                        \
  ROW(take_last_error,    hipGetLastError)                                                         \
  ROW(get_device,         hipGetDevice,                int*)                                       \
  ROW(set_device,         hipSetDevice,                int)                                        \
  ROW(properties,         hipGetDevicePropertiesR0600, DeviceProperties*, int)                     \
  ROW(pointer_attributes, hipPointerGetAttributes,     PointerAttributes*, const void*)            \
  ROW(copy,               hipMemcpyAsync,              void*, const void*, size_t, int, Handle)    \
  ROW(load,               hipModuleLoadData,           Handle*, const void*)
// clang-format on

}  // namespace frit::impl::hip
