#include "runtime/overlap.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <functional>

#include "support/arithmetic.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {
namespace {

constexpr int kSearchBudget = 1 << 16;

/// A step of `length` that may be taken up to `count` times.
struct Progression {
  int64_t length;
  int64_t count;
};

/// Appends the axes along which `tensor` has several elements, with strides times `unit`.
Progression* append_axes(const TensorRef& tensor, int64_t unit, Progression* out) {
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] == 1) continue;
    *out++ = {.length = std::abs(tensor.strides[axis]) * unit, .count = tensor.shape[axis] - 1};
  }
  return out;
}

int64_t reach(std::span<const Progression> steps) {
  int64_t total = 0;
  for (const Progression& step : steps) total += step.length * step.count;
  return total;
}

/// Whether `steps`, longest first, can add up to `distance`; also true once `budget` is spent.
bool can_cover(std::span<const Progression> steps, int64_t distance, int& budget) {
  if (--budget < 0) return true;
  if (steps.empty() || steps.front().length == 0) return distance == 0;

  // Steps of one length count as one, which spares trying each way to divide them.
  const int64_t length = steps.front().length;
  int64_t count = 0;
  for (; !steps.empty() && steps.front().length == length; steps = steps.subspan(1)) {
    count += steps.front().count;
  }
  const int64_t least = std::max<int64_t>(0, ceil_div(distance - reach(steps), length));
  const int64_t most = std::min(count, floor_div(distance, length));
  for (int64_t taken = least; taken <= most; ++taken) {
    if (can_cover(steps, distance - (taken * length), budget)) return true;
  }
  return false;
}

/// The usual case, which needs no sorting: each stride steps over all the axes after it.
bool is_nested(const TensorRef& tensor) {
  int64_t inner_reach = 0;
  for (size_t axis = tensor.shape.size(); axis-- > 0;) {
    if (tensor.shape[axis] <= 1) continue;
    if (tensor.strides[axis] <= inner_reach) return false;
    inner_reach =
        checked_add(inner_reach, checked_mul(tensor.strides[axis], tensor.shape[axis] - 1));
  }
  return true;
}

}  // namespace

bool overlaps_itself(const TensorRef& tensor) {
  if (is_nested(tensor) || tensor.empty()) return false;
  InlineArray<Progression> room(tensor.shape.size());
  const std::span<Progression> axes(room.begin(), append_axes(tensor, 1, room.begin()));
  std::ranges::sort(axes, std::ranges::less(), &Progression::length);

  // Two indices of one element differ along some longest axis, by 1 or more, and along the shorter
  // ones by any amount of either sign. Counting from the least of those amounts leaves a cover.
  int budget = kSearchBudget;
  for (size_t longest = 0; longest < axes.size(); ++longest) {
    const int64_t distance = reach(axes.first(longest)) - axes[longest].length;
    if (distance < 0) continue;
    InlineArray<Progression> steps(longest + 1);
    std::ranges::reverse_copy(axes.first(longest + 1), steps.begin());
    steps[0].count -= 1;
    for (Progression& step : std::span(steps).subspan(1)) step.count *= 2;
    if (can_cover(steps, distance, budget)) return true;
  }
  return false;
}

bool is_dense(const TensorRef& tensor) {
  if (overlaps_itself(tensor)) return false;
  int64_t bits = bit_width(tensor.dtype);
  for (const int64_t size : tensor.shape) bits = checked_mul(bits, size);
  const ByteRange range = byte_range(tensor);
  return range.end - range.begin == ceil_div(bits, CHAR_BIT);
}

bool overlap(const TensorRef& a, const TensorRef& b) {
  if (a.empty() || b.empty()) return false;
  const auto bounds = [](const TensorRef& tensor) {
    const ByteRange range = byte_range(tensor);
    const auto address = reinterpret_cast<intptr_t>(tensor.data);
    return ByteRange{address + range.begin, address + range.end};
  };
  // Packed tensors are written in whole bytes, and their strides count less than that.
  if (is_packed(a.dtype) || is_packed(b.dtype)) {
    return bounds(a).begin < bounds(b).end && bounds(b).begin < bounds(a).end;
  }
  const int64_t a_bytes = byte_size(a.dtype);
  const int64_t b_bytes = byte_size(b.dtype);
  InlineArray<Progression> room(a.shape.size() + b.shape.size() + 1);
  room[0] = {.length = 1, .count = a_bytes + b_bytes - 2};
  const std::span<Progression> steps(room.begin(),
                                     append_axes(b, b_bytes, append_axes(a, a_bytes, &room[1])));
  std::ranges::sort(steps, std::ranges::greater(), &Progression::length);

  // They overlap if walking up from the first byte of `a` and down from the last of `b` can meet.
  int budget = kSearchBudget;
  return can_cover(steps, bounds(b).end - 1 - bounds(a).begin, budget);
}

}  // namespace frit::impl
