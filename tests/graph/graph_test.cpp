#include "graph/graph.hpp"

#include <gmock/gmock.h>

#include "helpers/errors.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::HasSubstr;

TEST(Graph, InternsEqualNodesAndFoldsIdentities) {
  Graph graph;
  const NodeId x = graph.add_input("x", {DType::F32, {2, 3}});
  EXPECT_EQ(graph.map(Op::Exp, {x}), graph.map(Op::Exp, {x}));
  EXPECT_EQ(graph.cast(x, DType::F32), x);
  EXPECT_EQ(graph.view(x, {2, 3}, {identity_index(Shape{2, 3})}), x);
  EXPECT_NE(graph.fill(Scalar::from_double(DType::F32, 0.0), {}),
            graph.fill(Scalar::from_double(DType::F32, -0.0), {}));
}

TEST(Graph, AMismatchNamesTheOpAndBothOperands) {
  Graph graph;
  const NodeId x = graph.add_input("x", {DType::F32, {2, 3}});
  const NodeId wide = graph.add_input("wide", {DType::F32, {2, 4}});
  const NodeId whole = graph.add_input("whole", {DType::I32, {2, 3}});
  graph.set_label("residual");
  const NodeId before = graph.node_count();
  EXPECT_EQ(error_message([&] { graph.map(Op::Add, {x, wide}); }),
            "residual: add of f32[2, 3] and f32[2, 4]: the shapes differ");
  EXPECT_EQ(error_message([&] { graph.map(Op::Add, {x, whole}); }),
            "residual: add of f32[2, 3] and i32[2, 3]: the types differ");
  EXPECT_THAT(error_message([&] { graph.map(Op::Exp, {whole}); }),
              HasSubstr("not defined for i32"));
  EXPECT_THAT(error_message([&] { graph.reduce(Reduction::Sum, x, {2}); }), HasSubstr("no axis 2"));
  EXPECT_EQ(graph.node_count(), before);
}

TEST(Graph, AViewStaysInsideItsSourceByProofOrByRequirement) {
  Graph graph;
  const Expr n = graph.add_size({.name = "n"});
  const Expr m = graph.add_size({.name = "m"});
  const NodeId x = graph.add_input("x", {DType::F32, {n, m}});
  const Shape flat{n * m};
  graph.view(x, flat, {unflatten(identity_index(flat)[0], Shape{n, m})});
  EXPECT_TRUE(graph.requirements().empty());

  graph.view(x, {4}, {{Expr::index(0, 4), 0}});
  ASSERT_EQ(graph.requirements().size(), 2);
  EXPECT_LT(evaluate(graph.requirements()[0].nonnegative, std::vector<int64_t>{3, 1}), 0);
  EXPECT_GE(evaluate(graph.requirements()[0].nonnegative, std::vector<int64_t>{4, 1}), 0);

  const NodeId small = graph.add_input("small", {DType::F32, {3}});
  EXPECT_THAT(error_message([&] { graph.view(small, {4}, {{Expr::index(0, 4)}}); }),
              HasSubstr("leaves an axis of size 3"));
}

TEST(Graph, ADivisorMustBePositiveUnlessNothingIsComputed) {
  Graph graph;
  const Expr n = graph.add_size({.name = "n"});
  const NodeId x = graph.add_input("x", {DType::F32, {n}});
  graph.view(x, {2 * n}, {{floor_mod(Expr::index(0, 2 * n), n)}});
  EXPECT_TRUE(graph.requirements().empty());
  graph.view(x, {8}, {{floor_mod(Expr::index(0, 8), n)}});
  ASSERT_EQ(graph.requirements().size(), 1);
  EXPECT_EQ(graph.requirements()[0].message, "view of f32[n]: the divisor n is not positive");
}

TEST(Graph, RefusesSizesThatOverflowOrBelongElsewhere) {
  Graph graph;
  const int64_t huge = int64_t{1} << 40;
  EXPECT_THAT(error_message([&] { graph.add_input("x", {DType::F32, {huge, huge}}); }),
              HasSubstr("overflows"));
  EXPECT_THAT(error_message([&] { graph.add_input("x", {DType::F32, {huge, 257}}); }),
              HasSubstr("at most 2^48 elements"));
  const Expr foreign = Graph().add_size({.name = "n"});
  EXPECT_THAT(error_message([&] { graph.add_input("x", {DType::F32, {foreign}}); }),
              HasSubstr("another graph"));
  EXPECT_THAT(error_message([&] { graph.add_input("x", {DType::F32, {-1}}); }),
              HasSubstr("negative"));
}

}  // namespace
}  // namespace frit::impl::testing
