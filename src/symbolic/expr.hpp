// The index algebra: integer expressions for sizes, view maps and addresses.
//
// An expression is a polynomial, in canonical form, over atoms: symbols, floor divisions,
// remainders, minima and maxima. Expressions are immutable values, cheap to copy and safe to share
// between threads. They are simplified as they are built, so `==` finds most equalities.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/format.hpp"
#include "symbolic/interval.hpp"

namespace frit::impl {

/// A size or a stride that is only known when the graph runs.
struct SizeSymbol {
  std::string name;
  int64_t min = 0;
  int64_t max = kUnboundedAbove;
  int64_t divisor = 1;  ///< Every value is a multiple of this.
  int64_t hint = 1024;  ///< A typical value. It may change speed, never a result's correctness.

  [[nodiscard]] bool is_valid() const { return min <= max && divisor > 0; }
  auto operator<=>(const SizeSymbol&) const = default;
};

// Past these, building an expression is an `Error`. They bound the time and the stack of every
// walk.
inline constexpr int kMaxExprDepth = 100;
inline constexpr int64_t kMaxExprComplexity = 1 << 16;

struct AtomNode;
using Atom = std::shared_ptr<const AtomNode>;

/// `coefficient` times the product of `factors`, which are sorted and never empty.
struct Term {
  int64_t coefficient = 1;
  std::vector<Atom> factors;
};

class Expr {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a static size is a constant expression.
  Expr(int64_t constant = 0) : constant_(constant) {}
  /// `constant` plus `terms`, in any order. A term without factors adds to the constant.
  Expr(int64_t constant, std::vector<Term> terms);
  explicit Expr(const Atom& atom);
  explicit Expr(const Term& term) : Expr(0, {term}) {}

  /// The size symbol whose value is at position `slot` of the sizes given to `evaluate`.
  [[nodiscard]] static Expr size(int slot, SizeSymbol symbol);
  /// The coordinate along axis `slot`, in [0, extent). `extent` holds no indices.
  /// An index of extent 1 is the constant 0.
  [[nodiscard]] static Expr index(int slot, const Expr& extent);

  [[nodiscard]] int64_t constant_term() const { return constant_; }
  [[nodiscard]] std::span<const Term> terms() const;
  [[nodiscard]] bool is_constant() const { return sum_ == nullptr; }
  [[nodiscard]] std::optional<int64_t> as_constant() const;
  /// The atom that this expression consists of, or null.
  [[nodiscard]] const AtomNode* as_atom() const;

  [[nodiscard]] Interval bounds() const;
  [[nodiscard]] bool has_indices() const;
  /// The number of atoms, nested ones included.
  [[nodiscard]] int64_t complexity() const;
  [[nodiscard]] uint64_t hash() const;

  /// A structural order, for canonical forms and containers. It does not compare values.
  friend std::strong_ordering operator<=>(const Expr& a, const Expr& b);
  friend bool operator==(const Expr& a, const Expr& b);

 private:
  struct Sum;
  friend Expr operator+(const Expr& a, const Expr& b);

  int64_t constant_ = 0;
  std::shared_ptr<const Sum> sum_;
};

enum class AtomKind : uint8_t { Index, Size, FloorDiv, Mod, Min, Max };

struct AtomNode {
  AtomKind kind = AtomKind::Index;
  int slot = 0;       ///< Of an index or a size.
  SizeSymbol symbol;  ///< Of a size.
  Expr left;          ///< The first operand, or the extent of an index.
  Expr right;

  Interval bounds;
  bool has_indices = false;
  int depth = 1;  ///< Of the atoms nested in it, and itself.
  int64_t complexity = 1;
  uint64_t hash = 0;

  [[nodiscard]] bool is_symbol() const { return kind == AtomKind::Index || kind == AtomKind::Size; }
};

[[nodiscard]] std::strong_ordering compare(const Atom& a, const Atom& b);
/// A binary atom exactly as given, with no simplification.
[[nodiscard]] Expr make_atom(AtomKind kind, const Expr& left, const Expr& right);

// A coefficient that overflows 64 bits is an `Error`.
Expr operator+(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator-(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator-(const Expr& a);
[[nodiscard]] Expr operator*(const Expr& a, const Expr& b);

// Division rounds down. Where the divisor is not positive, the result is some number; evaluating
// it never traps.
[[nodiscard]] Expr floor_div(const Expr& value, const Expr& divisor);
[[nodiscard]] Expr floor_mod(const Expr& value, const Expr& divisor);
[[nodiscard]] Expr ceil_div(const Expr& value, const Expr& divisor);
[[nodiscard]] Expr min(const Expr& a, const Expr& b);
[[nodiscard]] Expr max(const Expr& a, const Expr& b);
/// Undoes splits of a coordinate `x`: k*c*(x/c) + k*(x%c) becomes k*x. Sizes stay as they are
/// written, since an index belongs to the axis whose extent has the very same form.
[[nodiscard]] Expr rejoin_divisions(const Expr& expr);

/// Replaces each symbol for which `replace` gives a value, all at once, and simplifies.
using Replacer = std::function<std::optional<Expr>(const AtomNode& symbol)>;
[[nodiscard]] Expr substitute(const Expr& expr, const Replacer& replace);
/// The same for indices alone. `replace` gets the slot and the extent of each.
using IndexReplacer = std::function<std::optional<Expr>(int slot, const Expr& extent)>;
[[nodiscard]] Expr replace_indices(const Expr& expr, const IndexReplacer& replace);
/// Replaces the index `slot` by `replacement`.
[[nodiscard]] Expr replace_index(const Expr& expr, int slot, const Expr& replacement);
/// Replaces index `k` by `indices[k]`. This composes index maps.
[[nodiscard]] Expr substitute_indices(const Expr& expr, std::span<const Expr> indices);

/// Calls `visit` on every atom, operands first. The extent of an index is not entered.
void for_each_atom(const Expr& expr, const std::function<void(const AtomNode&)>& visit);

/// Calls `visit` with the slot of each size, as often as it occurs.
void for_each_size(const Expr& expr, const std::function<void(int slot)>& visit);

/// The slots of the indices in `expr`, ascending.
[[nodiscard]] std::vector<int> index_slots(const Expr& expr);
/// How much `expr` grows with each step of index `slot`, if that does not depend on the index.
[[nodiscard]] std::optional<Expr> coefficient_of(const Expr& expr, int slot);

/// The value for the given sizes and indices, by slot. Allocates nothing. Overflow is an `Error`.
[[nodiscard]] int64_t evaluate(const Expr& expr, std::span<const int64_t> sizes,
                               std::span<const int64_t> indices = {});
/// The value with every size at its hint and every index at 0. For heuristics only.
[[nodiscard]] double estimate(const Expr& expr);

/// As in "4*n*i0 + (i1 + 1)/2 + i1%2 + min(n, 8) - 1". Index `k` is spelled "ik".
[[nodiscard]] std::string to_string(const Expr& expr);

}  // namespace frit::impl
