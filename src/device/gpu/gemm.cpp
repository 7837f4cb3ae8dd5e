#include "device/gpu/gemm.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/size_binder.hpp"

namespace frit::impl::gpu {
namespace {

constexpr int64_t kLargestBlasNumber = std::numeric_limits<int32_t>::max();

/// A `StridedMatrix` in one run.
struct BoundMatrix {
  DType dtype;
  std::byte* data;
  int64_t batch_stride;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  int64_t column_stride;

  [[nodiscard]] BoundMatrix transposed() const {
    return {dtype, data, batch_stride, columns, column_stride, rows, row_stride};
  }
  [[nodiscard]] bool is_aligned() const {
    return reinterpret_cast<uintptr_t>(data) % kGemmAlignment == 0 &&
           batch_stride % (kGemmAlignment / byte_size(dtype)) == 0;
  }
  [[nodiscard]] bool is_column_major() const {
    return row_stride == 1 && column_stride >= rows &&
           std::max(columns, column_stride) <= kLargestBlasNumber;
  }
};

std::optional<ColumnMajor> as_column_major(const BoundMatrix& matrix) {
  const bool is_transposed = !matrix.is_column_major();
  const BoundMatrix stored = is_transposed ? matrix.transposed() : matrix;
  if (!stored.is_column_major() || !matrix.is_aligned() || matrix.batch_stride < 0)
    return std::nullopt;
  return ColumnMajor{stored.dtype,         stored.rows,         stored.columns,
                     stored.column_stride, stored.batch_stride, is_transposed};
}

}  // namespace

std::optional<Gemm> as_large_gemm(const PlainMatmul& matmul, const KernelCall& call) {
  const auto value = [&](const Expr& expr) { return value_of(expr, call.sizes); };
  const int64_t batches = value(matmul.batches);
  const int64_t m = value(matmul.m);
  const int64_t n = value(matmul.n);
  const int64_t k = value(matmul.k);
  const double products = static_cast<double>(batches * m * n) * static_cast<double>(k);
  if (products < kLeastLibraryProducts || batches > kLargestBlasNumber) return std::nullopt;

  const auto bind = [&](const StridedMatrix& matrix, int64_t rows, int64_t columns) {
    auto* start = static_cast<std::byte*>(call.buffers[matrix.buffer]);
    return BoundMatrix{.dtype = matrix.dtype,
                       .data = start + (value(matrix.offset) * byte_size(matrix.dtype)),
                       .batch_stride = batches > 1 ? value(matrix.batch_stride) : 0,
                       .rows = rows,
                       .row_stride = value(matrix.row_stride),
                       .columns = columns,
                       .column_stride = value(matrix.column_stride)};
  };
  BoundMatrix a = bind(matmul.a, m, k);
  BoundMatrix b = bind(matmul.b, k, n);
  BoundMatrix product = bind(matmul.product, m, n);
  std::optional<BoundMatrix> bias;
  if (matmul.bias) bias = bind(*matmul.bias, m, n);
  if (!product.is_column_major()) {
    if (bias) bias = bias->transposed();
    // The transpose of a product is the product of the transposes, in the other order.
    product = product.transposed();
    a = std::exchange(b, a.transposed()).transposed();
  }
  const std::optional<ColumnMajor> left = as_column_major(a);
  const std::optional<ColumnMajor> right = as_column_major(b);
  const std::optional<ColumnMajor> result = as_column_major(product);
  if (!left || !right || !result || result->is_transposed) return std::nullopt;
  if (bias && (bias->column_stride != 0 || !bias->is_aligned())) return std::nullopt;
  return Gemm{{batches, *left, *right, *result, matmul.fpmath, bias.has_value()},
              a.data,
              b.data,
              product.data,
              bias ? bias->data : nullptr};
}

}  // namespace frit::impl::gpu
