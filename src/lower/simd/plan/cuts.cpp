#include "lower/simd/plan/cuts.hpp"

#include <algorithm>
#include <set>

#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

bool is_extremum(const AtomNode& atom) {
  return atom.kind == AtomKind::Min || atom.kind == AtomKind::Max;
}

/// The expressions that nested minima and maxima choose among.
std::vector<Expr> choices(const Expr& expr) {
  const AtomNode* atom = expr.as_atom();
  if (atom == nullptr || !atom->has_indices || !is_extremum(*atom)) return {expr};
  std::vector<Expr> found = choices(atom->left);
  std::ranges::move(choices(atom->right), std::back_inserter(found));
  return found;
}

/// The conditions at whose changes `offset` stops being linear.
std::vector<Expr> kinks(const Expr& offset) {
  std::vector<Expr> conditions;
  for_each_atom(offset, [&](const AtomNode& atom) {
    if (atom.is_symbol() || !atom.has_indices) return;
    if (is_extremum(atom)) {
      for (const Expr& left : choices(atom.left)) {
        for (const Expr& right : choices(atom.right)) conditions.push_back(left - right);
      }
    } else if (provably_le(-atom.right, atom.left) && provably_lt(atom.left, 3 * atom.right)) {
      // It wraps round only a few times.
      for (const int64_t turns : {0, 1, 2}) conditions.push_back(atom.left - turns * atom.right);
    }
  });
  return conditions;
}

/// The first coordinate at which `condition`, if it is about `axis` alone, changes its truth.
std::optional<Expr> turning_point(const Expr& condition, int axis) {
  if (index_slots(condition) != std::vector{axis}) return std::nullopt;
  const int64_t slope = tile::constant_step(condition, axis);
  if (slope == 0) return std::nullopt;
  const Expr at_zero = replace_index(condition, axis, 0);
  return slope > 0 ? ceil_div(-at_zero, slope) : floor_div(at_zero, -slope) + 1;
}

}  // namespace

std::vector<Expr> find_cuts(const tile::Kernel& kernel, std::span<const tile::ValueId> values,
                            int axis) {
  std::set<Expr> distinct;
  for (const tile::ValueId id : values) {
    for (const std::vector<Expr>& conditions : {kernel[id].conditions, kinks(kernel[id].expr)}) {
      for (const Expr& condition : conditions) {
        if (const auto point = turning_point(condition, axis)) distinct.insert(*point);
      }
    }
  }
  std::vector<Expr> candidates(distinct.begin(), distinct.end());
  std::ranges::stable_sort(candidates, {}, [](const Expr& point) { return estimate(point); });
  const Expr& extent = kernel.axes[axis].extent;
  std::vector<Expr> cuts;
  for (const Expr& point : candidates) {
    const Expr previous = cuts.empty() ? 0 : cuts.back();
    if (point != previous && point != extent && provably_le(previous, point) &&
        provably_le(point, extent)) {
      cuts.push_back(point);
    }
  }
  return cuts;
}

std::vector<tile::ValueId> needed_in(const tile::Kernel& kernel,
                                     std::span<const tile::ValueId> roots, int axis,
                                     const tile::Range& piece) {
  const auto fails = [&](const Expr& condition) {
    return provably_lt(relative_to(condition, axis, piece), 0);
  };
  const auto holds = [&](const Expr& condition) {
    return provably_nonnegative(relative_to(condition, axis, piece));
  };
  std::set<tile::ValueId> needed(roots.begin(), roots.end());
  for (auto id = needed.rbegin(); id != needed.rend(); ++id) {
    const tile::Instruction& value = kernel[*id];
    if (value.reduces() && std::ranges::count(roots, *id) == 0) continue;
    std::span<const tile::ValueId> operands = value.operands;
    if (value.op() == Op::Select && kernel[operands[0]].is<inst::Test>()) {
      const std::vector<Expr>& conditions = kernel[operands[0]].conditions;
      if (std::ranges::any_of(conditions, fails)) {
        operands = operands.subspan(2, 1);
      } else if (std::ranges::all_of(conditions, holds)) {
        operands = operands.subspan(1, 1);
      }
    }
    needed.insert(operands.begin(), operands.end());  // They come later in this walk.
  }
  return {needed.begin(), needed.end()};
}

std::vector<tile::Range> pieces_between(std::span<const Expr> cuts, const Expr& extent) {
  std::vector<tile::Range> pieces{{0, extent}};
  for (const Expr& cut : cuts) {
    pieces.back().end = cut;
    pieces.push_back({cut, extent});
  }
  return pieces;
}

tile::Range longest_piece(std::span<const Expr> cuts, const Expr& extent) {
  return std::ranges::max(pieces_between(cuts, extent), {},
                          [](const tile::Range& piece) { return estimate(piece.length()); });
}

Expr relative_to(const Expr& expr, int axis, const tile::Range& piece) {
  return replace_index(expr, axis, piece.begin + Expr::index(axis, piece.length()));
}

Expr simplified_in(const tile::Kernel& kernel, const Expr& expr, int axis,
                   const tile::Range& piece) {
  if (coefficient_of(expr, axis)) return expr;
  return replace_index(relative_to(expr, axis, piece), axis, kernel.index(axis) - piece.begin);
}

}  // namespace frit::impl::simd
