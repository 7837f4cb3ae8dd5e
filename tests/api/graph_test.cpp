#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Graph, GivesTheTypeAndShapeOfAValue) {
  graph g;
  const dim n = g.symbol("n");
  const value x = g.input("x", dtype::f32, {(n + 1) * 2 - 1, 6});
  EXPECT_THAT(x.shape(), ElementsAre(dim("2*n + 1"), dim(6)));
  EXPECT_THAT(reshape(x, {-1, 3}).shape(), ElementsAre(dim("4*n + 2"), dim(3)));
  EXPECT_THAT(sum(x, {0}, /*keepdims=*/true).shape(), ElementsAre(dim(1), dim(6)));
  EXPECT_TRUE(mean(x).shape().empty());
  EXPECT_EQ((1 < x).dtype(), dtype::boolean);
  EXPECT_EQ(cast(x, dtype::bf16).dtype(), dtype::bf16);
}

TEST(Graph, TakesEveryKindOfAttribute) {
  graph g;
  const dim n = g.symbol("n");
  const value x = g.input("x", dtype::f32, {n, 6});
  const std::vector<value> parts = g.apply("split", {x}, {{"axis", 1}, {"sizes", {2, 4}}});
  ASSERT_EQ(parts.size(), 2);
  EXPECT_THAT(parts[1].shape(), ElementsAre(n, dim(4)));
  EXPECT_THAT(g.apply("arange", {}, {{"stop", n}})[0].shape(), ElementsAre(n));
  EXPECT_THAT(g.apply("unsqueeze", {x}, {{"axes", {0}}})[0].shape(),
              ElementsAre(dim(1), n, dim(6)));
  g.output("y", g.apply("leaky_relu", {x}, {{"slope", 0.375}})[0]);
  g.output("z", g.apply("gelu", {x}, {{"approximate", "tanh"}})[0]);
  EXPECT_THAT(g.print(), HasSubstr("0.375"));
}

TEST(Graph, EveryFunctionNamesAnOp) {
  graph g;
  const value x = g.input("x", dtype::f32, {4, 4});
  const value w = g.input("w", dtype::f32, {4});
  const value i = g.input("i", dtype::i64, {4, 4});
  const value y = -x;
  const value j = ~i;
  const auto expect_square = [](list<value> results) {
    for (const value& result : results) EXPECT_THAT(result.shape(), ElementsAre(dim(4), dim(4)));
  };
  expect_square({x + y, x - 1, 2 * x, x / y, i % 3, i & j, i | j, i ^ j, i << 1, i >> 1});
  expect_square({x == y, x != y, (x < y), x <= y, (x > y), x >= y, select(x > 0, 1, x)});
  expect_square({minimum(x, 0), maximum(x, 0), pow(x, 2), abs(x), floor(x), ceil(x), round(x)});
  expect_square({sqrt(x), rsqrt(x), exp(x), log(x), sin(x), cos(x), tanh(x), erf(x)});
  expect_square({relu(x), sigmoid(x), silu(x), gelu(x), softmax(x), layer_norm(x, w, w)});
  expect_square({broadcast(w, {4, 4}), permute(x, {1, 0}), slice(concat({x, y}, 0), 0, 0, 8, 2)});
  expect_square({gather(x, i, 1), index(w, i), rms_norm(x, w)});
  for (const value& result : {prod(x), var(x), amin(x), amax(x), argmin(x), argmax(x)}) {
    EXPECT_TRUE(result.shape().empty());
  }
}

TEST(Graph, PrintsWhatItParses) {
  graph g;
  const dim n = g.symbol("n", {.min = 2, .max = 64, .divisor = 2, .hint = 8});
  const value x = g.input("a \"name\"", dtype::f32, {n, 3}, {any_stride, 1});
  const std::array<float, 3> weights{1, 2.5, -3};
  g.set_label("scaling");
  g.output("y", x * g.constant(weights.data(), {3}), {1, n});
  const std::string text = g.print();
  EXPECT_THAT(text, HasSubstr("scaling"));
  EXPECT_EQ(graph::parse(text).print(), text);
}

TEST(Graph, AValueKeepsItsGraphAlive) {
  const value x = graph().input("x", dtype::f32, {2});
  EXPECT_EQ(exp(x).dtype(), dtype::f32);
}

TEST(Graph, RefusesMisuse) {
  graph g;
  const value x = g.input("x", dtype::f32, {2, 3});
  const value i = g.input("i", dtype::i32, {4});
  const value foreign = graph().input("x", dtype::f32, {2, 3});
  EXPECT_THAT([&] { return x + cast(i, dtype::f32); }, fails_with(frit_invalid_shape, "f32[2, 3]"));
  EXPECT_THAT([&] { return x + foreign; }, fails_with(frit_invalid_arguments, "does not belong"));
  EXPECT_THAT([&] { return x + value(); }, fails_with(frit_invalid_arguments, "does not belong"));
  EXPECT_THAT([&] { return i * 0.5; }, fails_with(frit_invalid_data_type, "real number"));
  EXPECT_THAT([&] { return g.apply("rleu", {x}); }, fails_with(frit_invalid_graph_op, "rleu"));
  EXPECT_THAT(([&] { return g.apply("softmax", {x}, {{"axis", 0}, {"axis", 1}}); }),
              fails_with(frit_invalid_arguments, "'axis' is given twice"));
  EXPECT_THAT([&] { g.input("y", dtype::f32, {"m + 1"}); },
              fails_with(frit_invalid_arguments, "m + 1"));
  EXPECT_THAT([] { return graph::parse("frit 1\ninput x f32[2]"); },
              fails_with(frit_invalid_graph, "line 2, column 9"));
}

TEST(Graph, ARefusedInputLeavesNoSymbolsBehind) {
  graph g;
  g.input("x", dtype::f32, {2});
  EXPECT_THAT([&] { g.input("x", dtype::f32, {2}, {any_stride}); },
              fails_with(frit_invalid_graph, "already"));
  EXPECT_THAT(g.print(), Not(HasSubstr("size")));
}

TEST(Graph, ANameIsNotCutAtANul) {
  graph source;
  EXPECT_THAT([&] { source.input(std::string("x\0y", 3), dtype::f32, {}); },
              fails_with(frit_invalid_arguments, "cannot hold a NUL"));
}

}  // namespace
}  // namespace frit
