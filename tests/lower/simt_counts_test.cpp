// What can be counted of a GPU's speed without one: blocks, registers, instructions and memory, for
// kernels at the sizes of real models. Nothing here runs.
#include <algorithm>

#include "helpers/assemblers.hpp"
#include "lower/simt.hpp"
#include "runtime/size_binder.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int kH100Multiprocessors = 132;

Program program_for(std::string_view statements, std::string_view target = "sm_90") {
  return compile(graph_of(statements), {.target = find_target(target)});
}

int64_t at_hints(const Program& program, const Expr& expr) {
  std::vector<int64_t> sizes;
  for (const SizeSymbol& symbol : program.signature.sizes) sizes.push_back(symbol.hint);
  return value_of(expr, sizes);
}

std::string_view ptx_of(const Program& program, const Launch& launch) {
  return reinterpret_cast<const char*>(program.kernels[launch.kernel].data());
}

std::vector<std::string> sass_of_only_kernel(std::string_view statements) {
  const Program program = program_for(statements);
  EXPECT_EQ(program.launches.size(), 1);
  return sass_of(ptx_of(program, program.launches[0]), program.target);
}

int64_t count_of(std::span<const std::string> lines, std::string_view word = ";") {
  return std::ranges::count_if(
      lines, [&](const std::string& line) { return line.find(word) != std::string::npos; });
}

/// From a label to the last branch back to it.
std::span<const std::string> longest_loop(std::span<const std::string> lines) {
  std::span<const std::string> longest;
  for (auto label = lines.begin(); label != lines.end(); ++label) {
    if (!label->ends_with(':')) continue;
    const std::string target = fmt::format("({})", label->substr(0, label->size() - 1));
    for (auto line = label; line != lines.end(); ++line) {
      const bool returns =
          line->find("BRA") != std::string::npos && line->find(target) != std::string::npos;
      if (returns && line - label >= std::ssize(longest)) longest = {label, line + 1};
    }
  }
  return longest;
}

std::string attention_gradients_of(std::string_view rows, int depth) {
  std::string text = fmt::format("input l: f32[{}]\n", rows);
  for (const char* name : {"g", "q", "k", "v", "o"}) {
    text += fmt::format("input {}: bf16[{}, {}]\n", name, rows, depth);
  }
  return text +
         "dq, dk, dv = attention_gradients(g, q, k, v, o, l, causal=1)\noutput dq\noutput "
         "dk\noutput dv";
}

constexpr std::string_view kCausalAttention = R"(
  input q: bf16[4, 32, 4096, 128]
  input k: bf16[4, 32, 4096, 128]
  input v: bf16[4, 32, 4096, 128]
  output y = attention(q, k, v, causal=1))";
constexpr std::string_view kMaskedAttention = R"(
  input q: bf16[32, 2048, 128]
  input k: bf16[32, 2048, 128]
  input v: bf16[32, 2048, 128]
  input mask: bool[2048, 2048]
  output y = attention(q, k, v, mask))";
constexpr std::string_view kFourBitProduct = R"(
  input x: bf16[1, 4096]
  input q: i4[14336, 4096]
  input s: bf16[14336, 32]
  output y = matmul(x, permute(dequantize(q, s, block=128), axes=[1, 0])))";
constexpr std::string_view kSymbolicVariance = R"(
  size b min=2 hint=64
  size h min=2 hint=14
  size w min=2 hint=14
  input x: bf16[b, 256, h, w]
  output y = var(x, axes=[0, 2, 3]))";
constexpr std::string_view kImageConvolution = R"(
  input x: bf16[64, 128, 28, 28]
  input w: bf16[128, 128, 3, 3]
  input b: bf16[128]
  output y = relu(conv(x, w, b, before=[1])))";

/// A graph, and those of its kernels that do most of the work. A negative number counts from the
/// end.
struct Heavy {
  std::string name;
  std::string statements;
  std::vector<int> kernels;
};

std::ostream& operator<<(std::ostream& stream, const Heavy& graph) {
  return stream << graph.name;
}

std::vector<Heavy> heavy_graphs() {
  return {{"attention", std::string(kCausalAttention), {0}},
          {"masked_attention", std::string(kMaskedAttention), {0}},
          {"attention_gradients", attention_gradients_of("4, 16, 2048", 64), {0, 1, 2, 3}},
          {"wide_attention_gradients", attention_gradients_of("32, 2048", 128), {0, 1, 2, 3}},
          {"convolution", std::string(kImageConvolution), {0, -1}},
          {"four_bits", std::string(kFourBitProduct), {0}},
          {"variance", std::string(kSymbolicVariance), {0}},
          {"filter_gradient",
           R"(
             input x: bf16[64, 64, 56, 56]
             input g: bf16[64, 64, 56, 56]
             output y = conv(permute(x, axes=[1, 0, 2, 3]), permute(g, axes=[1, 0, 2, 3]), before=[1]))",
           {0, 1, 2, 3}},
          {"embedding_gradient",
           R"(
             input g: bf16[16384, 768]
             input i: i64[16384]
             output y = set_index(full(value=0, shape=[50257, 768], dtype=bf16), g, i, combine=add))",
           {-3, -2, -1}},
          {"scatter_max",
           R"(
             input g: f32[1000000]
             input i: i64[1000000]
             output y = set_index(full(value=-1e30, shape=[100000]), g, i, combine=max))",
           {-1}},
          {"scan", "input x: f32[16777216]\noutput y = cumsum(x, axis=0)", {0, -1}},
          {"sort",
           "input x: f32[1, 128256]\nv, i = sort(x, descending=1)\noutput v\noutput i",
           {0, 1, -1}},
          {"top_k", "input x: f32[1, 128256]\nv, i = top_k(x, k=50)\noutput v\noutput i", {0}}};
}

class SimtHeavyKernels : public ::testing::TestWithParam<Heavy> {};
INSTANTIATE_TEST_SUITE_P(, SimtHeavyKernels, ::testing::ValuesIn(heavy_graphs()),
                         [](const auto& test) { return test.param.name; });

TEST_P(SimtHeavyKernels, FillEachMultiprocessor) {
  const Program program = program_for(GetParam().statements);
  for (const int kernel : GetParam().kernels) {
    const Launch& launch =
        program.launches.at(kernel < 0 ? program.launches.size() + kernel : kernel);
    EXPECT_GE(at_hints(program, launch.tasks), kH100Multiprocessors) << launch.name;
  }
}

TEST_P(SimtHeavyKernels, SpillNothing) {
  for (const char* name : {"sm_90", "gfx942", "gfx1100"}) {
    const Target& target = find_target(name);
    const std::string text =
        emit_listing(graph_of(GetParam().statements), {.target = target}, Listing::Assembly);
    for (const KernelResources& kernel : assemble(text, target)) {
      EXPECT_EQ(kernel.spilled_bytes, 0) << kernel.name << " on " << name;
    }
  }
}

TEST(SimtCounts, AttentionsGradientsStoreNoScoresAndUseTheMatrixUnits) {
  const Program program = program_for(attention_gradients_of("32, 16384", 128));
  int64_t bytes = 0;
  for (const Expr& temporary : program.temporaries) bytes += at_hints(program, temporary);
  EXPECT_LT(bytes, 16 << 20);
  ASSERT_EQ(program.launches.size(), 4);
  for (const Launch& launch : std::span(program.launches).last(3)) {
    EXPECT_THAT(ptx_of(program, launch), HasSubstr("mma.sync"));
  }
}

TEST(SimtCounts, AttentionLoadsNoQueriesInItsLoop) {
  const std::vector<std::string> sass = sass_of_only_kernel(kCausalAttention);
  // Each load of keys or values serves two products.
  EXPECT_EQ(2 * count_of(longest_loop(sass), "LDSM"), count_of(longest_loop(sass), "HMMA"));
}

TEST(SimtCounts, AConvolutionLoadsSixteenBytesAtOnce) {
  const Program program = program_for(kImageConvolution);
  const std::vector<std::string> sass =
      sass_of(ptx_of(program, program.launches.back()), program.target);
  const std::span<const std::string> loop = longest_loop(sass);
  EXPECT_GT(count_of(loop, "HMMA"), 0);
  EXPECT_EQ(count_of(loop, "LDG."), 0);
  EXPECT_EQ(count_of(loop, "LDGSTS"), count_of(loop, ".128"));
}

TEST(SimtCounts, TheLibraryGetsAllTheProductsOfALlamaLayer) {
  const Program program = program_for(R"(
    input x: bf16[2048, 4096]
    input first_gain: bf16[4096]
    input second_gain: bf16[4096]
    input cos: bf16[2048, 128]
    input sin: bf16[2048, 128]
    input wq: bf16[4096, 4096] strides=[1, 4096]
    input wk: bf16[4096, 1024] strides=[1, 4096]
    input wv: bf16[4096, 1024] strides=[1, 4096]
    input wo: bf16[4096, 4096] strides=[1, 4096]
    input gate: bf16[4096, 14336] strides=[1, 4096]
    input up: bf16[4096, 14336] strides=[1, 4096]
    input down: bf16[14336, 4096] strides=[1, 14336]
    a = rms_norm(x, first_gain)
    q = permute(reshape(matmul(a, wq), shape=[2048, 32, 128]), axes=[1, 0, 2])
    k = permute(reshape(matmul(a, wk), shape=[2048, 8, 128]), axes=[1, 0, 2])
    v = permute(reshape(matmul(a, wv), shape=[2048, 8, 128]), axes=[1, 0, 2])
    turned_q = add(mul(q, cos), mul(concat(neg(slice(q, axis=2, start=64)), slice(q, axis=2, stop=64), axis=2), sin))
    turned_k = add(mul(k, cos), mul(concat(neg(slice(k, axis=2, start=64)), slice(k, axis=2, stop=64), axis=2), sin))
    heads = attention(turned_q, turned_k, v, causal=1)
    h = add(x, matmul(reshape(permute(heads, axes=[1, 0, 2]), shape=[2048, 4096]), wo))
    b = rms_norm(h, second_gain)
    output y = add(h, matmul(mul(silu(matmul(b, gate)), matmul(b, up)), down)))");
  int64_t products = 0;
  for (const Launch& launch : program.launches) {
    if (const std::optional<PlainMatmul>& matmul = launch.matmul) {
      products += at_hints(program, matmul->batches * matmul->m * matmul->n * matmul->k);
    }
  }
  // Only attention's are left, which are 4% of the layer's.
  EXPECT_EQ(products, int64_t{2048} * 4096 * ((2 * 4096) + (2 * 1024) + (3 * 14336)));
}

TEST(SimtCounts, ASymbolicLayerNormCostsLittleMore) {
  const auto instructions = [](std::string_view size, std::string_view length) {
    const std::vector<std::string> sass = sass_of_only_kernel(fmt::format(R"(
      size rows hint=16384
      {0}
      input x: bf16[rows, {1}]
      input w: bf16[{1}]
      input b: bf16[{1}]
      output y = layer_norm(x, w, b))",
                                                                          size, length));
    // After the last exit come the routines for dividing numbers at the ends of the range.
    const auto exit = std::ranges::find(sass.rbegin(), sass.rend(), "EXIT ;");
    return static_cast<double>(count_of({sass.begin(), exit.base()}));
  };
  const double fixed = instructions("", "4096");
  EXPECT_GT(fixed, 32);
  // The variant that a run with 4,096 columns gets.
  EXPECT_LE(instructions("size n hint=4096 min=2049 max=4096 multiple=8", "n"), 1.3 * fixed);
}

TEST(SimtCounts, AFourBitWeightTakesAtMostFiveInstructions) {
  const std::vector<std::string> sass = sass_of_only_kernel(kFourBitProduct);
  const std::span<const std::string> loop = longest_loop(sass);
  const int64_t weights = 2 * count_of(loop, "HMUL2");  // Each scales a pair.
  EXPECT_LE(count_of(loop), 5 * weights);
  EXPECT_GT(weights, 0);
}

TEST(SimtCounts, TheLoopOfASymbolicVarianceDividesNothing) {
  const std::vector<std::string> sass = sass_of_only_kernel(kSymbolicVariance);
  const std::span<const std::string> loop = longest_loop(sass);
  EXPECT_GT(count_of(loop, "LDG"), 0);
  EXPECT_EQ(count_of(loop, "MUFU") + count_of(loop, "CALL"), 0);
  EXPECT_LT(count_of(loop, "F2F.F64"), count_of(loop, "LDG"));
}

TEST(SimtCounts, AKernelTakesOnlyItsOwnSizesAndHasANameOfItsOwn) {
  std::string statements;
  for (int number = 0; number < 600; ++number) {
    statements += fmt::format("size n{0}\ninput x{0}: f32[n{0}]\n", number);
  }
  const Program program = program_for(statements + "output y = neg(x599)\noutput z = sum(x598)");
  std::vector<std::string> names;
  for (const Launch& launch : program.launches) {
    EXPECT_LE(launch.arguments.size(), 8);
    const std::string name = ptx_of(program, launch).end() + 1;
    EXPECT_THAT(names, Not(Contains(name)));
    EXPECT_THAT(ptx_of(program, launch), HasSubstr(".entry " + name + "("));
    names.push_back(name);
  }
  EXPECT_GE(names.size(), 2);
}

}  // namespace
}  // namespace frit::impl::testing
