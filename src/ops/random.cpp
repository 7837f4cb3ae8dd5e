#include "ops/random.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

constexpr int kWordBits = 32;

/// 64 bits, as two u32.
struct Words {
  Value low;
  Value high;
};

Value shifted(Op direction, Value x, int places) {
  return map(direction, {x, constant(x, places)});
}

Value rotated_left(Value word, int places) {
  return shifted(Op::Shl, word, places) | shifted(Op::Shr, word, kWordBits - places);
}

Words words_of(Value number) {
  const Value wide = cast(number, DType::U64);
  return {cast(wide, DType::U32), cast(shifted(Op::Shr, wide, kWordBits), DType::U32)};
}

/// Threefry-2x32 with 20 rounds, from Salmon and others, "Parallel random numbers: as easy as
/// 1, 2, 3". Unlike Philox it has no wide products, so every step fills whole vectors.
Words threefry(const Words& key, const Words& counter) {
  constexpr int kRounds = 20;
  constexpr int kRoundsPerKey = 4;
  constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr double kParity = 0x1BD11BDA;
  const Value both = map(Op::Xor, {key.low, key.high});
  const std::array keys{key.low, key.high, map(Op::Xor, {both, constant(both, kParity)})};
  Words x{counter.low + keys[0], counter.high + keys[1]};
  for (int round = 1; round <= kRounds; ++round) {
    x.low = x.low + x.high;
    x.high =
        map(Op::Xor, {rotated_left(x.high, kRotations[(round - 1) % kRotations.size()]), x.low});
    if (round % kRoundsPerKey != 0) continue;
    const int turn = round / kRoundsPerKey;
    x = {x.low + keys[turn % keys.size()], x.high + (keys[(turn + 1) % keys.size()] + turn)};
  }
  return x;
}

/// The bits for the counter `step * position + offset` of each element.
Words random_words(Value key, const Shape& shape, int step = 1, int offset = 0) {
  require_accepted(Operands::Integer, key.dtype());
  require(key.rank() == 0, Status::InvalidShape, "the key has shape {}, and must have no axes",
          key.shape());
  Graph& graph = key.graph();
  const Expr counter = (flatten(identity_index(shape), shape) * step) + offset;
  // The index algebra finds that the high word is zero, if the sizes are bounded.
  const Expr high = floor_div(counter, int64_t{1} << kWordBits);
  return threefry(words_of(key), {cast(iota(graph, counter, shape), DType::U32),
                                  cast(iota(graph, high, shape), DType::U32)});
}

/// An unsigned integer with at least `count` of the bits.
Value at_least(const Words& words, int count) {
  if (count <= kWordBits) return words.low;
  return shifted(Op::Shl, cast(words.high, DType::U64), kWordBits) | cast(words.low, DType::U64);
}

/// The leading `digits` of `bits` as a fraction, which `type` holds exactly.
Value fraction_of(Value bits, int digits, DType type) {
  const int width = bit_width(bits.dtype());
  // Every CPU converts signed integers quickly.
  const Value whole =
      cast(shifted(Op::Shr, bits, width - digits), width == kWordBits ? DType::I32 : DType::I64);
  return cast(cast(whole, compute_type(type)) * std::ldexp(1.0, -digits), type);
}

int digits_of(DType type) {
  return info(type).mantissa_bits + 1;
}

}  // namespace

Value random_uniform(Value key, const Shape& shape, DType type) {
  require_accepted(Operands::Numeric, type);
  const Value bits = at_least(random_words(key, shape), bit_width(type));
  return is_float(type) ? fraction_of(bits, digits_of(type), type) : cast(bits, type);
}

Value random_normal(Value key, const Shape& shape, DType type) {
  require_accepted(Operands::Float, type);
  const DType wide = compute_type(type);
  // The transform of Box and Muller takes two fractions. In f32, one counter gives both.
  const auto fraction = [&](int which) {
    if (bit_width(wide) > kWordBits) {
      const Value bits = at_least(random_words(key, shape, 2, which), bit_width(wide));
      return fraction_of(bits, digits_of(wide), wide);
    }
    const Words words = random_words(key, shape);
    return fraction_of(which == 0 ? words.low : words.high, digits_of(wide), wide);
  };
  const Value radius = sqrt(log(1 - fraction(0)) * -2);
  return cast(radius * map(Op::Cos, {fraction(1) * (2 * std::numbers::pi)}), type);
}

Value bernoulli(Value key, Value probability) {
  const Value wide = widen(probability);
  return random_uniform(key, wide.shape(), wide.dtype()) < wide;
}

Value multinomial(Value key, Value logits, const Expr& count) {
  // In f64, a rare class keeps its share of a long sum.
  const Value wide = cast(widen(logits), DType::F64);
  const Value totals = cumsum(exp(wide - unsqueeze(reduce(Reduction::Max, wide, {-1}), {-1})), -1);
  Shape shape = logits.shape();
  require_nonnegative(key.graph(), shape.back() - 1, "there is no class to draw");
  shape.back() = count;
  const Value targets =
      random_uniform(key, shape, DType::F64) * unsqueeze(pick(totals, -1, -1), {-1});
  const Value is_passed = unsqueeze(totals, {-2}) <= unsqueeze(targets, {-1});
  return reduce(Reduction::Sum, cast(is_passed, DType::I64), {-1});
}

Dropped dropout(Value key, Value x, Value ratio) {
  const Value wide = widen(x);
  const Value share = 1 - cast(widen(ratio), wide.dtype());
  const Value is_kept = bernoulli(key, broadcast(share, x.shape()));
  return {cast(wide * select(is_kept, 1 / share, constant(wide, 0)), x.dtype()), is_kept};
}

}  // namespace frit::impl::ops
