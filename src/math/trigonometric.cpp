#include "math/trigonometric.hpp"

#include "math/angle_reduction.hpp"
#include "math/coefficients.hpp"

namespace frit::impl::math {

Value sin(Value x, Features features) {
  const auto [angle, parity] = reduce_angle(abs(x), Zeros::OfSine, features);
  return flip_sign(odd_series(angle, kSin), parity ^ sign_bit(x));
}

Value cos(Value x, Features features) {
  const auto [angle, parity] = reduce_angle(abs(x), Zeros::OfCosine, features);
  return flip_sign(odd_series(angle, kSin), parity);
}

Value tan(Value x, Features features) {
  const auto [angle, parity] = reduce_angle(abs(x), Zeros::OfBoth, features);
  const Value tangent = odd_series(angle, kTan);
  return flip_sign(select(equal(parity, 0), tangent, -1 / tangent), sign_bit(x));
}

}  // namespace frit::impl::math
