// The dot instructions of CPUs: that each is emitted, and that the words it is given are right.
#include "helpers/matrix_units.hpp"

#include <gmock/gmock.h>

#include <array>
#include <set>

#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Linear {
  std::string_view x;
  std::string_view w;
  int rows = 40;
  int columns = 70;
  int depth = 160;
  bool is_transposed = true;

  [[nodiscard]] Graph graph() const {
    return graph_of(fmt::format(
        "input x: {}[{}, {}]\ninput w: {}[{}, {}]\noutput y = matmul(x, permute(w, axes=[{}]), "
        "dtype={})",
        x, rows, depth, w, is_transposed ? columns : depth, is_transposed ? depth : columns,
        is_transposed ? "1, 0" : "0, 1", x.find('f') == std::string_view::npos ? "i32" : "f32"));
  }
};

/// A target, a product with frozen weights, and the instruction that computes it there.
std::vector<std::tuple<std::string_view, Linear, std::string>> products_of_each_instruction() {
  return {
      {"sse4", {"u8", "i8"}, "vpmaddwd"},          {"avx2", {"u8", "i8"}, "vpmaddwd"},
      {"avx2_vnni", {"u8", "i8"}, "vpdpbusd"},     {"avx2_vnni", {"i16", "i8"}, "vpdpwssd"},
      {"avx512_vnni", {"i8", "u8"}, "vpdpbusd"},   {"avx512_vnni", {"i8", "i8"}, "vpdpbusd"},
      {"avx512_vnni", {"u8", "u8"}, "vpdpbusd"},   {"avx512_bf16", {"bf16", "bf16"}, "vdpbf16ps"},
      {"avx512_amx", {"u8", "i8"}, "tdpbusd"},     {"avx512_amx", {"i8", "u8"}, "tdpbsud"},
      {"avx512_amx", {"u8", "i8", 1}, "vpdpbusd"}, {"avx512_amx", {"bf16", "bf16"}, "tdpbf16ps"},
      {"neon_dotprod", {"i8", "i8"}, "sdot"},      {"neon_dotprod", {"u8", "u8"}, "udot"},
      {"neon_dotprod", {"u8", "i8"}, "sdot"},      {"neon_bf16", {"u8", "i8", 1}, "usdot"},
      {"neon_bf16", {"bf16", "bf16", 1}, "bfdot"}, {"neon_bf16", {"bf16", "bf16"}, "bfmmla"},
      {"neon_bf16", {"i8", "i8"}, "smmla"},        {"neon_bf16", {"u8", "u8"}, "ummla"},
      {"neon_bf16", {"u8", "i8"}, "usmmla"}};
}

TEST(MatrixUnits, EachRowEmitsAndNamesItsInstruction) {
  for (const auto& [target, linear, instruction] : products_of_each_instruction()) {
    SCOPED_TRACE(fmt::format("{} by {} on {}", linear.x, linear.w, target));
    const CompileOptions options{.target = find_target(target), .frozen_inputs = {1}};
    // Without AVX, the same instruction has no "v".
    EXPECT_THAT(emit_listing(linear.graph(), options, Listing::Assembly),
                HasSubstr(target == "sse4" ? instruction.substr(1) : instruction));
    EXPECT_THAT(explain(linear.graph(), options).kernels.back().products, ElementsAre(instruction));
  }
}

// It prints what has run, so that whoever knows the processor can insist on the whole list.
TEST(MatrixUnits, EachInstructionOfTheHostIsRight) {
  std::set<std::string> instructions;
  for (const auto& [target, linear, instruction] : products_of_each_instruction()) {
    const CompileOptions options{.target = find_target(target), .frozen_inputs = {1}};
    if (!runs_on_host(options.target)) continue;
    SCOPED_TRACE(fmt::format("{} by {} on {}", linear.x, linear.w, target));
    checked_kernel_count(linear.graph(), {Trial{.integers_below = 256}}, {options});
    instructions.insert(instruction);
  }
  if (instructions.empty()) GTEST_SKIP() << "this processor has no dot instructions";
  fmt::print("ran {}\n", join(instructions, " "));
}

TEST(MatrixUnits, KeepSquaresInRegisters) {
  const Graph graph = Linear{"i8", "i8", 120, 96, 256}.graph();
  const std::string assembly = emit_listing(
      graph, {.target = find_target("neon_bf16"), .frozen_inputs = {1}}, Listing::Assembly);
  const size_t first = assembly.find("smmla");
  ASSERT_NE(first, std::string::npos);
  EXPECT_THAT(assembly.substr(first, assembly.find("\tb.", first) - first), Not(HasSubstr("[sp")));
}

TEST(MatrixUnits, TakeOnlyFactorsThatFitThem) {
  for (const Linear& linear :
       {Linear{"u16", "i8"}, {"i32", "i8"}, {"f32", "bf16"}, {"f16", "f16"}}) {
    EXPECT_THAT(
        emit_listing(linear.graph(), {.target = find_target("avx512_amx")}, Listing::Kernel),
        Not(HasSubstr("in words")))
        << linear.x;
  }
}

#if defined(__x86_64__)
TEST(MatrixUnits, LeaveTheShapesOfTheCallersTilesAlone) {
  const Target& target = find_target("avx512_amx");
  if (!runs_on_host(target)) GTEST_SKIP() << "this processor has no AMX";
  std::array<uint8_t, 64> before{1};
  before[16] = 8;  // The first register has 3 rows of 8 bytes.
  before[48] = 3;
  std::array<uint8_t, 64> after{};
  __asm__ volatile("ldtilecfg %0" ::"m"(before));
  checked_kernel_count(Linear{"u8", "i8"}.graph(), {Trial{}}, {{.target = target}});
  __asm__ volatile("sttilecfg %0\ntilerelease" : "=m"(after));
  EXPECT_EQ(after, before);
}
#endif

TEST(MatrixUnits, CountTwoOpsForEachProduct) {
  const CompileOptions options{.target = find_target("avx512_amx")};
  EXPECT_EQ(explain(Linear{"u8", "i8"}.graph(), options).kernels.at(0).integer_ops,
            2 * 40 * 70 * 160);
  EXPECT_EQ(explain(Linear{"bf16", "bf16"}.graph(), options).kernels.at(0).flops,
            2 * 40 * 70 * 160);
}

TEST(MatrixUnits, MultiplyAtAnySizeAndInEitherLayout) {
  for (const auto& [x, w] : {std::pair{"u8", "i8"}, {"bf16", "bf16"}}) {
    for (const Linear& linear : {Linear{x, w, 70, 50, 640},
                                 {x, w, 17, 33, 101, false},
                                 {x, w, 1, 130, 24},
                                 {x, w, 8, 112, 192}}) {
      SCOPED_TRACE(fmt::format("{} rows of {}", linear.rows, x));
      for (const std::vector<int>& frozen : {std::vector<int>{}, {1}}) {
        // Where the unit's bytes have other signs, one more kernel sums the weights.
        const int kernels = checked_kernel_count(linear.graph(), {Trial{.integers_below = 256}},
                                                 with_each_matrix_unit(frozen));
        EXPECT_EQ(kernels, linear.x == "u8" && frozen.empty() ? 2 : 1);
      }
    }
  }
}

TEST(MatrixUnits, TakeSymbolicSizes) {
  const Graph graph = graph_of(R"(
    size m hint=40
    size n hint=50
    size k hint=64
    input x: bf16[2, m, 96]
    input w: bf16[2, 96, n]
    input a: bf16[m, k]
    input b: bf16[n, k]
    output y = matmul(x, w, dtype=f32)
    output z = matmul(a, permute(b, axes=[1, 0]), dtype=f32))");
  std::vector<Trial> trials;
  for (const int size : {0, 1, 33, 130})
    trials.push_back({.sizes = {{"m", size}, {"n", 47}, {"k", 3 + size}}});
  trials.push_back({.sizes = {{"m", 5}, {"n", 3}, {"k", 0}}});
  EXPECT_EQ(checked_kernel_count(graph, trials, with_each_matrix_unit()), 2);
}

TEST(MatrixUnits, MultiplyAttentionAndItsGradientsInBf16) {
  const Graph graph = graph_of(R"(
    size n hint=150
    input q: bf16[2, 37, 32]
    input k: bf16[2, n, 32]
    input v: bf16[2, n, 24]
    output y = attention(q, k, v, causal=1))");
  const CompileOptions options{.target = find_target("avx512_bf16")};
  EXPECT_THAT(explain(graph, options).kernels.at(0).products,
              ElementsAre("vdpbf16ps", "vdpbf16ps"));
  std::vector<Trial> trials;
  for (const int keys : {0, 1, 36, 145}) trials.push_back({.sizes = {{"n", keys}}});
  EXPECT_EQ(checked_kernel_count(graph, trials, with_each_matrix_unit()), 1);

  const Graph gradients = graph_of(R"(
    input q: bf16[2, 301, 16]
    input k: bf16[2, 303, 16]
    input v: bf16[2, 303, 16]
    input g: bf16[2, 301, 16]
    y, rows = attention(q, k, v, statistics=1)
    a, b, c = attention_gradients(g, q, k, v, y, rows)
    output by_q = a
    output by_k = b
    output by_v = c)");
  const std::vector<Explanation::Kernel> kernels = explain(gradients, options).kernels;
  ASSERT_EQ(kernels.size(), 4);
  EXPECT_EQ(kernels[2].products, std::vector<std::string>(3, "vdpbf16ps"));
  EXPECT_EQ(kernels[3].products, std::vector<std::string>(4, "vdpbf16ps"));
  EXPECT_EQ(checked_kernel_count(gradients, {Trial{}}, {with_each_matrix_unit().back()}), 4);
}

TEST(MatrixUnits, RoundNoWeightsOfAnUnroundedAttention) {
  const Graph graph = graph_of(R"(
    input q: bf16[20, 16]
    input k: bf16[16, 41]
    input v: bf16[41, 16]
    output y = matmul(softmax(matmul(q, k, dtype=f32)), cast(v, dtype=f32)))");
  EXPECT_THAT(explain(graph, {.target = find_target("avx512_bf16")}).kernels.at(0).products,
              ElementsAre("vdpbf16ps", "multiply-adds of f32"));
  EXPECT_EQ(checked_kernel_count(graph, {Trial{}}, with_each_matrix_unit()), 1);
}

struct InBlocks {
  std::string_view x;
  std::string_view w;
  std::string_view x_zero_point;
  std::string_view w_zero_point;
  int x_block = 32;
  int w_block = 32;
  std::string_view product = "matmul(a, permute(b, axes=[1, 0]))";

  [[nodiscard]] Graph graph() const {
    return graph_of(fmt::format(R"(
      size rows hint=40
      input w: {1}[70, 768]
      input w_scale: f16[70, {5}]
      input w_zero: {1}[70, {5}]
      input x: {0}[rows, 768]
      input x_scale: f32[rows, {4}]
      input x_zero: {0}[rows, {4}]
      a = dequantize(x, exp(x_scale){2}, block={6})
      b = dequantize(w, w_scale{3}, block={7}, dtype=f32)
      output y = {8})",
                                x, w, x_zero_point, w_zero_point, 768 / x_block, 768 / w_block,
                                x_block, w_block, product));
  }
};

TEST(MatrixUnits, SumEachBlockOfQuantizedFactorsInIntegers) {
  std::vector<Trial> trials;
  for (const int rows : {0, 1, 29})
    trials.push_back({.sizes = {{"rows", rows}}, .integers_below = 256});
  for (const InBlocks& blocks :
       {InBlocks{"i8", "i4"},
        {"u8", "u4", ", x_zero", ", w_zero", 768, 128},
        {"i8", "i8", ", x_zero", "", 16, 64},
        {"u8", "i4", "", "", 768, 768, "matmul(b, permute(a, axes=[1, 0]))"}}) {
    SCOPED_TRACE(fmt::format("{} by {}", blocks.x, blocks.w));
    const Graph graph = blocks.graph();
    for (const auto& [target, instruction] :
         {std::pair{"avx512_vnni", "vpdpbusd"}, {"neon_dotprod", "sdot"}}) {
      EXPECT_THAT(explain(graph, {.target = find_target(target)}).kernels.at(0).products,
                  ElementsAre(instruction));
    }
    EXPECT_EQ(checked_kernel_count(graph, trials, with_each_matrix_unit({0, 1, 2})), 1);
    EXPECT_EQ(checked_kernel_count(graph, trials, {with_each_matrix_unit().back()}), 1);
  }
}

TEST(MatrixUnits, SumBlocksOfWiderWeightsInHalves) {
  const Graph graph = InBlocks{"i8", "i8", ", x_zero", ", w_zero"}.graph();
  EXPECT_THAT(explain(graph, {.target = find_target("avx512_vnni")}).kernels.at(0).products,
              ElementsAre("vpdpwssd"));
  EXPECT_EQ(
      checked_kernel_count(graph, {Trial{.integers_below = 256}}, with_each_matrix_unit({0, 1, 2})),
      1);
}

TEST(MatrixUnits, TakeActivationsThatTheGraphRoundsInBlocks) {
  const Graph graph = graph_of(R"(
    input w: i4[70, 256]
    input w_scale: f16[70, 8]
    input x: f32[24, 256]
    scale = div(amax(abs(reshape(x, shape=[24, 8, 32])), axes=[-1]), 127)
    a = dequantize(quantize(x, scale, block=32, dtype=i8), scale, block=32)
    output y = matmul(a, permute(dequantize(w, w_scale, block=32, dtype=f32), axes=[1, 0])))");
  for (const FpmathMode mode : {FpmathMode::Strict, FpmathMode::BF16}) {
    const CompileOptions options{.target = find_target("avx512_bf16"), .modes = {mode}};
    EXPECT_THAT(explain(graph, options).kernels.back().products, ElementsAre("vpdpbusd"));
  }
  EXPECT_EQ(
      checked_kernel_count(graph, {Trial{.integers_below = 16}}, with_each_matrix_unit({0, 1})), 2);
}

TEST(MatrixUnits, RoundF32OnlyWhereTheModePermitsAndItPays) {
  const auto is_narrow = [](const Linear& linear, FpmathMode mode, const std::vector<int>& frozen) {
    const CompileOptions options{
        .target = find_target("avx512_bf16"), .modes = {mode}, .frozen_inputs = frozen};
    return explain(linear.graph(), options).kernels.back().products.at(0) == "vdpbf16ps";
  };
  for (const FpmathMode mode : all_fpmath_modes()) {
    EXPECT_EQ(is_narrow({"f32", "f32"}, mode, {}),
              mode == FpmathMode::BF16 || mode == FpmathMode::Any)
        << to_string(mode);
  }
  // One row does not repay rounding the weights in each run.
  EXPECT_FALSE(is_narrow({"f32", "f32", 1}, FpmathMode::BF16, {}));
  EXPECT_TRUE(is_narrow({"f32", "f32", 1}, FpmathMode::BF16, {1}));
}

TEST(MatrixUnits, KeepActivationsNarrowBetweenRoundedProducts) {
  const Graph graph = graph_of(R"(
    input x: i8[1, 16, 9, 9]
    input u: i8[32, 16, 3, 3]
    input v: i8[24, 32, 1, 1]
    hidden = min(conv(cast(x, dtype=f32), mul(cast(u, dtype=f32), 0.5), before=1, after=1), 100)
    output y = conv(hidden, cast(v, dtype=f32)))");
  const MathModes modes{FpmathMode::BF16};
  const CompileOptions options{
      .target = find_target("avx512_bf16"), .modes = modes, .frozen_inputs = {1, 2}};
  EXPECT_THAT(emit_listing(graph, options, Listing::Kernel),
              ::testing::ContainsRegex("store [^:]*: bf16"));
  // Halves of up to 100 lose nothing in bf16.
  EXPECT_EQ(checked_kernel_count(graph, {Trial{}}, {with_each_matrix_unit({1, 2}, modes).back()}),
            2);
}

TEST(MatrixUnits, RoundNoPoolThatHasAnUnroundedReader) {
  const Graph graph = graph_of(R"(
    input x: f32[1, 16, 12, 12]
    input u: f32[16, 16, 1, 1]
    input v: f32[16, 16, 1, 1]
    c = conv(x, u)
    p = max_pool(c, size=[3, 3], stride=1, before=1, after=1)
    output has_peaks = lt(0, sum(cast(eq(p, c), dtype=i32), axes=[0, 1, 2, 3]))
    output is_finite = isfinite(conv(p, v)))");
  EXPECT_LE(checked_kernel_count(graph, {Trial{}}, with_each_matrix_unit({}, {FpmathMode::BF16})),
            4);
}

TEST(MatrixUnits, LetTheScalesOfBlocksCancel) {
  const Graph graph = graph_of(R"(
    input x: i8[16, 64]
    input w: i8[16, 64]
    input s: f32[16, 2]
    a = dequantize(x, mul(add(s, 3), 1e-35), block=32)
    b = dequantize(w, mul(add(s, 3), 1e35), block=32)
    output y = matmul(a, permute(b, axes=[1, 0])))");
  EXPECT_EQ(checked_kernel_count(graph, {Trial{.integers_below = 100}}, with_each_matrix_unit()),
            1);
}

TEST(MatrixUnits, KeepPoolsDepthwiseLayersAndSkipConnectionsNarrow) {
  // Small integers lose nothing in bf16.
  const Graph graph = graph_of(R"(
    input x: bool[1, 16, 9, 9]
    input u: bool[32, 16, 1, 1]
    input d: bool[32, 1, 3, 3]
    input v: bool[32, 32, 1, 1]
    input w: bool[16, 32, 1, 1]
    first = conv(cast(x, dtype=f32), cast(u, dtype=f32))
    pooled = max_pool(first, size=[3, 3], stride=1, before=1, after=1)
    spread = conv(pooled, cast(d, dtype=f32), before=1, after=1, groups=32)
    joined = min(add(conv(spread, cast(v, dtype=f32)), spread), 250)
    output y = conv(joined, cast(w, dtype=f32)))");
  const MathModes modes{FpmathMode::BF16};
  const std::vector frozen{1, 2, 3, 4};
  const CompileOptions options{
      .target = find_target("avx512_bf16"), .modes = modes, .frozen_inputs = frozen};
  const std::vector<Explanation::Kernel> kernels = explain(graph, options).kernels;
  ASSERT_EQ(kernels.size(), 5);
  constexpr double kWideActivation = 32 * 9 * 9 * 4;
  // Each of these two reads one activation and writes one.
  EXPECT_LT(kernels[1].bytes, 1.25 * kWideActivation);
  EXPECT_LT(kernels[2].bytes, 1.25 * kWideActivation);
  EXPECT_EQ(checked_kernel_count(graph, {Trial{}}, {with_each_matrix_unit(frozen, modes).back()}),
            5);
}

}  // namespace
}  // namespace frit::impl::testing
