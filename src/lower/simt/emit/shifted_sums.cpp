#include "lower/simt/emit/shifted_sums.hpp"

#include "kernel/lane_operators.hpp"

namespace frit::impl::simt {

using lane::Value;
using lane::Values;

ShiftedSums ShiftedSums::empty(lane::Builder& builder) {
  return from(Values(4, builder.zero(DType::F64)));
}

ShiftedSums ShiftedSums::from(const Values& parts) {
  return {parts.at(0), parts.at(1), parts.at(2), parts.at(3)};
}

// In f32, it sums the distances from the first of the elements. As they are few, little cancels.
// The distances are halved and then scaled by a power of two, so that none of them and no square
// overflows or vanishes.
void ShiftedSums::add(const Values& elements, const Values& counts) {
  constexpr int64_t kExponentOne = 1 << 23;
  constexpr int64_t kExponentBits = 255 * kExponentOne;
  const Value first = elements.front();
  Values halves;
  Value largest = like(first, 0);
  Value taken = cast(counts.front(), DType::I32);
  for (size_t number = 1; number < elements.size(); ++number) {
    halves.push_back(select(counts[number], mul_add(elements[number], 0.5, first * -0.5), 0));
    largest = first.builder->extremum(Op::Max, largest, abs(halves.back()));
    taken = taken + cast(counts[number], DType::I32);
  }
  const Value exponent =
      min(max(bitcast(largest, DType::I32) & kExponentBits, kExponentOne), 253 * kExponentOne);
  const Value scale = bitcast((254 * kExponentOne) - exponent, DType::F32);
  Value own_sum = like(first, 0);
  Value own_squares = own_sum;
  for (const Value half : halves) {
    own_sum = own_sum + (half * scale);
    own_squares = mul_add(half * scale, half * scale, own_squares);
  }

  const auto wide = [](Value value) { return cast(value, DType::F64); };
  const Value unit = 2 * wide(bitcast(exponent, DType::F32));
  const Value about_first = wide(own_sum) * unit;
  origin = select(equal(count, 0), wide(first), origin);
  const Value shift = wide(first) - origin;
  const Value about_origin = mul_add(wide(taken), shift, about_first);
  count = count + wide(taken);
  sum = sum + about_origin;
  squares =
      mul_add(shift, about_first + about_origin, mul_add(wide(own_squares), unit * unit, squares));
}

Values ShiftedSums::as_state(Reduction reduction) const {
  if (reduction == Reduction::Sum) return {mul_add(count, origin, sum)};
  const Value mean = sum / max(count, 1);
  const Value deviations = mul_add(-mean, sum, squares);
  return {count, origin + mean, select(deviations < 0, 0, deviations)};
}

}  // namespace frit::impl::simt
