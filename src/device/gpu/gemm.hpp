// A plain matmul at the sizes of one run, in the column-major terms of BLAS.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "runtime/device.hpp"
#include "runtime/plain_matmul.hpp"

namespace frit::impl::gpu {

/// What every address and batch stride of a `Gemm` is a multiple of, in bytes.
inline constexpr uint32_t kGemmAlignment = 16;

/// A matrix as it lies in memory, one column after another.
struct ColumnMajor {
  DType dtype = DType::F32;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t column_stride = 0;
  int64_t batch_stride = 0;
  bool is_transposed = false;  ///< The product takes its transpose.

  auto operator<=>(const ColumnMajor&) const = default;
};

/// All that the choice of an algorithm depends on.
struct GemmShape {
  int64_t batches = 1;
  ColumnMajor a;
  ColumnMajor b;
  ColumnMajor product;
  FpmathMode fpmath = FpmathMode::Strict;
  bool has_bias = false;

  auto operator<=>(const GemmShape&) const = default;
};

struct Gemm {
  GemmShape shape;
  const void* a = nullptr;
  const void* b = nullptr;
  void* product = nullptr;
  const void* bias = nullptr;  ///< A column, which is added to each of the product.
};

/// Nothing if the product is too small to repay a library's call, or does not lie as BLAS needs.
[[nodiscard]] std::optional<Gemm> as_large_gemm(const PlainMatmul& matmul, const KernelCall& call);

}  // namespace frit::impl::gpu
