#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "helpers/check_graph.hpp"
#include "helpers/engines.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

struct WinogradCase {
  std::string image = "1, 6, 8, 8";
  std::string weights = "5, 6, 3, 3";
  std::string attributes = "before=1";
  FpmathMode fpmath = FpmathMode::TF32;
  bool is_frozen = true;
  double weight_cost = 0;  ///< A large one favours the smaller tiles.

  [[nodiscard]] Graph graph() const {
    return graph_of(
        fmt::format("size n hint=2\nsize h min=3 hint=12\ninput x: f32[{}]\ninput w: "
                    "f32[{}]\noutput y = relu(conv(x, w, {}))",
                    image, weights, attributes));
  }

  /// For a machine on which the algorithm always pays.
  [[nodiscard]] CompileOptions eager_options() const {
    CompileOptions options{.modes = {.fpmath = fpmath}};
    options.target.tuning.winograd = {
        .transformed_cost = 0, .weight_cost = weight_cost, .most_share = 1e9};
    if (is_frozen) options.frozen_inputs = {1};
    return options;
  }

  /// Checks the results, to a bound that tf32 products would miss.
  [[nodiscard]] bool runs_by_winograd(Trial trial = {}) const {
    trial.tolerances["y"] = {.relative = 0, .absolute = 5e-4};
    checked_kernel_count(graph(), {trial}, {eager_options()});
    const Explanation explanation = explain(graph(), eager_options());
    return std::ranges::count_if(explanation.kernels,
                                 [](const auto& kernel) { return !kernel.products.empty(); }) == 3;
  }
};

class Winograd : public ::testing::Test {
 protected:
  void SetUp() override {
    if (tested_device().target().gpu) GTEST_SKIP() << "a GPU multiplies in tf32 instead";
  }
};

TEST_F(Winograd, AgreesWithTheReferenceForBothSizesOfTiles) {
  for (const double weight_cost : {0.0, 1e3}) {
    for (const char* attributes : {"before=1", "before=0", "before=[2, 0], after=[0, 3]"}) {
      SCOPED_TRACE(attributes);
      EXPECT_TRUE((WinogradCase{.image = "2, 40, 13, 10",
                                .weights = "37, 40, 3, 3",
                                .attributes = attributes,
                                .weight_cost = weight_cost}
                       .runs_by_winograd()));
    }
  }
}

TEST_F(Winograd, TakesSymbolicSizes) {
  const WinogradCase symbolic{.image = "n, 6, h, h"};
  EXPECT_TRUE(symbolic.runs_by_winograd({.sizes = {{"n", 3}, {"h", 7}}}));
  EXPECT_TRUE(symbolic.runs_by_winograd({.sizes = {{"n", 0}, {"h", 3}}}));
}

TEST_F(Winograd, LeavesOtherConvolutionsAndTheStrictModeAlone) {
  EXPECT_TRUE(WinogradCase().runs_by_winograd());
  EXPECT_FALSE(WinogradCase{.fpmath = FpmathMode::Strict}.runs_by_winograd());
  EXPECT_FALSE(WinogradCase{.is_frozen = false}.runs_by_winograd());
  EXPECT_FALSE(WinogradCase{.attributes = "stride=2"}.runs_by_winograd());
  EXPECT_FALSE(WinogradCase{.attributes = "dilation=2"}.runs_by_winograd());
  EXPECT_FALSE(
      (WinogradCase{.weights = "6, 3, 3, 3", .attributes = "groups=2"}.runs_by_winograd()));
  EXPECT_FALSE(WinogradCase{.weights = "5, 6, 3, 5"}.runs_by_winograd());
}

TEST_F(Winograd, TransformsTheWeightsOnceAndOnlyWhereThatPays) {
  const auto launches = [](const WinogradCase& layer) {
    return compile(layer.graph(), {.modes = {.fpmath = FpmathMode::TF32}, .frozen_inputs = {1}})
        .launches.size();
  };
  EXPECT_EQ(launches({.image = "1, 256, 28, 28", .weights = "256, 256, 3, 3"}), 3);
  const Graph quantized = graph_of(R"(
    input x: f32[1, 256, 28, 28]
    input w: i8[256, 256, 3, 3]
    output y = conv(x, mul(cast(w, dtype=f32), 0.01), before=1))");
  EXPECT_EQ(compile(quantized, {.modes = {.fpmath = FpmathMode::TF32}, .frozen_inputs = {1}})
                .launches.size(),
            1);
  EXPECT_EQ(launches({.image = "1, 3, 224, 224", .weights = "32, 3, 3, 3"}), 1);
}

}  // namespace
}  // namespace frit::impl::testing
