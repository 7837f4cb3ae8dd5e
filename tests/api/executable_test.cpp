#include <limits>
#include <numeric>
#include <thread>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Lt;

template <class T>
std::vector<T> elements(const tensor& dense) {
  const std::span<const int64_t> shape = dense.shape();
  return {dense.data<T>(),
          dense.data<T>() + std::reduce(shape.begin(), shape.end(), 1L, std::multiplies())};
}

class Run : public ::testing::Test {
 protected:
  /// y = 2 * x + 1 over f32[n].
  executable affine(const compile_options& options = {}) {
    g.output("y", 2 * g.input("x", dtype::f32, {g.symbol("n")}) + 1);
    return {cpu, g, options};
  }

  template <class T>
  tensor wrap(std::vector<T>& data) {
    return tensor::wrap(cpu, data.data(), {std::ssize(data)});
  }

  engine cpu{"cpu"};
  stream queue{cpu};
  graph g;
  std::vector<float> x{1, 2, 3, 4, 5, 6};
};

TEST_F(Run, FrozenWeightsArePackedAndStayTheSameMemory) {
  const value column = g.input("x", dtype::f32, {6});
  g.output("y", matmul(g.input("w", dtype::f32, {32, 6}), column));
  std::vector<float> twos(6 * 32, 2);
  const tensor w = tensor::wrap(cpu, twos.data(), {32, 6});
  const executable program(cpu, g, {.frozen = {{"w", w}}});
  EXPECT_EQ(elements<float>(program.run(queue, {wrap(x), w})[0]), std::vector<float>(32, 42));
  EXPECT_EQ(program.held_bytes(), 6 * 32 * sizeof(float));

  const tensor other(cpu, dtype::f32, {32, 6});
  EXPECT_THAT([&] { return program.run(queue, {wrap(x), other}); },
              fails_with(frit_invalid_arguments, "input 'w' is frozen"));
  EXPECT_THAT([&] { return executable(cpu, g, {.frozen = {{"W", w}}}); },
              fails_with(frit_invalid_arguments, "there is no input 'W' to freeze"));
  EXPECT_THAT([&] { return executable(cpu, g, {.frozen = {{"w", wrap(x)}}}); },
              fails_with(frit_invalid_shape, "'w'"));
}

TEST_F(Run, OneCompileServesEverySize) {
  const executable program = affine();
  EXPECT_EQ(program.kernel_count(), 1);
  for (const int size : {0, 1, 37, 1'000'003}) {
    x.assign(size, 3);
    EXPECT_EQ(elements<float>(program.run(queue, {wrap(x)})[0]), std::vector<float>(size, 7));
  }
}

TEST_F(Run, WithoutFusionEachOpIsAKernel) {
  const executable program = affine({.fusion = false});
  EXPECT_EQ(program.kernel_count(), 2);
  EXPECT_THAT(elements<float>(program.run(queue, {wrap(x)})[0]), ElementsAre(3, 5, 7, 9, 11, 13));
}

TEST_F(Run, TakesAnyStridesAndWritesTheDeclaredOnes) {
  g.output("y", -g.input("x", dtype::f32, {2, 3}, {any_stride, any_stride}), {1, 2});
  const executable program(cpu, g);
  const auto stored = [&](float* start, list<int64_t> strides) {
    std::vector<float> y(6);
    program.run_into(queue, {tensor::wrap(cpu, start, {2, 3}, strides)},
                     {tensor::wrap(cpu, y.data(), {2, 3}, {1, 2})});
    return y;
  };
  EXPECT_THAT(stored(x.data(), {3, 1}), ElementsAre(-1, -4, -2, -5, -3, -6));
  EXPECT_THAT(stored(x.data(), {0, 2}), ElementsAre(-1, -1, -3, -3, -5, -5));
  EXPECT_THAT(stored(&x[5], {-1, -2}), ElementsAre(-6, -5, -4, -3, -2, -1));
}

TEST_F(Run, AnUpdateSharesItsInputsMemory) {
  const value state = g.input("state", dtype::f32, {2});
  g.update("next", state + 1, state);
  const executable program(cpu, g);
  EXPECT_EQ(program.outputs()[0].updates, 0);

  tensor input(cpu, dtype::f32, {2});
  std::fill_n(input.data<float>(), 2, 5);
  const tensor next = program.run(queue, {input})[0];
  EXPECT_EQ(next.data(), input.data());
  input = {};
  std::fill_n(tensor(cpu, dtype::f32, {2}).data<float>(), 2, -1);  // It must get other memory.
  EXPECT_THAT(elements<float>(next), ElementsAre(6, 6));
}

TEST_F(Run, ScalarsAreExact) {
  constexpr int64_t kOdd = (int64_t{1} << 62) + 1;
  constexpr uint64_t kLargest = std::numeric_limits<uint64_t>::max();
  g.output("i", g.scalar(kOdd));
  g.output("u", g.scalar(kLargest));
  g.output("f", g.scalar(0.1));
  const std::vector<tensor> results = executable(cpu, g).run(queue, {});
  EXPECT_EQ(*results[0].data<int64_t>(), kOdd);
  EXPECT_EQ(*results[1].data<uint64_t>(), kLargest);
  EXPECT_EQ(*results[2].data<double>(), 0.1);
}

TEST_F(Run, ASizeThatNoInputHasIsGivenByName) {
  g.output("y", g.apply("arange", {}, {{"stop", g.symbol("n") + 1}})[0]);
  const executable program(cpu, g);
  EXPECT_THAT(elements<int64_t>(program.run(queue, {}, {{"n", 2}})[0]), ElementsAre(0, 1, 2));
  EXPECT_THAT([&] { program.run(queue, {}); }, fails_with(frit_invalid_arguments, "size n"));
  EXPECT_THAT(([&] { program.run(queue, {}, {{"n", 1L << 55}}); }),
              fails_with(frit_out_of_memory, "cannot allocate"));
}

TEST_F(Run, RefusesTensorsThatDoNotFit) {
  const executable program = affine();
  std::vector<int32_t> integers(6);
  std::vector<float> shorter(5);
  EXPECT_THAT([&] { program.run(queue, {wrap(integers)}); },
              fails_with(frit_invalid_data_type, "input 'x' must be f32[n], but is i32[6]"));
  EXPECT_THAT([&] { program.run_into(queue, {wrap(x)}, {wrap(shorter)}); },
              fails_with(frit_invalid_shape, "output 'y' must be f32[n] (n = 6 from input 'x')"));
  EXPECT_THAT([&] { program.run_into(queue, {wrap(x)}, {wrap(x)}); },
              fails_with(frit_invalid_arguments, "overlaps"));
  EXPECT_THAT([&] { program.run(queue, {tensor()}); }, fails_with(frit_invalid_arguments, "empty"));
  EXPECT_THAT(x, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Run, AnIndexOutOfRangeIsTheSameErrorForAnySplit) {
  const value table = g.input("table", dtype::f32, {6});
  const value ids = g.input("ids", dtype::i64, {g.symbol("n")});
  g.set_label("lookup");
  g.output("y", index(table, ids));
  const executable program(cpu, g);
  for (const int size : {100, 1'000'000}) {  // One thread, and all of them.
    std::vector<int64_t> indices(size);
    indices.front() = 77;
    indices.back() = 6;
    EXPECT_THAT(
        ([&] { program.run(queue, {wrap(x), wrap(indices)}); }),
        fails_with(frit_invalid_arguments, "lookup: index 6 is out of range for axis 0 of size 6"));
  }
}

TEST_F(Run, OutlivesItsGraphAndServesManyThreads) {
  const executable program = affine();
  g = graph();
  std::vector<std::jthread> threads;
  for (int start = 0; start < 4; ++start) {
    threads.emplace_back([&, start] {
      const stream own(cpu);
      std::vector<float> input(50'000, static_cast<float>(start));
      for (int run = 0; run < 5; ++run) {
        const std::vector<float> y = elements<float>(program.run(own, {wrap(input)})[0]);
        ASSERT_EQ(std::ranges::count(y, (2 * start) + 1), std::ssize(input));
      }
    });
  }
}

TEST_F(Run, ShowsItsSignature) {
  const executable program = affine();
  ASSERT_EQ(program.symbols().size(), 1);
  EXPECT_STREQ(program.symbols()[0].name, "n");
  const frit_parameter_t& y = program.outputs()[0];
  EXPECT_STREQ(y.name, "y");
  EXPECT_EQ(y.rank, 1);
  EXPECT_EQ(dim(y.shape[0]), dim("n"));
  EXPECT_EQ(dim(y.strides[0]), dim(1));
  EXPECT_EQ(y.updates, -1);
}

TEST_F(Run, RandomInputsAreSeededAndServeAsIndices) {
  const value table = g.input("table", dtype::f32, {g.symbol("rows", {.hint = 5})});
  g.output("y", index(table, g.input("ids", dtype::i32, {200})));
  const executable program(cpu, g);
  const auto ids = [&](uint64_t seed, list<tensor> given = {}) {
    return elements<int32_t>(program.make_inputs(seed, given).inputs[1]);
  };
  EXPECT_EQ(ids(1), ids(1));
  EXPECT_NE(ids(1), ids(2));
  EXPECT_THAT(ids(1), Each(AllOf(Ge(0), Lt(5))));
  EXPECT_EQ(std::ranges::max(ids(1, {wrap(x)})), 5);
}

TEST_F(Run, ACheckFindsAWrongResultAndChangesNoInput) {
  const auto scaling = [](float factor) {
    graph made;
    const value state = made.input("x", dtype::f32, {6});
    made.update("y", select(state > 4, state * factor, state), state);
    return made;
  };
  const executable program(cpu, scaling(2));
  EXPECT_EQ(program.check(scaling(2), {wrap(x)})[0].mismatches, 0);
  const comparison wrong = program.check(scaling(3), {wrap(x)})[0];
  EXPECT_EQ(wrong.mismatches, 2);
  EXPECT_EQ(wrong.actual, 2 * x[wrong.position]);
  EXPECT_EQ(wrong.expected, 3 * x[wrong.position]);
  EXPECT_THAT(x, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Run, ExplainsAndLists) {
  g.set_label("not \"UTF-8\": \xff");
  affine();
  EXPECT_THAT(explain(g), HasSubstr(R"("not \"UTF-8\": )"));
  EXPECT_THAT(emit(g, listing::llvm), HasSubstr("define"));
  EXPECT_THAT([&] { return emit(g, listing::assembly, {.target = "pdp11"}); },
              fails_with(frit_invalid_arguments, "pdp11"));
}

}  // namespace
}  // namespace frit
