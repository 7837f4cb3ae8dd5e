#include "symbolic/bounds.hpp"

#include <algorithm>
#include <numeric>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

enum class Side : uint8_t { Lower, Upper };

Side opposite(Side side) {
  return side == Side::Lower ? Side::Upper : Side::Lower;
}

std::optional<Expr> bound(const Expr& expr, Side side);

std::optional<Expr> quotient_bound(const AtomNode& atom, Side side) {
  if (atom.right.has_indices()) return std::nullopt;
  const auto numerator = bound(atom.left, side);
  return numerator ? std::optional(floor_div(*numerator, atom.right)) : std::nullopt;
}

std::optional<Expr> remainder_bound(const AtomNode& atom, Side side) {
  if (side == Side::Lower) return 0;
  if (atom.right.is_constant()) return atom.bounds.max;
  return bound(atom.right - 1, side);
}

std::optional<Expr> extremum_bound(const AtomNode& atom, Side side) {
  const auto left = bound(atom.left, side);
  const auto right = bound(atom.right, side);
  if (!left || !right) return std::nullopt;
  return atom.kind == AtomKind::Min ? min(*left, *right) : max(*left, *right);
}

/// A bound of an atom that has indices.
std::optional<Expr> atom_bound(const AtomNode& atom, Side side) {
  switch (atom.kind) {
    case AtomKind::Index: return side == Side::Lower ? 0 : atom.left - 1;
    case AtomKind::FloorDiv: return quotient_bound(atom, side);
    case AtomKind::Mod: return remainder_bound(atom, side);
    case AtomKind::Min:
    case AtomKind::Max: return extremum_bound(atom, side);
    case AtomKind::Size: break;
  }
  internal_error("a size has no indices");
}

/// A bound of a product of atoms that have indices.
std::optional<Expr> product_bound(std::span<const Atom> factors, Side side) {
  Expr product = 1;
  for (const Atom& factor : factors) {
    const auto limit = atom_bound(*factor, side);
    if (!limit) return std::nullopt;
    const bool monotonic =
        factors.size() == 1 ||
        (factor->bounds.min >= 0 && (side == Side::Upper || limit->bounds().min >= 0));
    if (!monotonic) return std::nullopt;
    product = product * *limit;
  }
  return product;
}

/// The terms of an expression that share their varying factors, as `scale` times those factors.
struct Scaled {
  std::vector<Atom> factors;
  std::vector<Term> scale;
};

std::vector<Scaled> group_by_varying_factors(const Expr& expr) {
  std::vector<Scaled> groups{{{}, {{expr.constant_term(), {}}}}};
  for (const Term& term : expr.terms()) {
    std::vector<Atom> varying;
    Term fixed{term.coefficient, {}};
    for (const Atom& factor : term.factors) {
      (factor->has_indices ? varying : fixed.factors).push_back(factor);
    }
    const auto group = std::ranges::find_if(groups, [&](const Scaled& candidate) {
      return std::ranges::equal(candidate.factors, varying,
                                [](const Atom& a, const Atom& b) { return compare(a, b) == 0; });
    });
    if (group == groups.end()) {
      groups.push_back({std::move(varying), {std::move(fixed)}});
    } else {
      group->scale.push_back(std::move(fixed));
    }
  }
  return groups;
}

std::optional<Expr> scaled_bound(Scaled term, Side side) {
  const Expr scale(0, std::move(term.scale));
  const auto at = [&](Side end) {
    const auto limit = product_bound(term.factors, end);
    return limit ? std::optional(scale * *limit) : std::nullopt;
  };
  if (term.factors.empty() || provably_nonnegative(scale)) return at(side);
  if (provably_nonnegative(-scale)) return at(opposite(side));
  const auto first = at(Side::Lower);
  const auto last = at(Side::Upper);
  if (!first || !last) return std::nullopt;
  return side == Side::Lower ? min(*first, *last) : max(*first, *last);
}

/// A term of `expr` that is plus or minus a quotient, and that falls along an index where the other
/// terms may rise. Bounding the terms one by one would put that index at both of its ends at once.
const Term* find_opposed_quotient(const Expr& expr) {
  for (const Term& term : expr.terms()) {
    const AtomNode& quotient = *term.factors.front();
    if (term.factors.size() > 1 || std::abs(term.coefficient) != 1 ||
        quotient.kind != AtomKind::FloorDiv || !quotient.has_indices ||
        quotient.right.has_indices()) {
      continue;
    }
    const Expr rest = expr - Expr(term);
    for (const int slot : index_slots(quotient.left)) {
      const std::optional<Expr> outside = coefficient_of(rest, slot);
      if (!outside || *outside == 0) continue;
      const std::optional<Expr> inside = coefficient_of(quotient.left, slot);
      if (!inside || (*inside * *outside * term.coefficient).bounds().min < 0) return &term;
    }
  }
  return nullptr;
}

/// Bounds `rest + x/d` as `(d*rest + x)/d`, in which the steps of each index add up first.
std::optional<Expr> bound_as_one_quotient(const Expr& expr, const Term& term, Side side) {
  const AtomNode& quotient = *term.factors.front();
  const int64_t sign = term.coefficient;
  const Expr numerator = ((expr - Expr(term)) * sign * quotient.right) + quotient.left;
  const std::optional<Expr> limit = bound(numerator, sign > 0 ? side : opposite(side));
  return limit ? std::optional(floor_div(*limit, quotient.right) * sign) : std::nullopt;
}

std::optional<Expr> bound(const Expr& expr, Side side) {
  if (!expr.has_indices()) return expr;
  if (const Term* opposed = find_opposed_quotient(expr)) {
    return bound_as_one_quotient(expr, *opposed, side);
  }
  Expr total = 0;
  for (Scaled& term : group_by_varying_factors(expr)) {
    const auto limit = scaled_bound(std::move(term), side);
    if (!limit) return std::nullopt;
    total = total + *limit;
  }
  return total;
}

/// Writes each size as its minimum plus a surplus. If no coefficient is negative then, nor is
/// `expr`. This proves n*m - n >= 0 for m >= 1, which intervals cannot.
bool nonnegative_above_minima(const Expr& expr) {
  constexpr int64_t kLargestShift = 1 << 10;  // Keeps the coefficients from overflowing.
  int64_t constant = expr.constant_term();
  std::vector<Term> terms;
  for (const Term& term : expr.terms()) {
    // A term of the highest degree keeps its coefficient, and those come first.
    if (term.coefficient < 0 && term.factors.size() == expr.terms().front().factors.size()) {
      return false;
    }
  }
  for (const Term& term : expr.terms()) {
    Expr product = term.coefficient;
    for (const Atom& factor : term.factors) {
      const int64_t least = factor->bounds.min;
      if (least < -kLargestShift) return false;
      // Here the atom stands for its own surplus.
      product = product * (Expr(factor) + std::min(least, kLargestShift));
    }
    constant = checked_add(constant, product.constant_term());
    terms.insert(terms.end(), product.terms().begin(), product.terms().end());
  }
  const Expr shifted(constant, std::move(terms));
  return shifted.constant_term() >= 0 && std::ranges::all_of(shifted.terms(), [](const Term& term) {
           return term.coefficient > 0;
         });
}

bool prove(const Expr& expr, int budget);

/// Tries to prove `rest + weight * atom >= 0` from what `atom` is made of.
bool prove_by_definition(const Expr& rest, int64_t weight, const AtomNode& atom, int budget) {
  const auto holds_with = [&](const Expr& value) { return prove(rest + value * weight, budget); };
  switch (atom.kind) {
    case AtomKind::Min:
    case AtomKind::Max: {
      const bool either_suffices = (atom.kind == AtomKind::Max) == (weight > 0);
      return either_suffices ? holds_with(atom.left) || holds_with(atom.right)
                             : holds_with(atom.left) && holds_with(atom.right);
    }
    case AtomKind::Mod: return holds_with(weight > 0 ? 0 : atom.right - 1);
    case AtomKind::FloorDiv: {
      // With x = d*(x/d) + r: d*(rest + weight*(x/d)) = d*rest + weight*(x - r) must exceed -d.
      const Expr& divisor = atom.right;
      const bool exact =
          divisor.is_constant() && known_divisor(atom.left) % divisor.constant_term() == 0;
      const Expr worst_remainder = weight > 0 && !exact ? divisor - 1 : 0;
      return prove(divisor * rest + (atom.left - worst_remainder) * weight + divisor - 1, budget);
    }
    case AtomKind::Index:
    case AtomKind::Size: break;
  }
  return false;
}

/// Opens at most `budget` nested definitions.
bool prove(const Expr& expr, int budget) {
  const Interval range = expr.bounds();
  if (range.min >= 0) return true;
  if (range.max < 0) return false;
  if (expr.has_indices()) {
    const auto least = bound(expr, Side::Lower);
    return least && prove(*least, budget);
  }
  if (nonnegative_above_minima(expr)) return true;
  if (budget == 0) return false;

  // The most complex atom first: it may hold the others, which then cancel.
  const Term* chosen = nullptr;
  for (const Term& term : expr.terms()) {
    if (term.factors.size() != 1 || term.factors.front()->is_symbol()) continue;
    if (chosen == nullptr ||
        term.factors.front()->complexity > chosen->factors.front()->complexity) {
      chosen = &term;
    }
  }
  return chosen != nullptr && prove_by_definition(expr - Expr(*chosen), chosen->coefficient,
                                                  *chosen->factors.front(), budget - 1);
}

}  // namespace

std::optional<Expr> lower_bound(const Expr& expr) {
  return bound(expr, Side::Lower);
}

std::optional<Expr> upper_bound(const Expr& expr) {
  return bound(expr, Side::Upper);
}

bool provably_nonnegative(const Expr& expr) {
  constexpr int kBudget = 6;
  try {
    return prove(expr, kBudget);
  } catch (const Error& error) {
    if (error.status() != Status::InvalidShape) throw;
    return false;  // A step of the proof overflowed, which says nothing about `expr`.
  }
}

bool provably_le(const Expr& a, const Expr& b) {
  if (a.bounds().min > b.bounds().max) return false;
  return a.bounds().max <= b.bounds().min || provably_nonnegative(b - a);
}

bool provably_lt(const Expr& a, const Expr& b) {
  if (a.bounds().min >= b.bounds().max) return false;
  return a.bounds().max < b.bounds().min || provably_nonnegative(b - a - 1);
}

bool provably_equal(const Expr& a, const Expr& b) {
  return a == b || (provably_le(a, b) && provably_le(b, a));
}

std::vector<Expr> doubtful_divisors(const Expr& expr) {
  std::vector<Expr> divisors;
  for_each_atom(expr, [&](const AtomNode& atom) {
    const bool divides = atom.kind == AtomKind::FloorDiv || atom.kind == AtomKind::Mod;
    if (divides && !provably_lt(0, atom.right)) divisors.push_back(atom.right);
  });
  return divisors;
}

bool has_sizes(const Expr& expr) {
  bool found = false;
  for_each_atom(expr, [&](const AtomNode& atom) { found |= atom.kind == AtomKind::Size; });
  return found;
}

int64_t known_divisor(const Expr& expr) {
  int64_t divisor = expr.constant_term();
  for (const Term& term : expr.terms()) {
    int64_t product = term.coefficient;
    for (const Atom& factor : term.factors) {
      const bool is_extremum = factor->kind == AtomKind::Min || factor->kind == AtomKind::Max;
      const int64_t known =
          is_extremum ? std::gcd(known_divisor(factor->left), known_divisor(factor->right))
                      : factor->symbol.divisor;
      int64_t larger = 0;
      if (!__builtin_mul_overflow(product, known, &larger)) product = larger;
    }
    divisor = std::gcd(divisor, product);
  }
  return std::abs(divisor);
}

}  // namespace frit::impl
