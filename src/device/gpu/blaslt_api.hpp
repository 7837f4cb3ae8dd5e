// What Frit uses of cuBLASLt and of hipBLASLt, which has the same functions but other numbers. It
// is declared and checked like driver_api.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "device/gpu/driver_api.hpp"

namespace frit::impl::gpu::blaslt {

inline constexpr int kStatusSuccess = 0;
inline constexpr uint32_t kEpilogueBias = 4;
inline constexpr uint32_t kReductionInComputeType = 2;

/// The number of an attribute whose value is a `Value`.
template <class Value>
struct Attribute {
  int number;
};

struct ComputeTypes {
  int f32;
  int exact_f32;  ///< No variable of the environment makes it narrow the factors.
  int f64;
  int f32_by_f16;
  int f32_by_bf16;
  int f32_by_tf32;
};

/// The preferences that only cuBLASLt has.
struct SearchLimits {
  Attribute<uint32_t> reductions;
  std::array<Attribute<uint32_t>, 4> alignments;  ///< Of A, B, C and D.
};

struct Dialect {
  int status_alloc_failed;
  ComputeTypes compute;
  int32_t op_none;
  int32_t op_transpose;
  Attribute<int32_t> transposes_a;
  Attribute<int32_t> transposes_b;
  Attribute<uint32_t> epilogue;
  Attribute<const void*> bias;
  Attribute<int32_t> batch_count;
  Attribute<int64_t> batch_stride;
  Attribute<uint64_t> most_workspace;
  std::optional<SearchLimits> limits;
  size_t algorithm_words;
  /// Its kernels keep flags there, so each stream needs its own handle. Making one in a capture
  /// ends the process.
  bool handle_owns_device_memory;
};

inline constexpr Dialect kCublasLt{
    .status_alloc_failed = 3,
    .compute = {.f32 = 68,
                .exact_f32 = 69,
                .f64 = 70,
                .f32_by_f16 = 74,
                .f32_by_bf16 = 75,
                .f32_by_tf32 = 77},
    .op_none = 0,
    .op_transpose = 1,
    .transposes_a = {3},
    .transposes_b = {4},
    .epilogue = {7},
    .bias = {8},
    .batch_count = {5},
    .batch_stride = {6},
    .most_workspace = {1},
    .limits = SearchLimits{.reductions = {3}, .alignments = {{{5}, {6}, {7}, {8}}}},
    .algorithm_words = 8,
    .handle_owns_device_memory = false};

inline constexpr Dialect kHipblasLt{
    .status_alloc_failed = 2,
    .compute =
        {.f32 = 2, .exact_f32 = 2, .f64 = 7, .f32_by_f16 = 4, .f32_by_bf16 = 5, .f32_by_tf32 = 6},
    .op_none = 111,
    .op_transpose = 112,
    .transposes_a = {0},
    .transposes_b = {1},
    .epilogue = {2},
    .bias = {3},
    .batch_count = {0},
    .batch_stride = {1},
    .most_workspace = {1},
    .limits = std::nullopt,
    .algorithm_words = 3,
    .handle_owns_device_memory = true};

/// A result of the search: an algorithm, the bytes of its workspace, a status, and more.
struct Heuristic {
  std::array<uint64_t, 12> words;

  [[nodiscard]] const void* algorithm() const { return words.data(); }
  [[nodiscard]] size_t workspace_bytes(const Dialect& dialect) const {
    return words[dialect.algorithm_words];
  }
  [[nodiscard]] int status(const Dialect& dialect) const {
    return static_cast<int>(words[dialect.algorithm_words + 1]);
  }
};

// Each function has the library's name before its own, and gives a status.
// clang-format off
#define FRIT_BLASLT_CALLS(ROW)                                                                     \
  ROW(create,             Create,                       Handle*)                                   \
  ROW(destroy,            Destroy,                      Handle)                                    \
  ROW(create_operation,   MatmulDescCreate,             Handle*, int, int)                         \
  ROW(set_operation,      MatmulDescSetAttribute,       Handle, int, const void*, size_t)          \
  ROW(destroy_operation,  MatmulDescDestroy,            Handle)                                    \
  ROW(create_layout,      MatrixLayoutCreate,           Handle*, int, uint64_t, uint64_t, int64_t) \
  ROW(set_layout,         MatrixLayoutSetAttribute,     Handle, int, const void*, size_t)          \
  ROW(destroy_layout,     MatrixLayoutDestroy,          Handle)                                    \
  ROW(create_preference,  MatmulPreferenceCreate,       Handle*)                                   \
  ROW(set_preference,     MatmulPreferenceSetAttribute, Handle, int, const void*, size_t)          \
  ROW(destroy_preference, MatmulPreferenceDestroy,      Handle)                                    \
  ROW(find_algorithms,    MatmulAlgoGetHeuristic,                                                  \
      Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, blaslt::Heuristic*, int*)       \
  ROW(multiply,           Matmul,                                                                  \
      Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*,          \
      const void*, Handle, void*, Handle, const void*, void*, size_t, Handle)
// clang-format on

}  // namespace frit::impl::gpu::blaslt
