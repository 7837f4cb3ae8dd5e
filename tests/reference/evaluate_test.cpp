#include "reference/evaluate.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using reference::HostTensor;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The elements of `y`, as text. `m` is [[1, 2, 3], [4, 5, 6]].
std::string result_of(std::string_view statements) {
  const Graph graph = graph_of(fmt::format(
      "m: f32[2, 3] = prim.constant(values=[1, 2, 3, 4, 5, 6])\n{}\noutput y", statements));
  const HostTensor y = reference::evaluate(graph, {}, {}).front();
  std::vector<Scalar> elements;
  for (int64_t k = 0; k < y.element_count(); ++k) elements.push_back(y.get(k));
  return join(elements, " ");
}

std::string constant(std::string_view name, std::string_view type, std::string_view values) {
  const int64_t count = values.empty() ? 0 : std::ranges::count(values, ',') + 1;
  return fmt::format("{}: {}[{}] = prim.constant(values=[{}])\n", name, type, count, values);
}

std::string unary(std::string_view op, std::string_view type, std::string_view a) {
  return result_of(constant("a", type, a) + fmt::format("y = prim.{}(a)", op));
}

std::string binary(std::string_view op, std::string_view type, std::string_view a,
                   std::string_view b) {
  return result_of(constant("a", type, a) + constant("b", type, b) +
                   fmt::format("y = prim.{}(a, b)", op));
}

std::string reduced(std::string_view op, std::string_view type, std::string_view a) {
  return result_of(constant("a", type, a) + fmt::format("y = prim.reduce(a, op={}, axes=[0])", op));
}

TEST(Reference, WrapsIntegers) {
  EXPECT_EQ(binary("add", "i8", "127, -128", "1, -1"), "-128 127");
  EXPECT_EQ(binary("mul", "u8", "200", "2"), "144");
  EXPECT_EQ(unary("abs", "i8", "-128, -3"), "-128 3");
  EXPECT_EQ(unary("neg", "u16", "1"), "65535");
  EXPECT_EQ(unary("not", "bool", "true, false"), "false true");
  EXPECT_EQ(binary("lt", "u64", "1", "18446744073709551615"), "true");
}

TEST(Reference, DividesIntegersWithoutTrapping) {
  EXPECT_EQ(binary("div", "i32", "-7, 7, -2147483648, 5", "2, -2, -1, 0"), "-3 -3 -2147483648 0");
  EXPECT_EQ(binary("rem", "i32", "-7, 7, -2147483648, 5", "2, -2, -1, 0"), "-1 1 0 5");
  EXPECT_EQ(binary("div", "i64", "-9223372036854775808", "-1"), "-9223372036854775808");
  EXPECT_EQ(binary("div", "u8", "200", "255"), "0");
}

TEST(Reference, ShiftsEverythingOutForOversizedCounts) {
  EXPECT_EQ(binary("shl", "i8", "1, 1, 1", "7, 8, -1"), "-128 0 0");
  EXPECT_EQ(binary("shr", "i8", "-8, -8, 8, -8", "1, 8, 8, -1"), "-4 -1 0 -1");
  EXPECT_EQ(binary("shr", "u8", "255, 255", "1, 8"), "127 0");
}

TEST(Reference, RaisesIntegersToAnyPower) {
  EXPECT_EQ(binary("pow", "i32", "3, 0, 2, 2, 1, -1, -1, 0", "4, 0, 32, -1, -5, -5, -4, -1"),
            "81 1 0 0 1 -1 1 0");
}

TEST(Reference, RoundsFloatsToTheirOwnType) {
  EXPECT_EQ(binary("add", "f16", "2048, 2048, 65504", "1, 3, 16"), "2048 2052 inf");
  EXPECT_EQ(binary("add", "f32", "16777216", "1"), "16777216");
  EXPECT_EQ(unary("exp", "f64", "1"), "2.718281828459045");
  EXPECT_EQ(unary("exp", "bf16", "1"), "2.71875");
  EXPECT_EQ(unary("round", "f32", "0.5, 1.5, 2.5, -0.5"), "0 2 2 -0");
  EXPECT_EQ(binary("rem", "f32", "-5.5, 5.5", "2, inf"), "-1.5 5.5");
}

TEST(Reference, LetsNanAndThenTheFirstOperandWin) {
  EXPECT_EQ(binary("max", "f32", "nan, 1, -0, 0, 1", "1, nan, 0, -0, 2"), "nan nan -0 0 2");
  EXPECT_EQ(binary("min", "f32", "nan, 1, -0, 0, 1", "1, nan, 0, -0, 2"), "nan nan -0 0 1");
  EXPECT_EQ(binary("le", "f32", "nan, -0", "nan, 0"), "false true");
  EXPECT_EQ(binary("ne", "f32", "nan, -0", "nan, 0"), "true false");
  EXPECT_EQ(reduced("max", "f32", "1, nan, 3"), "nan");
  EXPECT_EQ(reduced("argmax", "f32", "1, 3, 3"), "1");
  EXPECT_EQ(reduced("argmin", "f32", "1, -inf, nan, nan"), "2");
}

TEST(Reference, AccumulatesWide) {
  EXPECT_EQ(reduced("sum", "f32", "16777216, 1, 1, -16777216"), "2");
  EXPECT_EQ(reduced("sum", "u8", "200, 100"), "44");
  EXPECT_EQ(reduced("squared_deviations", "f32", "10000001, 10000002, 10000003"), "2");
}

TEST(Reference, ReducesNothingToTheIdentity) {
  EXPECT_EQ(reduced("sum", "f32", ""), "0");
  EXPECT_EQ(reduced("product", "i32", ""), "1");
  EXPECT_EQ(reduced("max", "f32", ""), "-inf");
  EXPECT_EQ(reduced("min", "i8", ""), "127");
  EXPECT_EQ(reduced("argmax", "f32", ""), "0");
  EXPECT_EQ(reduced("squared_deviations", "f32", ""), "0");
}

TEST(Reference, ReducesAnyAxes) {
  EXPECT_EQ(result_of("y = prim.reduce(m, op=sum, axes=[0])"), "5 7 9");
  EXPECT_EQ(result_of("y = prim.reduce(m, op=product, axes=[1])"), "6 120");
  EXPECT_EQ(result_of("y = prim.reduce(m, op=argmax, axes=[0, 1])"), "5");
}

TEST(Reference, MovesElements) {
  EXPECT_EQ(result_of("y: f32[3, 2] = prim.view(m, map=[i1, 2 - i0])"), "3 6 2 5 1 4");
  EXPECT_EQ(result_of("y: f32[5] = prim.view(m, map=[1, i0 - 1], fill=9, conditions=[2 - i0])"),
            "9 4 5 9 9");
  EXPECT_EQ(result_of("n = prim.neg(m)\ny = prim.concat(m, n, axis=1)"),
            "1 2 3 -1 -2 -3 4 5 6 -4 -5 -6");
  EXPECT_EQ(result_of(constant("i", "i64", "2, 0") + "y = prim.gather(m, i, axes=[0, indexed])"),
            "3 4");
}

TEST(Reference, ScattersInOrder) {
  const std::string operands = constant("base", "f32", "1, 2") + constant("u", "f32", "10, 20") +
                               constant("i", "i64", "1, 1");
  EXPECT_EQ(result_of(operands + "y = prim.scatter(base, u, i, axes=[indexed])"), "1 20");
  EXPECT_EQ(result_of(operands + "y = prim.scatter(base, u, i, axes=[indexed], combine=add)"),
            "1 32");
}

TEST(Reference, RoundsANarrowScatterOnce) {
  const std::string operands = constant("base", "bf16", "256") + constant("u", "bf16", "1, 1") +
                               constant("i", "i64", "0, 0");
  EXPECT_EQ(result_of(operands + "y = prim.scatter(base, u, i, axes=[indexed], combine=add)"),
            "258");
}

TEST(Reference, RefusesAnIndexOutOfRange) {
  const auto gather_at = [](std::string_view indices) {
    return error_message([&] {
      result_of(constant("i", "i64", indices) + "y = prim.gather(m, i, axes=[0, indexed])");
    });
  };
  EXPECT_EQ(gather_at("0, 3"), "y: index 3 is out of range for axis 1, of size 3");
  EXPECT_THAT(gather_at("-1"), HasSubstr("index -1 is out of range"));
}

TEST(Reference, RefusesArgumentsThatDoNotFit) {
  const Graph graph = graph_of("size n min=1\nrequire n < 3\ninput x: f32[n]\noutput x");
  const std::vector inputs{tensor_of(DType::F32, {2}, {1, 2})};
  const auto with_size = [&](int64_t n) { return reference::evaluate(graph, {&n, 1}, inputs); };
  EXPECT_THAT(values_of(with_size(2).front()), ElementsAre(1, 2));
  EXPECT_THAT(error_message([&] { with_size(0); }), HasSubstr("size n is 0"));
  EXPECT_THAT(error_message([&] { with_size(1); }), HasSubstr("x is f32[2], but must be f32[1]"));
  EXPECT_THAT(error_message([&] { with_size(3); }), HasSubstr("n < 3 does not hold"));
}

TEST(Evaluate, RoundsAComplexSumOnce) {
  const Graph graph = graph_of(R"(
    input a: f64[]
    input b: f64[]
    output y = real(add(cast(a, dtype=c128), cast(b, dtype=c128))))");
  const std::vector inputs{tensor_of(DType::F64, {}, {1}),
                           tensor_of(DType::F64, {}, {0x1p-53 + 0x1p-80})};
  EXPECT_EQ(reference::evaluate(graph, {}, inputs).at(0).get(0).to_double(), 1 + 0x1p-52);
}

}  // namespace
}  // namespace frit::impl::testing
