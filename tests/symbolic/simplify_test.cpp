// Simplifications that fusion and vectorisation rely on. The property tests show that they are
// sound.
#include <gtest/gtest.h>

#include "symbolic/bounds.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl {
namespace {

const Expr kN = Expr::size(0, {.name = "n"});
const Expr kM = Expr::size(1, {.name = "m"});

TEST(Simplify, FlatteningAndUnflatteningCancel) {
  for (const Shape& shape : {Shape{4, 3, 5}, Shape{kN, 12, kM}, Shape{7, kN + 1}}) {
    const Index index = identity_index(shape);
    EXPECT_EQ(unflatten(flatten(index, shape), shape), index) << to_string(shape);
    const Expr position = Expr::index(0, element_count(shape));
    EXPECT_EQ(flatten(unflatten(position, shape), shape), position) << to_string(shape);
  }
}

TEST(Simplify, LowDigitsDropOutOfAQuotient) {
  const Expr i = Expr::index(0, 100);
  const Expr j = Expr::index(1, 4);
  EXPECT_EQ(to_string(floor_div(4 * i + j, 12)), "i0/3");
  EXPECT_EQ(to_string(floor_mod(4 * i + j, 12)), "i1 + 4*(i0%3)");
}

TEST(Simplify, TheLargestNumberIsNoInfinity) {
  EXPECT_EQ(to_string(floor_div(Expr(INT64_MAX), kN + 1)), "9223372036854775807/(n + 1)");
}

TEST(Simplify, TwoClampsBecomeOne) {
  EXPECT_EQ(to_string(max(max(kN - 1, 0) - 1, 0)), "max(n - 2, 0)");
  EXPECT_EQ(to_string(min(min(kN, 9) + 2, 7)), "min(n + 2, 7)");
}

TEST(Simplify, UsesWhatIsKnownOfASize) {
  const Expr blocks = Expr::size(0, {.name = "n", .min = 8, .divisor = 8});
  EXPECT_EQ(floor_mod(blocks, 4), 0);
  EXPECT_EQ(ceil_div(blocks, 8), floor_div(blocks, 8));
  EXPECT_EQ(ceil_div(blocks, 16), floor_div(blocks + 8, 16));
  EXPECT_EQ(min(blocks, 5), 5);
  EXPECT_TRUE(provably_equal(floor_div(blocks, 2) * 2, blocks));
  EXPECT_TRUE(provably_le(floor_div(kN, 2), kN));
  EXPECT_FALSE(provably_lt(floor_div(kN, 2), kN));
}

}  // namespace
}  // namespace frit::impl
