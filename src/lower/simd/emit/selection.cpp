#include "lower/simd/emit/selection.hpp"

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/shuffles.hpp"

namespace frit::impl::simd {

using lane::Value;
using lane::Values;

Selection::Selection(Value keys, Value length, int lanes)
    : builder_(*keys.builder),
      keys_(keys),
      length_(length),
      lanes_(lanes),
      greatest_(builder_.constant(Scalar::highest(keys.element()))),
      padded_((length + (step() - 1)) & -step()) {
  // The greatest key is below no bound, so this padding is never counted.
  for (int vector = 0; vector < kVectorsInAStep; ++vector) {
    builder_.store({keys_, length + (vector * lanes)}, builder_.splat(greatest_, lanes));
  }
}

Value Selection::load(Value place) const {
  return builder_.load({keys_, place}, lanes_, lane::Memory::Changing);
}

Value Selection::count_below(Value bound, Value begin, Value end) const {
  const DType type = keys_.element();
  const Values zeros(kVectorsInAStep, builder_.splat(builder_.zero(type), lanes_));
  const Values counts = builder_.loop({begin, end, step()}, zeros, [&](Value place, Values so_far) {
    for (int vector = 0; vector < kVectorsInAStep; ++vector) {
      so_far[vector] = so_far[vector] + cast(load(place + (vector * lanes_)) < bound, type);
    }
    return so_far;
  });
  Value total = counts.front();
  for (int vector = 1; vector < kVectorsInAStep; ++vector) total = total + counts[vector];
  const auto add = [](const Values& a, const Values& b) { return Values{a[0] + b[0]}; };
  // A row has fewer than 2^32 keys.
  return cast(cast(fold_lanes({total}, lanes_, add).front(), DType::U32), DType::I64);
}

/// The greatest key that at most `rank` are below, found bit by bit from the top.
Selection::Pivot Selection::pivot_at(Value rank, Value begin, Value end) const {
  const DType type = keys_.element();
  const Values least{builder_.constant(Scalar::lowest(type)), builder_.index(0)};
  const auto try_bit = [&](Value tried, const Values& best) {
    const Value bound = best[0] ^ (1 << cast((bit_width(type) - 1) - tried, type));
    const Value below = count_below(bound, begin, end);
    return select_each(below <= rank, {bound, below}, best);
  };
  const Values found =
      builder_.loop({builder_.index(0), builder_.index(bit_width(type))}, least, try_bit);
  return {found[0], found[1]};
}

/// Deals the keys out to `count` blocks in turn, and writes the least of each after the row.
void Selection::take_minima(Value count) const {
  const Value zero = builder_.index(0);
  builder_.repeat({zero, count, lanes_},
                  [&](Value block) { builder_.store({keys_, padded_ + block}, load(block)); });
  const Value rounds = cast(cast(padded_ - 1, DType::U64) / cast(count, DType::U64), DType::I64);
  builder_.repeat({zero, rounds}, [&](Value round) {
    const Value first = (round + 1) * count;
    builder_.repeat({zero, min(count, padded_ - first), lanes_}, [&](Value block) {
      builder_.store({keys_, padded_ + block}, min(load(padded_ + block), load(first + block)));
    });
  });
}

Selection::Kept Selection::keep_ranks(Value first, Value end, const Keep& keep) const {
  constexpr int64_t kBlocksForEachRank = 4;
  const Value zero = builder_.index(0);
  // Of a long row's least keys, the minima of a few blocks give a bound that few more lie under.
  const Value blocks = ((max(end, 1) * kBlocksForEachRank) + (step() - 1)) & -step();
  const Value uses_minima = 2 * blocks <= length_;
  builder_.only_if(uses_minima, [&] { take_minima(blocks); });
  const Value searched = select(uses_minima, padded_, zero);
  const Pivot upper = pivot_at(end - 1, searched, searched + select(uses_minima, blocks, padded_));

  const Value first_rank = select(uses_minima, zero, first);
  const Values unbounded{builder_.constant(Scalar::lowest(keys_.element())), zero};
  const Values lower = builder_.when(first_rank > 0, unbounded, [&] {
    // The first rank often has the same key as the last, as a median's does.
    return builder_.when(first_rank < upper.below, {upper.key, upper.below}, [&] {
      const Pivot pivot = pivot_at(first_rank, zero, padded_);
      return Values{pivot.key, pivot.below};
    });
  });

  // Keys that equal a bound are ranked by their places, so some of them go on either side.
  const auto take_key = [&](Value place, const Values& state) {
    const auto [kept, lower_rank, upper_rank] = std::tuple(state[0], state[1], state[2]);
    const Value key = builder_.load({keys_, place}, 1, lane::Memory::Changing);
    const Value is_lower = equal(key, lower[0]);
    const Value is_upper = equal(key, upper.key);
    const Value is_kept = ((key > lower[0]) | (is_lower & (lower_rank >= first_rank))) &
                          ((key < upper.key) | (is_upper & (upper_rank < end)));
    keep(key, place, kept);
    return Values{kept + cast(is_kept, DType::I64), lower_rank + cast(is_lower, DType::I64),
                  upper_rank + cast(is_upper, DType::I64)};
  };
  const auto take_vector = [&](Value place, const Values& state) {
    const Value keys = load(place);
    return builder_.when(builder_.any((keys >= lower[0]) & (keys <= upper.key)), state, [&] {
      return builder_.loop({place, min(place + lanes_, length_), 1, /*guards_loads=*/true}, state,
                           take_key);
    });
  };
  return {
      builder_.loop({zero, length_, lanes_}, {zero, lower[1], upper.below}, take_vector).front(),
      first_rank};
}

}  // namespace frit::impl::simd
