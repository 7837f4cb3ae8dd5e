// Branches, loops and computed sizes, from the text form to their results.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "device/cpu/cpu_device.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "ops/registry.hpp"
#include "reference/evaluate.hpp"
#include "runtime/executable.hpp"
#include "text/parse.hpp"
#include "text/print.hpp"

namespace frit::impl::testing {
namespace {

using reference::HostTensor;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

HostTensor integer(double value) {
  return tensor_of(DType::I64, {}, {value});
}

/// Trials in which the input `k` has each of `values`.
std::vector<Trial> with_k(std::initializer_list<double> values, int64_t n = 5) {
  std::vector<Trial> trials;
  for (const double value : values) {
    trials.push_back({.sizes = {{"n", n}}, .inputs = {{"k", integer(value)}}});
  }
  return trials;
}

/// `checked_kernel_count`, of the graph after it has been printed and read back.
int kernels_of(std::string_view statements, const std::vector<Trial>& trials) {
  const std::string printed = text::print(graph_of(statements));
  const Graph graph = text::parse(printed);
  EXPECT_EQ(text::print(graph), printed);
  return checked_kernel_count(graph, trials);
}

/// Runs a graph whose only input is the i64 `k`.
std::vector<Tensor> run_with(const Executable& executable, int64_t k, RunContext context = {}) {
  const TensorRef input{.data = &k, .dtype = DType::I64};
  return executable.run_and_allocate({&input, 1}, {}, context);
}

std::string run_error(std::string_view statements, int64_t k) {
  const Executable executable(compile(graph_of(statements), {}), cpu_device());
  return error_message([&] { std::ignore = run_with(executable, k); });
}

std::string build_error(std::string_view statements) {
  return error_message([&] { std::ignore = compile(graph_of(statements), {}); });
}

constexpr std::string_view kFibonacci = R"(
  input k: i64[]
  length = measure(k, name=n)
  zero = i64(0)
  one = i64(1)
  body = loop(count=n)
    a = carry(body, zero)
    b = carry(body, one)
  last, after, all = end_loop(body, b, add(a, b), a)
  output last
  output all)";

TEST(Control, TheReferenceAndTheProgramCountFibonacciNumbers) {
  const Graph graph = graph_of(kFibonacci);
  const std::vector<int64_t> unknown(graph.sizes().size());
  const std::vector<HostTensor> outputs = reference::evaluate(graph, unknown, {{integer(7)}});
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(13));
  EXPECT_THAT(values_of(outputs[1]), ElementsAre(0, 1, 1, 2, 3, 5, 8));

  const std::vector<Tensor> made = run_with(Executable(compile(graph, {}), cpu_device()), 7);
  EXPECT_THAT(made[1].ref().shape, ElementsAre(7));
  EXPECT_THAT(std::span(static_cast<const int64_t*>(made[1].ref().data), 7),
              ElementsAre(0, 1, 1, 2, 3, 5, 8));
}

TEST(Control, ASizeComesFromData) {
  EXPECT_EQ(kernels_of(R"(
    size n
    input k: i64[]
    input x: f32[n, 7]
    shared = exp(x)
    count = measure(add(k, cast(lt(amax(shared), 0), dtype=i64)), name=rows, hint=4)
    output y = softmax(slice(shared, axis=0, stop=rows))
    output z = sum(shared, axes=[0]))",
                       with_k({0, 1, 3, 9})),
            3);
}

TEST(Control, IndependentSizesAreReadAfterOnePiece) {
  const Program program = compile(graph_of(R"(
    input k: i64[]
    a = measure(k, name=rows)
    b = measure(add(k, 1), name=columns)
    c = measure(add(a, b), name=depth)
    output y = full(shape=[rows, columns, depth], value=1, dtype=f32))"),
                                  {});
  EXPECT_EQ(program.pieces.size(), 3);
}

TEST(Control, ABranchRunsOneOfItsSubgraphs) {
  EXPECT_EQ(kernels_of(R"(
    size n
    input k: i64[]
    input x: f32[n, 7]
    shared = exp(x)
    first = branch(lt(k, 2))
      short = slice(shared, axis=0, start=1)
    second = otherwise(first, short, x)
      long = concat(shared, x, axis=0)
    rows, same = end_branch(second, long, neg(x))
    output y = add(rows, 1)
    output same)",
                       with_k({0, 2})),
            8);
}

TEST(Control, ARequirementHoldsOnlyWhereItsSubgraphRuns) {
  constexpr std::string_view kGraph = R"(
    size n
    input x: f32[n, 4]
    first = branch(condition=n - 3)
      a = pick(x, axis=0, index=3)
    second = otherwise(first, a)
      b = full(shape=[4], value=1, dtype=f32)
    output y = end_branch(second, b))";
  EXPECT_EQ(kernels_of(kGraph, {{.sizes = {{"n", 0}}}, {.sizes = {{"n", 4}}}}), 3);
}

TEST(Control, ARecurrenceHasOneKernelInItsBody) {
  constexpr std::string_view kGraph = R"(
    size n
    input x: f32[n, 3, 16]
    input w: f32[16, 16]
    zeros = full(shape=[3, 16], value=0, dtype=f32)
    body = loop(counter=t, count=n)
      h = carry(body, zeros)
      next = tanh(add(matmul(h, w), pick(x, axis=0, index=t)))
    last, all = end_loop(body, next, next)
    output last
    output all)";
  const reference::Tolerance grown{.absolute = 1e-3};
  const auto trial = [&](int64_t n) {
    return Trial{.sizes = {{"n", n}}, .tolerances = {{"last", grown}, {"all", grown}}};
  };
  EXPECT_EQ(kernels_of(kGraph, {trial(0), trial(1), trial(4)}), 4);
  const Explanation explanation = explain(graph_of(kGraph), {});
  EXPECT_THAT(explanation.kernels[1].within, ElementsAre("loop 'body'"));
  EXPECT_THAT(explanation.kernels[2].within, ElementsAre());
}

TEST(Control, ALoopEndsByItsConditionAndItsValuesGrow) {
  EXPECT_EQ(kernels_of(R"(
    size n
    input k: i64[]
    input x: f32[n]
    starts = lt(i64(0), k)
    body = loop()
      goes_on = carry(body, starts)
      left = carry(body, k)
      grown = carry(body, x, varying=[0])
      fewer = sub(left, 1)
    ended, rest, long, sums = end_loop(body, lt(0, fewer), fewer, concat(grown, x, axis=0), sum(grown),
                                       conditional=true)
    output long
    output sums)",
                       with_k({0, 1, 9})),
            7);
}

TEST(Control, LoopsAndBranchesNest) {
  EXPECT_GT(kernels_of(R"(
    size n
    input k: i64[]
    input x: i32[n]
    times = measure(k, name=m)
    outer = loop(counter=r, count=m)
      total = carry(outer, x)
      inner = loop(count=r)
        part = carry(inner, total)
        first = branch(lt(sum(part), 40))
        second = otherwise(first, add(part, x))
        either = end_branch(second, sub(part, 1))
      summed = end_loop(inner, either)
    last, all = end_loop(outer, mul(summed, 2), summed)
    output last
    output all)",
                       with_k({0, 1, 5})),
            0);
}

TEST(Control, AValueThatAnInnerLoopStartsWithOutlastsAnOuterLoopThatNeverRuns) {
  EXPECT_EQ(kernels_of(R"(
    size n
    input k: i64[]
    input x: i32[n]
    squares = mul(x, x)
    times = measure(k, name=m)
    outer = loop(count=m)
      inner = loop(count=2)
        part = carry(inner, squares)
      doubled = end_loop(inner, add(part, part))
    output all = end_loop(outer, doubled)
    output after = add(squares, 1))",
                       with_k({0, 2})),
            7);
}

TEST(Control, ARequirementOfTheWholeGraphReplacesThatOfASubgraph) {
  EXPECT_EQ(kernels_of(R"(
    size n
    input x: i32[n]
    body = loop(count=2)
    output all = end_loop(body, pick(x, axis=0, index=3))
    output one = pick(x, axis=0, index=3))",
                       {{.sizes = {{"n", 4}}}}),
            3);
}

TEST(Control, ScalarsAndTypesThatKernelsLackAreCarried) {
  EXPECT_EQ(kernels_of(R"(
    size n
    scalar k: i64
    input packed: i4[n, 3]
    input pairs: c128[n]
    times = measure(k, name=m)
    body = loop(counter=t, count=m)
      total = carry(body, k)
      nibbles = carry(body, packed)
      turned = carry(body, pairs)
      flipped = select(lt(cast(nibbles, dtype=i64), total), flip(nibbles, axes=[1]), nibbles)
    sum, last, twice, all = end_loop(body, add(total, k), flipped, conj(turned), turned)
    output sum
    output last
    output twice
    output all)",
                       with_k({0, 1, 3})),
            13);
}

TEST(Control, AnOutputOfAComputedSizeHasItsStrides) {
  const Executable executable(compile(graph_of(R"(
    input k: i64[]
    length = measure(k, name=n)
    output y = reshape(arange(stop=2 * n), shape=[n, 2]) strides=[-1, n + 1])"),
                                      {}),
                              cpu_device());
  const std::vector<Tensor> made = run_with(executable, 3);
  EXPECT_THAT(made[0].ref().strides, ElementsAre(-1, 4));
  const auto* first = static_cast<const int64_t*>(made[0].ref().data);
  EXPECT_THAT(std::span(first - 2, 3), ElementsAre(4, 2, 0));
  EXPECT_THAT(std::span(first + 2, 3), ElementsAre(5, 3, 1));
}

TEST(Control, AnExplanationFollowsValuesThroughALoop) {
  const Explanation explanation = explain(graph_of(R"(
    input x: f32[4]
    body = loop(count=3)
      h = carry(body, x)
    last, all = end_loop(body, exp(h), sum(h))
    output y = neg(all))"),
                                          {});
  const std::vector<int>& sources = explanation.kernels.back().reads_from;
  ASSERT_EQ(sources.size(), 1);
  EXPECT_THAT(explanation.kernels[sources.front()].within, ElementsAre("loop 'body'"));
}

TEST(Control, ARefusedOpLeavesItsSubgraphOpen) {
  Graph graph = graph_of("input x: f32[4]\nbody = loop(count=3)\nh = carry(body, x)");
  const NodeId carried = graph.node_count() - 1;
  const std::vector<NodeId> wrong{carried - 1, graph.cast(carried, DType::I32)};
  EXPECT_THAT(error_message([&] { std::ignore = ops::apply(graph, "end_loop", wrong, {}); }),
              HasSubstr("end_loop(body: loop, "));
  const std::vector<NodeId> right{carried - 1, graph.map(Op::Neg, {carried})};
  graph.add_output("y", ops::apply(graph, "end_loop", right, {}).front());
  EXPECT_EQ(checked_kernel_count(graph), 3);
}

TEST(Control, AStackMayHaveSizesThatItsLoopComputes) {
  EXPECT_EQ(kernels_of(R"(
    size n
    input k: i64[]
    input x: f32[n, 8]
    body = loop(counter=t, count=n)
      width = measure(k, name=w)
    output y = end_loop(body, slice(pick(x, axis=0, index=t), axis=0, stop=w)))",
                       {with_k({3}, 4)[0], with_k({3}, 0)[0], with_k({0}, 2)[0]}),
            3);
}

TEST(Control, AnUpdateIsWrittenAfterTheLoopHasReadItsInput) {
  EXPECT_GT(kernels_of(R"(
    size n
    input x: i32[n]
    body = loop(count=3)
      total = carry(body, x)
    last = end_loop(body, add(total, flip(x, axes=[0])))
    output y = add(last, flip(x, axes=[0])) reuses=x)",
                       {{.sizes = {{"n", 37}}}}),
            0);
}

TEST(Control, ALoopWritesSlicesOfACarriedValueInPlace) {
  const Graph graph = graph_of(R"(
    size n
    input x: f32[n, 8]
    body = loop(counter=t, count=n)
      rows = carry(body, x)
    output y = end_loop(body, set_slice(rows, exp(slice(x, axis=0, start=t, stop=t + 1)), axis=0,
                                            start=t, stop=t + 1)))");
  EXPECT_EQ(checked_kernel_count(graph, {{.sizes = {{"n", 5}}}}), 3);
  EXPECT_EQ(compile(graph, {}).variable_count, 1);
}

TEST(Control, ALoopAllocatesOnlyInItsFirstIteration) {
  class Counting final : public Allocator {
   public:
    Memory allocate(int64_t bytes) override {
      ++count;
      return cpu_device().allocate(bytes);
    }
    int count = 0;

   private:
    void release(std::byte* /*data*/, int64_t /*bytes*/) noexcept override {}
  };
  const Executable executable(compile(graph_of(kFibonacci), {}), cpu_device());
  const auto allocations = [&](int64_t k) {
    Counting allocator;
    std::ignore = run_with(executable, k, {.allocator = &allocator});
    return allocator.count;
  };
  EXPECT_EQ(allocations(1000), allocations(1));
}

TEST(Control, EachDrawGivesAnotherNumber) {
  const Executable executable(compile(graph_of(R"(
    input k: i64[]
    body = loop(count=2)
    output y = end_loop(body, draw()))"),
                                      {}),
                              cpu_device());
  for (const int64_t first : {0, 2}) {
    const std::vector<Tensor> made = run_with(executable, 0);
    EXPECT_THAT(std::span(static_cast<const int64_t*>(made[0].ref().data), 2),
                ElementsAre(first, first + 1));
  }
}

TEST(Control, AnotherThreadCancelsAnEndlessLoop) {
  const Executable executable(compile(graph_of(R"(
    input k: i64[]
    starts = eq(k, 0)
    body = loop()
      goes_on = carry(body, starts)
    output y = end_loop(body, goes_on, conditional=true))"),
                                      {}),
                              cpu_device());
  std::atomic<uint64_t> requests = 0;
  const RunContext context{.cancellation = Cancellation(requests)};
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++requests;
  });
  EXPECT_EQ(error_message([&] { std::ignore = run_with(executable, 0, context); }),
            "the run was cancelled");
}

TEST(Control, AComputedSizeOutOfRangeNamesItsNode) {
  constexpr std::string_view kGraph = R"(
    input k: i64[]
    length = measure(k, name=n)
    output square = full(shape=[n, n], value=1, dtype=f32))";
  EXPECT_EQ(run_error(kGraph, -3), "length: the computed size n must be at least 0, but is -3");
  EXPECT_THAT(
      run_error(kGraph, 1 << 30),
      HasSubstr("square: the shape [n, n] is too large: a value has at most 2^48 elements"));
}

TEST(Control, AStackedValueKeepsItsShape) {
  EXPECT_THAT(run_error(R"(
    input k: i64[]
    body = loop(counter=t, count=3)
    output y = end_loop(body, full(shape=[t], value=1, dtype=f32)))",
                        0),
              HasSubstr("y: a stacked value changes its size along axis 0"));
}

TEST(Control, MisuseIsRefused) {
  const std::string start = "input x: f32[4]\nbody = loop(counter=t, count=3)\n";
  const auto error = [&](const std::string& rest) { return build_error(start + rest); };
  EXPECT_THAT(error(""), HasSubstr("the loop 'body' has no end"));
  EXPECT_THAT(error("output x"), HasSubstr("cannot be declared inside a branch or a loop"));
  EXPECT_THAT(error("e = exp(x)\ny = end_loop(body, e)\noutput z = neg(e)"),
              HasSubstr("'e' belongs to a branch or a loop that has ended"));
  EXPECT_THAT(error("y = end_loop(body, x)\noutput z = pick(x, axis=0, index=t)"),
              HasSubstr("the size t belongs to a branch or a loop that has ended"));
  EXPECT_THAT(error("y = exp(body)"), HasSubstr("an operand is no tensor"));
  EXPECT_THAT(error("c = carry(body, exp(x))"), HasSubstr("one value from before the loop"));
  EXPECT_THAT(error("c = carry(body, x)\ny = end_loop(body, concat(c, c, axis=0))"),
              HasSubstr("sizes 4 and 8 differ"));
  EXPECT_THAT(error("other = otherwise(body, x)"), HasSubstr("must be the 'branch'"));
  EXPECT_THAT(build_error("input x: f32[4]\nbody = loop()\noutput y = end_loop(body, x)"),
              HasSubstr("it would never end"));
  EXPECT_THAT(
      build_error("size n\ninput x: i64[n]\ninput k: i64[]\nm = prim.measure(k, sizes=[n])"),
      HasSubstr("it cannot define size n, which is already in use"));

  std::string nested;
  for (int depth = 0; depth <= kMaxSubgraphDepth; ++depth) {
    nested += fmt::format("l{} = loop(count=2)\n", depth);
  }
  EXPECT_THAT(build_error(nested), HasSubstr("subgraphs nest more than 32 deep"));
}

}  // namespace
}  // namespace frit::impl::testing
