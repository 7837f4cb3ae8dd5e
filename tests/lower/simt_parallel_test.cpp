// Work that a GPU could only do in order, were it not for atomics and several kernels.
#include "lower/simt.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string combining_scatter(std::string_view type, std::string_view combiner, int updates) {
  return fmt::format(R"(
    input x: {0}[300]
    input v: {0}[{2}]
    input i: i64[{2}]
    output y = set_index(x, v, i, combine={1}) reuses=x)",
                     type, combiner, updates);
}

TEST(SimtParallelScatter, CombinesEveryTypeAtomically) {
  const OnGpus gpus{.trials = {{.integers_below = 300}}};
  for (const char* type : {"f32", "f64", "bf16", "i8", "u16", "i32", "i64"}) {
    for (const char* combiner : {"add", "mul", "min", "max"}) {
      const std::string graph = combining_scatter(type, combiner, 600);
      EXPECT_THAT(gpus.listing(graph), HasSubstr("atomic")) << type << ' ' << combiner;
      EXPECT_LE(gpus.kernel_count(graph), 3) << type << ' ' << combiner;
    }
  }
}

TEST(SimtParallelScatter, KeepsNansInAnExtremum) {
  std::vector<double> updates(600, -1.5);
  updates[7] = NAN;
  updates[90] = -NAN;
  updates[200] = INFINITY;
  updates[400] = -INFINITY;
  std::vector<double> table(300, -0.5);
  std::fill_n(table.begin(), 50, NAN);
  std::fill_n(table.begin() + 50, 50, -NAN);
  const OnGpus gpus{.trials = {{.inputs = {{"x", tensor_of(DType::F32, {300}, table)},
                                           {"v", tensor_of(DType::F32, {600}, updates)}},
                                .integers_below = 300}}};
  for (const char* combiner : {"min", "max"}) {
    EXPECT_LE(gpus.kernel_count(combining_scatter("f32", combiner, 600)), 2);
  }
}

TEST(SimtParallelScatter, AddsNoFloatsAtomicallyIfItIsToBeDeterministic) {
  const OnGpus gpus{.modes = {.is_deterministic = true}, .trials = {{.integers_below = 300}}};
  for (const char* type : {"f32", "bf16"}) {
    for (const char* combiner : {"add", "mul"}) {
      const std::string graph = combining_scatter(type, combiner, 600);
      EXPECT_THAT(gpus.listing(graph), Not(HasSubstr("atomic"))) << type << ' ' << combiner;
      EXPECT_LE(gpus.kernel_count(graph), 3);
    }
  }
  EXPECT_THAT(gpus.listing(combining_scatter("i32", "add", 600)), HasSubstr("atomic"));
}

TEST(SimtParallelOrder, MergesSortedRunsStably) {
  const OnGpus gpus{.cores = 64, .trials = {{.integers_below = 40}}};
  for (const char* type : {"i32", "f32"}) {
    const std::string graph =
        fmt::format("input x: {}[2, 5001]\nv, i = sort(x, descending=1)\noutput v\noutput i", type);
    EXPECT_THAT(gpus.listing(graph), HasSubstr("merge"));
    EXPECT_GT(gpus.kernel_count(graph), 2);
  }
}

TEST(SimtParallelOrder, SelectsAndScansInSeveralKernels) {
  const OnGpus gpus{.cores = 64, .trials = {{.integers_below = 1000}}};
  EXPECT_GE(gpus.kernel_count("input x: i32[30001]\nv, i = top_k(x, k=50)\noutput v\noutput i"), 2);
  EXPECT_EQ(gpus.kernel_count("input x: i32[300001]\noutput y = cumsum(x, axis=0)"), 3);
}

}  // namespace
}  // namespace frit::impl::testing
