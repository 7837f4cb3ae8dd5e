// Sums whose partial results the type of their elements cannot hold.
#include <gmock/gmock.h>

#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"
#include "support/format.hpp"

namespace frit::impl::testing {
namespace {

/// The scatter `call` adds ones to a base of `rows` rows. Over a thousand meet in one element,
/// where counting in bf16 would stop at 256. Results must be exact.
int kernels_of_scatter(int rows, std::string_view index, std::string_view call) {
  const Graph graph = graph_of(fmt::format(R"(
    size n hint=4000
    input numbers: i32[{}, 4]
    input index: i64{}
    base = cast(numbers, dtype=bf16)
    updates = full(value=1, dtype=bf16, shape=[n, 4])
    output y = {})",
                                           rows, index, call));
  std::vector<Trial> trials;
  for (const int64_t count : {4000, 1, 0}) {
    trials.push_back({.sizes = {{"n", count}}, .tolerances = {{"y", {}}}});
  }
  return checked_kernel_count(graph, trials);
}

TEST(NarrowSums, AScatterRoundsOnce) {
  // One of these wraps negative indices, once for all the columns.
  EXPECT_EQ(kernels_of_scatter(3, "[n]", "set_index(base, updates, index, combine=add)"), 4);
  EXPECT_EQ(kernels_of_scatter(3, "[n, 4]", "scatter(base, updates, index, axis=0, combine=add)"),
            3);
}

TEST(NarrowSums, SoDoesOneThatTouchesLittleOfALargeBase) {
  const int kernels =
      kernels_of_scatter(80'000, "[n]", "set_index(base, updates, index, combine=add)");
  EXPECT_GT(kernels, 4) << "the whole base was widened";
  EXPECT_LE(kernels, 12);  // A GPU takes two more than a CPU, to find the last of equal updates.
}

TEST(NarrowSums, ADeviationIsRightWhereItsSquareLeavesF32) {
  for (const std::string_view scale : {"1e30", "1e-30"}) {
    const Graph graph = graph_of(fmt::format(R"(
      input x: f32[5, 300]
      output y = std(mul(x, {}), axes=[1]))",
                                             scale));
    EXPECT_EQ(checked_kernel_count(graph, {{.tolerances = {{"y", {.relative = 1e-6}}}}}), 1);
  }
}

}  // namespace
}  // namespace frit::impl::testing
