// What fuses and what does not. Every graph is also run and compared with the reference.
#include <gmock/gmock.h>

#include "compiler/compile.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Case {
  std::string name;
  int kernels = 0;
  std::string statements;
};

// clang-format off
const std::vector<Case> kCases{
  {"PointwiseWithBroadcasts", 1, R"(
    input x: f32[19, 67]
    input bias: f32[67]
    input scale: f32[19, 1]
    output y = gelu(mul(add(x, bias), scale)))"},
  {"CheapCastOfABroadcastWeight", 1, R"(
    size rows hint=1000
    input x: f32[rows, 300]
    input weight: bf16[300]
    output y = mul(x, cast(weight, dtype=f32)))"},
  {"ViewsOnBothSides", 1, R"(
    input x: f32[6, 35]
    t = permute(reshape(exp(x), shape=[6, 5, 7]), axes=[2, 0, 1])
    output y = reshape(neg(flip(t, axes=[0])), shape=[42, 5]))"},
  {"ConcatInsideAFormula", 1, R"(
    input x: f32[3, 9, 64]
    input c: f32[9, 64]
    low, high = split(x, axis=2, sizes=[32, 32])
    output y = add(x, mul(concat(neg(high), low, axis=2), c)))"},
  {"StencilOverPads", 1, R"(
    input x: f32[21, 37]
    left = pad(x, before=[0, 1], after=[0, -1])
    down = pad(x, before=[-1, 0], after=[1, 0])
    output y = sub(add(left, down), x))"},
  {"EmbeddingThenNorm", 1, R"(
    input table: f32[3, 100]
    input ids: i64[7]
    output y = layer_norm(index(table, ids)))"},
  {"SoftmaxAlongRows", 1, R"(
    input x: f32[13, 131]
    output y = softmax(mul(x, 0.125), axis=1))"},
  {"SoftmaxAlongAMiddleAxis", 1, R"(
    input x: f32[3, 29, 70]
    output y = softmax(x, axis=1))"},
  {"SoftmaxOfShortRows", 1, R"(
    input x: f32[5000, 3]
    output y = softmax(x, axis=1))"},
  {"NormWithItsStatisticsAndItsInput", 1, R"(
    input x: f32[4, 11, 96]
    input r: f32[4, 11, 96]
    h = add(x, r)
    y, mean, rstd = layer_norm(reshape(h, shape=[44, 96]), statistics=1)
    output h
    output y
    output mean
    output rstd)"},
  {"GroupNormSplitsAnAxis", 1, R"(
    input x: f32[2, 12, 5, 7]
    input w: f32[12]
    output y = silu(group_norm(x, w, groups=3)))"},
  {"GatherFromARowThatIsNeverStored", 1, R"(
    input logits: f32[9, 300]
    input target: i64[9, 1]
    output loss = neg(gather(log_softmax(logits, axis=1), target, axis=1)))"},
  {"ShortReductionInsideALongOne", 1, R"(
    input a: f32[70, 1, 3]
    input b: f32[1, 90, 3]
    d = sub(a, b)
    output y = sqrt(amin(sum(mul(d, d), axes=[2]), axes=[1])))"},
  {"SeveralOutputs", 1, R"(
    input g: f32[500]
    input m: f32[500]
    input v: f32[500]
    m2 = add(mul(m, 0.9), g)
    v2 = add(abs(v), mul(g, g))
    output step = div(m2, sqrt(v2))
    output m2
    output v2)"},
  {"SiblingsOfDifferentShapes", 1, R"(
    input x: f32[17, 50]
    output twice = mul(x, 2)
    output largest = amax(x, axes=[1])
    output spread = var(x, axes=[1]))"},
  {"SiblingsSeenThroughAReshape", 1, R"(
    input x: f32[6, 8, 10]
    output a = exp(reshape(x, shape=[48, 10]))
    output b = neg(x))"},
  {"SiblingsAlongOtherAxesStayApart", 2, R"(
    input x: f32[40, 40]
    output rows = sum(x, axes=[1])
    output columns = sum(x, axes=[0]))"},
  {"UnrelatedWorkStaysApart", 2, R"(
    input a: f32[40]
    input b: f32[40]
    output c = exp(a)
    output d = exp(b))"},
  {"LongSiblingsShareBothPhases", 2, R"(
    input x: f32[3000, 70]
    output mean = mean(x, axes=[0])
    output spread = var(x, axes=[0])
    output first = argmax(x, axes=[0])
    output copy = neg(x))"},
  {"LongColumnsAreSplitWhateverTheirAxisNumber", 2, R"(
    input x: f32[8, 20000] strides=[1, 8]
    output y = sum(x, axes=[1]))"},
  {"LongTotalThenItsConsumer", 3, R"(
    input x: f32[300007]
    output y = sub(x, amax(x)))"},
  {"ScatterFusesItsBaseAndItsUpdates", 2, R"(
    input x: f32[3, 40]
    input u: f32[8, 40]
    input ids: i64[8]
    output y = set_index(neg(x), abs(u), ids, combine=add))"},
  {"ScatterInPlaceCopiesNothing", 1, R"(
    input cache: f32[3, 40]
    input row: f32[1, 40]
    input at: i64[1]
    output updated = set_index(cache, row, at) reuses=cache)"},
  {"ScattersInARowShareTheirMemory", 4, R"(
    input cache: f32[3, 40]
    input row: f32[1, 40]
    input at: i64[1]
    input then: i64[1]
    once = set_index(cache, row, at)
    output total = amax(once)
    output updated = set_index(set_index(once, neg(row), then), abs(row), at) reuses=cache)"},
  {"ScatterWhoseBaseIsReadLaterCopiesIt", 4, R"(
    input cache: f32[3, 40]
    input row: f32[1, 40]
    input at: i64[1]
    new = set_index(cache, row, at)
    output change = sub(new, cache)
    output updated = new reuses=cache)"},
  {"ScatterOfItsOwnRowsStoresOnlyThose", 2, R"(
    input table: f32[3, 40]
    input at: i64[5]
    output updated = set_index(table, neg(index(table, at)), at) reuses=table)"},
  {"UpdateInPlace", 1, R"(
    input x: f32[9, 50]
    output y = softmax(x) reuses=x)"},
  {"UpdateThatReadsOtherElements", 2, R"(
    input x: f32[77]
    output y = sub(x, flip(x, axes=[0])) reuses=x)"},
  {"InputsThatSwap", 3, R"(
    input a: i32[33]
    input b: i32[33]
    output new_a = b reuses=a
    output new_b = a reuses=b)"},
  {"EmptyOutput", 0, R"(
    input x: f32[0, 5]
    output y = softmax(x))"},
};
// clang-format on

class Fusion : public ::testing::TestWithParam<Case> {};

TEST_P(Fusion, GivesTheExpectedKernels) {
  EXPECT_EQ(checked_kernel_count(GetParam().statements), GetParam().kernels);
}

INSTANTIATE_TEST_SUITE_P(Graphs, Fusion, ::testing::ValuesIn(kCases),
                         [](const auto& named) { return named.param.name; });

TEST(SymbolicFusion, OneKernelServesEverySize) {
  const std::vector<Trial> trials{{.sizes = {{"b", 2}, {"s", 7}, {"h", 131}}},
                                  {.sizes = {{"b", 1}, {"s", 1}, {"h", 1}}},
                                  {.sizes = {{"b", 3}, {"s", 0}, {"h", 16}}},
                                  {.sizes = {{"b", 1}, {"s", 2}, {"h", 20011}}}};
  EXPECT_EQ(checked_kernel_count(R"(
    size b hint=8
    size s hint=128
    size h hint=768
    input x: f32[b, s, h]
    output y = reshape(softmax(reshape(x, shape=[b*s, h])), shape=[b, s, h]))",
                                 trials),
            1);
}

TEST(SymbolicFusion, AChainOfSlicesStaysSimple) {
  std::string chain = "size n\ninput t0: f32[n]\n";
  for (int link = 1; link <= 20; ++link) {
    chain += fmt::format("t{} = slice(t{}, axis=0, start=1, stop=-1)\n", link, link - 1);
  }
  EXPECT_EQ(
      checked_kernel_count(chain + "output t20", {{.sizes = {{"n", 90}}}, {.sizes = {{"n", 7}}}}),
      1);
}

std::vector<std::string> reasons(std::string_view statements) {
  std::vector<std::string> found;
  for (const Explanation::Refusal& refusal : explain(graph_of(statements), {}).refusals) {
    found.push_back(refusal.op + ": " + refusal.reason);
  }
  return found;
}

TEST(SymbolicFusion, AReshapeTradesSizesThatAreFormulasOfEachOther) {
  EXPECT_EQ(checked_kernel_count(R"(
    size n
    input x: f32[n, n + 1]
    output y = neg(reshape(x, shape=[n + 1, n])))",
                                 {{.sizes = {{"n", 5}}}, {.sizes = {{"n", 0}}}}),
            1);
}

TEST(Refusals, NameTheOpAndTheReason) {
  EXPECT_THAT(reasons(R"(
    input x: f32[500, 500]
    total = sum(x, axes=[0])
    output y = softmax(mul(x, total), axis=1))"),
              ElementsAre("total: its consumer's kernel is parallel along other axes"));
  EXPECT_THAT(reasons(R"(
    input x: f32[1000, 1000]
    wave = sin(x)
    output y = add(wave, permute(wave, axes=[1, 0])))"),
              ElementsAre(HasSubstr("wave: its elements are used several times")));
  EXPECT_THAT(reasons(R"(
    input x: f32[1000000]
    total = sum(x)
    output total)"),
              ElementsAre(HasSubstr("total: it has too few rows to share among threads")));
}

TEST(Limits, ALongChainOfGathersStillFuses) {
  std::string chain = "input g0: f32[3, 3]\ninput i: i64[3, 3]\ninput j: i64[3, 3]\n";
  for (int link = 1; link <= 40; ++link) {
    chain += fmt::format("g{} = index(g{}, i, j, negative=error)\n", link, link - 1);
  }
  EXPECT_LE(explain(graph_of(chain + "output g40"), {}).kernels.size(), 3);
}

TEST(Limits, ALongChainBecomesKernelsOfBoundedSizeThatCompileOnce) {
  Graph graph;
  const NodeId step = graph.add_input("step", {DType::I32, {50}});
  NodeId value = graph.add_input("x", {DType::I32, {50}});
  for (int link = 0; link < 4000; ++link) {
    value = graph.map(link % 2 == 0 ? Op::Add : Op::Xor, {value, step});
  }
  graph.add_output("y", value);
  EXPECT_EQ(checked_kernel_count(graph), 10);
  EXPECT_LE(compile(graph, {}).kernels.size(), 2);
}

TEST(Fusion, SubtractsAMaximumThatLacksItsAxis) {
  EXPECT_EQ(checked_kernel_count(R"(
    input x: f32[40]
    input y: f32[]
    output z = unsqueeze(sub(y, amax(x, axes=[0])), axes=[0]))"),
            1);
}

TEST(Fusion, JoinsVeryManyPartsInATree) {
  std::string parts;
  for (int part = 0; part < 300; ++part) parts += part % 7 == 0 ? "y, " : "x, ";
  EXPECT_EQ(checked_kernel_count(fmt::format(R"(
    input x: f32[2, 3]
    input y: f32[2, 1]
    output z = concat({}axis=1))",
                                             parts)),
            4);
}

TEST(Fusion, JoinsFewerPartsAtOnceIfEachHasASymbolOfItsOwn) {
  std::string text;
  std::string parts;
  Trial trial;
  for (int part = 0; part < 60; ++part) {
    text += fmt::format("size n{0}\ninput x{0}: f32[n{0}, 2]\n", part);
    parts += fmt::format("x{}, ", part);
    trial.sizes[fmt::format("n{}", part)] = part % 4;
  }
  text += fmt::format("output z = concat({}axis=0)", parts);
  EXPECT_EQ(checked_kernel_count(graph_of(text), {trial}), 4);
}

}  // namespace
}  // namespace frit::impl::testing
