// Applying ops by name: messages, labels, and what becomes of symbolic sizes.
#include "ops/registry.hpp"

#include <gmock/gmock.h>

#include <array>

#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "reference/evaluate.hpp"

namespace frit::impl {
namespace {

using testing::error_message;
using ::testing::HasSubstr;

class Registry : public ::testing::Test {
 protected:
  NodeId apply(std::string_view op, const std::vector<NodeId>& operands,
               const ops::Attributes& attributes = {}) {
    return ops::apply(graph, op, operands, attributes).at(0);
  }

  std::string refusal(std::string_view op, const std::vector<NodeId>& operands,
                      const ops::Attributes& attributes = {}) {
    return error_message([&] { apply(op, operands, attributes); });
  }

  Graph graph;
  Expr n = graph.add_size({.name = "n"});
  NodeId x = graph.add_input("x", {DType::F32, {2, 3}});
  NodeId y = graph.add_input("y", {DType::F32, {4}});
  NodeId k = graph.add_input("k", {DType::I32, {3}});
};

TEST_F(Registry, MismatchesNameTheOpAndBothOperands) {
  EXPECT_EQ(refusal("add", {x, y}), "add(x: f32[2, 3], y: f32[4]): sizes 3 and 4 differ");
  EXPECT_EQ(refusal("gt", {x, k}), "gt(x: f32[2, 3], k: i32[3]): the types differ");
  EXPECT_EQ(refusal("softmax", {k}), "softmax(k: i32[3]): it is not defined for i32");
  EXPECT_THAT(refusal("layer_norm", {x, y}), HasSubstr("sizes 4 and 3 differ"));
  EXPECT_THAT(refusal("concat", {x, y}, {{"axis", Expr(0)}}), HasSubstr("ranks 2 and 1 differ"));
  EXPECT_THAT(refusal("index", {x, y}), HasSubstr("an index is f32, not an integer"));
}

TEST_F(Registry, ReshapesASizeWhoseSignIsOnlyKnownAtRunTime) {
  const Expr rows = floor_div(n + 2, 3) - 1;
  const NodeId z = graph.add_input("z", {DType::F32, {rows, 30, 4}});
  const NodeId halves = apply("reshape", {z}, {{"shape", Shape{2, 60 * rows}}});
  EXPECT_EQ(graph[halves].type.shape, (Shape{2, 60 * rows}));
}

TEST_F(Registry, ARefusedOpLeavesNoRequirement) {
  const NodeId z = graph.add_input("z", {DType::F32, {n, 2}});
  const NodeId w = graph.add_input("w", {DType::F32, {5, 3}});
  EXPECT_THAT(refusal("add", {z, w}), HasSubstr("sizes 2 and 3 differ"));
  EXPECT_THAT(graph.requirements(), ::testing::IsEmpty());
}

TEST_F(Registry, UnknownNamesSuggestTheNearest) {
  EXPECT_EQ(refusal("LayerNorm", {x}), "unknown op 'LayerNorm'; did you mean 'layer_norm'?");
  EXPECT_EQ(refusal("zzzzzzzz", {x}), "unknown op 'zzzzzzzz'");
  EXPECT_THAT(refusal("cast", {x}, {{"dtype", "fp16"}}), HasSubstr("unknown type 'fp16'; did you"));
  EXPECT_THAT(refusal("sum", {x}, {{"axis", Expr(0)}}),
              HasSubstr("unknown attribute 'axis'; it takes axes, keepdims"));
  EXPECT_THAT(refusal("gelu", {x}, {{"approximate", "fast"}}), HasSubstr("not one of none, tanh"));
}

TEST_F(Registry, RefusesBadOperandCountsAndAttributes) {
  EXPECT_THAT(refusal("add", {x}), HasSubstr("it takes 2 operands, not 1"));
  EXPECT_THAT(refusal("concat", {}), HasSubstr("it takes 1 or more operands, not 0"));
  EXPECT_THAT(refusal("relu", {99}), HasSubstr("operand 99 is not a value of this graph"));
  EXPECT_THAT(refusal("reshape", {x}), HasSubstr("attribute 'shape' is missing"));
  EXPECT_THAT(refusal("softmax", {x}, {{"axis", 0.5}}), HasSubstr("'axis' must be an integer"));
  EXPECT_THAT(refusal("softmax", {x}, {{"axis", n}}), HasSubstr("'axis' must be a constant"));
  EXPECT_THAT(refusal("softmax", {x}, {{"axis", Expr(2)}}), HasSubstr("axis 2 is out of range"));
  EXPECT_THAT(refusal("sum", {x}, {{"axes", Shape{1, -1}}}), HasSubstr("axis 1 is given twice"));
  EXPECT_THAT(refusal("reshape", {x}, {{"shape", Shape{4, -1}}}), HasSubstr("not hold 6 elements"));
  EXPECT_THAT(refusal("reshape", {x}, {{"shape", Shape{-2, -3}}}), HasSubstr("negative"));
  EXPECT_THAT(refusal("slice", {x}, {{"axis", Expr(0)}, {"step", Expr(0)}}),
              HasSubstr("step is 0"));
  EXPECT_THAT(refusal("pick", {x}, {{"axis", Expr(0)}, {"index", Expr(2)}}),
              HasSubstr("index 2 is out of range for axis 0 of size 2"));
  EXPECT_THAT(refusal("as_strided", {x}, {{"shape", Shape{3}}, {"strides", Shape{3}}}),
              HasSubstr("leaves an axis of size 6"));
}

TEST_F(Registry, TheGradientsOfAttentionRefuseAResultOrAGradientThatIsNoMatrix) {
  const NodeId rows = apply("sum", {x}, {{"axes", Shape{1}}});
  for (const NodeId flat : {apply("sum", {x}), apply("sum", {x}, {{"axes", Shape{0}}})}) {
    EXPECT_THAT(refusal("attention_gradients", {flat, x, x, x, x, rows}),
                HasSubstr("the result and its gradient each need a length and a size"));
    EXPECT_THAT(refusal("attention_gradients", {x, x, x, x, flat, rows}),
                HasSubstr("the result and its gradient each need a length and a size"));
  }
}

TEST_F(Registry, AConvolutionChecksRanksBeforeItReadsSizes) {
  for (const char* op : {"conv", "conv_transpose"}) {
    EXPECT_THAT(refusal(op, {y, y}), HasSubstr("need the same rank, of at least 3"));
    EXPECT_THAT(refusal(op, {x, apply("sum", {x})}), HasSubstr("need the same rank"));
  }
}

TEST_F(Registry, KnowsEveryScalarOp) {
  for (const Op op : all_ops()) {
    EXPECT_THAT(refusal(to_string(op), {}), HasSubstr(fmt::format("takes {} op", info(op).arity)));
  }
}

TEST_F(Registry, LabelsNodesWithTheOpUnlessTheCallerHasChosen) {
  EXPECT_EQ(graph.label(apply("softmax", {x})), "softmax");
  EXPECT_NE(refusal("add", {x, y}), "no error");
  EXPECT_EQ(graph.current_label(), "");
  graph.set_label("block");
  EXPECT_EQ(graph.label(apply("gelu", {x})), "block");
}

TEST_F(Registry, ReshapesOnlyTheAxesThatSplitOrMerge) {
  const NodeId heads = graph.add_input("heads", {DType::F32, {n, 12, 64}});
  const Node& merged = graph[apply("reshape", {heads}, {{"shape", Shape{-1, 1, 768}}})];
  EXPECT_EQ(to_string(merged.type), "f32[n, 1, 768]");
  EXPECT_EQ(join(merged.as<prim::View>()->map), "i0, i2/64, i2%64");
  EXPECT_TRUE(graph.requirements().empty());
}

TEST(SymbolicSizes, ThatMightDifferAreCheckedAtRunTime) {
  const Graph graph = testing::graph_of(R"(
    size n
    size m
    output y = add(arange(stop=n), arange(stop=m)))");
  const auto run = [&](int64_t n, int64_t m) {
    return testing::values_of(reference::evaluate(graph, std::array{n, m}, {}).at(0));
  };
  EXPECT_EQ(run(3, 3), (std::vector<double>{0, 2, 4}));
  EXPECT_THAT(error_message([&] { run(3, 1); }), HasSubstr("sizes n and m differ"));
  EXPECT_THAT(error_message([&] { run(3, 4); }), HasSubstr("sizes n and m differ"));
}

}  // namespace
}  // namespace frit::impl
