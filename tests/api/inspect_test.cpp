// Inspecting graphs: tensors, scalars, comparisons, printing and devices.
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <sstream>
#include <string>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Optional;

class Inspection : public ::testing::Test {
 protected:
  value on(const std::string& device, list<dim> shape = {2, 3}, list<dim> strides = {},
           dtype type = dtype::f32) {
    return g.input("x" + std::to_string(g.inputs().size()), type, shape, strides, device);
  }

  graph g;
};

TEST_F(Inspection, ATensorGivesAllThatIsKnown) {
  const value x = on("cuda:1", {2, 3}, {1, 2}, dtype::bf16);
  EXPECT_EQ(x.rank(), 2);
  EXPECT_EQ(x.numel(), dim(6));
  EXPECT_THAT(x.shape(), ElementsAre(dim(2), dim(3)));
  EXPECT_THAT(x.strides(), Optional(ElementsAre(dim(1), dim(2))));
  EXPECT_EQ(x.dtype(), dtype::bf16);
  EXPECT_EQ(x.device(), "cuda:1");
  EXPECT_EQ(x.device_type(), "cuda");
  EXPECT_TRUE(x.is_complete());
  EXPECT_EQ(on("cpu", {}).numel(), dim(1));
  EXPECT_EQ(on("cpu", {5, 0}).numel(), dim(0));
  EXPECT_EQ(on("cpu", {1 << 20, 1 << 20}).numel(), dim(int64_t{1} << 40));
}

TEST_F(Inspection, WhatIsNotKnownMakesATensorIncomplete) {
  const dim n = g.symbol("n");
  EXPECT_FALSE(on("").is_complete());
  EXPECT_FALSE(on("cpu", {2, 3}, {any_stride, 1}).is_complete());
  EXPECT_FALSE(on("cpu", {n, 3}).is_complete());
  EXPECT_EQ(on("cpu", {n, 3}).numel(), dim("3*n"));

  const value y = exp(on("cpu")) + 1;
  EXPECT_EQ(y.device(), "cpu");
  EXPECT_EQ(y.strides(), std::nullopt);
  EXPECT_FALSE(y.is_complete());
  g.output("y", y, {1, 2});
  EXPECT_THAT(y.strides(), Optional(ElementsAre(dim(1), dim(2))));
  EXPECT_TRUE(y.is_complete());
  EXPECT_THAT(sum(y).strides(), Optional(IsEmpty()));
}

TEST_F(Inspection, ScalarsAreNumbersThatComeFromNoTensor) {
  const value alpha = g.scalar_input("alpha", dtype::f32);
  const float one = 1;
  for (const value& scalar : {g.scalar(3), g.scalar(2.5), alpha, select(alpha < 0, 0, alpha * 2)}) {
    EXPECT_TRUE(scalar.is_scalar());
  }
  for (const value& other : {g.scalar(true), alpha < 0, on("", {}), alpha + on("", {}), sum(on("")),
                             g.constant(&one, {}), broadcast(alpha, {1})}) {
    EXPECT_FALSE(other.is_scalar());
    EXPECT_EQ(other.get_float(), std::nullopt);
    EXPECT_THAT([&] { return other.get_as_float(); },
                fails_with(frit_invalid_arguments, "is not a scalar"));
  }
}

TEST_F(Inspection, AScalarGivesItsWholeValueAndNeverConverts) {
  constexpr int64_t kLarge = (int64_t{1} << 53) + 1;
  EXPECT_EQ(g.scalar(kLarge).get_int(), kLarge);
  EXPECT_EQ(g.scalar(0.1).get_float(), 0.1);
  EXPECT_EQ(g.scalar(3).get_float(), std::nullopt);
  EXPECT_EQ(g.scalar(3.0).get_int(), std::nullopt);
  EXPECT_EQ(g.scalar(3).get_as_float(), 3.0);
  EXPECT_EQ(g.scalar(0.1, dtype::f16).get_as_float(), 0.0999755859375);
  EXPECT_EQ((g.scalar(6) * 7).get_int(), 42);
  EXPECT_EQ((g.scalar_input("count", dtype::i64) + 1).get_int(), std::nullopt);
  EXPECT_EQ(g.scalar_input("alpha", dtype::f64).get_as_float(), std::nullopt);
  EXPECT_THAT([&] { return g.scalar(std::numeric_limits<uint64_t>::max()).get_int(); },
              fails_with(frit_invalid_arguments, "18446744073709551615 does not fit"));
}

std::array<bool, 5> comparisons(const value& a, const value& b) {
  return {same_device(a, b), same_dtype(a, b), same_sizes(a, b), same_strides(a, b),
          same_tensor_type(a, b)};
}

TEST_F(Inspection, EachComparisonSeesOneAspect) {
  const value x = on("cuda:0");
  EXPECT_THAT(comparisons(x, on("CUDA")), ElementsAre(true, true, true, true, true));
  EXPECT_THAT(comparisons(x, on("cuda:1")), ElementsAre(false, true, true, true, false));
  EXPECT_THAT(comparisons(x, on("")), ElementsAre(false, true, true, true, false));
  EXPECT_THAT(comparisons(x, on("cuda:0", {2, 3}, {}, dtype::i32)),
              ElementsAre(true, false, true, true, false));
  EXPECT_THAT(comparisons(x, on("cuda:0", {1, 3})), ElementsAre(true, true, false, true, false));
  EXPECT_THAT(comparisons(x, on("cuda:0", {2, 3}, {1, 2})),
              ElementsAre(true, true, true, false, false));
  EXPECT_FALSE(same_strides(on("", {1, 3}, {3, 1}), on("", {1, 3}, {1, 1})));
  EXPECT_FALSE(same_sizes(on("", {3}), on("", {1, 3})));
  int answer = 0;
  EXPECT_EQ(frit_value_compare(g.get(), x.get(), g.get(), x.get(), 16, &answer),
            frit_invalid_arguments);
}

TEST_F(Inspection, OnlyWhatIsKnownIsTheSame) {
  const dim n = g.symbol("n");
  const value x = on("", {n + n, 3});
  EXPECT_TRUE(same_tensor_type(x, on("", {2 * n, 3})));
  EXPECT_THAT(comparisons(-x, exp(x)), ElementsAre(true, true, true, false, false));
  EXPECT_TRUE(same_tensor_type(-x, -x));

  graph other;
  EXPECT_FALSE(same_sizes(x, other.input("x", dtype::f32, {2 * other.symbol("n"), 3})));
  EXPECT_TRUE(same_tensor_type(on("cpu"), other.input("y", dtype::f32, {2, 3}, {}, "cpu")));
}

TEST_F(Inspection, TensorsPrint) {
  const value x = on("cuda:0");
  EXPECT_EQ(print_sizes(x), "Sizes=(2, 3)");
  EXPECT_EQ(print_strides(x), "Strides=(3, 1)");
  EXPECT_EQ(print_tensor(x),
            "Complete Tensor: cuda:0 Float nDims: 2 \nSizes=(2, 3), Strides=(3, 1)\n");
  EXPECT_EQ(print_value(on("cpu", {}, {}, dtype::i64)),
            "Complete Tensor: cpu Long nDims: 0 \nSizes=(), Strides=()\n");

  const value open = -on("", {g.symbol("n")});
  EXPECT_EQ(print_tensor(open),
            "Incomplete Tensor: unknown Float nDims: 1 \nSizes=(n), Strides=unknown\n");
  EXPECT_EQ(print_value(open), "Request to print unknown value\n");
}

TEST_F(Inspection, ScalarsPrint) {
  std::ostringstream out;
  out << g.scalar(2.5) << g.scalar(1.0 / 3) << g.scalar(int64_t{1} << 40) << (g.scalar(1) + 2)
      << g.scalar_input("alpha", dtype::f32);
  EXPECT_EQ(out.str(),
            "Const Scalar: float 2.5\nConst Scalar: float 0.333333\n"
            "Const Scalar: int 1099511627776\nScalar: int 3\nScalar: unknown\n");
  EXPECT_THAT([&] { return print_scalar(on("cpu", {})); },
              fails_with(frit_invalid_arguments, "x1: f32[] on cpu is not a scalar"));
}

TEST_F(Inspection, AFusionHasOneDevice) {
  g.output("first", on("") + 1);
  EXPECT_EQ(g.device(), "");
  const value x = on(" Hip:02 ");
  EXPECT_EQ(g.device(), "hip:2");
  EXPECT_EQ(g.device_type(), "hip");
  const engine cpu("cpu");
  EXPECT_THAT([&] { executable(cpu, g); },
              fails_with(frit_invalid_arguments, "are on hip:2, but the engine is cpu"));

  const value y = on("cpu");
  EXPECT_THAT([&] { return x + y; },
              fails_with(frit_invalid_graph, "add(x1: f32[2, 3] on hip:2, x2: f32[2, 3] on cpu)"));
  EXPECT_THAT([&] { g.update("next", -x, y); },
              fails_with(frit_invalid_graph, "on hip:2, so it cannot reuse input 'x2'"));
  const auto mixed = fails_with(frit_invalid_graph, "x1: f32[2, 3] on hip:2 and x2: f32[2, 3] on");
  EXPECT_THAT([&] { return g.device(); }, mixed);
  EXPECT_THAT([&] { return explain(g); }, mixed);
  EXPECT_THAT([&] { executable(cpu, g); }, mixed);
}

TEST_F(Inspection, BadDevicesAndScalarsAreRefused) {
  EXPECT_THAT([&] { on("cude:0"); }, fails_with(frit_invalid_arguments, "did you mean 'cuda'?"));
  EXPECT_THAT([&] { on("cuda:-1"); }, fails_with(frit_invalid_arguments, "needs an index"));
  EXPECT_THAT([&] { on("cpu:1"); }, fails_with(frit_invalid_arguments, "there is one cpu"));
  EXPECT_THAT([&] { g.scalar_input("flag", dtype::boolean); },
              fails_with(frit_invalid_data_type, "'flag' must be f32, f64 or an integer"));
  EXPECT_THAT(g.inputs(), IsEmpty());
  const value count = g.scalar_input("count", dtype::i32);
  EXPECT_THAT([&] { g.update("next", count + 1, count); },
              fails_with(frit_invalid_graph, "cannot reuse the scalar 'count'"));
}

TEST_F(Inspection, TheTextFormKeepsDevicesAndScalars) {
  const value x = on("cuda:3");
  g.output("y", x * g.scalar_input("alpha", dtype::f32));
  EXPECT_THAT(g.print(), HasSubstr("input x0: f32[2, 3] device=\"cuda:3\"\nscalar alpha: f32\n"));

  const graph again = graph::parse(g.print());
  ASSERT_EQ(again.inputs().size(), 2);
  EXPECT_EQ(again.inputs()[1].name, "alpha");
  EXPECT_TRUE(again.inputs()[1].value.is_scalar());
  EXPECT_EQ(again.outputs().at(0).name, "y");
  EXPECT_TRUE(same_tensor_type(again.outputs().at(0).value, x));
  const char* name = nullptr;
  frit_value_t id = 0;
  EXPECT_EQ(frit_graph_get_output(again.get(), 1, &name, &id), frit_invalid_arguments);
}

TEST_F(Inspection, AScalarInputChangesWithoutARecompile) {
  const value x = on("cpu", {2});
  g.output("y", x * g.scalar_input("alpha", dtype::f32));
  const engine cpu("cpu");
  const executable scale(cpu, g);
  EXPECT_EQ(scale.kernel_count(), 1);
  EXPECT_FALSE(scale.inputs()[0].is_scalar);
  EXPECT_TRUE(scale.inputs()[1].is_scalar);

  std::array<float, 2> row{1, 3};
  for (const float alpha : {0.5F, -2.0F}) {
    const tensor y =
        scale.run(stream(cpu), {tensor::wrap(cpu, row.data(), {2}), tensor::scalar(cpu, alpha)})[0];
    EXPECT_EQ(y.data<float>()[1], 3 * alpha);
  }
}

}  // namespace
}  // namespace frit
