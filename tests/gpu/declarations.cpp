// Compiles only if Frit's declarations of a driver agree with the vendor's header: HIP's under
// __HIP_PLATFORM_AMD__, and else CUDA's. tests/python/test_driver_declarations.py compiles it.
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "device/cuda/cuda_api.hpp"
#include "device/gpu/blaslt_api.hpp"
#include "device/hip/hip_api.hpp"

#ifdef __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__  // They overload those of the library.
#include <hip/hip_runtime_api.h>
#include <hipblas-common/hipblas-common.h>
#else
#include <cublasLt.h>
#include <cuda.h>
#endif

namespace {

using namespace frit::impl::gpu;

/// Whether both are passed alike, and point to as much. A `void*` stands for any handle or address.
template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (sizeof(Ours) != sizeof(Theirs) ||
                std::is_floating_point_v<Ours> != std::is_floating_point_v<Theirs>) {
    return false;
  } else if constexpr (!std::is_pointer_v<Ours>) {
    return !std::is_pointer_v<Theirs>;
  } else if constexpr (std::is_void_v<Pointee>) {
    return true;
  } else {
    return std::is_pointer_v<Theirs> && is_passed_alike<Pointee, std::remove_pointer_t<Theirs>>();
  }
}
static_assert(!is_passed_alike<int*, size_t*>() && !is_passed_alike<size_t, void*>());

template <class... Ours>
struct Declared {
  template <class Returned, class... Theirs>
    requires(sizeof...(Ours) == sizeof...(Theirs))
  static constexpr bool agrees_with(Returned (* /*function*/)(Theirs...)) {
    return is_passed_alike<Result, Returned>() && (is_passed_alike<Ours, Theirs>() && ...);
  }
};

#define SPELLED(name) #name
/// A header renames a function once a later version has replaced it.
#define CHECK_CALL(written, function, ...)                              \
  static_assert(Declared<__VA_ARGS__>::agrees_with(function), written); \
  static_assert(std::string_view(written) == SPELLED(function) ||       \
                    std::string_view(written) == "cuEventElapsedTime",  \
                written);
#define CHECK_OWN_CALL(id, symbol, ...) CHECK_CALL(#symbol, symbol, __VA_ARGS__)
#define CHECK_FIELD(Ours, ours, Theirs, theirs)                     \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

#ifdef __HIP_PLATFORM_AMD__
using namespace frit::impl::hip;

#define CHECK_SHARED_CALL(id, cuda, hip, ...) CHECK_CALL(#hip, hip, __VA_ARGS__)
FRIT_DRIVER_CALLS(CHECK_SHARED_CALL)
FRIT_GRAPH_CALLS(CHECK_SHARED_CALL)
FRIT_HIP_CALLS(CHECK_OWN_CALL)

static_assert(kSuccess == hipSuccess && kOutOfMemory == hipErrorOutOfMemory);
static_assert(kNotInitialized == hipErrorNotInitialized && kNoDevice == hipErrorNoDevice);
static_assert(kNotReady == hipErrorNotReady && kInvalidValue == hipErrorInvalidValue);
static_assert(kStreamDefault == hipStreamDefault && kStreamNonBlocking == hipStreamNonBlocking);
static_assert(kEventDefault == hipEventDefault && kEventDisableTiming == hipEventDisableTiming);
static_assert(kHostPortable == hipHostMallocPortable && kHostMapped == hipHostMallocMapped);
static_assert(kCaptureStatusNone == hipStreamCaptureStatusNone);
static_assert(kCaptureModeRelaxed == hipStreamCaptureModeRelaxed);
static_assert(kCopyByAddress == hipMemcpyDefault);
static_assert(kMemoryTypeDevice == hipMemoryTypeDevice &&
              kMemoryTypeManaged == hipMemoryTypeManaged);
#define PER_THREAD_STREAM hipStreamPerThread

CHECK_FIELD(DeviceProperties, memory_bytes, hipDeviceProp_t, totalGlobalMem);
CHECK_FIELD(DeviceProperties, shared_bytes_per_block, hipDeviceProp_t, sharedMemPerBlock);
CHECK_FIELD(DeviceProperties, multiprocessors, hipDeviceProp_t, multiProcessorCount);
CHECK_FIELD(DeviceProperties, architecture, hipDeviceProp_t, gcnArchName);
CHECK_FIELD(PointerAttributes, memory_type, hipPointerAttribute_t, type);
CHECK_FIELD(PointerAttributes, device, hipPointerAttribute_t, device);
CHECK_FIELD(PointerAttributes, is_managed, hipPointerAttribute_t, isManaged);

// No package that comes with PyTorch has hipBLASLt's own header.
constexpr const blaslt::Dialect& kBlas = blaslt::kHipblasLt;
static_assert(blaslt::kStatusSuccess == HIPBLAS_STATUS_SUCCESS);
static_assert(kBlas.status_alloc_failed == HIPBLAS_STATUS_ALLOC_FAILED);
static_assert(kBlas.compute.f32 == HIPBLAS_COMPUTE_32F && kBlas.compute.f64 == HIPBLAS_COMPUTE_64F);
static_assert(kBlas.compute.f32_by_f16 == HIPBLAS_COMPUTE_32F_FAST_16F);
static_assert(kBlas.compute.f32_by_bf16 == HIPBLAS_COMPUTE_32F_FAST_16BF);
static_assert(kBlas.compute.f32_by_tf32 == HIPBLAS_COMPUTE_32F_FAST_TF32);
static_assert(kBlas.op_none == HIPBLAS_OP_N && kBlas.op_transpose == HIPBLAS_OP_T);

#else
using namespace frit::impl::cuda;

#define CHECK_SHARED_CALL(id, cuda, hip, ...) CHECK_CALL(#cuda, cuda, __VA_ARGS__)
FRIT_DRIVER_CALLS(CHECK_SHARED_CALL)
FRIT_GRAPH_CALLS(CHECK_SHARED_CALL)
FRIT_CUDA_CALLS(CHECK_OWN_CALL)

static_assert(kSuccess == CUDA_SUCCESS && kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kNotInitialized == CUDA_ERROR_NOT_INITIALIZED && kNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(kNotReady == CUDA_ERROR_NOT_READY);
static_assert(kStreamDefault == CU_STREAM_DEFAULT && kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(kEventDefault == CU_EVENT_DEFAULT && kEventDisableTiming == CU_EVENT_DISABLE_TIMING);
static_assert(kHostPortable == CU_MEMHOSTALLOC_PORTABLE &&
              kHostMapped == CU_MEMHOSTALLOC_DEVICEMAP);
static_assert(kCaptureStatusNone == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(kCaptureModeRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(kMultiprocessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kComputeCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kComputeCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kMaxSharedMemoryPerBlockOptin ==
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(kPointerMemoryType == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(kPointerIsManaged == CU_POINTER_ATTRIBUTE_IS_MANAGED);
static_assert(kPointerDeviceOrdinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(kMemoryTypeDevice == CU_MEMORYTYPE_DEVICE);
static_assert(kFunctionMaxDynamicSharedBytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
static_assert(kJitErrorLogBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
#define PER_THREAD_STREAM CU_STREAM_PER_THREAD

#define CHECK_BLAS_CALL(id, name, ...) CHECK_CALL("cublasLt" #name, cublasLt##name, __VA_ARGS__)
FRIT_BLASLT_CALLS(CHECK_BLAS_CALL)

constexpr const blaslt::Dialect& kBlas = blaslt::kCublasLt;
static_assert(blaslt::kStatusSuccess == CUBLAS_STATUS_SUCCESS);
static_assert(kBlas.status_alloc_failed == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(kBlas.compute.f32 == CUBLAS_COMPUTE_32F && kBlas.compute.f64 == CUBLAS_COMPUTE_64F);
static_assert(kBlas.compute.exact_f32 == CUBLAS_COMPUTE_32F_PEDANTIC);
static_assert(kBlas.compute.f32_by_f16 == CUBLAS_COMPUTE_32F_FAST_16F);
static_assert(kBlas.compute.f32_by_bf16 == CUBLAS_COMPUTE_32F_FAST_16BF);
static_assert(kBlas.compute.f32_by_tf32 == CUBLAS_COMPUTE_32F_FAST_TF32);
static_assert(kBlas.op_none == CUBLAS_OP_N && kBlas.op_transpose == CUBLAS_OP_T);
static_assert(blaslt::kEpilogueBias == CUBLASLT_EPILOGUE_BIAS);
static_assert(blaslt::kReductionInComputeType == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
static_assert(kBlas.transposes_a.number == CUBLASLT_MATMUL_DESC_TRANSA);
static_assert(kBlas.transposes_b.number == CUBLASLT_MATMUL_DESC_TRANSB);
static_assert(kBlas.epilogue.number == CUBLASLT_MATMUL_DESC_EPILOGUE);
static_assert(kBlas.bias.number == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
static_assert(kBlas.batch_count.number == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
static_assert(kBlas.batch_stride.number == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
static_assert(kBlas.most_workspace.number == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
constexpr blaslt::SearchLimits kLimits = kBlas.limits.value();
static_assert(kLimits.reductions.number == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
static_assert(kLimits.alignments[0].number == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
static_assert(kLimits.alignments[1].number == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
static_assert(kLimits.alignments[2].number == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
static_assert(kLimits.alignments[3].number == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
static_assert(offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize) ==
              8 * kBlas.algorithm_words);
static_assert(offsetof(cublasLtMatmulHeuristicResult_t, state) == 8 * (kBlas.algorithm_words + 1));
#endif

}  // namespace

/// A handle is no constant expression.
int main() {
  return reinterpret_cast<uintptr_t>(PER_THREAD_STREAM) == kStreamPerThread ? 0 : 1;
}
