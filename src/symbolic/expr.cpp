// The canonical form, and the ring operations on it.
#include "symbolic/expr.hpp"

#include <algorithm>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/hash.hpp"

namespace frit::impl {

struct Expr::Sum {
  std::vector<Term> terms;
  Interval bounds;
  bool has_indices = false;
  int64_t complexity = 0;
  uint64_t hash = 0;
};

namespace {

constexpr size_t kMostFactors = 1000;

/// Higher degrees first. Division relies on this being a monomial order.
std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (const auto order = b.factors.size() <=> a.factors.size(); order != 0) return order;
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(),
                                                b.factors.begin(), b.factors.end(), compare);
}

std::strong_ordering compare_terms(const Term& a, const Term& b) {
  const auto order = compare_factors(a, b);
  return order != 0 ? order : a.coefficient <=> b.coefficient;
}

bool comes_before(const Term& a, const Term& b) {
  return compare_factors(a, b) < 0;
}

/// Sorts the terms, adds up like ones, and drops those that cancel.
std::vector<Term> collect(std::vector<Term> terms) {
  for (Term& term : terms) {
    std::ranges::sort(term.factors, [](const Atom& a, const Atom& b) { return compare(a, b) < 0; });
  }
  if (!std::ranges::is_sorted(terms, comes_before)) std::ranges::sort(terms, comes_before);
  for (size_t next = 1; next < terms.size(); ++next) {
    if (compare_factors(terms[next - 1], terms[next]) != 0) continue;
    terms[next].coefficient =
        checked_add(terms[next].coefficient, std::exchange(terms[next - 1].coefficient, 0));
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  return terms;
}

Interval atom_bounds(const AtomNode& atom) {
  const Interval left = atom.left.bounds();
  const Interval right = atom.right.bounds();
  switch (atom.kind) {
    case AtomKind::Index: return {0, std::max<int64_t>((left + Interval{-1, -1}).max, 0)};
    case AtomKind::Size: return {atom.symbol.min, atom.symbol.max};
    case AtomKind::FloorDiv: return floor_div(left, right);
    case AtomKind::Mod: return floor_mod(left, right);
    case AtomKind::Min: return {std::min(left.min, right.min), std::min(left.max, right.max)};
    case AtomKind::Max: return {std::max(left.min, right.min), std::max(left.max, right.max)};
  }
  internal_error("unknown kind of atom");
}

void require_simple(int64_t complexity) {
  require(complexity <= kMaxExprComplexity, Status::InvalidShape,
          "a size expression is too complex: multiplied out, it would have over {} parts",
          kMaxExprComplexity);
}

int depth_of(const Expr& expr) {
  int depth = 0;
  for (const Term& term : expr.terms()) {
    for (const Atom& factor : term.factors) depth = std::max(depth, factor->depth);
  }
  return depth;
}

/// Fills in what `atom` caches, and wraps it.
Expr seal(AtomNode atom) {
  atom.bounds = atom_bounds(atom);
  // An axis of symbolic extent keeps its index even if that can only be 0: it may be empty.
  const bool is_symbolic_axis = atom.kind == AtomKind::Index && !atom.left.is_constant();
  if (atom.bounds.min == atom.bounds.max && !is_symbolic_axis) return atom.bounds.min;
  atom.has_indices =
      atom.kind == AtomKind::Index || atom.left.has_indices() || atom.right.has_indices();
  if (!atom.is_symbol()) atom.complexity += atom.left.complexity() + atom.right.complexity();
  atom.depth += std::max(depth_of(atom.left), depth_of(atom.right));
  require(atom.depth <= kMaxExprDepth, Status::InvalidShape,
          "a size expression is too complex: it nests more than {} deep", kMaxExprDepth);
  atom.hash = hash_combine(static_cast<uint64_t>(atom.kind), atom.slot);
  atom.hash = hash_combine(hash_combine(atom.hash, atom.left.hash()), atom.right.hash());
  return Expr(std::make_shared<const AtomNode>(std::move(atom)));
}

/// Adds the terms of `expr` times `factor` to `terms`, apart from the constant one.
void add_scaled(const Expr& expr, int64_t factor, std::vector<Term>& terms) {
  if (factor == 0) return;
  for (const Term& term : expr.terms()) {
    terms.push_back({checked_mul(term.coefficient, factor), term.factors});
  }
}

/// Those that are not 0, with the constant one.
int64_t term_count(const Expr& expr) {
  return std::ssize(expr.terms()) + (expr.constant_term() != 0 ? 1 : 0);
}

}  // namespace

Expr::Expr(int64_t constant, std::vector<Term> terms) : constant_(constant) {
  terms = collect(std::move(terms));
  if (!terms.empty() && terms.back().factors.empty()) {
    constant_ = checked_add(constant_, terms.back().coefficient);
    terms.pop_back();
  }
  if (terms.empty()) return;

  Sum sum{.terms = std::move(terms)};
  for (const Term& term : sum.terms) {
    require(term.factors.size() <= kMostFactors, Status::InvalidShape,
            "a size expression is too complex: a product has over {} factors", kMostFactors);
    // It could be neither negated nor printed.
    require(term.coefficient != INT64_MIN, Status::InvalidShape, "a size overflows 64 bits");
    Interval product{term.coefficient, term.coefficient};
    sum.hash = hash_combine(sum.hash, term.coefficient);
    for (const Atom& factor : term.factors) {
      product = product * factor->bounds;
      sum.has_indices |= factor->has_indices;
      sum.complexity += factor->complexity;
      sum.hash = hash_combine(sum.hash, factor->hash);
    }
    sum.bounds = sum.bounds + product;
  }
  require_simple(sum.complexity);
  sum_ = std::make_shared<const Sum>(std::move(sum));
}

Expr::Expr(const Atom& atom) : Expr(Term{1, {atom}}) {}

Expr Expr::size(int slot, SizeSymbol symbol) {
  return seal({.kind = AtomKind::Size, .slot = slot, .symbol = std::move(symbol)});
}

Expr Expr::index(int slot, const Expr& extent) {
  invariant(!extent.has_indices(), "the extent of an index holds an index");
  return seal({.kind = AtomKind::Index, .slot = slot, .left = extent});
}

Expr make_atom(AtomKind kind, const Expr& left, const Expr& right) {
  return seal({.kind = kind, .left = left, .right = right});
}

std::span<const Term> Expr::terms() const {
  return sum_ ? std::span<const Term>(sum_->terms) : std::span<const Term>();
}

std::optional<int64_t> Expr::as_constant() const {
  return is_constant() ? std::optional(constant_) : std::nullopt;
}

const AtomNode* Expr::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

Interval Expr::bounds() const {
  const Interval constant{constant_, constant_};
  return sum_ ? sum_->bounds + constant : constant;
}

bool Expr::has_indices() const {
  return sum_ && sum_->has_indices;
}

int64_t Expr::complexity() const {
  return sum_ ? sum_->complexity : 0;
}

uint64_t Expr::hash() const {
  return hash_combine(sum_ ? sum_->hash : 0, constant_);
}

std::strong_ordering compare(const Atom& a, const Atom& b) {
  if (a == b) return std::strong_ordering::equal;
  return std::tie(a->kind, a->slot, a->left, a->right, a->symbol) <=>
         std::tie(b->kind, b->slot, b->left, b->right, b->symbol);
}

std::strong_ordering operator<=>(const Expr& a, const Expr& b) {
  if (a.sum_ != b.sum_) {
    const auto left = a.terms();
    const auto right = b.terms();
    const auto order = std::lexicographical_compare_three_way(
        left.begin(), left.end(), right.begin(), right.end(), compare_terms);
    if (order != 0) return order;
  }
  return a.constant_ <=> b.constant_;
}

bool operator==(const Expr& a, const Expr& b) {
  return a.hash() == b.hash() && (a <=> b) == 0;
}

Expr operator+(const Expr& a, const Expr& b) {
  const int64_t constant = checked_add(a.constant_, b.constant_);
  if (a.is_constant() || b.is_constant()) {
    Expr sum = a.is_constant() ? b : a;
    sum.constant_ = constant;
    return sum;
  }
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  std::ranges::merge(a.terms(), b.terms(), std::back_inserter(terms), comes_before);
  return {constant, std::move(terms)};
}

Expr operator-(const Expr& a) {
  return a * -1;
}

Expr operator-(const Expr& a, const Expr& b) {
  return a + -b;
}

Expr operator*(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return checked_mul(a.constant_term(), b.constant_term());
  if (a.as_constant() == 1) return b;
  if (b.as_constant() == 1) return a;

  require_simple((a.complexity() * term_count(b)) + (b.complexity() * term_count(a)));
  std::vector<Term> products;
  products.reserve(term_count(a) * term_count(b));
  for (const Term& left : a.terms()) {
    for (const Term& right : b.terms()) {
      Term& product = products.emplace_back(checked_mul(left.coefficient, right.coefficient));
      product.factors.reserve(left.factors.size() + right.factors.size());
      for (const Term* part : {&left, &right}) {
        product.factors.insert(product.factors.end(), part->factors.begin(), part->factors.end());
      }
    }
  }
  add_scaled(a, b.constant_term(), products);
  add_scaled(b, a.constant_term(), products);
  return {checked_mul(a.constant_term(), b.constant_term()), std::move(products)};
}

}  // namespace frit::impl
