#include "math/combiner.hpp"

#include <array>

#include "kernel/lane_operators.hpp"
#include "math/scalar_ops.hpp"

namespace frit::impl::math {
namespace {

using lane::Value;
using State = Combiner::State;

/// Chan's formula for the union of two sets. Either may be empty.
State merge_deviations(const State& a, const State& b) {
  const Value count = a[0] + b[0];
  const Value distance = b[1] - a[1];
  const Value shift = distance * (b[0] / max(count, 1));
  return {count, a[1] + shift, mul_add(shift, distance * a[0], a[2] + b[2])};
}

}  // namespace

int Combiner::state_size() const {
  if (gives_position(reduction_)) return 2;
  return reduction_ == Reduction::SquaredDeviations ? 3 : 1;
}

bool Combiner::commutes() const {
  const std::optional<Op> step = info(reduction_).step;
  if (step != Op::Min && step != Op::Max) return reduction_ != Reduction::SquaredDeviations;
  return !is_float(element_) || (element_ == DType::F32 && features_.extremum);
}

Value Combiner::number(DType type, int64_t value) const {
  return builder_->constant(Scalar::from_int(type, value));
}

State Combiner::identity() const {
  if (gives_position(reduction_)) {
    const Reduction extreme = reduction_ == Reduction::ArgMin ? Reduction::Min : Reduction::Max;
    // The highest position loses every tie against a real element.
    return {builder_->constant(impl::identity(extreme, element_)),
            builder_->constant(Scalar::highest(position_))};
  }
  State state(state_size(), builder_->constant(impl::identity(reduction_, element_)));
  return state;
}

State Combiner::single(Value element, Value position) const {
  if (gives_position(reduction_)) return {element, cast(position, position_)};
  if (reduction_ != Reduction::SquaredDeviations) return {element};
  const Value zero_unless_nan = element - element;  // NOLINT(misc-redundant-expression)
  return {number(element_, 1), element, zero_unless_nan};
}

State Combiner::accumulate(const State& state, Value element, Value position, Value ordinal) const {
  if (reduction_ != Reduction::SquaredDeviations) return merge(state, single(element, position));
  // Welford's step. The count is the same in every lane, so one scalar division serves them all.
  const Value count = cast(ordinal, element_);
  const Value distance = element - state[1];
  const Value mean = mul_add(distance, 1 / count, state[1]);
  return {count, mean, mul_add(distance, element - mean, state[2])};
}

State Combiner::merge_positions(const State& a, const State& b) const {
  Value wins = reduction_ == Reduction::ArgMin ? b[0] < a[0] : b[0] > a[0];
  Value ties = equal(a[0], b[0]);
  if (is_float(element_)) {
    wins = wins | (is_nan(b[0]) & ~is_nan(a[0]));
    ties = ties | is_nan(b[0]);
  }
  const Value take_second = wins | (ties & (b[1] < a[1]));
  return {select(take_second, b[0], a[0]), select(take_second, b[1], a[1])};
}

State Combiner::merge(const State& a, const State& b) const {
  if (const std::optional<Op> step = info(reduction_).step) {
    // The order of a reduction is open, and with it which of -0 and +0 comes first.
    const bool is_extremum = (step == Op::Min || step == Op::Max) && a[0].element() == DType::F32;
    if (is_extremum && features_.extremum) return {builder_->extremum(*step, a[0], b[0])};
    return {apply(*step, std::array{a[0], b[0]}, a[0].element(), features_)};
  }
  return gives_position(reduction_) ? merge_positions(a, b) : merge_deviations(a, b);
}

State Combiner::widen(const State& state) const {
  return drifts() ? State{cast(state[0], totals_type(reduction_, element_))} : state;
}

Value Combiner::finish(const State& state) const {
  if (!gives_position(reduction_)) return cast(state.back(), element_);
  const Value saw_nothing = equal(state[1], builder_->constant(Scalar::highest(position_)));
  return cast(select(saw_nothing, 0, state[1]), DType::I64);
}

}  // namespace frit::impl::math
