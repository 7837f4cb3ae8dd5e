// The index algebra against plain evaluation of an expression tree that is never simplified.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "symbolic/bounds.hpp"
#include "text/parse.hpp"

namespace frit::impl {
namespace {

constexpr int kSizeCount = 2;
constexpr int kIndexCount = 3;
constexpr int kPointsPerCase = 12;

int64_t between(int64_t least, int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

struct Point {
  std::vector<int64_t> sizes;
  std::vector<int64_t> indices;
};

enum class Kind : uint8_t { Constant, Size, Index, Add, Sub, Mul, Div, Mod, CeilDiv, Min, Max };

struct Tree {
  Kind kind = Kind::Constant;
  int64_t number = 0;  ///< The constant or the slot.
  std::vector<Tree> operands;
};

Tree constant(int64_t value) {
  return {Kind::Constant, value};
}

Tree binary(Kind kind, Tree a, Tree b) {
  return {kind, 0, {std::move(a), std::move(b)}};
}

int64_t value_at(const Tree& tree, const Point& point) {
  if (tree.kind == Kind::Constant) return tree.number;
  if (tree.kind == Kind::Size) return point.sizes[tree.number];
  if (tree.kind == Kind::Index) return point.indices[tree.number];
  const int64_t a = value_at(tree.operands[0], point);
  const int64_t b = value_at(tree.operands[1], point);
  const auto quotient = [&] { return static_cast<long double>(a) / b; };
  switch (tree.kind) {
    case Kind::Add: return a + b;
    case Kind::Sub: return a - b;
    case Kind::Mul: return a * b;
    case Kind::Div: return static_cast<int64_t>(std::floor(quotient()));
    case Kind::CeilDiv: return static_cast<int64_t>(std::ceil(quotient()));
    case Kind::Mod: return ((a % b) + b) % b;
    case Kind::Min: return std::min(a, b);
    default: return std::max(a, b);
  }
}

bool divides(Kind kind) {
  return kind == Kind::Div || kind == Kind::Mod || kind == Kind::CeilDiv;
}

bool has_positive_divisors(const Tree& tree, const Point& point) {
  for (const Tree& operand : tree.operands) {
    if (!has_positive_divisors(operand, point)) return false;
  }
  return !divides(tree.kind) || value_at(tree.operands[1], point) > 0;
}

/// Random sizes and indices, with trees over them and points to evaluate those at.
class Space {
 public:
  Space() {
    for (int slot = 0; slot < kSizeCount; ++slot) {
      SizeSymbol symbol{.name = fmt::format("s{}", slot), .min = between(0, 2)};
      symbol.divisor = *rc::gen::element<int64_t>(1, 1, 2, 4);
      if (between(0, 2) == 0) symbol.max = between(4, 12);
      sizes_.push_back(graph_.add_size(symbol));
    }
    for (int slot = 0; slot < kIndexCount; ++slot) {
      extents_.push_back(any_extent());
      indices_.push_back(Expr::index(slot, build(extents_.back())));
    }
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }

  [[nodiscard]] Tree any_tree(int depth, bool with_indices = true) const {
    if (depth == 0 || between(0, 5) == 0) return any_leaf(with_indices);
    if (with_indices && between(0, 4) == 0) return any_address(depth - 1);
    const auto kind =
        static_cast<Kind>(between(static_cast<int>(Kind::Add), static_cast<int>(Kind::Max)));
    Tree left = any_tree(depth - 1, with_indices);
    if (divides(kind)) return binary(kind, std::move(left), any_divisor());
    // Products with a leaf keep the values far from overflow.
    return binary(kind, std::move(left), any_tree(kind == Kind::Mul ? 0 : depth - 1, with_indices));
  }

  [[nodiscard]] Expr build(const Tree& tree) const {
    if (tree.kind == Kind::Constant) return tree.number;
    if (tree.kind == Kind::Size) return sizes_[tree.number];
    if (tree.kind == Kind::Index) return indices_[tree.number];
    const Expr a = build(tree.operands[0]);
    const Expr b = build(tree.operands[1]);
    switch (tree.kind) {
      case Kind::Add: return a + b;
      case Kind::Sub: return a - b;
      case Kind::Mul: return a * b;
      case Kind::Div: return floor_div(a, b);
      case Kind::CeilDiv: return ceil_div(a, b);
      case Kind::Mod: return floor_mod(a, b);
      case Kind::Min: return min(a, b);
      default: return max(a, b);
    }
  }

  /// Points at which every index has a value and all `trees` have positive divisors.
  [[nodiscard]] std::vector<Point> points_for(const std::vector<Tree>& trees) const {
    std::vector<Point> points;
    for (int attempt = 0; attempt < kPointsPerCase; ++attempt) {
      Point point{.sizes = any_sizes()};
      for (const Tree& extent : extents_) {
        const int64_t last = value_at(extent, point) - 1;
        if (last >= 0) point.indices.push_back(std::clamp<int64_t>(between(-2, last + 2), 0, last));
      }
      const auto defined = [&](const Tree& tree) { return has_positive_divisors(tree, point); };
      if (point.indices.size() == kIndexCount && std::ranges::all_of(trees, defined)) {
        points.push_back(point);
      }
    }
    return points;
  }

  /// A tree whose values lie within the extent of index `slot`.
  [[nodiscard]] Tree any_coordinate(int slot) const {
    return binary(Kind::Mod, any_tree(2), extents_[slot]);
  }

 private:
  static Tree any_size() { return {Kind::Size, between(0, kSizeCount - 1)}; }

  static Tree any_leaf(bool with_indices) {
    const int64_t choice = between(0, with_indices ? 4 : 1);
    if (choice == 0) return constant(between(-8, 8));
    return choice == 1 ? any_size() : Tree{Kind::Index, between(0, kIndexCount - 1)};
  }

  static Tree any_extent() {
    switch (between(0, 5)) {
      case 0:
      case 1: return any_size();
      case 2: return binary(between(0, 1) == 0 ? Kind::Mul : Kind::Add, any_size(), any_extent());
      default: return constant(*rc::gen::element<int64_t>(1, 2, 3, 4, 6, 8, 12));
    }
  }

  [[nodiscard]] Tree any_divisor() const {
    switch (between(0, 5)) {
      case 0:
      case 1: return extents_[between(0, kIndexCount - 1)];
      case 2: return any_tree(1);
      default: return any_extent();
    }
  }

  /// What views make and the simplifier looks for: positions that are flattened, or split and
  /// joined.
  [[nodiscard]] Tree any_address(int depth) const {
    const Tree outer = any_tree(depth);
    if (between(0, 1) == 0) {
      const int64_t slot = between(0, kIndexCount - 1);
      return binary(Kind::Add, binary(Kind::Mul, outer, extents_[slot]), {Kind::Index, slot});
    }
    const Tree divisor = any_divisor();
    const Tree scale = between(0, 2) == 0 ? any_divisor() : divisor;
    return binary(Kind::Add, binary(Kind::Mul, binary(Kind::Div, outer, divisor), scale),
                  binary(Kind::Mod, outer, divisor));
  }

  [[nodiscard]] std::vector<int64_t> any_sizes() const {
    std::vector<int64_t> values;
    for (const SizeSymbol& symbol : graph_.sizes()) {
      const int64_t least = (symbol.min + symbol.divisor - 1) / symbol.divisor;
      const int64_t most = std::min<int64_t>(symbol.max, 12) / symbol.divisor;
      values.push_back(symbol.divisor * between(least, most));
    }
    return values;
  }

  Graph graph_;
  std::vector<Expr> sizes_;
  std::vector<Tree> extents_;
  std::vector<Expr> indices_;
};

int64_t value_at(const Expr& expr, const Point& point) {
  RC_LOG() << fmt::format("{} at sizes [{}], indices [{}]\n", expr, join(point.sizes),
                          join(point.indices));
  return evaluate(expr, point.sizes, point.indices);
}

/// RapidCheck tries 100 cases a time; RC_PARAMS=max_success=N tries more.
void check(const std::function<void(const Space&)>& property) {
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 4; ++round) property(Space());
  }));
}

TEST(Properties, SimplifyingKeepsTheValue) {
  check([](const Space& space) {
    const Tree tree = space.any_tree(4);
    const Expr expr = space.build(tree);
    for (const Point& point : space.points_for({tree})) {
      RC_ASSERT(value_at(expr, point) == value_at(tree, point));
    }
  });
}

TEST(Properties, BoundsAndDivisorsHold) {
  check([](const Space& space) {
    const Tree tree = space.any_tree(3);
    const Expr expr = space.build(tree);
    const std::optional<Expr> lower = lower_bound(expr);
    const std::optional<Expr> upper = upper_bound(expr);
    const int64_t divisor = known_divisor(expr);
    RC_LOG() << to_string(expr) << '\n';
    for (const Point& point : space.points_for({tree})) {
      const int64_t value = value_at(tree, point);
      RC_ASSERT(expr.bounds().min <= value);
      RC_ASSERT(value <= expr.bounds().max);
      RC_ASSERT((divisor == 0 ? value : value % divisor) == 0);
      if (lower) RC_ASSERT(!lower->has_indices() && value_at(*lower, point) <= value);
      if (upper) RC_ASSERT(!upper->has_indices() && value <= value_at(*upper, point));
    }
  });
}

TEST(Properties, WhatIsProvenIsTrue) {
  check([](const Space& space) {
    const std::vector<Tree> trees{space.any_tree(3), space.any_tree(2)};
    const Expr a = space.build(trees[0]);
    const Expr b = space.build(trees[1]);
    RC_LOG() << fmt::format("a = {}, b = {}\n", a, b);
    // Each claim is one that this point only just refutes.
    for (const Point& point : space.points_for(trees)) {
      const int64_t gap = value_at(trees[0], point) - value_at(trees[1], point);
      RC_ASSERT_FALSE(provably_nonnegative(a - value_at(trees[0], point) - 1));
      RC_ASSERT_FALSE(provably_le(a, b + gap - 1));
      RC_ASSERT_FALSE(provably_lt(b + gap, a));
      RC_ASSERT_FALSE(provably_equal(a, b + gap + 1));
    }
  });
}

TEST(Properties, SubstitutingIndicesComposes) {
  check([](const Space& space) {
    const Tree outer = space.any_tree(3);
    std::vector<Tree> inner;
    std::vector<Expr> map;
    for (int slot = 0; slot < kIndexCount; ++slot) {
      inner.push_back(space.any_coordinate(slot));
      map.push_back(space.build(inner.back()));
    }
    const Expr composed = substitute_indices(space.build(outer), map);
    for (const Point& point : space.points_for(inner)) {
      Point moved{.sizes = point.sizes};
      for (const Tree& coordinate : inner) moved.indices.push_back(value_at(coordinate, point));
      if (!has_positive_divisors(outer, moved)) continue;
      RC_ASSERT(value_at(composed, point) == value_at(outer, moved));
    }
  });
}

TEST(Properties, SubstitutingSizesSpecializes) {
  check([](const Space& space) {
    const Tree tree = space.any_tree(3);
    const Expr expr = space.build(tree);
    for (const Point& point : space.points_for({tree})) {
      const Expr special = substitute(expr, [&](const AtomNode& symbol) -> std::optional<Expr> {
        if (symbol.kind == AtomKind::Size) return point.sizes[symbol.slot];
        return std::nullopt;
      });
      RC_ASSERT(value_at(special, point) == value_at(tree, point));
    }
  });
}

TEST(Properties, TextReadsBackAsTheSameExpression) {
  check([](const Space& space) {
    const Tree tree = space.any_tree(4, false);
    const Expr expr = space.build(tree);
    if (expr.has_indices() || space.points_for({tree}).empty()) return;
    RC_ASSERT(to_string(text::parse_size(to_string(expr), space.graph())) == to_string(expr));
  });
}

}  // namespace
}  // namespace frit::impl
