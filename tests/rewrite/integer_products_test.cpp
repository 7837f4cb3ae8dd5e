// Products of dequantised bytes. Scales are powers of two, so the reference's floats are exact, and
// the results have to be equal.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>

#include "compiler/pipeline.hpp"
#include "graph/product_sizes.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"
#include "helpers/matrix_units.hpp"
#include "helpers/random.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Trial exactly(std::map<std::string, int64_t> sizes = {}) {
  return {.sizes = std::move(sizes), .tolerances = {{"y", {}}}, .integers_below = 256};
}

std::vector<std::string> products_on(std::string_view target, const Graph& graph) {
  std::vector<std::string> all;
  for (const Explanation::Kernel& kernel :
       explain(graph, {.target = find_target(target)}).kernels) {
    std::ranges::copy(kernel.products, std::back_inserter(all));
  }
  return all;
}

/// The statements of a random operand `name`, which become the f32 `name`_real. Its parameters may
/// vary along `axis`.
std::string random_operand(Random& random, std::string_view name, const std::vector<int64_t>& shape,
                           int axis) {
  const auto type = random.one_of<std::string>({"u8", "i8"});
  const int64_t least = type == "u8" ? 0 : -128;
  std::string text = fmt::format("input {}: {}[{}]\n", name, type, join(shape));
  const std::string entries = random.one_in(2) ? "" : std::to_string(shape[axis]);
  text += fmt::format("input {0}_power: u8[{1}]\n", name, entries);
  text += fmt::format(
      "{0}_scale = div(1, cast(shl(1, cast(and({0}_power, 3), dtype=i32)), dtype=f32))\n", name);
  if (random.one_in(2)) {
    text += fmt::format("input {}_zero: {}[{}]\n", name, type, entries);
  } else {
    text += fmt::format("{}_zero = full(shape=[], dtype={}, value={})\n", name, type,
                        least + random.one_of<int64_t>({0, 1, 77, 128, 255}));
  }
  return text +
         fmt::format("{0}_real = dequantize({0}, {0}_scale, {0}_zero, axis={1})\n", name, axis);
}

std::string random_product(Random& random) {
  const auto size = [&] { return random.one_of<int64_t>({1, 3, 8, 16, 17, 36, 64}); };
  if (random.one_in(3)) {
    const int64_t batch = random.between(1, 2);
    const int64_t depth = size() * random.between(1, 5);
    std::string text = random_operand(random, "x", {batch, size(), depth}, 1);
    text += random_operand(random, "w", {batch, depth, size()}, 2);
    return text + "output y = matmul(x_real, w_real)";
  }
  const auto groups = random.one_of<int64_t>({1, 1, 2, 20});
  const int64_t inputs = groups > 2 ? 1 : size();
  const int64_t outputs = groups > 2 ? random.between(1, 2) : size();
  const auto window = random.one_of<int64_t>({1, 2, 3, 5});
  const bool is_transposed = random.one_in(4);
  const int64_t height = random.between(5, 9);
  std::string text =
      random_operand(random, "x", {random.between(1, 2), groups * inputs, height, 7}, 0);
  text += is_transposed
              ? random_operand(random, "w", {groups * inputs, outputs, window, window}, 1)
              : random_operand(random, "w", {groups * outputs, inputs, window, window}, 0);
  const int64_t stride = random.between(1, 2);
  return text +
         fmt::format("output y = {}(x_real, w_real, stride={}, before={}, after=1, groups={})",
                     is_transposed ? "conv_transpose" : "conv", stride, random.between(0, 2),
                     groups);
}

class RandomQuantised : public ::testing::TestWithParam<int> {};

TEST_P(RandomQuantised, EqualsTheReference) {
  Random random(GetParam());
  const std::string statements = random_product(random);
  SCOPED_TRACE(statements);
  const Graph graph = graph_of(statements);
  std::vector<int> weights;
  for (int position = 0; const GraphInput& input : graph.inputs()) {
    if (input.name.starts_with('w')) weights.push_back(position);
    ++position;
  }
  const std::vector<CompileOptions> units =
      with_each_matrix_unit(random.one_in(2) ? weights : std::vector<int>());
  CompileOptions host = units.front();
  host.target = host_target();
  checked_kernel_count(graph, {exactly()}, {host, units[GetParam() % units.size()]});
  const Graph prepared = prepare(graph, host);
  const std::vector<bool> is_live = prepared.live_nodes();
  for (NodeId id = 0; id < prepared.node_count(); ++id) {
    if (!is_live[id] || !prepared[id].is<prim::Contract>()) continue;
    EXPECT_EQ(prepared[id].type.dtype == DType::I32,
              product_sizes(prepared, prepared[id]).depth >= kLeastNarrowDepth);
  }
}

int graph_count() {
  const char* count = std::getenv("FRIT_TEST_COUNT");
  return count != nullptr ? std::stoi(count) : 60;
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomQuantised, ::testing::Range(0, graph_count()));

TEST(IntegerProducts, CutDepthsThatWouldOverflow) {
  constexpr int64_t kDepth = (1 << 17) + 5;
  for (const std::string_view depth : {"131077", "k"}) {
    const Graph graph = graph_of(fmt::format(R"(
      size k
      input like: u8[k]
      input x: u8[2, {0}]
      input w: i8[{0}, 3]
      half = full(shape=[], dtype=f32, value=0.5)
      output y = matmul(dequantize(x, half), dequantize(w, half, full(shape=[], dtype=i8, value=127))))",
                                             depth));
    Trial extreme = exactly({{"k", kDepth}});
    extreme.inputs = {
        {"x", tensor_of(DType::U8, {2, kDepth}, std::vector<double>(2 * kDepth, 255))},
        {"w", tensor_of(DType::I8, {kDepth, 3}, std::vector<double>(3 * kDepth, -128))}};
    checked_kernel_count(graph, {extreme, exactly({{"k", 7}}), exactly({{"k", 0}})},
                         with_each_matrix_unit());
    EXPECT_THAT(products_on("avx512_vnni", graph), ElementsAre(HasSubstr("vpdp")));
  }
}

TEST(IntegerProducts, KeepActivationsInBytesThroughAResidualAddAndAPool) {
  const Graph graph = graph_of(R"(
    input x: u8[1, 32, 8, 8]
    input u: i8[32, 32, 3, 3]
    input v: i8[16, 32, 1, 1]
    scale = full(shape=[], dtype=f32, value=0.0078125)
    wide = full(shape=[], dtype=f32, value=0.25)
    zero = full(shape=[], dtype=u8, value=101)
    real = dequantize(x, scale, zero)
    first = quantize(conv(real, dequantize(u, scale), before=1, after=1), wide, zero, dtype=u8)
    added = quantize(add(dequantize(first, wide, zero), real), wide, zero, dtype=u8)
    greatest = max_pool(dequantize(added, wide, zero), size=[2, 2], stride=2)
    pooled = quantize(greatest, wide, zero, dtype=u8)
    output y = conv(dequantize(pooled, wide, zero), dequantize(v, scale)))");
  EXPECT_EQ(checked_kernel_count(graph, {exactly()}, with_each_matrix_unit({1, 2})), 3);
  const CompileOptions options{.target = find_target("avx512_vnni"), .frozen_inputs = {1, 2}};
  const Explanation explanation = explain(graph, options);
  // The image twice, and the weights with their sums. Floats between the layers would take more.
  EXPECT_LE(explanation.kernels.at(0).bytes, (2 * 2048) + 9216 + (4 * 32));
  EXPECT_LE(explanation.kernels.at(1).bytes, 2048 + 512);
}

TEST(IntegerProducts, QuantiseTiesAndExtremesExactly) {
  const std::vector<double> values{0.5,   1.5,  2.5,  -0.5,     -1.5,      -0.0, 126.5,
                                   254.5, -300, 1e30, INFINITY, -INFINITY, NAN};
  for (const auto& [type, zero_point] : {std::pair{"u8", 0}, {"u8", 101}, {"i8", -7}}) {
    const Graph graph = graph_of(fmt::format(R"(
      input x: f32[13]
      input w: i8[13, 2]
      one = full(shape=[], dtype=f32, value=1)
      q = quantize(x, one, full(shape=[], dtype={0}, value={1}), dtype={0})
      output q
      output y = matmul(q, w, dtype=i32))",
                                             type, zero_point));
    checked_kernel_count(graph, {{.inputs = {{"x", tensor_of(DType::F32, {13}, values)}}}});
    EXPECT_THAT(emit_listing(graph, {}, Listing::Kernel), Not(HasSubstr("= round")));
  }
}

TEST(IntegerProducts, LeaveWhatIsNoProductOfIntegers) {
  for (const std::string_view factor : {
           "dequantize(w, along_depth, axis=0)",
           "sub(cast(w, dtype=f32), 0.5)",
           "cast(dequantize(w, scale, dtype=bf16), dtype=f32)",
           "sub(mul(cast(w, dtype=f32), scale), 3)",
           "pad(dequantize(w, scale), before=[1, 0], after=[-1, 0], value=2)",
       }) {
    const Graph graph = graph_of(fmt::format(R"(
      input x: u8[20, 32]
      input w: i8[32, 40]
      input scale: f32[]
      input along_depth: f32[32]
      output y = matmul(cast(x, dtype=f32), {}))",
                                             factor));
    EXPECT_THAT(products_on("avx512_vnni", graph), ElementsAre("multiply-adds of f32")) << factor;
    EXPECT_EQ(checked_kernel_count(graph, {Trial{.integers_below = 256}}), 1) << factor;
  }
}

TEST(IntegerProducts, LetScalesCancel) {
  const Trial trial{.inputs = {{"rows", tensor_of(DType::F32, {2}, {1e-35, 2e-35})},
                               {"columns", tensor_of(DType::F32, {2}, {1e35, 1e34})}},
                    .integers_below = 100};
  checked_kernel_count(R"(
    input x: u8[2, 64]
    input w: i8[64, 2]
    input rows: f32[2]
    input columns: f32[2]
    output y = matmul(dequantize(x, rows, axis=0), dequantize(w, columns, axis=1)))",
                       {trial});
}

TEST(IntegerProducts, LeaveTheScoresOfAttentionInItsKernel) {
  EXPECT_EQ(checked_kernel_count(R"(
    size d min=1 hint=32
    input q: i8[40, d]
    input k: i8[50, d]
    input v: i8[50, 16]
    scale = full(shape=[], dtype=f32, value=0.25)
    output y = attention(dequantize(q, scale), dequantize(k, scale), dequantize(v, scale)))"),
            1);
}

TEST(IntegerProducts, UseAGpusIntegerUnits) {
  const Graph graph = graph_of(R"(
    input x: u8[256, 256]
    input w: i8[256, 256]
    input scale: f32[]
    input zero: u8[]
    output y = matmul(dequantize(x, scale, zero), dequantize(w, scale)))");
  for (const std::string_view target : {"sm_90", "gfx942"}) {
    EXPECT_THAT(products_on(target, graph), ElementsAre(HasSubstr("i8 into i32"))) << target;
  }
}

}  // namespace
}  // namespace frit::impl::testing
