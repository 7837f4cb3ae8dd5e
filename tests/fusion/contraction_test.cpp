// What fuses with a contraction, and what is computed only once.
#include <gmock/gmock.h>

#include <cmath>

#include "compiler/compile.hpp"
#include "device/cpu/cpu_device.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/engines.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "runtime/executable.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string kernels_of(std::string_view statements, const CompileOptions& options = {}) {
  return emit_listing(graph_of(statements), options, Listing::Kernel);
}

TEST(Contraction, TakesItsPrologueAndItsEpilogue) {
  EXPECT_EQ(checked_kernel_count(R"(
    size m hint=40
    input x: bf16[m, 50]
    input w: i8[70, 50]
    input scale: f32[70]
    input bias: f32[70]
    input residual: f32[m, 70]
    weights = permute(dequantize(w, scale, axis=0), axes=[1, 0])
    output y = add(gelu(matmul(x, weights, bias, dtype=f32)), residual))",
                                 {{.sizes = {{"m", 0}}}, {.sizes = {{"m", 1}}}, {}}),
            1);
}

TEST(Contraction, MergesWithThoseThatShareAFactor) {
  constexpr std::string_view kInputs = R"(
    input x: f32[20, 30]
    input a: f32[30, 40]
    input b: f32[30, 40]
    input c: f32[30, 40]
  )";
  EXPECT_EQ(checked_kernel_count(std::string(kInputs) + R"(
    output q = matmul(x, a)
    output k = relu(matmul(x, b))
    output v = matmul(x, c))"),
            1);
  EXPECT_EQ(checked_kernel_count(std::string(kInputs) + R"(
    output y = mul(relu(matmul(x, a)), matmul(x, b)))"),
            1);
}

TEST(Contraction, LeavesAnActivationWithTheProductBeforeIt) {
  const Explanation explanation = explain(graph_of(R"(
    input x: f32[20, 30]
    input a: f32[30, 40]
    input b: f32[40, 10]
    output y = layer_norm(matmul(relu(matmul(x, a)), b)))"),
                                          {});
  ASSERT_EQ(explanation.kernels.size(), 3);
  EXPECT_THAT(explanation.kernels[0].ops, ::testing::Contains("y.relu"));
  EXPECT_THAT(explanation.refusals[0].reason,
              HasSubstr("a contraction reads each of its elements"));
}

TEST(Contraction, IsSplitAmongThreadsIfItHasFewResults) {
  EXPECT_EQ(checked_kernel_count(R"(
    input a: i32[3, 150001]
    input b: i32[150001]
    output y = neg(matmul(a, b)))"),
            2);
}

TEST(Contraction, ReadsAShortFactorBeforeItIsUpdated) {
  EXPECT_EQ(checked_kernel_count(R"(
    input x: f32[40, 5] strides=[1, 40]
    input w: f32[5]
    output y = matmul(x, w)
    output next = neg(x) reuses=x)"),
            1);
}

TEST(Contraction, KeepsConvolutionsChannelsLast) {
  constexpr std::string_view kNetwork = R"(
    input x: f32[1, 3, 12, 12]
    input first: f32[16, 3, 3, 3]
    input second: f32[16, 16, 3, 3]
    pooled = max_pool(relu(conv(x, first, before=1)), size=[3, 3], stride=2, before=1)
    output y = conv(pooled, second))";
  EXPECT_EQ(checked_kernel_count(kNetwork), 3);
  // The pooling reads a pixel's 16 channels side by side, and writes them so.
  EXPECT_THAT(kernels_of(kNetwork), HasSubstr("to buffer1[96*i0 + 16*i1 + i2]"));
}

constexpr std::string_view kHeads = R"(
  size queries hint=70
  size keys hint=200
  input q: f32[2, queries, 8]
  input k: f32[2, keys, 8]
  input v: f32[2, keys, 12]
  scores = matmul(q, permute(k, axes=[0, 2, 1]))
)";

std::vector<Trial> lengths() {
  return {{}, {.sizes = {{"queries", 1}, {"keys", 0}}}, {.sizes = {{"queries", 3}, {"keys", 97}}}};
}

TEST(Attention, StreamsInEverySpelling) {
  for (
      const std::string_view result : {
          "output y = attention(q, k, v, causal=1, soft_cap=3)",
          "output y = matmul(softmax(scores), v)",
          "output y = matmul(softmax(scores, masked=1), v)",
          R"(e = exp(sub(scores, amax(scores, axes=[2], keepdims=1)))
              output y = matmul(div(e, sum(e, axes=[2], keepdims=1)), v))",
          R"(e = exp(sub(scores, amax(scores, axes=[2], keepdims=1)))
              output y = div(matmul(e, v), add(sum(e, axes=[2], keepdims=1), 1e-9)))",
          R"(e = exp(mul(scores, 0.25))
              output y = div(matmul(e, v), add(sum(e, axes=[2], keepdims=1), 1e-9)))",
          "output y = matmul(exp(log_softmax(scores)), v)",
          "output y = matmul(exp(sub(scores, logsumexp(scores, axes=[2], keepdims=1))), v)",
          "output y = matmul(permute(v, axes=[0, 2, 1]), permute(softmax(scores), axes=[0, 2, 1]))",
          R"(rows = reshape(softmax(reshape(scores, shape=[1, 2, queries, keys])), shape=[2, queries, keys])
              output y = matmul(rows, v))",
          // With dropout.
          R"(input kept: bool[2, queries, keys]
              output y = matmul(mul(softmax(scores), mul(cast(kept, dtype=f32), 1.25)), v))",
          // With a sink for each head, in two ways.
          R"(input sinks: f32[2, 1, 1]
              all = concat(scores, broadcast(sinks, shape=[2, queries, 1]), axis=2)
              weights = softmax(sub(all, amax(all, axes=[2], keepdims=1)))
              output y = matmul(slice(weights, axis=2, stop=keys), v))",
          R"(input sinks: f32[2, 1, 1]
              m = max(amax(scores, axes=[2], keepdims=1), sinks)
              e = exp(sub(scores, m))
              output y = matmul(div(e, add(sum(e, axes=[2], keepdims=1), exp(sub(sinks, m)))), v))",
      }) {
    const std::string graph = std::string(kHeads) + std::string(result);
    EXPECT_EQ(checked_kernel_count(graph, lengths()), 1) << result;
    EXPECT_THAT(kernels_of(graph), HasSubstr("streamed")) << result;
  }
}

TEST(Attention, GetsAComputedBiasWithItsKeysSideBySide) {
  const std::string graph = std::string(kHeads) + R"(
    input distances: f32[queries, keys, 5]
    input mixture: f32[2, 5]
    spread = reshape(distances, shape=[queries, keys, 1, 5])
    bias = permute(logsumexp(mul(spread, mixture), axes=[3]), axes=[2, 0, 1])
    output y = matmul(softmax(add(scores, bias)), v)
    output z = matmul(softmax(sub(scores, bias)), v))";
  EXPECT_EQ(checked_kernel_count(graph, lengths()),
            tested_device().target().gpu ? 8 : 3);  // A GPU splits so little work.
  EXPECT_THAT(kernels_of(graph), HasSubstr("[2*keys*i0 + keys*i1 + i2]"));
}

TEST(Attention, StillGivesWeightsThatAreAskedFor) {
  const std::string graph = std::string(kHeads) + R"(
    weights = softmax(scores)
    output w = weights
    output y = matmul(weights, v))";
  EXPECT_EQ(checked_kernel_count(graph, lengths()), 3);
  EXPECT_THAT(kernels_of(graph), Not(HasSubstr("streamed")));
}

TEST(Attention, LeavesALinearLayerAfterASoftmaxAlone) {
  const CompileOptions frozen{.frozen_inputs = {1}};
  const auto with_values = [](std::string_view shape) {
    return fmt::format(R"(
      input scores: f32[2, 20, 96]
      input v: f32[{}]
      output y = matmul(softmax(scores), v))",
                       shape);
  };
  const bool streams_anyway = !tested_gpus({}).empty();
  const std::string layer = with_values("96, 48");
  EXPECT_EQ(checked_kernel_count(graph_of(layer), {Trial{}}, {frozen}), streams_anyway ? 1 : 2);
  EXPECT_THAT(kernels_of(layer, frozen), Not(HasSubstr("streamed")));

  // These are attention: the values change, belong to heads, or have far more keys than columns.
  EXPECT_THAT(kernels_of(layer), HasSubstr("streamed"));
  EXPECT_THAT(kernels_of(with_values("2, 96, 48"), frozen), HasSubstr("streamed"));
  EXPECT_THAT(kernels_of(with_values("96, 8"), frozen), HasSubstr("streamed"));
}

TEST(Attention, GivesItsStatisticsWhereverTheyAreAskedFor) {
  const std::string statistics =
      "m = amax(scores, axes=[2])\noutput first = logsumexp(scores, axes=[2])\n";
  const std::string product = "output y = matmul(softmax(scores), abs(v))\n";
  for (const std::string& body : {statistics + product, product + statistics}) {
    const std::string graph = std::string(kHeads) + body + "output maxima = m";
    EXPECT_EQ(checked_kernel_count(graph, lengths()), 1) << body;
    EXPECT_THAT(kernels_of(graph), HasSubstr("streamed")) << body;
  }
}

TEST(Attention, AMaskOnTheWeightsClearsAHiddenRowsNans) {
  const Trial trial{.inputs = {{"seen", tensor_of(DType::Bool, {3, 2}, {1, 0, 0, 0, 1, 1})}}};
  EXPECT_EQ(checked_kernel_count(R"(
    input scores: f32[3, 2]
    input seen: bool[3, 2]
    input v: f32[2, 5]
    output y = matmul(select(seen, softmax(select(seen, scores, -inf)), 0), v))",
                                 {trial}),
            2);  // One finds the rows of which the mask keeps nothing.
}

TEST(Attention, AMaskOnTheWeightsHidesTheirInfiniteFactors) {
  const Trial trial{.inputs = {{"seen", tensor_of(DType::Bool, {2, 2}, {1, 0, 1, 1})},
                               {"decay", tensor_of(DType::F32, {2, 2}, {1, INFINITY, 0.5, 1})}}};
  EXPECT_EQ(checked_kernel_count(R"(
    input scores: f32[2, 2]
    input decay: f32[2, 2]
    input seen: bool[2, 2]
    input v: f32[2, 5]
    output y = matmul(select(seen, mul(softmax(scores), decay), 0), v))",
                                 {trial}),
            2);
}

TEST(Attention, AMaskOnARowHidesNoNanThatComesAfterIt) {
  const Trial trial{.inputs = {{"seen", tensor_of(DType::Bool, {2, 1}, {0, 1})},
                               {"gain", tensor_of(DType::F32, {2, 1}, {NAN, 2})}}};
  EXPECT_EQ(checked_kernel_count(R"(
    input scores: f32[2, 3]
    input gain: f32[2, 1]
    input seen: bool[2, 1]
    input v: f32[3, 5]
    output y = matmul(mul(select(seen, softmax(scores), 0), gain), v))",
                                 {trial}),
            1);
}

TEST(Attention, OverflowsOnlyWhereUnshiftedWeightsDo) {
  for (const auto& [type, score] : {std::pair{DType::F32, 86.0}, {DType::F64, 100.0}}) {
    const Trial trial{.inputs = {{"scores", tensor_of(type, {2, 2}, {score, score - 1, 0, score})},
                                 {"v", tensor_of(DType::F32, {2, 2}, {100, 200, 300, 400})}}};
    const std::string graph = fmt::format(R"(
      input scores: {}[2, 2]
      input v: f32[2, 2]
      e = exp(scores)
      output y = matmul(cast(div(e, sum(e, axes=[-1], keepdims=true)), dtype=f32), v))",
                                          type);
    EXPECT_EQ(checked_kernel_count(graph, {trial}), 1) << graph;
  }
}

TEST(Attention, TakesKeysThatAreAllAlike) {
  EXPECT_EQ(checked_kernel_count(R"(
    input q: f32[20, 8]
    input k: f32[24, 8] strides=[0, 1]
    input v: f32[24, 5]
    output y = attention(q, k, v))"),
            tested_device().target().gpu ? 4 : 1);  // It does not stream.
}

TEST(Attention, SkipsOnlyBlocksThatCannotCount) {
  // The rows are hidden altogether, at first, at last, and by a mask that is only very negative.
  constexpr int64_t kKeys = 1100;
  std::vector<double> mask;
  for (const auto& [hidden, from, to] : {std::tuple(-INFINITY, 0, 1100),
                                         {-INFINITY, 0, 700},
                                         {-INFINITY, 50, 1100},
                                         {-3e38F, 0, 1100},
                                         {-3e38F, 0, 1000}}) {
    for (int key = 0; key < kKeys; ++key) mask.push_back(key >= from && key < to ? hidden : 0);
  }
  const Trial trial{.inputs = {{"mask", tensor_of(DType::F32, {5, 1, kKeys}, mask)}}};
  for (const std::string_view queries : {"1", "20"}) {
    for (const int masked : {0, 1}) {
      EXPECT_EQ(
          checked_kernel_count(fmt::format(R"(
        input q: f32[5, {}, 4]
        input k: f32[5, 4, 1100]
        input v: f32[5, 1100, 4]
        input mask: f32[5, 1, 1100]
        output y = matmul(softmax(add(matmul(q, k), mask), masked={}), abs(v)))",
                                           queries, masked),
                               {trial}),
          tested_device().target().gpu && queries == "20" ? 2 : 1);  // A GPU splits so much work.
    }
  }
}

TEST(Attention, NeedsNoMoreMemoryForLongerSequences) {
  const Executable executable(compile(graph_of(R"(
    size n
    input q: f32[12, n, 64]
    input k: f32[12, n, 64]
    input v: f32[12, n, 64]
    output y = matmul(softmax(matmul(q, permute(k, axes=[0, 2, 1]))), v))"),
                                      {}),
                              cpu_device());
  const auto workspace = [&](int64_t length) {
    return executable.workspace_size({&length, 1}, {});
  };
  EXPECT_TRUE(executable.program().temporaries.empty());
  EXPECT_LE(workspace(10'240), 10 * workspace(1'024));
  EXPECT_LT(executable.program().launches.at(0).scratch_bytes.bounds().max, 256 << 10);
}

TEST(Attention, ReadsNoValuesThatRepeatAlongAnEmptyAxis) {
  checked_kernel_count(R"(
    size n hint=16
    input q: f32[20, 8]
    input k: f32[30, 8]
    input v: f32[30, n] strides=[1, 0]
    output y = attention(q, k, abs(v)))",
                       {{.sizes = {{"n", 0}}}, {.sizes = {{"n", 3}}}});
}

TEST(Attention, StoresNoScoresForItsGradients) {
  for (const std::string_view causal : {"0", "1"}) {
    const Graph graph = graph_of(fmt::format(R"(
      size n hint=130
      input g: f32[2, n, 5]
      input q: f32[2, n, 6]
      input k: f32[2, 150, 6]
      input v: f32[2, 150, 5]
      input y: f32[2, n, 5]
      input logsumexp: f32[2, n]
      dq, dk, dv = attention_gradients(g, q, k, v, y, add(abs(logsumexp), 8), causal={})
      output by_query = dq
      output by_key = dk
      output by_value = dv)",
                                             causal));
    const int kernels =
        checked_kernel_count(graph, {{}, {.sizes = {{"n", 0}}}, {.sizes = {{"n", 3}}}});
    // The first takes a mean for each query. On a GPU each gradient has a kernel of its own.
    EXPECT_EQ(kernels, tested_device().target().gpu ? 4 : 3);
    for (const Expr& bytes : compile(graph, {}).temporaries) EXPECT_LT(estimate(bytes), 130 * 150);
  }
}

constexpr std::string_view kNormalisedConvolution = R"(
  input x: f32[1, 16, 6, 6]
  input w: f32[64, 16, 3, 3]
  input mean: f32[64]
  input variance: f32[64]
  output y = batch_norm(conv(x, w), mean, exp(variance)))";

TEST(Freezing, FoldsConstantsAndPacksWeightsOnce) {
  const Graph graph = graph_of(kNormalisedConvolution);
  const CompileOptions frozen{.frozen_inputs = {1, 2, 3}};
  EXPECT_EQ(checked_kernel_count(graph, {Trial{}}, {frozen}), 1);
  const Program program = compile(graph, frozen);
  for (const BufferRef& buffer : program.launches.at(0).buffers) {
    EXPECT_TRUE(buffer.kind != BufferRef::Kind::Input || buffer.position == 0);
  }
}

TEST(Freezing, LooksUpATableOfRelativePositionsOnce) {
  const Graph graph = graph_of(R"(
    input q: f32[4, 2, 32, 8]
    input k: f32[4, 2, 8, 32]
    input v: f32[4, 2, 32, 8]
    input table: f32[63, 2]
    input distances: i32[32, 32]
    bias = permute(index(table, distances), axes=[2, 0, 1])
    output y = matmul(softmax(add(matmul(q, k), bias)), v))");
  const CompileOptions frozen{.frozen_inputs = {3, 4}};
  EXPECT_EQ(checked_kernel_count(graph, {{.integers_below = 63}}, {frozen}), 1);
  EXPECT_TRUE(compile(graph, frozen).launches.at(0).checks.empty());
}

TEST(Freezing, DropsAConstantOnceItIsPacked) {
  Graph graph = graph_of("input x: f32[8, 128]");
  constexpr int64_t kColumns = 384;  // Whole register tiles on every CPU, so nothing is padded.
  constexpr int64_t kBytes = 128 * kColumns * 2;
  const NodeId weights =
      graph.constant({DType::BF16, {kColumns, 128}}, std::vector<std::byte>(kBytes));
  graph.add_output("y", graph.add(prim::Contract{0, 1},
                                  {graph.inputs()[0].node, graph.cast(weights, DType::F32)}));
  const Executable executable(compile(graph, {}), cpu_device());
  EXPECT_TRUE(executable.program().constants.empty());
  EXPECT_EQ(executable.held_bytes(), kBytes);
}

TEST(Freezing, CompilesEqualLayersOnce) {
  std::string layers = "input x0: f32[16, 64]\n";
  CompileOptions options;
  for (int layer = 1; layer <= 12; ++layer) {
    layers +=
        fmt::format("input w{0}: f32[64, 64]\nx{0} = tanh(matmul(x{1}, w{0}))\n", layer, layer - 1);
    options.frozen_inputs.push_back(layer);
  }
  const Program program = compile(graph_of(layers + "output y = x12"), options);
  EXPECT_EQ(program.launches.size(), 12);
  EXPECT_EQ(program.kernels.size(), 1);
  EXPECT_EQ(program.preparation->kernels.size(), 1);
}

TEST(Freezing, RefusesInputsThatChange) {
  const auto refusal = [](std::string_view statements) {
    return error_message([&] { (void)compile(graph_of(statements), {.frozen_inputs = {0}}); });
  };
  EXPECT_THAT(refusal("size n\ninput w: f32[n]\noutput y = neg(w)"),
              HasSubstr("input 'w' cannot be frozen: its shape [n]"));
  EXPECT_THAT(refusal("input w: f32[3]\noutput y = neg(w) reuses=w"),
              HasSubstr("input 'w' cannot be frozen: an output is written into it"));
}

TEST(Contraction, StoresAGatedActivationOnceAndScalesItInTheNextProduct) {
  const Graph graph = graph_of(R"(
    input x: f32[2, 24, 20, 20]
    input expand: f32[48, 24, 1, 1]
    input excite: f32[48, 48, 1, 1]
    input project: f32[24, 48, 1, 1]
    wide = silu(conv(x, expand))
    gate = sigmoid(conv(mean(wide, axes=[2, 3], keepdims=true), excite))
    output y = conv(mul(wide, gate), project))");
  EXPECT_EQ(checked_kernel_count(graph, {{.tolerances = {{"y", {.absolute = 1e-2}}}}}), 4);
  const Explanation explanation = explain(graph, {});
  EXPECT_EQ(explanation.kernels.front().ops.back(), "wide");
  EXPECT_EQ(explanation.kernels.back().ops.front(), "y.mul");
}

}  // namespace
}  // namespace frit::impl::testing
