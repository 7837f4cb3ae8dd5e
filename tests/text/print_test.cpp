#include "text/print.hpp"

#include <gmock/gmock.h>

#include "helpers/graphs.hpp"
#include "helpers/random.hpp"
#include "helpers/random_graph.hpp"
#include "reference/evaluate.hpp"
#include "text/parse.hpp"

namespace frit::impl::testing {
namespace {

using reference::HostTensor;

TEST(Print, WritesPrimitivesWithTypesAndLabels) {
  const Graph graph = graph_of(R"(
    size n min=1 multiple=4
    require n <= 64
    input x: f32[n, 3] strides=[1, n]
    unused = exp(x)
    peak = amax(x, axes=[1])
    output "the result" = neg(peak))");
  EXPECT_EQ(text::print(graph), R"(frit 1
size n min=1 multiple=4 hint=1024
require -n + 64 >= 0 message="n <= 64 does not hold"
input x: f32[n, 3] strides=[1, n]
%0: f32[n] @peak = prim.reduce(x, op=max, axes=[1])
%1: f32[n] @"the result" = prim.neg(%0)
output "the result" = %1
)");
}

TEST(Print, KeepsAnyName) {
  using namespace std::string_literals;
  for (const std::string& name : {"a b"s, "%0"s, "nan"s, "input"s, "prim.add"s, "f32"s, "1x"s, "#"s,
                                  "\"\\"s, "a\r\n\t\0b"s, "größe"s, "\xFF"s}) {
    Graph graph;
    const NodeId input = graph.add_input(name, {DType::F32, {2}});
    graph.set_label(name);
    graph.add_update(name, graph.map(Op::Neg, {input}), input);
    const Graph read = text::parse(text::print(graph));
    EXPECT_EQ(read.inputs().front().name, name);
    EXPECT_EQ(read.outputs().front().name, name);
    EXPECT_EQ(read.label(read.outputs().front().node), name);
  }
}

// Types of up to 16 bits are covered in full.
TEST(Print, KeepsEveryBitOfAConstant) {
  Random random(1);
  for (const DType type : all_dtypes()) {
    const int64_t count = bit_width(type) <= 8 || is_complex(type) ? 257 : 65536;
    HostTensor values(type, {count + 2});
    for (int64_t k = 0; k < count; ++k) {
      const Scalar value = Scalar::from_bits(type, bit_width(type) <= 16 ? k : random.bits());
      const Scalar imaginary = Scalar::from_bits(real_type(type), random.bits());
      values.set(k, is_complex(type) ? Scalar::from_parts(value.real(), imaginary) : value);
    }
    values.set(count, Scalar::lowest(type));
    values.set(count + 1, Scalar::highest(type));
    Graph graph;
    graph.add_output(
        "y", graph.constant({type, {count + 2}}, {values.bytes().begin(), values.bytes().end()}));
    const HostTensor read = reference::evaluate(text::parse(text::print(graph)), {}, {}).front();
    EXPECT_TRUE(std::ranges::equal(read.bytes(), values.bytes())) << to_string(type);
  }
}

TEST(Print, ReadsBackAsTheSameTextForRandomGraphs) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const std::string printed = text::print(random_case(seed).graph);
    ASSERT_EQ(text::print(text::parse(printed)), printed) << "seed " << seed;
  }
}

}  // namespace
}  // namespace frit::impl::testing
