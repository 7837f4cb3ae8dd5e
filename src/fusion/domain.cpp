#include "fusion/domain.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/error.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::fusion {

const Domain::Axis& Domain::axis(int slot) const {
  const auto found = std::ranges::find(axes_, slot, &Axis::slot);
  invariant(found != axes_.end(), "an index names no axis of its group");
  return *found;
}

std::vector<int> Domain::slots(bool parallel) const {
  std::vector<int> found;
  for (const Axis& axis : axes_) {
    if (axis.parallel == parallel) found.push_back(axis.slot);
  }
  std::ranges::sort(found);
  return found;
}

std::vector<int> Domain::slots_in(std::span<const Expr> index) const {
  std::set<int> found;
  for (const Expr& coordinate : index) {
    for (const int slot : index_slots(refresh(coordinate))) found.insert(slot);
  }
  return {found.begin(), found.end()};
}

bool Domain::has_overlapping_windows(std::span<const Expr> index) const {
  for (const Expr& stale : index) {
    const Expr coordinate = refresh(stale);
    const auto step = [&](const Axis& axis) {
      return std::abs(estimate(coefficient_of(coordinate, axis.slot).value_or(0)));
    };
    const auto lies_within = [&](const Axis& a, const Axis& b) {
      return step(a) < step(b) * estimate(b.extent);
    };
    for (const Axis& place : axes_) {
      for (const Axis& tap : axes_) {
        if (place.parallel && !tap.parallel && lies_within(place, tap) && lies_within(tap, place))
          return true;
      }
    }
  }
  return false;
}

Expr Domain::add_axis(const Expr& extent, bool parallel) {
  if (extent == 1) return 0;
  return axes_.emplace_back(Axis{next_slot_++, extent, parallel}).index();
}

void Domain::keep_parallel(std::span<const int> slots) {
  for (Axis& axis : axes_) axis.parallel = std::ranges::count(slots, axis.slot) > 0;
}

Index Domain::bind_inner(std::span<const Expr> extents, std::span<const int> taken) {
  std::vector<Axis> unused;
  std::ranges::copy_if(axes_, std::back_inserter(unused), [&](const Axis& axis) {
    return !axis.parallel && std::ranges::count(taken, axis.slot) == 0;
  });

  // Takes a run of unused axes whose extents multiply to `extent`.
  const auto take_run = [&](const Expr& extent) -> std::optional<Expr> {
    for (auto first = unused.begin(); first != unused.end(); ++first) {
      Expr coordinate = 0;
      Expr covered = 1;
      for (auto last = first; last != unused.end(); ++last) {
        coordinate = coordinate * last->extent + last->index();
        covered = covered * last->extent;
        if (covered != extent) continue;
        unused.erase(first, last + 1);
        return coordinate;
      }
    }
    return std::nullopt;
  };
  Index coordinates;
  for (const Expr& extent : extents) {
    const std::optional<Expr> reused = take_run(extent);
    coordinates.push_back(reused ? *reused : add_axis(extent, /*parallel=*/false));
  }
  return coordinates;
}

bool Domain::split(int slot, const Expr& inner_extent) {
  constexpr size_t kMaxAxesAfterSplit = 16;
  constexpr int64_t kMaxComplexity = 32;
  const auto whole = std::ranges::find(axes_, slot, &Axis::slot);
  if (whole == axes_.end() || axes_.size() >= kMaxAxesAfterSplit) return false;
  if (whole->extent.complexity() + inner_extent.complexity() > kMaxComplexity) return false;
  if (inner_extent.has_indices() || inner_extent.bounds().max <= 1) return false;
  const Expr outer_extent = floor_div(whole->extent, inner_extent);
  const bool exact = provably_nonnegative(inner_extent) && provably_nonnegative(outer_extent) &&
                     provably_equal(outer_extent * inner_extent, whole->extent);
  if (!exact || outer_extent.bounds().max <= 1) return false;

  const Axis outer{next_slot_++, outer_extent, whole->parallel};
  const Axis inner{next_slot_++, inner_extent, whole->parallel};
  replacements_[slot] = outer.index() * inner_extent + inner.index();
  *whole = inner;
  axes_.insert(whole, outer);
  return true;
}

void Domain::split_for(const Expr& expr) {
  for (bool changed = true; changed;) {
    changed = false;
    for_each_atom(refresh(expr), [&](const AtomNode& atom) {
      if (changed || (atom.kind != AtomKind::FloorDiv && atom.kind != AtomKind::Mod)) return;
      const AtomNode* divided = atom.left.as_atom();
      changed = divided != nullptr && divided->kind == AtomKind::Index &&
                split(divided->slot, atom.right);
    });
  }
}

Expr Domain::refresh(const Expr& expr) const {
  const auto is_stale = [&](int slot) { return replacements_.contains(slot); };
  if (replacements_.empty() || std::ranges::none_of(index_slots(expr), is_stale)) return expr;
  return replace_indices(expr, [&](int slot, const Expr& /*extent*/) {
    return is_stale(slot) ? std::optional(refresh(replacements_.at(slot))) : std::nullopt;
  });
}

std::optional<std::vector<int>> Domain::covering_axes(const Index& index,
                                                      const Shape& shape) const {
  // The position must be a number whose digits are the axes, in some order.
  Expr rest = flatten(index, shape);
  std::vector<int> slots = index_slots(rest);
  if (!slots.empty() && slots.back() >= kFirstLoadedSlot) return std::nullopt;
  Expr place_value = 1;
  for (std::vector<int> open = slots; !open.empty();) {
    const auto digit = std::ranges::find_if(
        open, [&](int slot) { return coefficient_of(rest, slot) == place_value; });
    if (digit == open.end()) return std::nullopt;
    rest = rest - axis(*digit).index() * place_value;
    place_value = place_value * axis(*digit).extent;
    open.erase(digit);
  }
  if (rest != 0 || !provably_equal(place_value, element_count(shape))) return std::nullopt;
  return slots;
}

}  // namespace frit::impl::fusion
