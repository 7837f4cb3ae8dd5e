#include "reference/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/error.hpp"

namespace frit::impl::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Math functions and sums each add a few units of error in the type that they compute in. This
/// allows for a chain of them.
constexpr double kComputedUnits = 64;
/// A narrow float is rounded from that type, so the error shows only where it tips a rounding.
constexpr double kRoundedUnits = 2;

/// Of a complex value, that of its larger finite part.
double magnitude(Scalar value) {
  if (!is_complex(value.type())) return std::fabs(value.to_double());
  const auto finite = [](Scalar part) {
    return std::isfinite(part.to_double()) ? magnitude(part) : 0;
  };
  return std::max(finite(value.real()), finite(value.imaginary()));
}

/// The mean magnitude of the finite elements.
double typical_magnitude(const HostTensor& tensor) {
  long double sum = 0;
  int64_t count = 0;
  for (int64_t position = 0; position < tensor.element_count(); ++position) {
    const double value = magnitude(tensor.get(position));
    if (!std::isfinite(value)) continue;
    sum += value;
    ++count;
  }
  return count == 0 ? 0 : static_cast<double>(sum / count);
}

struct Deviation {
  double error = 0;
  double allowed = 0;
};

double distance(Scalar actual, Scalar expected) {
  if (is_complex(expected.type())) {
    return std::hypot(distance(actual.real(), expected.real()),
                      distance(actual.imaginary(), expected.imaginary()));
  }
  const double a = actual.to_double();
  const double e = expected.to_double();
  if (a == e || (std::isnan(a) && std::isnan(e))) return 0;
  return std::isfinite(a) && std::isfinite(e) ? std::fabs(a - e) : kInfinity;
}

Deviation deviation(Scalar actual, Scalar expected, Tolerance tolerance) {
  if (!is_float(real_type(expected.type()))) return {.error = actual == expected ? 0 : kInfinity};
  const double error = distance(actual, expected);
  if (error == 0 || !std::isfinite(error)) return {.error = error};
  return {.error = error,
          .allowed = tolerance.absolute + (tolerance.relative * magnitude(expected))};
}

}  // namespace

double epsilon(DType type) {
  return std::ldexp(1.0, -info(type).mantissa_bits);
}

Tolerance default_tolerance(const HostTensor& expected) {
  const DType type = real_type(expected.dtype());
  // With fewer digits than these, any allowance would cover the whole value.
  if (!is_float(type) || info(type).mantissa_bits < 2) return {};
  const double relative = epsilon(type) * (is_narrow_float(type) ? kRoundedUnits : kComputedUnits);
  // A small element may be the difference of typical ones, and then carries their error.
  const double least = Scalar::from_bits(type, 1).to_double();
  return {.relative = relative, .absolute = (relative * typical_magnitude(expected)) + least};
}

Comparison compare(const HostTensor& actual, const HostTensor& expected,
                   std::optional<Tolerance> tolerance) {
  require(actual.dtype() == expected.dtype() && actual.shape() == expected.shape(),
          Status::InvalidArguments, "cannot compare {}[{}] with {}[{}]", actual.dtype(),
          join(actual.shape()), expected.dtype(), join(expected.shape()));
  const Tolerance limit = tolerance ? *tolerance : default_tolerance(expected);
  Comparison comparison{.elements = expected.element_count()};
  double worst_share = -1;
  for (int64_t position = 0; position < comparison.elements; ++position) {
    const Scalar got = actual.get(position);
    const Scalar wanted = expected.get(position);
    const auto [error, allowed] = deviation(got, wanted, limit);
    if (error == 0) continue;
    if (error > allowed) ++comparison.mismatches;
    const double share = allowed > 0 ? error / allowed : kInfinity;
    if (share <= worst_share) continue;
    worst_share = share;
    comparison.worst = {expected.index_of(position), got, wanted, error, allowed};
  }
  return comparison;
}

std::string to_string(const Comparison& comparison) {
  if (!comparison.worst) return fmt::format("all {} elements are equal", comparison.elements);
  const Comparison::Element& worst = *comparison.worst;
  std::string text = comparison.passed() ? fmt::format("all {} elements agree", comparison.elements)
                                         : fmt::format("{} of {} elements differ",
                                                       comparison.mismatches, comparison.elements);
  text += fmt::format("; the worst, at [{}], is {} and should be {}", join(worst.index),
                      worst.actual, worst.expected);
  if (std::isfinite(worst.error)) {
    text += fmt::format(" (off by {:.2g}, {:.2g} allowed)", worst.error, worst.allowed);
  }
  return text;
}

}  // namespace frit::impl::reference
