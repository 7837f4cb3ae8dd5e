// Matrix products and attention on a GPU. Each graph is checked for its form, and then run.
#include <algorithm>
#include <tuple>

#include "lower/simt.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// One of each family of matrix units, the oldest of NVIDIA's, and one with none.
const std::vector<std::string_view> kEachFamily{"sm_90",   "sm_75",   "gfx942",
                                                "gfx1100", "gfx1201", "gfx1030"};

struct Matmul {
  std::string_view a = "f16";
  std::string_view b = "f16";
  std::string_view result = "f32";
  int m = 40;
  int n = 48;
  int k = 160;
  bool transposes_a = false;
  bool transposes_b = false;

  [[nodiscard]] std::string graph() const {
    const auto strides = [](bool transposes, int rows) {
      return transposes ? fmt::format("strides=[1, {}]", rows) : "";
    };
    return fmt::format(
        "input a: {}[{}, {}] {}\ninput b: {}[{}, {}] {}\noutput y = matmul(a, b, dtype={})", a, m,
        k, strides(transposes_a, m), b, k, n, strides(transposes_b, k), result);
  }
};

TEST(SimtMatmul, TakesFactorsInEveryLayout) {
  for (const int layout : {0, 1, 2, 3}) {
    const Matmul matmul{.transposes_a = layout % 2 == 1, .transposes_b = layout >= 2};
    EXPECT_EQ(OnGpus{.names = kEachFamily}.kernel_count(matmul.graph()), 1) << layout;
  }
}

TEST(SimtMatmul, RunsOnEveryMatrixInstruction) {
  for (const std::string_view name :
       {"sm_75", "sm_90", "gfx908", "gfx942", "gfx950", "gfx1100", "gfx1201"}) {
    for (const MatrixInstruction& instruction : find_target(name).gpu.value().matrix_instructions) {
      // Deeper instructions serve the same types, and tf32 needs a mode.
      const auto is_better = [&](const MatrixInstruction& other) {
        return other.a == instruction.a && other.b == instruction.b && other.k > instruction.k;
      };
      if (instruction.a == DType::F32 ||
          std::ranges::any_of(find_target(name).gpu.value().matrix_instructions, is_better)) {
        continue;
      }
      const bool is_swapped = instruction.family != MatrixFamily::MmaSync;
      const Matmul matmul{to_string(is_swapped ? instruction.b : instruction.a),
                          to_string(is_swapped ? instruction.a : instruction.b),
                          to_string(instruction.sum),
                          24,
                          32,
                          80};
      const OnGpus gpu{.names = {name}, .trials = {{.integers_below = 256}}};
      EXPECT_THAT(gpu.listing(matmul.graph()), HasSubstr(to_string(instruction))) << name;
      EXPECT_EQ(gpu.kernel_count(matmul.graph()), 1) << name << ": " << to_string(instruction);
    }
  }
}

TEST(SimtMatmul, UsesMultiplyAddsForOtherTypes) {
  for (const std::string_view type : {"f32", "i16", "i64"}) {
    const Matmul matmul{type, type, type, 70, 37, 45};
    EXPECT_THAT(OnGpus().listing(matmul.graph()), HasSubstr("multiply-adds"));
    EXPECT_EQ(OnGpus().kernel_count(matmul.graph()), 1);
  }
}

TEST(SimtMatmul, FillsTheLargestTiles) {
  const Matmul matmul{.m = 256, .n = 128, .k = 256};
  const OnGpus gpus{.names = {"sm_90", "gfx942", "gfx1100"}, .cores = 1};
  EXPECT_THAT(gpus.listing(matmul.graph()),
              AllOf(HasSubstr("tiles of 128 x 128"), HasSubstr("3 stages")));
  EXPECT_EQ(gpus.kernel_count(matmul.graph()), 1);
}

TEST(SimtMatmul, TakesAnySizes) {
  const auto sizes = [](int64_t m, int64_t n, int64_t k) {
    return Trial{.sizes = {{"m", m}, {"n", n}, {"k", k}}};
  };
  const OnGpus gpus{.trials = {sizes(1, 1, 1), sizes(0, 5, 3), sizes(9, 4, 0), sizes(330, 35, 67)}};
  EXPECT_EQ(gpus.kernel_count(R"(
    size m hint=32
    size n hint=32
    size k hint=64
    input a: bf16[2, m, k]
    input b: bf16[k, n]
    output y = matmul(a, b, dtype=f32))"),
            1);
}

TEST(SimtMatmul, FusesEpiloguesAndSharesAFactor) {
  constexpr std::string_view kGated = R"(
    input x: bf16[50, 64]
    input gate: bf16[64, 72]
    input up: bf16[64, 72]
    input residual: f32[50, 72]
    output y = add(residual, mul(silu(matmul(x, gate, dtype=f32)), matmul(x, up, dtype=f32))) reuses=residual)";
  const std::string plan = OnGpus().listing(kGated);
  EXPECT_EQ(plan.find("tile of %0 "), plan.rfind("tile of %0 "));
  EXPECT_EQ(OnGpus().kernel_count(kGated), 1);
}

TEST(SimtMatmul, DequantizesWeightsOnTheirWayIn) {
  constexpr std::string_view kGraph = R"(
    input x: f16[4, 256]
    input w: i4[48, 256]
    input scales: f16[48, 8]
    weights = dequantize(w, scales, block=32, dtype=f16)
    output y = matmul(x, permute(weights, axes=[1, 0]), dtype=f32))";
  EXPECT_THAT(OnGpus().listing(kGraph), HasSubstr("of f16 by f16"));
  EXPECT_EQ(OnGpus{.trials = {{.integers_below = 16}}}.kernel_count(kGraph), 1);
}

TEST(SimtMatmul, ConvolvesInEitherLayout) {
  for (const std::string_view strides : {"", "strides=[1296, 1, 144, 16]"}) {
    const std::string graph = fmt::format(R"(
      input x: f16[2, 16, 9, 9] {}
      input w: f16[24, 16, 3, 3]
      output y = relu(conv(x, w, before=[1, 1])))",
                                          strides);
    EXPECT_THAT(OnGpus().listing(graph), HasSubstr("of f16 by f16"));
    EXPECT_EQ(OnGpus().kernel_count(graph), 1);
  }
}

TEST(SimtMatmul, ConvolvesWhatAScatterHasJustUpdated) {
  constexpr std::string_view kGraph = R"(
    input x: f32[2, 32, 16, 16]
    input w: f32[32, 32, 3, 3]
    i = arange(stop=2)
    first = set_index(abs(x), f32(2), i, axes=[3])
    a = conv(first, abs(w), before=[1])
    second = set_index(first, slice(a, axis=2, stop=2), i, axes=[2], combine=add)
    output a
    output second
    output b = conv(second, abs(w), before=[1]))";
  EXPECT_LE(OnGpus{.names = {"gfx942"}}.kernel_count(kGraph), 9);
  EXPECT_NO_THROW(std::ignore = explain(graph_of(kGraph), {.target = find_target("sm_90")}));
}

TEST(SimtMatmul, GathersAFactorOrAnAddend) {
  const OnGpus gpus{.trials = {{.integers_below = 100}}};
  for (const char* product : {"matmul(index(table, i), w)", "add(matmul(x, w), index(table, i))"}) {
    EXPECT_LE(gpus.kernel_count(fmt::format(R"(
      input table: f32[100, 64]
      input x: f32[70, 64]
      input w: f32[64, 64]
      input i: i64[70]
      output y = {})",
                                            product)),
              2)
        << product;
  }
}

TEST(SimtMatmul, SplitsALongDepthAmongIdleCores) {
  EXPECT_EQ(OnGpus{.cores = 16}.kernel_count(Matmul{.m = 8, .n = 16, .k = 3000}.graph()), 2);
}

TEST(SimtMatmul, RoundsFactorsOnlyAsTheModePermits) {
  const std::string graph = Matmul{"f32", "f32"}.graph();
  for (const auto& [mode, type, unit] : {std::tuple(FpmathMode::TF32, "f32", DType::F16),
                                         {FpmathMode::F16, "f16", DType::F16},
                                         {FpmathMode::BF16, "bf16", DType::BF16},
                                         {FpmathMode::Any, "bf16", DType::BF16}}) {
    // Each of 160 products of up to 4 is off by a unit at most, and their errors mostly cancel.
    const reference::Tolerance tolerance{.absolute = 40 * reference::epsilon(unit)};
    const OnGpus gpus{.modes = {mode}, .trials = {{.tolerances = {{"y", tolerance}}}}};
    EXPECT_THAT(gpus.listing(graph), HasSubstr(fmt::format("of {0} by {0} into", type)))
        << to_string(mode);
    EXPECT_EQ(gpus.kernel_count(graph), 1);
  }
  EXPECT_THAT(OnGpus().listing(graph), HasSubstr("multiply-adds"));
  // A mode narrows only f32, and tf32 holds both of these exactly.
  const OnGpus any{.modes = {FpmathMode::Any}};
  const std::string mixed =
      "input a: f16[20, 32]\ninput b: bf16[32, 24]\n"
      "output y = matmul(cast(a, dtype=f32), cast(b, dtype=f32))";
  EXPECT_THAT(any.listing(mixed), HasSubstr("of f32 by f32 into"));
  EXPECT_EQ(any.kernel_count(mixed), 1);
}

TEST(SimtMatmul, RoundsToTheNearestTf32) {
  const double just_below_one = 1 - 0x1p-20;
  const Trial trial{
      .inputs = {{"a", tensor_of(DType::F32, {8, 8}, std::vector(64, just_below_one))},
                 {"b", tensor_of(DType::F32, {8, 8}, std::vector(64, 1.0))}}};
  const OnGpus gpu{.names = {"sm_90"}, .modes = {FpmathMode::TF32}, .trials = {trial}};
  EXPECT_EQ(gpu.kernel_count(Matmul{"f32", "f32", "f32", 8, 8, 8}.graph()), 1);
}

std::string attention_of(std::string_view type, std::string_view queries, std::string_view keys,
                         std::string_view depth, std::string_view options = "") {
  return fmt::format(R"(
    size n hint=300
    input q: {0}[2, {1}, {3}]
    input k: {0}[2, {2}, {3}]
    input v: {0}[2, {2}, {3}]
    output y = attention(q, k, abs(v){4})
    input unused: u8[n])",
                     type, queries, keys, depth, options);
}

TEST(SimtAttention, KeepsItsWeightsInRegistersWhereTheLayoutsAgree) {
  const std::string graph = attention_of("bf16", "70", "150", "32", ", causal=1");
  for (const auto& [name, place] : {std::pair("sm_90", "registers"),
                                    {"gfx942", "registers"},
                                    {"gfx1201", "registers"},
                                    {"gfx1100", "shared memory"}}) {
    EXPECT_THAT(OnGpus{.names = {name}}.listing(graph),
                HasSubstr(fmt::format("of bf16 by bf16 into f32, with weights in {}", place)));
  }
  EXPECT_EQ(OnGpus{.names = kEachFamily}.kernel_count(graph), 1);
}

TEST(SimtAttention, TakesEachFloatAndOddDepths) {
  for (const auto& [type, depth] : {std::pair("f16", "40"), {"f32", "20"}, {"f64", "7"}}) {
    EXPECT_EQ(OnGpus().kernel_count(attention_of(type, "33", "70", depth)), 1) << type;
  }
}

TEST(SimtAttention, TakesSymbolicLengthsAndDepths) {
  EXPECT_EQ(OnGpus{.trials = with_sizes({0, 1, 140})}.kernel_count(
                attention_of("f16", "n", "n", "16", ", causal=1")),
            1);
  const std::string any_depth = attention_of("f16", "20", "70", "n", ", scale=0.1");
  EXPECT_THAT(OnGpus().listing(any_depth),
              AllOf(HasSubstr("attention:"), Not(HasSubstr("resident"))));
  EXPECT_EQ(OnGpus{.trials = with_sizes({0, 5, 70})}.kernel_count(any_depth), 1);
}

TEST(SimtAttention, StreamsItsGradientsAlsoWithDropout) {
  for (const char* options : {", causal=1", ", key, dropout=0.25"}) {
    // Factors of one sign, so that no sum cancels what rounding the weights has changed.
    const std::string graph = fmt::format(R"(
      input g: bf16[130, 16]
      input q: bf16[130, 16]
      input k: bf16[150, 16]
      input v: bf16[150, 16]
      input y: bf16[130, 16]
      input l: f32[130]
      input key: i64[]
      dq, dk, dv = attention_gradients(abs(g), abs(q), abs(k), abs(v), neg(abs(y)), add(abs(l), 8){})
      output dq
      output dk
      output dv)",
                                          options);
    EXPECT_THAT(OnGpus().listing(graph),
                HasSubstr("of bf16 by bf16 into f32, with weights in registers"));
    EXPECT_LE(OnGpus{.names = kEachFamily}.kernel_count(graph), 5) << options;
  }
}

TEST(SimtAttention, RoundsNoWeightsOfAnUnroundedResult) {
  constexpr std::string_view kGraph = R"(
    input q: bf16[20, 16]
    input k: bf16[16, 40]
    input v: bf16[40, 16]
    output y = matmul(softmax(matmul(q, k, dtype=f32)), cast(v, dtype=f32)))";
  EXPECT_THAT(OnGpus().listing(kGraph), AllOf(HasSubstr("attention:"), Not(HasSubstr("by bf16"))));
  EXPECT_EQ(OnGpus().kernel_count(kGraph), 1);
}

TEST(SimtAttention, SplitsTheKeysOfValuesWithAnyWidth) {
  constexpr std::string_view kGraph = R"(
    size n hint=8
    input q: f32[1, 16]
    input k: f32[1030, 16]
    input v: f32[1030, n]
    output y = attention(q, k, abs(v)))";
  const OnGpus gpus{.cores = 16, .trials = with_sizes({0, 8, 45})};
  EXPECT_THAT(gpus.listing(kGraph), HasSubstr("attention:"));
  EXPECT_EQ(gpus.kernel_count(kGraph), 2);
}

TEST(SimtAttention, SplitsTheKeysOfFewQueries) {
  const std::string graph = attention_of("bf16", "3", "4 * n", "16");
  const OnGpus gpus{.cores = 16, .trials = with_sizes({0, 1, 333})};
  EXPECT_THAT(gpus.listing(graph), HasSubstr("with weights in registers"));
  EXPECT_EQ(gpus.kernel_count(graph), 2);
  EXPECT_EQ(OnGpus{.cores = 16}.kernel_count(attention_of("f32", "40", "700", "8", ", causal=1")),
            2);
}

}  // namespace
}  // namespace frit::impl::testing
