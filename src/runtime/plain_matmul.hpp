// A matrix product with at most a bias fused into it, in the terms of the vendors' libraries.
#pragma once

#include <optional>

#include "scalar/dtype.hpp"
#include "scalar/modes.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl {

/// The offset and the strides are in elements, and depend on sizes alone.
struct StridedMatrix {
  int buffer = 0;  ///< Among the launch's.
  DType dtype = DType::F32;
  Expr offset;
  Expr batch_stride;
  Expr row_stride;
  Expr column_stride;
};

/// With fewer multiplications, a GPU takes about as long as the host's call of a library.
inline constexpr double kLeastLibraryProducts = 1 << 26;

/// For each batch, `product` is `a`, which is m by k, times `b`, which is k by n. The factors have
/// one float type. Sums are of its `compute_type`, and the product has either of the two. Factors
/// of fp8 may differ in type, and their product may have 16 bits.
struct PlainMatmul {
  Expr batches;
  Expr m;
  Expr n;
  Expr k;
  StridedMatrix a;
  StridedMatrix b;
  StridedMatrix product;
  FpmathMode fpmath = FpmathMode::Strict;
  /// Added before the sums are rounded. It has the product's type, and one stride of 1 and two of
  /// 0.
  std::optional<StridedMatrix> bias;
};

}  // namespace frit::impl
