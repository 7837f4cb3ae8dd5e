// What Frit uses of cuBLASLt, declared and checked like device/gpu/driver_api.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "device/gpu/driver_api.hpp"

namespace frit::impl::cublaslt {

using gpu::Handle;

inline constexpr int kStatusSuccess = 0;
inline constexpr int kStatusAllocFailed = 3;

inline constexpr int kCompute32F = 68;
inline constexpr int kCompute32FPedantic = 69;
inline constexpr int kCompute64F = 70;
inline constexpr int kCompute32FFast16F = 74;
inline constexpr int kCompute32FFast16BF = 75;
inline constexpr int kCompute32FFastTF32 = 77;

inline constexpr int32_t kOpNone = 0;
inline constexpr int32_t kOpTranspose = 1;
inline constexpr uint32_t kReductionInComputeType = 2;

/// The number of an attribute whose value is a `Value`.
template <class Value>
struct Attribute {
  int number;
};

inline constexpr Attribute<int32_t> kOperationTransposesA{3};
inline constexpr Attribute<int32_t> kOperationTransposesB{4};
inline constexpr Attribute<int32_t> kLayoutBatchCount{5};
inline constexpr Attribute<int64_t> kLayoutBatchStride{6};
inline constexpr Attribute<uint64_t> kPreferenceMostWorkspace{1};
inline constexpr Attribute<uint32_t> kPreferenceReductions{3};
/// Of A, B, C and D.
inline constexpr std::array<Attribute<uint32_t>, 4> kPreferenceAlignments{{{5}, {6}, {7}, {8}}};

struct Algorithm {
  std::array<uint64_t, 8> data;
};

struct Heuristic {
  Algorithm algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

// Each function gives a status.
// clang-format off
#define FRIT_CUBLASLT_CALLS(ROW)                                                                   \
  ROW(create,             cublasLtCreate,                       Handle*)                           \
  ROW(destroy,            cublasLtDestroy,                      Handle)                            \
  ROW(create_operation,   cublasLtMatmulDescCreate,             Handle*, int, int)                 \
  ROW(set_operation,      cublasLtMatmulDescSetAttribute,       Handle, int, const void*, size_t)  \
  ROW(destroy_operation,  cublasLtMatmulDescDestroy,            Handle)                            \
  ROW(create_layout,      cublasLtMatrixLayoutCreate,                                              \
      Handle*, int, uint64_t, uint64_t, int64_t)                                                   \
  ROW(set_layout,         cublasLtMatrixLayoutSetAttribute,     Handle, int, const void*, size_t)  \
  ROW(destroy_layout,     cublasLtMatrixLayoutDestroy,          Handle)                            \
  ROW(create_preference,  cublasLtMatmulPreferenceCreate,       Handle*)                           \
  ROW(set_preference,     cublasLtMatmulPreferenceSetAttribute, Handle, int, const void*, size_t)  \
  ROW(destroy_preference, cublasLtMatmulPreferenceDestroy,      Handle)                            \
  ROW(find_algorithms,    cublasLtMatmulAlgoGetHeuristic,                                          \
      Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, cublaslt::Heuristic*, int*)     \
  ROW(multiply,           cublasLtMatmul,                                                          \
      Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*,          \
      const void*, Handle, void*, Handle, const cublaslt::Algorithm*, void*, size_t, Handle)
// clang-format on

}  // namespace frit::impl::cublaslt
