#include "reference/compare.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool agree(DType type, const std::vector<double>& actual, const std::vector<double>& expected) {
  const std::vector<int64_t> shape{std::ssize(actual)};
  return compare(tensor_of(type, shape, actual), tensor_of(type, shape, expected)).passed();
}

TEST(Compare, HoldsIntegersToEquality) {
  EXPECT_TRUE(agree(DType::I32, {1e9}, {1e9}));
  EXPECT_FALSE(agree(DType::I32, {1e9 + 1}, {1e9}));
  EXPECT_FALSE(agree(DType::Bool, {1}, {0}));
}

TEST(Compare, ScalesWithTheTypeAndTheValues) {
  EXPECT_TRUE(agree(DType::F32, {1.000001}, {1}));
  EXPECT_FALSE(agree(DType::F64, {1.000001}, {1}));
  EXPECT_FALSE(agree(DType::F32, {1.0001e-20}, {1e-20}));
  EXPECT_TRUE(agree(DType::BF16, {1.0078125}, {1}));
  EXPECT_FALSE(agree(DType::F16, {1.0078125}, {1}));
  EXPECT_TRUE(agree(DType::F32, {1e-7, 1}, {0, 1}));
  EXPECT_FALSE(agree(DType::F32, {1e-7, 0}, {0, 0}));
}

TEST(Compare, NeedsSpecialValuesInTheSamePlaces) {
  EXPECT_TRUE(agree(DType::F32, {kNan, -kInfinity}, {-kNan, -kInfinity}));
  EXPECT_FALSE(agree(DType::F32, {kNan}, {1}));
  EXPECT_FALSE(agree(DType::F32, {1}, {kNan}));
  EXPECT_FALSE(agree(DType::F32, {3e38}, {kInfinity}));
  EXPECT_FALSE(agree(DType::F32, {2, kInfinity}, {1, kInfinity}));
}

TEST(Compare, ReportsTheWorstElement) {
  const reference::Comparison comparison =
      compare(tensor_of(DType::F32, {2, 2}, {1, 2.5, 4, 4}),
              tensor_of(DType::F32, {2, 2}, {1, 2, 3, 4}), reference::Tolerance{.absolute = 0.25});
  EXPECT_EQ(to_string(comparison),
            "2 of 4 elements differ; the worst, at [1, 0], is 4 and should be 3 "
            "(off by 1, 0.25 allowed)");
}

TEST(Compare, RefusesOtherShapes) {
  const reference::HostTensor row(DType::F32, {1, 2});
  const reference::HostTensor column(DType::F32, {2, 1});
  EXPECT_EQ(error_message([&] { (void)compare(row, column); }),
            "cannot compare f32[1, 2] with f32[2, 1]");
}

}  // namespace
}  // namespace frit::impl::testing
