// What the scalar ops and the reductions give for complex values, by way of `std::complex`.
#pragma once

#include <span>

#include "scalar/op.hpp"
#include "scalar/reduction.hpp"
#include "scalar/scalar.hpp"

namespace frit::impl::reference {

/// As `apply`, for any op but a select or a cast.
[[nodiscard]] Scalar apply_to_complex(Op op, std::span<const Scalar> operands, DType result);
[[nodiscard]] Scalar reduce_complex(Reduction reduction, std::span<const Scalar> elements,
                                    DType type);

}  // namespace frit::impl::reference
