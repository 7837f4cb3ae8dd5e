#include "math/integers.hpp"

#include <algorithm>
#include <utility>

namespace frit::impl::math {
namespace {

bool is_signed(Value x) {
  return is_signed_integer(x.element());
}

/// Whether a native division by `divisor` can trap: it is 0, or a signed -1.
Value can_trap(Value divisor) {
  return is_signed(divisor) ? unsigned_bits(divisor + 1) <= 1 : equal(divisor, 0);
}

bool is_safe_constant(Value divisor) {
  const std::optional<Scalar> constant = divisor.as_constant();
  if (!constant) return false;
  return constant->to_int() != 0 && (constant->to_int() != -1 || !is_signed(divisor));
}

bool is_constant_within_width(Value count) {
  const std::optional<Scalar> constant = count.as_constant();
  return constant && std::cmp_less(constant->bits(), bit_width(count.element()));
}

/// Vector units divide only floats. One with more than 8 bits to spare gives the exact quotient.
bool divides_as_float(Value a, Value b) {
  return std::max(a.lanes(), b.lanes()) > 1 && bit_width(a.element()) <= 32;
}

Value quotient_as_float(Value a, Value b) {
  const DType wide = bit_width(a.element()) <= 16 ? DType::F32 : DType::F64;
  return cast(cast(a, wide) / cast(b, wide), a.element());
}

Value constant_power(Value base, uint64_t exponent) {
  if (exponent == 0) return like(base, 1);
  if (exponent == 1) return base;
  const Value even_part = constant_power(base * base, exponent / 2);
  return exponent % 2 == 0 ? even_part : even_part * base;
}

/// One step of square-and-multiply on (product, base, exponent).
Values consume_exponent_bit(const Values& state) {
  const Value product = state[0];
  const Value base = state[1];
  const Value exponent = state[2];
  return {select(equal(exponent & 1, 0), product, product * base), base * base, exponent >> 1};
}

/// For an exponent that is not negative.
Value natural_power(Value base, Value exponent) {
  constexpr int kCommonBits = 4;
  lane::Builder& builder = *base.builder;
  Values state{like(base, 1), base, exponent};
  for (int bit = 0; bit < kCommonBits; ++bit) state = consume_exponent_bit(state);

  const int lanes = state[0].lanes();
  for (Value& value : state) value = builder.splat(value, lanes);
  const auto remaining_bits = [&] {
    const lane::LoopRange bits{builder.index(kCommonBits),
                               builder.index(bit_width(base.element()))};
    const auto step = [](Value, const Values& carried) { return consume_exponent_bit(carried); };
    return Values{builder.loop(bits, state, step)[0]};
  };
  return builder.when(builder.any(not_equal(state[2], 0)), {state[0]}, remaining_bits)[0];
}

}  // namespace

Value integer_div(Value a, Value b) {
  if (is_safe_constant(b)) return a / b;
  const Value divisor = select(can_trap(b), 1, b);
  const Value quotient = divides_as_float(a, b) ? quotient_as_float(a, divisor) : a / divisor;
  // Dividing by 0 or -1 gives what multiplying by it gives.
  return select(can_trap(b), a * b, quotient);
}

Value integer_rem(Value a, Value b) {
  if (is_safe_constant(b)) return a % b;
  if (divides_as_float(a, b)) return a - integer_div(a, b) * b;
  return select(equal(b, 0), a, a % select(can_trap(b), 1, b));
}

Value shift_left(Value a, Value count) {
  if (is_constant_within_width(count)) return a << count;
  const int last_bit = bit_width(a.element()) - 1;
  return select(unsigned_bits(count) <= last_bit, a << (count & last_bit), 0);
}

Value shift_right(Value a, Value count) {
  if (is_constant_within_width(count)) return a >> count;
  const int last_bit = bit_width(a.element()) - 1;
  if (is_signed(a)) return a >> signed_bits(min(unsigned_bits(count), last_bit));
  return select(count <= last_bit, a >> (count & last_bit), 0);
}

Value integer_pow(Value base, Value exponent) {
  const std::optional<Scalar> constant = exponent.as_constant();
  if (constant && constant->to_int() >= 0) return constant_power(base, constant->bits());
  if (!is_signed(base)) return natural_power(base, exponent);
  // Only 1 and -1 survive a negative exponent, and for them its parity is all that counts.
  const Value negative = exponent < 0;
  const Value power = natural_power(base, select(negative, exponent & 1, exponent));
  return select(negative & not_equal(abs(base), 1), 0, power);
}

}  // namespace frit::impl::math
