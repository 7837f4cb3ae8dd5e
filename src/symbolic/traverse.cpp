// Substitution, inspection and evaluation.
#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl {
namespace {

/// What a substitution leaves alone, and need not even look into.
enum class Keeps : uint8_t { Nothing, Sizes };

Expr substitute_in(const Expr& expr, const Replacer& replace, Keeps keeps);

Expr substitute_atom(const Atom& atom, const Replacer& replace, Keeps keeps) {
  if (atom->is_symbol()) {
    if (auto replacement = replace(*atom)) return *std::move(replacement);
    if (atom->kind == AtomKind::Size) return Expr(atom);
  }
  const Expr left = substitute_in(atom->left, replace, keeps);
  const Expr right = substitute_in(atom->right, replace, keeps);
  if (left == atom->left && right == atom->right) return Expr(atom);
  switch (atom->kind) {
    case AtomKind::Index: return Expr::index(atom->slot, left);
    case AtomKind::FloorDiv: return floor_div(left, right);
    case AtomKind::Mod: return floor_mod(left, right);
    case AtomKind::Min: return min(left, right);
    case AtomKind::Max: return max(left, right);
    case AtomKind::Size: break;
  }
  internal_error("a size has no operands");
}

Expr substitute_in(const Expr& expr, const Replacer& replace, Keeps keeps) {
  if (keeps == Keeps::Sizes ? !expr.has_indices() : expr.is_constant()) return expr;
  const auto is_kept = [&](const Atom& atom) {
    return keeps == Keeps::Sizes && !atom->has_indices;
  };
  int64_t constant = expr.constant_term();
  std::vector<Term> terms;
  for (const Term& term : expr.terms()) {
    if (std::ranges::all_of(term.factors, is_kept)) {
      terms.push_back(term);
      continue;
    }
    Expr product = term.coefficient;
    for (const Atom& factor : term.factors) {
      product =
          product * (is_kept(factor) ? Expr(factor) : substitute_atom(factor, replace, keeps));
    }
    constant = checked_add(constant, product.constant_term());
    terms.insert(terms.end(), product.terms().begin(), product.terms().end());
  }
  return rejoin_divisions(Expr(constant, std::move(terms)));
}

bool mentions_index(const AtomNode& atom, int slot) {
  if (!atom.has_indices) return false;
  if (atom.kind == AtomKind::Index) return atom.slot == slot;
  return std::ranges::binary_search(index_slots(atom.left), slot) ||
         std::ranges::binary_search(index_slots(atom.right), slot);
}

int64_t value_at(std::span<const int64_t> values, int slot) {
  invariant(slot < std::ssize(values), "a symbol has no value");
  return values[slot];
}

int64_t evaluate_atom(const AtomNode& atom, std::span<const int64_t> sizes,
                      std::span<const int64_t> indices) {
  if (atom.is_symbol()) return value_at(atom.kind == AtomKind::Size ? sizes : indices, atom.slot);
  const int64_t left = evaluate(atom.left, sizes, indices);
  const int64_t right = evaluate(atom.right, sizes, indices);
  if (atom.kind == AtomKind::Min) return std::min(left, right);
  if (atom.kind == AtomKind::Max) return std::max(left, right);
  const int64_t divisor = std::max<int64_t>(right, 1);
  return atom.kind == AtomKind::Mod ? floor_mod(left, divisor) : floor_div(left, divisor);
}

double estimate_atom(const AtomNode& atom) {
  if (atom.kind == AtomKind::Index) return 0;
  if (atom.kind == AtomKind::Size) {
    return static_cast<double>(std::clamp(atom.symbol.hint, atom.symbol.min, atom.symbol.max));
  }
  const double left = estimate(atom.left);
  const double right = estimate(atom.right);
  if (atom.kind == AtomKind::Min) return std::min(left, right);
  if (atom.kind == AtomKind::Max) return std::max(left, right);
  const double divisor = std::max(right, 1.0);
  const double quotient = std::floor(left / divisor);
  return atom.kind == AtomKind::Mod ? left - (quotient * divisor) : quotient;
}

}  // namespace

Expr substitute(const Expr& expr, const Replacer& replace) {
  return substitute_in(expr, replace, Keeps::Nothing);
}

Expr replace_indices(const Expr& expr, const IndexReplacer& replace) {
  const auto replace_symbol = [&](const AtomNode& index) {
    return replace(index.slot, index.left);
  };
  return substitute_in(expr, replace_symbol, Keeps::Sizes);
}

Expr replace_index(const Expr& expr, int slot, const Expr& replacement) {
  return replace_indices(expr, [&](int found, const Expr& /*extent*/) {
    return found == slot ? std::optional(replacement) : std::nullopt;
  });
}

Expr substitute_indices(const Expr& expr, std::span<const Expr> indices) {
  const auto replace = [&](int slot, const Expr& /*extent*/) {
    invariant(slot < std::ssize(indices), "an index has no replacement");
    return indices[slot];
  };
  if (const AtomNode* atom = expr.as_atom(); atom != nullptr && atom->kind == AtomKind::Index) {
    return replace(atom->slot, atom->left);
  }
  return replace_indices(expr, replace);
}

void for_each_atom(const Expr& expr, const std::function<void(const AtomNode&)>& visit) {
  for (const Term& term : expr.terms()) {
    for (const Atom& factor : term.factors) {
      if (!factor->is_symbol()) {
        for_each_atom(factor->left, visit);
        for_each_atom(factor->right, visit);
      }
      visit(*factor);
    }
  }
}

void for_each_size(const Expr& expr, const std::function<void(int slot)>& visit) {
  for_each_atom(expr, [&](const AtomNode& atom) {
    if (atom.kind == AtomKind::Size) visit(atom.slot);
  });
}

std::vector<int> index_slots(const Expr& expr) {
  std::vector<int> slots;
  for_each_atom(expr, [&](const AtomNode& atom) {
    if (atom.kind == AtomKind::Index) slots.push_back(atom.slot);
  });
  std::ranges::sort(slots);
  slots.erase(std::ranges::unique(slots).begin(), slots.end());
  return slots;
}

std::optional<Expr> coefficient_of(const Expr& expr, int slot) {
  std::vector<Term> parts;
  for (const Term& term : expr.terms()) {
    Term part{term.coefficient, {}};
    int occurrences = 0;
    for (const Atom& factor : term.factors) {
      if (!mentions_index(*factor, slot)) {
        part.factors.push_back(factor);
      } else if (factor->kind != AtomKind::Index || ++occurrences > 1) {
        return std::nullopt;
      }
    }
    if (occurrences == 1) parts.push_back(std::move(part));
  }
  return Expr(0, std::move(parts));
}

int64_t evaluate(const Expr& expr, std::span<const int64_t> sizes,
                 std::span<const int64_t> indices) {
  int64_t sum = expr.constant_term();
  for (const Term& term : expr.terms()) {
    int64_t product = term.coefficient;
    for (const Atom& factor : term.factors) {
      product = checked_mul(product, evaluate_atom(*factor, sizes, indices));
    }
    sum = checked_add(sum, product);
  }
  return sum;
}

double estimate(const Expr& expr) {
  auto sum = static_cast<double>(expr.constant_term());
  for (const Term& term : expr.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const Atom& factor : term.factors) product *= estimate_atom(*factor);
    sum += product;
  }
  return sum;
}

}  // namespace frit::impl
