#include <gtest/gtest.h>

#include <string>

#include "helpers/check_graph.hpp"
#include "helpers/engines.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

class FewFilters : public ::testing::Test {
 protected:
  void SetUp() override {
    if (tested_device().target().gpu) GTEST_SKIP() << "a GPU has no vectors to fill";
  }

  static Graph convolution(std::string_view image, std::string_view weights,
                           std::string_view attributes) {
    return graph_of(fmt::format(R"(
      size n hint=2
      size h hint=12
      input x: {}
      input w: {}
      output y = conv(x, w, {}))",
                                image, weights, attributes));
  }

  /// Checks the results at each width, with frozen weights and without.
  static int kernels_when_moved(const Graph& graph, std::vector<Trial> trials = {Trial{}}) {
    std::vector<CompileOptions> options;
    for (Target target : targets_of_each_width()) {
      target.tuning = moving_taps_eagerly(target.tuning);
      options.push_back({.target = target});
      options.push_back({.target = target, .frozen_inputs = {1}});
    }
    for (Trial& trial : trials) trial.tolerances["y"] = {.absolute = 1e-3};
    return checked_kernel_count(graph, trials, options);
  }
};

TEST_F(FewFilters, AgreeWithTheReferenceForAnyWindow) {
  for (const char* attributes :
       {"before=0", "before=[2, 0], after=[0, 3]", "dilation=[2, 3], before=2"}) {
    for (const char* weights : {"f32[1, 20, 3, 3]", "f32[3, 20, 2, 5]", "f32[2, 20, 6, 4]"}) {
      SCOPED_TRACE(fmt::format("{} {}", weights, attributes));
      EXPECT_EQ(kernels_when_moved(convolution("f32[2, 20, 13, 19]", weights, attributes)), 2);
    }
  }
  EXPECT_EQ(kernels_when_moved(convolution("f32[1, 20, 90]", "f32[1, 20, 7]", "before=3")), 2);
  EXPECT_EQ(
      kernels_when_moved(convolution("f32[1, 20, 4, 5, 18]", "f32[2, 20, 3, 3, 3]", "before=1")),
      2);
}

TEST_F(FewFilters, TakeSymbolicSizesAndIntegers) {
  EXPECT_EQ(kernels_when_moved(
                convolution("f32[n, 20, h, h]", "f32[3, 20, 3, 3]", "before=1"),
                {{.sizes = {{"n", 3}, {"h", 7}}}, {.sizes = {{"n", 0}}}, {.sizes = {{"h", 1}}}}),
            2);
  EXPECT_EQ(
      kernels_when_moved(convolution("u8[1, 20, 9, 21]", "i8[3, 20, 3, 3]", "before=1, dtype=i32"),
                         {{.integers_below = 127}}),
      2);
}

TEST_F(FewFilters, ReadNothingOfAnImageWithoutWindows) {
  const Graph graph = graph_of(R"(
    size n hint=40
    input x: f32[20, 3*n]
    input w: f32[1, 2, 20, 3]
    windows: f32[1, 1, n, 20, 3] = prim.view(x, map=[i3, i2 + i4])
    sums = prim.contract(windows, w, batch=1, depth=2)
    output y = sums)");
  EXPECT_EQ(kernels_when_moved(graph, {{.sizes = {{"n", 9}}}, {.sizes = {{"n", 0}}}}), 2);
}

TEST_F(FewFilters, MoveTheirTapsOnlyWhereThatPays) {
  const auto launches = [](std::string_view image, std::string_view weights,
                           std::string_view attributes = "before=1") {
    return compile(convolution(image, weights, attributes),
                   {.target = find_target("avx512"), .frozen_inputs = {1}})
        .launches.size();
  };
  EXPECT_EQ(launches("f32[1, 64, 128, 128]", "f32[3, 64, 3, 3]"), 2);
  EXPECT_EQ(launches("f32[1, 64, 128, 128]", "f32[16, 64, 3, 3]"), 1);
  EXPECT_EQ(launches("f32[1, 3, 128, 128]", "f32[3, 3, 3, 3]"), 1);
  EXPECT_EQ(launches("f32[1, 64, 128, 128]", "f32[3, 64, 3, 3]", "stride=2"), 1);
  EXPECT_EQ(launches("f32[1, 16, 4, 4]", "f32[3, 16, 3, 3]"), 1);
}

}  // namespace
}  // namespace frit::impl::testing
