#include <cstring>
#include <limits>
#include <thread>
#include <tuple>

#include "on_engine.hpp"

namespace frit {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Lt;

class Run : public OnEngine {
 protected:
  /// y = 2 * x + 1 over f32[n].
  executable affine(const compile_options& options = {}) {
    g.output("y", 2 * g.input("x", dtype::f32, {g.symbol("n")}) + 1);
    return {device, g, options};
  }

  graph g;
  std::vector<float> x{1, 2, 3, 4, 5, 6};
};

TEST_F(Run, FrozenWeightsArePackedAndStayTheSameMemory) {
  const value column = g.input("x", dtype::f32, {6});
  g.output("y", matmul(g.input("w", dtype::f32, {32, 6}), column));
  const tensor w = put(std::vector<float>(6 * 32, 2), {32, 6});
  const executable program(device, g, {.frozen = {{"w", w}}});
  EXPECT_EQ(elements<float>(program.run(queue, {put(x), w})[0]), std::vector<float>(32, 42));
  if (device.get_name() == "cpu") {
    EXPECT_EQ(program.held_bytes(), 6 * 32 * sizeof(float));
  }

  const tensor other(device, dtype::f32, {32, 6});
  EXPECT_THAT([&] { return program.run(queue, {put(x), other}); },
              fails_with(frit_invalid_arguments, "input 'w' is frozen"));
  EXPECT_THAT([&] { return executable(device, g, {.frozen = {{"W", w}}}); },
              fails_with(frit_invalid_arguments, "there is no input 'W' to freeze"));
  EXPECT_THAT([&] { return executable(device, g, {.frozen = {{"w", put(x)}}}); },
              fails_with(frit_invalid_shape, "'w'"));
}

TEST_F(Run, OneCompileServesEverySize) {
  const executable program = affine();
  EXPECT_EQ(program.kernel_count(), 1);
  for (const int size : {0, 1, 37, 1'000'003}) {
    x.assign(size, 3);
    EXPECT_EQ(elements<float>(program.run(queue, {put(x)})[0]), std::vector<float>(size, 7));
  }
}

TEST_F(Run, WithoutFusionEachOpIsAKernel) {
  const executable program = affine({.fusion = false});
  EXPECT_EQ(program.kernel_count(), 2);
  EXPECT_THAT(elements<float>(program.run(queue, {put(x)})[0]), ElementsAre(3, 5, 7, 9, 11, 13));
}

TEST_F(Run, TakesAnyStridesAndWritesTheDeclaredOnes) {
  g.output("y", -g.input("x", dtype::f32, {2, 3}, {any_stride, any_stride}), {1, 2});
  const executable program(device, g);
  const tensor all = put(x);
  const auto stored = [&](int start, list<int64_t> strides) {
    const tensor y(device, dtype::f32, {2, 3}, {1, 2});
    program.run_into(queue, {tensor::wrap(device, all.data<float>() + start, {2, 3}, strides)},
                     {y});
    return elements<float>(y);
  };
  EXPECT_THAT(stored(0, {3, 1}), ElementsAre(-1, -4, -2, -5, -3, -6));
  EXPECT_THAT(stored(0, {0, 2}), ElementsAre(-1, -1, -3, -3, -5, -5));
  EXPECT_THAT(stored(5, {-1, -2}), ElementsAre(-6, -5, -4, -3, -2, -1));
}

TEST_F(Run, TakesTensorsAtAnyAddressAndScalarsFromTheHost) {
  const value row = g.input("x", dtype::f32, {64});
  g.output("y", row * g.scalar_input("alpha", dtype::f32));
  std::vector<float> numbers(132, 1);
  const tensor all = put(numbers);
  const auto at = [&](int start) { return tensor::wrap(device, all.data<float>() + start, {64}); };
  executable(device, g).run_into(queue, {at(1), tensor::scalar(device, 3.0F)}, {at(67)});
  std::fill_n(&numbers[67], 64, 3);
  EXPECT_EQ(elements<float>(all), numbers);
}

TEST_F(Run, CopiesAnInputWithOtherStridesThanTheDeclaredOnes) {
  g.output("y", -g.input("x", dtype::f32, {g.symbol("n"), 3}));
  const executable program(device, g);
  const tensor all = put(x);
  const auto negated = [&](int start, list<int64_t> strides) {
    const tensor input = tensor::wrap(device, all.data<float>() + start, {2, 3}, strides);
    return elements<float>(program.run(queue, {input})[0]);
  };
  EXPECT_THAT(negated(0, {1, 2}), ElementsAre(-1, -3, -5, -2, -4, -6));
  EXPECT_THAT(negated(0, {0, 2}), ElementsAre(-1, -3, -5, -1, -3, -5));
  EXPECT_THAT(negated(5, {-3, -1}), ElementsAre(-6, -5, -4, -3, -2, -1));
}

TEST_F(Run, AnUpdateWithOtherStridesLeavesItsGapsAlone) {
  const value state = g.input("state", dtype::f32, {3});
  g.update("next", state * 10, state);
  const tensor all = put(x);
  executable(device, g).run(queue, {tensor::wrap(device, all.data<float>(), {3}, {2})});
  EXPECT_THAT(elements<float>(all), ElementsAre(10, 2, 30, 4, 50, 6));
}

TEST_F(Run, TensorsNeedNotBeAlignedToTheirElements) {
  constexpr int kInput = 1;
  constexpr int kOutput = 35;
  const std::vector<float> y{3, 5, 7, 9, 11, 13};
  std::vector<uint8_t> bytes(64, 0xEE);
  std::memcpy(&bytes[kInput], x.data(), x.size() * sizeof(float));
  const tensor all = put(bytes);
  const auto at = [&](int start) {
    return tensor::wrap(device, all.data<uint8_t>() + start, dtype::f32, {6});
  };
  affine().run_into(queue, {at(kInput)}, {at(kOutput)});
  std::memcpy(&bytes[kOutput], y.data(), y.size() * sizeof(float));
  EXPECT_EQ(elements<uint8_t>(all), bytes);
}

TEST_F(Run, AnUpdateSharesItsInputsMemory) {
  const value state = g.input("state", dtype::f32, {2});
  g.update("next", state + 1, state);
  const executable program(device, g);
  EXPECT_EQ(program.outputs()[0].updates, 0);

  tensor input = put<float>({5, 5});
  const tensor next = program.run(queue, {input})[0];
  EXPECT_EQ(next.data(), input.data());
  input = {};
  std::ignore = put<float>({-1, -1});  // It must get other memory.
  EXPECT_THAT(elements<float>(next), ElementsAre(6, 6));
}

TEST_F(Run, ScalarsAreExact) {
  constexpr int64_t kOdd = (int64_t{1} << 62) + 1;
  constexpr uint64_t kLargest = std::numeric_limits<uint64_t>::max();
  g.output("i", g.scalar(kOdd));
  g.output("u", g.scalar(kLargest));
  g.output("f", g.scalar(0.1));
  const std::vector<tensor> results = executable(device, g).run(queue, {});
  EXPECT_EQ(elements<int64_t>(results[0])[0], kOdd);
  EXPECT_EQ(elements<uint64_t>(results[1])[0], kLargest);
  EXPECT_EQ(elements<double>(results[2])[0], 0.1);
}

TEST_F(Run, ASizeThatNoInputHasIsGivenByName) {
  g.output("y", g.apply("arange", {}, {{"stop", g.symbol("n") + 1}})[0]);
  const executable program(device, g);
  EXPECT_THAT(elements<int64_t>(program.run(queue, {}, {{"n", 2}})[0]), ElementsAre(0, 1, 2));
  EXPECT_THAT([&] { program.run(queue, {}); }, fails_with(frit_invalid_arguments, "size n"));
  EXPECT_THAT(([&] { program.run(queue, {}, {{"n", 1L << 47}}); }),
              fails_with(frit_out_of_memory, "cannot allocate"));
}

TEST_F(Run, RefusesTensorsThatDoNotFit) {
  const executable program = affine();
  std::vector<int32_t> integers(6);
  std::vector<float> shorter(5);
  EXPECT_THAT([&] { program.run(queue, {put(integers)}); },
              fails_with(frit_invalid_data_type, "input 'x' must be f32[n], but is i32[6]"));
  EXPECT_THAT([&] { program.run_into(queue, {put(x)}, {put(shorter)}); },
              fails_with(frit_invalid_shape, "output 'y' must be f32[n] (n = 6 from input 'x')"));
  const tensor both = put(x);
  EXPECT_THAT([&] { program.run_into(queue, {both}, {both}); },
              fails_with(frit_invalid_arguments, "overlaps"));
  EXPECT_THAT([&] { program.run(queue, {tensor()}); }, fails_with(frit_invalid_arguments, "empty"));
  EXPECT_THAT(elements<float>(both), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Run, AnIndexOutOfRangeIsTheSameErrorForAnySplit) {
  if (device.get_name() != "cpu") GTEST_SKIP() << "a GPU reports any one of several bad indices";
  const value table = g.input("table", dtype::f32, {6});
  const value ids = g.input("ids", dtype::i64, {g.symbol("n")});
  g.set_label("lookup");
  g.output("y", index(table, ids));
  const executable program(device, g);
  for (const int size : {100, 1'000'000}) {  // One thread, and all of them.
    std::vector<int64_t> indices(size);
    indices.front() = 77;
    indices.back() = 6;
    EXPECT_THAT(
        ([&] { program.run(queue, {put(x), put(indices)}); }),
        fails_with(frit_invalid_arguments, "lookup: index 6 is out of range for axis 0 of size 6"));
  }
}

TEST_F(Run, OutlivesItsGraphAndServesManyThreads) {
  const executable program = affine();
  g = graph();
  std::vector<std::jthread> threads;
  for (int start = 0; start < 4; ++start) {
    threads.emplace_back([&, start] {
      stream own(device);
      std::vector<float> input(50'000, static_cast<float>(start));
      for (int run = 0; run < 5; ++run) {
        const tensor y = program.run(own, {put(input)})[0];
        own.wait();
        ASSERT_EQ(std::ranges::count(elements<float>(y), (2 * start) + 1), std::ssize(input));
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
  const executable program(device, g);
  const auto ids = [&](uint64_t seed, list<tensor> given = {}) {
    return elements<int32_t>(program.make_inputs(seed, given).inputs[1]);
  };
  EXPECT_EQ(ids(1), ids(1));
  EXPECT_NE(ids(1), ids(2));
  EXPECT_THAT(ids(1), Each(AllOf(Ge(0), Lt(5))));
  EXPECT_EQ(std::ranges::max(ids(1, {put(x)})), 5);
}

TEST_F(Run, ACheckFindsAWrongResultAndChangesNoInput) {
  const auto scaling = [](float factor) {
    graph made;
    const value state = made.input("x", dtype::f32, {6});
    made.update("y", select(state > 4, state * factor, state), state);
    return made;
  };
  const executable program(device, scaling(2));
  const tensor input = put(x);
  EXPECT_EQ(program.check(scaling(2), {input})[0].mismatches, 0);
  const comparison wrong = program.check(scaling(3), {input})[0];
  EXPECT_EQ(wrong.mismatches, 2);
  EXPECT_EQ(wrong.actual, 2 * x[wrong.position]);
  EXPECT_EQ(wrong.expected, 3 * x[wrong.position]);
  EXPECT_THAT(elements<float>(input), ElementsAre(1, 2, 3, 4, 5, 6));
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
