// Kernels that have too few rows for the cores, cut into phases.
#include <gmock/gmock.h>

#include "helpers/check_graph.hpp"
#include "helpers/engines.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

CompileOptions on_cores(int cores) {
  CompileOptions options;
  options.target.tuning.cores = cores;
  return options;
}

/// At the graph's hints.
std::vector<double> task_counts(std::string_view statements, int cores) {
  std::vector<double> counts;
  for (const Launch& launch : compile(graph_of(statements), on_cores(cores)).launches) {
    counts.push_back(estimate(launch.tasks));
  }
  return counts;
}

/// Checks a graph along a row of `n`, which is split for 200 and run at other lengths too.
int kernels_when_split(std::string_view statements, int64_t least = 0,
                       const std::vector<int>& frozen = {}) {
  std::vector<Trial> trials;
  for (const int64_t length : {least, least + 1, least + 37, int64_t{200}, int64_t{1031}}) {
    trials.push_back({.sizes = {{"n", length}}, .integers_below = 40});
  }
  std::vector<CompileOptions> options;
  for (Target target : targets_of_each_width()) {
    target.tuning = splitting_eagerly(target.tuning);
    options.push_back({.target = target, .frozen_inputs = frozen});
  }
  return checked_kernel_count(
      graph_of(fmt::format("size n min={} hint=200\n{}", least, statements)), trials, options);
}

TEST(Split, EveryKindOfLongRowGivesEachCoreATask) {
  for (const std::string_view graph : {
           "input x: f32[4000000]\noutput y = sum(x, axes=[0])",
           "input x: f32[20000, 200]\noutput y = sum(x, axes=[0])",
           "input x: f32[1, 2000000]\noutput y = softmax(x)",
           "input q: f32[4, 1, 64]\ninput k: f32[4, 8192, 64]\noutput y = attention(q, k, k)",
           "input a: f32[64, 100000]\ninput b: f32[100000, 64]\noutput y = matmul(a, b)",
           "size n hint=4000000\ninput x: i64[n]\noutput y = cumsum(x, axis=0)",
           "input x: f32[1000000]\nvalues, positions = sort(x)\noutput values",
           "input x: f32[1000000]\nvalues, positions = top_k(x, k=10)\noutput values",
       }) {
    EXPECT_GE(task_counts(graph, 128).front(), 120) << graph;
  }
}

TEST(Split, LeavesRowsWholeWhereTheCoresAreBusy) {
  for (const std::string_view graph : {
           "input x: f32[200, 200000]\noutput y = softmax(x)",
           "input x: f32[2, 1000000]\noutput y = cumsum(x, axis=1)",
           "input q: f32[4, 1, 64]\ninput k: f32[4, 8192, 64]\noutput y = attention(q, k, k)",
           "input a: f32[1, 8192]\ninput b: f32[8192, 768]\noutput y = matmul(a, b)",
       }) {
    EXPECT_EQ(task_counts(graph, 2).size(), 1) << graph;
  }
}

TEST(Split, RegroupsNoScanThatWouldRoundOtherwise) {
  EXPECT_EQ(task_counts("input x: f64[4000000]\noutput y = cumsum(x, axis=0)", 128).size(), 1);
  EXPECT_EQ(task_counts("input x: f32[4000000]\noutput y = cumprod(x, axis=0)", 128).size(), 1);
}

TEST(Split, MergesTheStatesOfReductions) {
  EXPECT_EQ(kernels_when_split(R"(
    input x: f32[2, n]
    output total = sum(abs(x), axes=[1])
    output where = argmax(x, axes=[1])
    output spread = var(x, axes=[1]))",
                               /*least=*/2),
            2);
}

TEST(Split, SeparatesStagesThatNeedEachOther) {
  EXPECT_EQ(kernels_when_split("input x: f32[2, n]\noutput y = logsumexp(x, axes=[1])"), 4);
  EXPECT_EQ(kernels_when_split("input x: f32[2, n]\noutput y = softmax(x) reuses=x"), 5);
}

TEST(Split, CutsTheDepthOfAProduct) {
  EXPECT_EQ(kernels_when_split(R"(
    input a: f32[21, n]
    input b: f32[n, 40]
    output y = relu(matmul(abs(a), abs(b))))"),
            2);
  EXPECT_EQ(kernels_when_split(R"(
    input a: i8[n, 210]
    input b: i8[210, 40]
    output y = matmul(a, b, dtype=i32))",
                               /*least=*/0, /*frozen=*/{1}),
            2);
}

TEST(Split, KeepsToTheChunksOfStaticRows) {
  // The whole row fills register tiles evenly, or is short enough to unroll. A chunk is neither.
  EXPECT_EQ(kernels_when_split(R"(
    input q: f32[n, 2]
    input k: f32[48, 2]
    input v: f32[48, 4]
    output y = attention(q, k, abs(v)))"),
            2);
  EXPECT_EQ(kernels_when_split(R"(
    input a: f32[31, 16] strides=[1, 31]
    input b: f32[16]
    input unused: f32[n]
    output y = matmul(abs(a), abs(b)))"),
            2);
}

TEST(Split, CutsTheKeysOfAttention) {
  for (const int queries : {1, 20}) {
    EXPECT_EQ(kernels_when_split(fmt::format(R"(
      input q: f32[2, {}, 8]
      input k: f32[2, n, 8]
      input v: f32[2, n, 12]
      output y = attention(q, k, abs(v), causal=1))",
                                             queries)),
              2);
  }
}

TEST(Split, CarriesAScanFromChunkToChunk) {
  EXPECT_EQ(kernels_when_split("input x: f32[n]\noutput y = sqrt(cumsum(abs(x), axis=0)) reuses=x"),
            3);
  EXPECT_EQ(kernels_when_split("input x: i32[n, 19]\noutput y = cummax(x, axis=0)"), 3);
}

TEST(Split, MergesSortedChunksStably) {
  for (const std::string_view type : {"i32", "f64"}) {
    const int kernels = kernels_when_split(
        fmt::format("input x: {}[3, n]\nvalues, at = sort(x)\noutput values\noutput at", type));
    EXPECT_EQ(kernels, 6);  // 32 chunks take 5 merges.
  }
}

TEST(Split, SelectsInEachChunkAndThenAmongThem) {
  for (const std::string_view type : {"i32", "f64"}) {
    EXPECT_EQ(
        kernels_when_split(
            fmt::format("input x: {}[3, n]\nvalues, at = top_k(x, k=4)\noutput values\noutput at",
                        type),
            /*least=*/4),
        2);
  }
}

TEST(Split, SelectsMoreRanksThanAChunkHas) {
  const Graph graph = graph_of(R"(
    size k min=1 max=200 hint=2
    input x: i32[200]
    input like: f32[k]
    values, at = top_k(x, k=k, smallest=1)
    output at)");
  std::vector<double> keys(200, INT32_MAX);
  keys[150] = 0;
  const Trial trial{.sizes = {{"k", 120}}, .inputs = {{"x", tensor_of(DType::I32, {200}, keys)}}};
  CompileOptions options;
  options.target.tuning = splitting_eagerly(options.target.tuning);
  EXPECT_EQ(checked_kernel_count(graph, {trial}, {options}), 2);
}

}  // namespace
}  // namespace frit::impl::testing
