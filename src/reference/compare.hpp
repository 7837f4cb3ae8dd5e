// Judges a result against the reference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reference/host_tensor.hpp"

namespace frit::impl::reference {

/// A finite float or complex number may be off by `absolute + relative * |expected|`. Other types,
/// infinities and the positions of NaNs always have to match.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// The distance from 1 to the next value of a float type.
[[nodiscard]] double epsilon(DType type);

/// What rounding explains in the result of a well-conditioned graph.
[[nodiscard]] Tolerance default_tolerance(const HostTensor& expected);

struct Comparison {
  struct Element {
    std::vector<int64_t> index;
    Scalar actual;
    Scalar expected;
    double error = 0;  ///< Infinite if no tolerance could cover it.
    double allowed = 0;
  };

  int64_t elements = 0;
  int64_t mismatches = 0;
  /// The element whose error is the largest share of what is allowed. None if all are equal.
  std::optional<Element> worst;

  [[nodiscard]] bool passed() const { return mismatches == 0; }
};

/// Tensors that differ in type or shape are an `Error`.
[[nodiscard]] Comparison compare(const HostTensor& actual, const HostTensor& expected,
                                 std::optional<Tolerance> tolerance = {});

/// As in "2 of 96 elements differ; the worst, at [1, 7], is 0.5 and should be 0.25 ...".
[[nodiscard]] std::string to_string(const Comparison& comparison);

}  // namespace frit::impl::reference
