#include "lower/simd/emit/loops.hpp"

#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/simd/plan/cuts.hpp"
#include "support/arithmetic.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

/// The largest multiple of `step` up to `length`.
Expr round_down(const Expr& length, int64_t step) {
  return known_divisor(length) % step == 0 ? length : floor_div(length, step) * step;
}

/// Takes the `rest` after the last whole step at once, since one vector alone keeps too few
/// instructions in flight.
std::vector<Strip> strips_with_rest(const StagePlan& plan, const Expr& count, int64_t rest) {
  const Expr whole_steps = round_down(count, plan.width());
  std::vector<Strip> found{{0, whole_steps, plan.copies}};
  if (rest == 0) return found;
  const auto vectors = static_cast<int>(ceil_div(rest, plan.lanes));
  found.push_back({whole_steps, count, vectors, rest % plan.lanes != 0});
  return found;
}

/// If a dot does not know its rest, it takes those vectors two by two.
std::vector<Strip> dot_strips(const StagePlan& plan, const Expr& extent, const Expr& count) {
  if (const std::optional<int64_t> rest = floor_mod(extent, plan.width()).as_constant()) {
    return strips_with_rest(plan, count, *rest);
  }
  const int64_t lanes = plan.lanes;
  const Expr whole_steps = round_down(count, plan.width());
  std::vector<Strip> found{{0, whole_steps, plan.copies}};
  const Expr pairs =
      plan.copies > 1
          ? min(count, whole_steps + round_down(count - whole_steps + lanes - 1, 2 * lanes))
          : whole_steps;
  found.push_back({whole_steps, pairs, 2, /*masked=*/true});
  found.push_back({pairs, count, 1, /*masked=*/true});
  return found;
}

std::vector<Strip> plain_strips(const StagePlan& plan, const Expr& count) {
  constexpr int64_t kFewSteps = 4;
  if (const std::optional<int64_t> length = count.as_constant();
      length && *length < kFewSteps * plan.width()) {
    return strips_with_rest(plan, count, *length % plan.width());
  }
  const int lanes = plan.lanes;
  int copies = plan.copies;
  while (copies > 1 && count.bounds().max < int64_t{lanes} * copies) copies /= 2;
  const Expr whole_steps = round_down(count, int64_t{lanes} * copies);
  const bool has_tail = known_divisor(count) % lanes != 0;
  const bool masks_the_rest = has_tail && plan.masks_are_cheap;
  const Expr unmasked = masks_the_rest ? whole_steps : round_down(count, lanes);
  return {{0, whole_steps, copies}, {whole_steps, unmasked}, {unmasked, count, 1, /*masked=*/true}};
}

}  // namespace

std::vector<Point> Loops::pieces(const Point& point, int axis) const {
  const auto cuts = plan_.cuts.find(axis);
  if (cuts == plan_.cuts.end()) return {point};
  std::vector<Point> found;
  for (const tile::Range& piece :
       pieces_between(cuts->second, point.context().kernel.axes[axis].extent)) {
    found.emplace_back(point).confine(axis, piece);
  }
  return found;
}

std::vector<Strip> Loops::strips(const Point& point, int axis) const {
  const Expr length = point.range(axis).length();
  if (plan_.vector_axis != axis) return {{0, length}};
  // A piece or a window can lie outside the range, which gives a negative length.
  const Expr count = max(length, 0);
  std::vector<Strip> found =
      plan_.dot ? dot_strips(plan_, point.context().kernel.axes[axis].extent, count)
                : plain_strips(plan_, count);
  std::erase_if(found, [](const Strip& strip) { return provably_le(strip.end, strip.begin); });
  return found;
}

/// How many coordinates come before the first that the plan wants to start a cache line.
Expr Loops::unaligned_head(const Point& point, int axis) const {
  if (!plan_.aligned_store || plan_.vector_axis != axis) return 0;
  const Context& context = point.context();
  const tile::Instruction& store = context.kernel[*plan_.aligned_store];
  const tile::Range& range = point.range(axis);
  const int64_t per_line = context.target.cache_line_bytes / byte_size(store.type);
  if (range.length().bounds().max <= per_line) return 0;
  const Expr head = floor_mod(-replace_index(store.expr, axis, range.begin), per_line);
  return min(head, max(range.length(), 0));
}

/// The lane builder hoists arithmetic by itself, but not the branches in checks and math functions.
void Loops::hoist_branching_values(Point& point) const {
  const Context& context = point.context();
  const tile::AxisSet unbound =
      (context.kernel.parallel_axes() | plan_.stage.axes()) - point.bound_axes();
  if (std::ranges::any_of(unbound.list(), [&](int axis) { return point.may_be_empty(axis); })) {
    return;
  }
  for (const tile::ValueId id : values_) {
    const tile::Instruction& value = context.kernel[id];
    const bool is_function =
        value.op() && (info(*value.op()).form == Form::Expanded || value.op() == Op::Rem);
    if ((is_function || value.is<inst::Check>()) &&
        point.bound_axes().includes(context.varying[id])) {
      point.value(id, 0);
    }
  }
}

Values Loops::over_strip(Point& point, int axis, const Strip& strip, const Values& initial,
                         const CountedBody& body) const {
  hoist_branching_values(point);
  lane::Builder& builder = point.builder();
  const bool is_vector = plan_.vector_axis == axis;
  const int64_t step = is_vector ? plan_.lanes * strip.copies : 1;
  const Value first = point.scalar(point.range(axis).begin + strip.begin);
  const Value length = point.scalar(strip.end - strip.begin);
  const lane::LoopRange range{builder.index(0), length, step, point.may_be_empty(axis)};
  return builder.loop(range, initial, [&](Value counter, const Values& carried) {
    Point inside = point;
    inside.bind(axis, first + counter);
    if (is_vector) {
      Lanes lanes{axis, plan_.lanes, strip.copies};
      // What is left of a strip is a few vectors at most, so 32 bits hold it.
      if (strip.masked) {
        lanes.mask = builder.lane_ids({DType::I32, lanes.count}) <
                     cast(length - counter - (step - lanes.count), DType::I32);
      }
      inside.vectorise(lanes);
    }
    return body(inside, carried, counter / step);
  });
}

Values Loops::over_blocks(Point& point, int axis, int64_t size, const Values& initial,
                          const Body& body) {
  const tile::Range whole = point.range(axis);
  if (whole.length().bounds().max <= size) return body(point, initial);
  lane::Builder& builder = point.builder();
  const Expr count = ceil_div(whole.length(), size);
  const Expr most =
      count.has_indices() ? ceil_div(point.context().kernel.axes[axis].extent, size) : count;
  const int slot = point.new_slot();
  const Expr begin = whole.begin + Expr::index(slot, most) * size;
  const bool is_full = known_divisor(whole.length()) % size == 0;
  const lane::LoopRange blocks{builder.index(0), point.scalar(count), 1, point.may_be_empty(axis)};
  return builder.loop(blocks, initial, [&](Value block, const Values& carried) {
    Point inside = point;
    inside.bind(slot, block);
    inside.set_range(axis, {begin, begin + (is_full ? size : min(size, whole.end - begin))});
    return body(inside, carried);
  });
}

Values Loops::over_axes(Point& point, std::span<const int> axes, Values carried,
                        const Body& body) const {
  if (axes.empty()) return body(point, carried);
  const auto inner_loops = [&](Point& inside, const Values& values, Value /*step*/) {
    return over_axes(inside, axes.subspan(1), values, body);
  };
  const int axis = axes.front();
  for (Point& piece : pieces(point, axis)) {
    if (const Expr head = unaligned_head(piece, axis); head != 0) {
      carried = over_strip(piece, axis, {0, head, 1, /*masked=*/true}, carried, inner_loops);
      piece.set_range(axis, {piece.range(axis).begin + head, piece.range(axis).end});
    }
    for (const Strip& strip : strips(piece, axis)) {
      carried = over_strip(piece, axis, strip, carried, inner_loops);
    }
  }
  return carried;
}

void Loops::for_each(Point& point, std::span<const int> axes,
                     const std::function<void(Point&)>& body) const {
  over_axes(point, axes, {}, [&](Point& inside, const Values& /*carried*/) {
    body(inside);
    return Values{};
  });
}

std::vector<int> Loops::in_order(tile::AxisSet axes) const {
  return axes.ending_with(plan_.vector_axis);
}

}  // namespace frit::impl::simd
