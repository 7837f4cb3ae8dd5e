// Division, remainder, minimum and maximum: the operations that bounds can simplify.
#include <algorithm>
#include <numeric>

#include "support/arithmetic.hpp"
#include "symbolic/bounds.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl {
namespace {

/// value = quotient * divisor + remainder, where nothing is known of the remainder's range.
struct Division {
  Expr quotient;
  Expr remainder;
};

std::optional<Term> divide_term(const Term& term, const Term& divisor) {
  if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0) return std::nullopt;
  Term quotient{term.coefficient / divisor.coefficient, term.factors};
  for (const Atom& factor : divisor.factors) {
    const auto same = std::ranges::find_if(
        quotient.factors, [&](const Atom& candidate) { return compare(candidate, factor) == 0; });
    if (same == quotient.factors.end()) return std::nullopt;
    quotient.factors.erase(same);
  }
  return quotient;
}

Division divide_by_constant(const Expr& value, int64_t divisor) {
  std::vector<Term> quotient;
  std::vector<Term> remainder;
  for (const Term& term : value.terms()) {
    if (term.coefficient % divisor == 0) {
      quotient.push_back({term.coefficient / divisor, term.factors});
    } else {
      remainder.push_back(term);
    }
  }
  return {Expr(floor_div(value.constant_term(), divisor), std::move(quotient)),
          Expr(floor_mod(value.constant_term(), divisor), std::move(remainder))};
}

/// Polynomial long division. It is only done if it leaves a simpler remainder.
Division divide(const Expr& value, const Expr& divisor) {
  if (divisor.is_constant()) return divide_by_constant(value, divisor.constant_term());
  Division division{0, value};
  while (true) {
    std::vector<Term> parts;
    for (const Term& term : division.remainder.terms()) {
      if (auto part = divide_term(term, divisor.terms().front())) parts.push_back(*part);
    }
    const Expr step(0, std::move(parts));
    if (step == 0) break;
    division = {division.quotient + step, division.remainder - step * divisor};
  }
  return division.remainder.complexity() < value.complexity() ? division : Division{0, value};
}

/// floor(value / divisor), if it is the same for all values of the symbols.
std::optional<int64_t> fixed_quotient(const Expr& value, const Expr& divisor) {
  const Interval range = floor_div(value.bounds(), divisor.bounds());
  if (range.min == range.max) return range.min;
  if (value == -1) return -1;
  if (provably_nonnegative(value) && provably_lt(value, divisor)) return 0;
  if (provably_lt(value, 0) && provably_le(-divisor, value)) return -1;
  return std::nullopt;
}

/// value = unit * high + low with 0 <= low < unit, and divisor = unit * count.
struct Digits {
  Expr unit;
  Expr count;
  Expr high;
  Expr low;
};

/// The part of `term` that does not vary with an index, made positive.
Expr step_of(const Term& term) {
  Term step{std::abs(term.coefficient), term.factors};
  std::erase_if(step.factors, [](const Atom& factor) { return factor->has_indices; });
  return Expr(step);
}

/// Finds low digits of `value` that cannot change its quotient by `divisor`.
std::optional<Digits> split_digits(const Expr& value, const Expr& divisor) {
  for (const Term& term : value.terms()) {
    const Expr unit =
        divisor.is_constant() ? std::gcd(term.coefficient, divisor.constant_term()) : step_of(term);
    if (unit == 1 || !provably_nonnegative(unit)) continue;
    const auto [count, leftover] = divide(divisor, unit);
    if (leftover != 0) continue;
    const auto [high, low] = divide(value, unit);
    if (const auto carry = fixed_quotient(low, unit)) {
      return Digits{unit, count, high + *carry, low - unit * *carry};
    }
  }
  return std::nullopt;
}

/// `multiple` / `factor`, if that is exact.
std::optional<Expr> exact_quotient(const Expr& multiple, const Expr& factor) {
  const auto [quotient, remainder] = divide(multiple, factor);
  return remainder == 0 ? std::optional(quotient) : std::nullopt;
}

/// The quotient of a `value` that has no multiple of `divisor` among its terms.
Expr reduced_quotient(const Expr& value, const Expr& divisor) {
  if (const auto quotient = fixed_quotient(value, divisor)) return *quotient;
  if (const auto digits = split_digits(value, divisor)) {
    return floor_div(digits->high, digits->count);
  }
  const Expr varying = value - value.constant_term();
  if (divisor.is_constant()) {
    // The rest moves in whole steps, so less than a step never carries.
    const int64_t step = std::gcd(known_divisor(varying), divisor.constant_term());
    const int64_t idle = floor_mod(value.constant_term(), step);
    if (idle != 0) return floor_div(value - idle, divisor);
  }
  const AtomNode* inner = varying.as_atom();
  if (inner != nullptr && inner->kind == AtomKind::FloorDiv) {
    return floor_div(inner->left + inner->right * value.constant_term(), inner->right * divisor);
  }
  if (inner != nullptr && inner->kind == AtomKind::Mod && value == varying) {
    if (const auto count = exact_quotient(inner->right, divisor)) {
      return floor_mod(floor_div(inner->left, divisor), *count);
    }
  }
  return make_atom(AtomKind::FloorDiv, value, divisor);
}

/// Drops inner remainders by multiples of `divisor`, which an outer remainder makes redundant.
Expr strip_inner_remainders(const Expr& value, const Expr& divisor) {
  Expr stripped = value;
  for (const Term& term : value.terms()) {
    const AtomNode& inner = *term.factors.front();
    if (term.factors.size() == 1 && inner.kind == AtomKind::Mod &&
        exact_quotient(inner.right, divisor)) {
      stripped = stripped - Expr(term) + inner.left * term.coefficient;
    }
  }
  return stripped;
}

bool is_trivial_divisor(const Expr& divisor) {
  return divisor.bounds().max <= 1;
}

bool divides_an_index(const Atom& atom) {
  return atom->has_indices && (atom->kind == AtomKind::FloorDiv || atom->kind == AtomKind::Mod);
}

/// `expr` with one remainder written out as x - c*(x/c), if that makes it simpler.
std::optional<Expr> rejoin_one(const Expr& expr) {
  for (const Term& term : expr.terms()) {
    for (size_t position = 0; position < term.factors.size(); ++position) {
      const AtomNode& factor = *term.factors[position];
      if (factor.kind != AtomKind::Mod || !factor.has_indices) continue;
      Term others = term;
      others.factors.erase(others.factors.begin() + static_cast<ptrdiff_t>(position));
      const Expr remainder = factor.left - factor.right * floor_div(factor.left, factor.right);
      Expr candidate = expr - Expr(term) + Expr(others) * remainder;
      if (candidate.complexity() < expr.complexity()) return candidate;
    }
  }
  return std::nullopt;
}

/// A constant comes last. Two clamps become one, so that a chain of slices does not nest:
/// max(max(n - 1, 0) - 1, 0) is max(n - 2, 0).
Expr extremum(AtomKind kind, const Expr& a, const Expr& b) {
  if (a < b) return extremum(kind, b, a);
  const Expr varying(0, {a.terms().begin(), a.terms().end()});
  const AtomNode* inner = varying.as_atom();
  if (!b.is_constant() || inner == nullptr || inner->kind != kind || !inner->right.is_constant()) {
    return make_atom(kind, a, b);
  }
  const auto pick = kind == AtomKind::Min ? min : max;
  return pick(inner->left + a.constant_term(), pick(inner->right + a.constant_term(), b));
}

}  // namespace

Expr floor_div(const Expr& value, const Expr& divisor) {
  if (is_trivial_divisor(divisor)) return value;
  const auto [quotient, remainder] = divide(value, divisor);
  return quotient + reduced_quotient(remainder, divisor);
}

Expr floor_mod(const Expr& value, const Expr& divisor) {
  if (is_trivial_divisor(divisor)) return 0;
  const Expr reduced = divide(value, divisor).remainder;
  if (const auto quotient = fixed_quotient(reduced, divisor)) return reduced - divisor * *quotient;
  if (divisor.is_constant() && known_divisor(reduced) % divisor.constant_term() == 0) return 0;
  if (const auto digits = split_digits(reduced, divisor)) {
    return digits->unit * floor_mod(digits->high, digits->count) + digits->low;
  }
  const Expr stripped = strip_inner_remainders(reduced, divisor);
  if (stripped != reduced) return floor_mod(stripped, divisor);
  return make_atom(AtomKind::Mod, reduced, divisor);
}

Expr ceil_div(const Expr& value, const Expr& divisor) {
  return floor_div(value + divisor - 1, divisor);
}

Expr min(const Expr& a, const Expr& b) {
  if (provably_le(a, b)) return a;
  if (provably_le(b, a)) return b;
  return extremum(AtomKind::Min, a, b);
}

Expr max(const Expr& a, const Expr& b) {
  if (provably_le(b, a)) return a;
  if (provably_le(a, b)) return b;
  return extremum(AtomKind::Max, a, b);
}

Expr rejoin_divisions(const Expr& expr) {
  const auto divisions = std::ranges::count_if(expr.terms(), [](const Term& term) {
    return std::ranges::any_of(term.factors, divides_an_index);
  });
  if (divisions < 2) return expr;
  const std::optional<Expr> simpler = rejoin_one(expr);
  return simpler ? rejoin_divisions(*simpler) : expr;
}

}  // namespace frit::impl
