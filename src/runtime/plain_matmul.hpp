// A matrix product with nothing fused into it, in the terms of the vendors' libraries.
#pragma once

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

/// For each batch, `product` is `a`, which is m by k, times `b`, which is k by n. The factors have
/// one float type. Sums are of its `compute_type`, and the product has either of the two.
struct PlainMatmul {
  Expr batches;
  Expr m;
  Expr n;
  Expr k;
  StridedMatrix a;
  StridedMatrix b;
  StridedMatrix product;
  FpmathMode fpmath = FpmathMode::Strict;
};

}  // namespace frit::impl
