// The forms that dots take on a CPU. Each graph is checked for its form, and then run.
#include <gmock/gmock.h>

#include "compiler/compile.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string listing(std::string_view statements, const CompileOptions& options,
                    Listing kind = Listing::Kernel) {
  return emit_listing(graph_of(statements), options, kind);
}

/// At each width, with caches so small that every loop is cut into blocks.
std::vector<CompileOptions> with_small_caches(const std::vector<int>& frozen) {
  std::vector<CompileOptions> options;
  for (Target target : targets_of_each_width()) {
    target.tuning.l2_bytes = 64 << 10;
    options.push_back({.target = target, .frozen_inputs = frozen});
  }
  return options;
}

std::string linear(int rows, std::string_view x_type, std::string_view w_type,
                   std::string_view result) {
  return fmt::format(R"(
    input x: {1}[{0}, 160]
    input w: {2}[250, 160]
    output y = matmul(x, permute(w, axes=[1, 0]), dtype={3}))",
                     rows, x_type, w_type, result);
}

TEST(Dot, SumsEveryChunkOfALongInnerProduct) {
  for (const int length : {131'072, 150'001, 170'000}) {
    EXPECT_EQ(checked_kernel_count(fmt::format(R"(
      input a: i64[{0}]
      input b: i64[{0}]
      output y = matmul(a, b))",
                                               length)),
              2);
  }
}

/// A convolution between tensors that have their channels last.
std::string channels_last(std::string_view image, std::string_view weights,
                          std::string_view attributes) {
  return fmt::format(R"(
    size n hint=2
    size w min=1 hint=40
    input x: f32[{}]
    input weights: f32[{}]
    output y = permute(conv(permute(x, axes=[0, 3, 1, 2]), weights, {}), axes=[0, 2, 3, 1]))",
                     image, weights, attributes);
}

Trial sums_at(std::map<std::string, int64_t> sizes) {
  return {.sizes = std::move(sizes), .tolerances = {{"y", {.absolute = 1e-3}}}};
}

TEST(Dot, FillsItsVectorsWithSeveralNarrowGroups) {
  for (const auto& [size, groups, stride] :
       {std::tuple{4, 8, 1}, {8, 5, 2}, {2, 13, 1}, {4, 3, 2}}) {
    const std::string statements = channels_last(
        fmt::format("n, 9, w, {}", size * groups), fmt::format("{}, {}, 3, 3", size * groups, size),
        fmt::format("before=1, stride={}, groups={}", stride, groups));
    SCOPED_TRACE(statements);
    EXPECT_THAT(listing(statements, {.target = find_target("avx512"), .frozen_inputs = {1}}),
                AllOf(HasSubstr("slide a window"), HasSubstr("lookup")));
    for (const std::vector<int>& frozen : {std::vector{1}, {}}) {
      EXPECT_EQ(checked_kernel_count(graph_of(statements), {sums_at({}), sums_at({{"w", 3}})},
                                     with_small_caches(frozen)),
                1);
    }
  }
}

TEST(Dot, SlidesAWindowAlongRowsOfAnyLength) {
  std::vector<Trial> trials;
  for (const int64_t length : {1, 2, 5, 6, 7, 12, 13, 14, 20, 27, 300})
    trials.push_back(sums_at({{"n", 1}, {"w", length}}));
  for (const char* window : {"before=2", "before=2, stride=2", "before=[2, 4], dilation=[1, 2]"}) {
    const std::string statements =
        channels_last("n, 3, w, 20", "20, 1, 5, 5", fmt::format("{}, groups=20", window));
    EXPECT_THAT(listing(statements, {.frozen_inputs = {1}}), HasSubstr("slide a window"));
    EXPECT_EQ(checked_kernel_count(graph_of(statements), trials, with_small_caches({1})), 1);
  }
}

TEST(Dot, SharesScalarsAmongTheTapsOfANarrowTile) {
  const std::vector<Trial> trials{sums_at({}), sums_at({{"w", 5}}), sums_at({{"n", 1}, {"w", 31}})};
  for (const char* window :
       {"before=2", "before=0, after=4", "before=2, stride=2", "before=[2, 4], dilation=[1, 2]"}) {
    const std::string statements = channels_last("n, 5, w, 18", "16, 18, 3, 5", window);
    SCOPED_TRACE(statements);
    EXPECT_THAT(listing(statements, {.target = find_target("avx512"), .frozen_inputs = {1}}),
                HasSubstr("share scalars"));
    EXPECT_EQ(checked_kernel_count(graph_of(statements), trials, with_small_caches({1})), 1);
  }
}

TEST(Dot, RunsOnlyAShortEpilogueOfAShallowProductOnItsRegisters) {
  const auto runs_on_registers = [](int depth, std::string_view activation) {
    const std::string statements = fmt::format(R"(
      size n hint=200
      input x: f32[n, {0}]
      input w: f32[{0}, 70]
      input skip: f32[n, 70]
      output y = add({1}(matmul(x, w)), skip) reuses=skip)",
                                               depth, activation);
    EXPECT_EQ(checked_kernel_count(graph_of(statements), {sums_at({}), sums_at({{"n", 5}})},
                                   with_small_caches({1})),
              1);
    return listing(statements, {.target = find_target("avx512"), .frozen_inputs = {1}})
               .find("on the registers") != std::string::npos;
  };
  EXPECT_TRUE(runs_on_registers(24, "relu"));
  EXPECT_FALSE(runs_on_registers(24, "gelu"));
  EXPECT_FALSE(runs_on_registers(300, "relu"));
}

TEST(Dot, AddsEachWindowOnceToAnInputThatItUpdates) {
  const Graph graph = graph_of(R"(
    size w min=1 hint=40
    input x: f32[1, 3, w, 32]
    input weights: f32[32, 1, 3, 3]
    input skip: f32[1, 3, w, 32]
    sums = conv(permute(x, axes=[0, 3, 1, 2]), weights, before=1, groups=32)
    output y = add(permute(sums, axes=[0, 2, 3, 1]), skip) reuses=skip)");
  EXPECT_EQ(checked_kernel_count(graph, {sums_at({{"w", 19}}), sums_at({{"w", 26}})},
                                 with_small_caches({1})),
            1);
}

TEST(Dot, ReadsAConstantBiasOfAttentionFromItsPanels) {
  for (const int length : {20, 49, 150}) {
    const std::string statements = fmt::format(R"(
      input q: f32[3, 2, {0}, 32]
      input k: f32[3, 2, 32, {0}]
      input v: f32[3, 2, {0}, 32]
      input bias: f32[2, {0}, {0}]
      output y = matmul(softmax(add(matmul(q, k), bias)), v))",
                                               length);
    EXPECT_THAT(listing(statements, {.target = find_target("avx512"), .frozen_inputs = {3}},
                        Listing::Assembly),
                Not(HasSubstr("vgather")));
    EXPECT_EQ(checked_kernel_count(graph_of(statements), {sums_at({})}, with_small_caches({3})), 1);
  }
}

TEST(Dot, StoresItsResultForALargeNormAndNotTheDeviations) {
  const Graph graph = graph_of(R"(
    input x: f32[2000, 16]
    input w: f32[16, 128]
    output y = layer_norm(reshape(silu(matmul(x, w)), shape=[1, 256000])))");
  const Program program = compile(graph, {.target = find_target("avx512")});
  EXPECT_EQ(std::ranges::count(program.temporaries, Expr(4 * 256'000)), 1);
  checked_kernel_count(graph, {sums_at({})});
}

TEST(Dot, RunsItsStripsOnThroughTheRowsOfASmallImage) {
  const std::string statements = channels_last("n, 7, 7, 80", "64, 80, 3, 3", "before=1");
  Target target = find_target("avx512");
  target.tuning.l2_bytes = 64 << 10;
  EXPECT_THAT(listing(statements, {.target = target, .frozen_inputs = {1}}),
              ::testing::ContainsRegex("rows along i. and i"));
  EXPECT_EQ(checked_kernel_count(graph_of(statements), {sums_at({})}, with_small_caches({1})), 1);
}

TEST(Dot, PacksSmallWeightsOfManySizesWithFewKernels) {
  const std::vector<int> widths{70, 64, 128, 192, 256, 320, 384, 448, 512};
  std::string statements = "input x: f32[30, 448]\n";
  std::vector<int> frozen;
  for (int layer = 1; layer < std::ssize(widths); ++layer) {
    statements += fmt::format(
        "input w{0}: f32[{1}, {2}]\noutput y{0} = matmul(slice(x, axis=1, stop={2}), permute(w{0}, "
        "axes=[1, 0]))\n",
        layer, widths[layer], widths[layer - 1]);
    frozen.push_back(layer);
  }
  const Program program =
      compile(graph_of(statements), {.target = find_target("avx512"), .frozen_inputs = frozen});
  EXPECT_EQ(program.preparation->launches.size(), frozen.size());
  EXPECT_LE(program.preparation->kernels.size(), 3);
  Trial trial;
  for (const int layer : frozen) trial.tolerances[fmt::format("y{}", layer)] = {.absolute = 1e-3};
  checked_kernel_count(graph_of(statements), {trial}, {{.frozen_inputs = frozen}});
}

TEST(Dot, TakesAttentionWhoseWeightsAreTheSameForAllKeys) {
  const Graph graph = graph_of(R"(
    input scores: f32[256, 1]
    input values: f32[16, 4]
    rows: i64[256, 16] = prim.iota(value=i0%7)
    weights = softmax(broadcast(scores, shape=[256, 16]), axis=1)
    output y = matmul(select(cast(rows, dtype=bool), weights, 0.0), values))");
  EXPECT_EQ(checked_kernel_count(graph), 2);
}

TEST(Dot, KeepsItsTileInRegisters) {
  for (const std::string_view name : {"sse4", "avx2", "avx512", "neon"}) {
    const std::string assembly = listing(R"(
      input a: f32[48, 256]
      input b: f32[256, 192]
      output y = matmul(a, b))",
                                         {.target = find_target(name)}, Listing::Assembly);
    EXPECT_THAT(assembly, AllOf(Not(HasSubstr("16-byte Spill")), Not(HasSubstr("32-byte Spill")),
                                Not(HasSubstr("64-byte Spill"))))
        << name;
  }
}

TEST(Dot, TransposesWeightsUnlessTheyAreFrozenOrTheRowsAreFew) {
  const auto plan = [](int rows, const std::vector<int>& frozen) {
    const std::string graph = linear(rows, "f32", "f32", "f32");
    EXPECT_EQ(checked_kernel_count(graph_of(graph), {Trial{}}, with_small_caches(frozen)), 1);
    return listing(graph, {.target = find_target("avx2"), .frozen_inputs = frozen});
  };
  EXPECT_THAT(plan(50, {}), AllOf(HasSubstr("transpose %"), Not(HasSubstr("pack %"))));
  EXPECT_THAT(plan(50, {1}), AllOf(HasSubstr("pack %"), Not(HasSubstr("transpose %"))));
  EXPECT_THAT(plan(1, {}), Not(HasSubstr("vectors of")));
  EXPECT_THAT(plan(1, {1}), AllOf(HasSubstr("pack %"), HasSubstr("ahead")));
}

TEST(Dot, CopiesWhatOverlappingWindowsShareOnce) {
  const std::vector<std::array<std::string_view, 4>> cases{
      {"f32", "f32", "11, width, 8", "conv(permute(x, axes=[0, 3, 1, 2]), w, before=2, after=1"},
      {"bf16", "bf16", "8, 11, 21", "conv(x, w, stride=2, before=1, after=3, dtype=f32"},
      {"u8", "i8", "8, 11, 21", "conv(x, w, dilation=2, before=[3, 0], after=[0, 3], dtype=i32"},
      {"f32", "f32", "8, 11, 21",
       "conv_transpose(x, permute(w, axes=[1, 0, 2, 3]), before=1, after=1"}};
  for (const auto& [x, w, shape, call] : cases) {
    const std::string graph = fmt::format(R"(
      size width min=9 hint=21
      input like: bool[width]
      input x: {}[2, {}]
      input w: {}[64, 8, 3, 5]
      output y = {}))",
                                          x, shape, w, call);
    SCOPED_TRACE(graph);
    EXPECT_THAT(listing(graph, {.target = find_target("avx512_bf16"), .frozen_inputs = {2}}),
                HasSubstr("joined to"));
    const std::vector<Trial> trials{{.sizes = {{"width", 9}}}, {.sizes = {{"width", 70}}}};
    EXPECT_EQ(checked_kernel_count(graph_of(graph), trials, with_small_caches({2})), 1);
  }
}

TEST(Dot, TransposesTheWindowsAndChannelsOfWeightsAsOneRun) {
  const std::string_view graph = R"(
    input x: f32[1, 70, 7, 7]
    input w: f32[50, 70, 3, 3]
    output y = conv(x, w, before=1, after=1))";
  EXPECT_THAT(listing(graph, {.target = find_target("avx512")}),
              ::testing::ContainsRegex("squares of 16, .* steps of 3, .* steps of 9"));
  EXPECT_EQ(checked_kernel_count(graph_of(graph), {Trial{}}, with_small_caches({})), 1);
}

TEST(Dot, FillsItsVectorsAndCoresWithABatchOfOne) {
  const Graph graph = graph_of(R"(
    size batch hint=1
    input x: f32[batch, 512, 7, 7] strides=[25088, 1, 3584, 512]
    input w: f32[512, 512, 3, 3]
    output y = conv(x, w, before=[1, 1]))");
  CompileOptions options{.target = find_target("avx512"), .frozen_inputs = {1}};
  options.target.tuning.cores = 2;
  EXPECT_THAT(emit_listing(graph, options, Listing::Kernel), Not(HasSubstr("lanes along i0")));
  const int64_t batch = 1;
  EXPECT_GE(evaluate(compile(graph, options).launches.at(0).tasks, {&batch, 1}), 2);
}

TEST(Dot, WidensQuantizedWeightsInRegisters) {
  for (const auto& [type, scale] : {std::pair("i8", "f32"),
                                    {"i4", "f16"},
                                    {"u2", "f32"},
                                    {"f8e4m3fn", "f32"},
                                    {"f4e2m1fn", "f8e8m0fnu"}}) {
    for (const int rows : {2, 30}) {
      const std::string graph = fmt::format(R"(
        input x: f32[{}, 96]
        input w: {}[70, 96]
        input scales: {}[70, 3]
        output y = matmul(x, permute(dequantize(w, scales, block=32, dtype=f32), axes=[1, 0])))",
                                            rows, type, scale);
      std::vector<CompileOptions> options = with_small_caches({1, 2});
      options.emplace_back();
      EXPECT_EQ(checked_kernel_count(graph_of(graph), {Trial{.integers_below = 100}}, options), 1)
          << type;
      const std::string plan = listing(graph, {.frozen_inputs = {1, 2}});
      EXPECT_THAT(plan, HasSubstr("pack %")) << type;
      EXPECT_EQ(plan.find("copy %") == std::string::npos, rows == 2) << plan;
    }
  }
}

TEST(Dot, UnpacksWordsAlongTheDepthForFewRows) {
  for (const std::string_view type : {"i4", "u4", "u2", "f4e2m1fn"}) {
    for (const std::string_view zero_point : {"", ", zeros"}) {
      const std::string graph = fmt::format(R"(
        input x: f32[{}, 192]
        input w: {}[500, 192]
        input scales: f16[500, 6]
        input zeros: u8[500, 6]
        real = dequantize(w, scales{}, block=32, dtype=f32)
        output y = matmul(x, permute(real, axes=[1, 0])))",
                                            zero_point.empty() ? 1 : 3, type, zero_point);
      EXPECT_EQ(checked_kernel_count(graph_of(graph), {Trial{.integers_below = 16}},
                                     with_small_caches({1, 2, 3})),
                1)
          << graph;
      EXPECT_THAT(listing(graph, {.target = find_target("avx512"), .frozen_inputs = {1, 2, 3}}),
                  AllOf(HasSubstr("from words along the depth"), HasSubstr("look %"),
                        HasSubstr("scale each block")));
    }
  }
}

TEST(Dot, SlidesDepthwiseWindowsAlongRowsOfChannels) {
  for (const auto& [width, window, sliding] : {std::tuple{"45", "5, 5", "before=2, after=2"},
                                               {"7", "7, 7", "before=3, after=3"},
                                               {"31", "3, 3", "before=1, after=1, stride=2"},
                                               {"n", "3, 3", "before=2, after=2, dilation=2"},
                                               {"40", "1, 31", "before=[0, 15], after=[0, 15]"}}) {
    const std::string graph = fmt::format(R"(
      size n min=1 hint=20
      input x: f32[2, 6, {}, 44]
      input like: f32[n]
      input w: f32[44, 1, {}]
      y = conv(permute(x, axes=[0, 3, 1, 2]), w, {}, groups=44)
      output z = permute(y, axes=[0, 2, 3, 1]))",
                                          width, window, sliding);
    for (const std::vector<int>& frozen : {std::vector<int>{}, {2}}) {
      EXPECT_EQ(
          checked_kernel_count(graph_of(graph), {{.sizes = {{"n", 1}}}, {.sizes = {{"n", 33}}}},
                               with_small_caches(frozen)),
          1)
          << graph;
    }
    EXPECT_THAT(listing(graph, {.target = find_target("avx512"), .frozen_inputs = {2}}),
                AllOf(HasSubstr("slide a window"), HasSubstr("pack %")))
        << graph;
  }
}

TEST(Dot, SumsInTheAccumulatorThatTheModeNames) {
  const auto kernel = [](std::string_view type, AccumulationMode mode) {
    return listing(linear(20, type, type, type), {.modes = {.accumulation = mode}});
  };
  EXPECT_THAT(kernel("f64", AccumulationMode::Strict), ::testing::ContainsRegex("dot [^:]*: f64"));
  EXPECT_THAT(kernel("f64", AccumulationMode::F32), ::testing::ContainsRegex("dot [^:]*: f32"));
  EXPECT_THAT(kernel("i64", AccumulationMode::S32), ::testing::ContainsRegex("dot [^:]*: i32"));
  EXPECT_THAT(kernel("f32", AccumulationMode::F16),
              ::testing::ContainsRegex("fixed_sum[^:]*: f16"));
  EXPECT_THAT(error_message([&] { kernel("f32", AccumulationMode::S32); }),
              HasSubstr("the accumulation mode s32 cannot sum f32"));
}

}  // namespace
}  // namespace frit::impl::testing
