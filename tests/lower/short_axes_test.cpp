// Innermost axes of a few elements on a CPU. Each graph is checked for its form, and then run.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "compiler/compile.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"
#include "lower/trials.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string wide_listing(std::string_view statements, Listing kind = Listing::Kernel) {
  return emit_listing(graph_of(statements), {.target = find_target("avx512")}, kind);
}

TEST(ShortAxes, SortsRecordsOfEachSizeInRegisters) {
  for (const int fields : {2, 3, 4, 5, 6, 9, 12, 13, 16}) {
    const std::string graph = fmt::format(R"(
      size n hint=4096
      input x: f32[n, {}]
      output y = sub(flip(x, axes=[1]), amax(x, axes=[1], keepdims=1)))",
                                          fields);
    EXPECT_THAT(wide_listing(graph, Listing::Llvm),
                AllOf(Not(HasSubstr("gather")), Not(HasSubstr("scatter"))));
    EXPECT_THAT(wide_listing(graph), Not(HasSubstr("inner")));
    EXPECT_EQ(checked_kernel_count(graph, with_sizes({0, 1, 16, 77})), 1) << fields;
  }
}

TEST(ShortAxes, SwapsTheFieldsOfEachType) {
  for (const std::string_view type : {"bool", "u8", "bf16", "i64", "f64"}) {
    EXPECT_EQ(checked_kernel_count(fmt::format(R"(
      size n
      input x: {}[n, 3]
      output y = concat(slice(x, axis=1, start=2), slice(x, axis=1, stop=2), axis=1))",
                                               type),
                                   with_sizes({1, 32, 101})),
              1)
        << type;
  }
}

TEST(ShortAxes, ReadsARecordBeforeItIsUpdated) {
  EXPECT_EQ(checked_kernel_count(R"(
    size n
    input x: f32[n, 3]
    output y = mul(x, sum(x, axes=[1], keepdims=1)) reuses=x)",
                                 with_sizes({5, 130})),
            1);
}

TEST(ShortAxes, TouchesNoGapBetweenRecords) {
  EXPECT_EQ(checked_kernel_count(R"(
    input x: f32[70, 3] strides=[4, 1]
    output y = softmax(x, axis=1) strides=[5, 1])"),
            1);
}

TEST(ShortAxes, WritesOutAProductOfSmallMatrices) {
  constexpr std::string_view kProduct = R"(
    input a: f32[45, 3, 3]
    input b: f32[45, 3, 3]
    output y = matmul(a, b))";
  EXPECT_THAT(wide_listing(kProduct), Not(HasSubstr(" dot ")));
  EXPECT_EQ(checked_kernel_count(kProduct), 1);
}

TEST(ShortAxes, ReadsTheGroupsOfChannelsLastImagesTogether) {
  for (const std::string_view reduction : {"var", "amax"}) {
    const std::string graph = fmt::format(R"(
      size n hint=5000
      input x: f32[2, n, 7, 6]
      output y = sub(x, {}(x, axes=[1, 3], keepdims=1)))",
                                          reduction);
    EXPECT_THAT(wide_listing(graph), AllOf(HasSubstr("parallel i2 < 42"), HasSubstr("copy %")));
    EXPECT_EQ(checked_kernel_count(graph, with_sizes({1, 3, 700})), 3) << reduction;
  }
}

TEST(ShortAxes, FindsTheFirstMaximumOfAGroupAmongItsChannels) {
  EXPECT_EQ(checked_kernel_count(R"(
    size n hint=5000
    input x: i32[n, 7, 6]
    output y = argmax(x, axes=[0, 2]))",
                                 with_sizes({1, 90})),
            2);
}

TEST(ShortAxes, TransposesShortRowsWithMuchWork) {
  constexpr std::string_view kPowers = R"(
    size n
    input x: f64[n, 17]
    output y = sum(pow(abs(x), x), axes=[1]))";
  EXPECT_THAT(wide_listing(kPowers), HasSubstr("transpose %0 from i1 to i0"));
  EXPECT_EQ(checked_kernel_count(kPowers, with_sizes({0, 3, 150})), 1);
}

TEST(Hoisting, ServesNoLaterStageFromAnEmptyOne) {
  constexpr std::string_view kWeighted = R"(
    size n hint=32
    input x: f32[200, n]
    input a: f32[200]
    weight = tanh(sin(a))
    output y = add(sum(mul(x, unsqueeze(weight, axes=[1])), axes=[1]), weight))";
  EXPECT_THAT(wide_listing(kWeighted), HasSubstr("copy %"));
  EXPECT_EQ(checked_kernel_count(kWeighted, with_sizes({0, 19})), 1);
}

TEST(Variance, KeepsItsDigitsInTwoPasses) {
  constexpr int64_t kLength = 301;
  std::vector<double> rows;
  const auto add_row = [&](double first, double centre, double spread) {
    rows.push_back(first);
    for (int step = 1; step < kLength; ++step) rows.push_back(centre + (spread * std::sin(step)));
  };
  add_row(0.1, 0.1, 0);
  add_row(-3e38, -3e38, 0);
  add_row(1e7, 1e7, 2);
  add_row(5e4, 1, 1e-3);
  add_row(3e38, -3e38, 0);  // It overflows to infinity, not to NaN.
  add_row(INFINITY, 0, 1);
  const std::string graph =
      fmt::format("input x: f32[6, {}]\noutput y = var(x, axes=[1])", kLength);
  EXPECT_THAT(wide_listing(graph), Not(HasSubstr("squared_deviations")));
  // A block of 128 additions in f32 may lose this much after an outlier.
  const Trial trial{.inputs = {{"x", tensor_of(DType::F32, {6, kLength}, rows)}},
                    .tolerances = {{"y", {.relative = 128 * 0x1p-24, .absolute = 0}}}};
  EXPECT_EQ(checked_kernel_count(graph, {trial}), 1);
}

TEST(Streaming, AlignsEachLongRow) {
  for (const std::string_view type : {"f32", "bf16"}) {
    const Graph graph = graph_of(fmt::format(R"(
      size n hint=100000
      size m hint=1001
      input x: {0}[n, m]
      input bias: {0}[m]
      output y = add(roll(x, shift=1, axis=1), bias))",
                                             type));
    EXPECT_THAT(emit_listing(graph, {.target = find_target("avx512")}, Listing::Kernel),
                HasSubstr("align %"));
    std::vector<Trial> trials;
    for (const int64_t length : {1, 7, 33, 301}) {
      trials.push_back({.sizes = {{"n", 37}, {"m", length}}});
    }
    EXPECT_EQ(checked_kernel_count(graph, trials), 1);
  }
}

TEST(Streaming, JoinsShortRows) {
  for (const std::string_view type : {"f64", "f32", "bf16", "i8"}) {
    for (const int length : {37, 77}) {
      const Graph graph = graph_of(fmt::format(R"(
        size n hint=1000000
        input x: {0}[n, {1}]
        input old: {0}[n, {1}]
        peak = amax(add(x, old), axes=[1], keepdims=1)
        output y = sub(x, peak)
        output is_peak = eq(old, peak)
        output new = sub(old, peak) reuses=old)",
                                               type, length));
      EXPECT_THAT(emit_listing(graph, {.target = find_target("avx512")}, Listing::Kernel),
                  HasSubstr("join the rows"))
          << type << length;
      std::vector<Trial> trials;
      for (const int64_t rows : {0, 1, 64, 211}) trials.push_back({.sizes = {{"n", rows}}});
      EXPECT_EQ(checked_kernel_count(graph, trials), 1);
    }
  }
}

}  // namespace
}  // namespace frit::impl::testing
