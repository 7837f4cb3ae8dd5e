#include "math/remainder.hpp"

namespace frit::impl::math {
namespace {

/// Long division of whole significands, many bits a step. Each quotient is only estimated, in
/// floats. The remainder is exact all the same, because it is computed in wrapping integers, and
/// it stays smaller than the divisor because it may be negative.
class LongDivision {
 public:
  explicit LongDivision(Value divisor_significand)
      : divisor_(whole(divisor_significand)),
        reciprocal_(1 / cast(divisor_, divisor_significand.element())),
        bits_per_step_(mantissa_bits(divisor_significand) - 3) {}

  /// significand * 2^gap modulo the divisor, in units of the last place of a significand.
  [[nodiscard]] Value remainder(Value significand, Value gap) const {
    lane::Builder& builder = *gap.builder;
    const Values first = step({whole(significand), gap});
    const auto further_steps = [&] {
      const int widest_gap = (2 * exponent_bias(significand)) + mantissa_bits(significand);
      const lane::LoopRange bits{builder.index(bits_per_step_), builder.index(widest_gap),
                                 bits_per_step_};
      const auto body = [&](Value, const Values& state) { return step(state); };
      return Values{builder.loop(bits, first, body)[0]};
    };
    const Value rest = builder.when(builder.any(first[1] > 0), {first[0]}, further_steps)[0];
    return select(rest < 0, rest + divisor_, rest);
  }

 private:
  /// The digits of a significand in [1, 2).
  static Value whole(Value significand) {
    const int64_t one = int64_t{1} << mantissa_bits(significand);
    return (signed_bits(significand) & (one - 1)) | one;
  }

  /// Advances (remainder, bits still to shift in).
  [[nodiscard]] Values step(const Values& state) const {
    const Value rest = state[0];
    const Value bits = min(state[1], bits_per_step_);
    const Value shifted = cast(rest, reciprocal_.element()) * power_of_two(reciprocal_, bits);
    const Value quotient = nearest_whole(shifted, reciprocal_).integer();
    return {(rest << bits) - quotient * divisor_, state[1] - bits};
  }

  Value divisor_;
  Value reciprocal_;
  int bits_per_step_;
};

}  // namespace

Value float_rem(Value x, Value y) {
  const Scaled dividend = split(abs(x), 1);
  const Scaled divisor = split(abs(y), 1);
  const Value gap = max(dividend.exponent - divisor.exponent, 0);
  const Value units = LongDivision(divisor.significand).remainder(dividend.significand, gap);
  const Value rest = scale(cast(units, x.element()), divisor.exponent - mantissa_bits(x));
  const Value defined = (abs(x) < kInfinity) & (abs(y) > 0);
  return select(defined, select(abs(x) < abs(y), x, copy_sign(rest, x)), kNan);
}

}  // namespace frit::impl::math
