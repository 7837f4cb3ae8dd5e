// What the drivers of CUDA and HIP have in common, declared here so that building needs neither
// vendor's headers. tests/gpu/declarations.cpp checks it against both.
#pragma once

#include <cstddef>
#include <cstdint>

namespace frit::impl::gpu {

using Result = int;
/// A stream, an event, a module, a function, a graph or a context.
using Handle = void*;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNotInitialized = 3;
inline constexpr Result kNoDevice = 100;
inline constexpr Result kNotReady = 600;

inline constexpr unsigned kStreamDefault = 0;  ///< It keeps its order with the default stream.
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr uintptr_t kStreamPerThread = 2;  ///< A handle, not a flag.
inline constexpr unsigned kEventDefault = 0;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kHostPortable = 1;
inline constexpr unsigned kHostMapped = 2;
inline constexpr int kCaptureStatusNone = 0;
inline constexpr int kCaptureModeRelaxed = 2;

// Each function gives a `Result`. Drivers before CUDA 12.8 lack cuEventElapsedTime_v2.
// clang-format off
#define FRIT_DRIVER_CALLS(ROW)                                                                     \
  ROW(init,               cuInit,              hipInit,                  unsigned)                 \
  ROW(error_name,         cuGetErrorName,      hipDrvGetErrorName,       Result, const char**)     \
  ROW(count_devices,      cuDeviceGetCount,    hipGetDeviceCount,        int*)                     \
  ROW(allocate,           cuMemAlloc_v2,       hipMalloc,                void**, size_t)           \
  ROW(free,               cuMemFree_v2,        hipFree,                  void*)                    \
  ROW(allocate_host,      cuMemHostAlloc,      hipHostMalloc,            void**, size_t, unsigned) \
  ROW(free_host,          cuMemFreeHost,       hipHostFree,              void*)                    \
  ROW(create_stream,      cuStreamCreate,      hipStreamCreateWithFlags, Handle*, unsigned)        \
  ROW(destroy_stream,     cuStreamDestroy_v2,  hipStreamDestroy,         Handle)                   \
  ROW(wait_for_stream,    cuStreamSynchronize, hipStreamSynchronize,     Handle)                   \
  ROW(follow_event,       cuStreamWaitEvent,   hipStreamWaitEvent,       Handle, Handle, unsigned) \
  ROW(capture_status,     cuStreamIsCapturing, hipStreamIsCapturing,     Handle, int*)             \
  ROW(create_event,       cuEventCreate,       hipEventCreateWithFlags,  Handle*, unsigned)        \
  ROW(destroy_event,      cuEventDestroy_v2,   hipEventDestroy,          Handle)                   \
  ROW(record_event,       cuEventRecord,       hipEventRecord,           Handle, Handle)           \
  ROW(query_event,        cuEventQuery,        hipEventQuery,            Handle)                   \
  ROW(wait_for_event,     cuEventSynchronize,  hipEventSynchronize,      Handle)                   \
  ROW(elapsed_time,       cuEventElapsedTime,  hipEventElapsedTime,      float*, Handle, Handle)   \
  ROW(unload_module,      cuModuleUnload,      hipModuleUnload,          Handle)                   \
  ROW(find_function,      cuModuleGetFunction, hipModuleGetFunction,                               \
      Handle*, Handle, const char*)                                                                \
  ROW(swap_capture_mode,  cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode,   \
      int*)                                                                                        \
  ROW(launch,             cuLaunchKernel,      hipModuleLaunchKernel,                              \
      Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,        \
      void**, void**)

// Only streams that replay need these.
#define FRIT_GRAPH_CALLS(ROW)                                                                      \
  ROW(begin_capture,      cuStreamBeginCapture_v2,     hipStreamBeginCapture, Handle, int)         \
  ROW(end_capture,        cuStreamEndCapture,          hipStreamEndCapture,   Handle, Handle*)     \
  ROW(destroy_graph,      cuGraphDestroy,              hipGraphDestroy,       Handle)              \
  ROW(instantiate,        cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,               \
      Handle*, Handle, uint64_t)                                                                   \
  ROW(launch_instance,    cuGraphLaunch,               hipGraphLaunch,        Handle, Handle)      \
  ROW(destroy_instance,   cuGraphExecDestroy,          hipGraphExecDestroy,   Handle)
// clang-format on

}  // namespace frit::impl::gpu
