// The quantized, raw, narrow and packed types. The reference works on their bits directly.
#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "helpers/check_graph.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "helpers/random.hpp"

namespace frit::impl::testing {
namespace {

using reference::HostTensor;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::array kPacked{DType::U4, DType::I4, DType::U2, DType::I2, DType::F4E2M1Fn};

HostTensor random_bits(DType type, std::vector<int64_t> shape) {
  Random random(1);
  HostTensor tensor(type, std::move(shape));
  for (int64_t position = 0; position < tensor.element_count(); ++position) {
    tensor.set(position, Scalar::from_bits(type, random.bits()));
  }
  return tensor;
}

int kernels_on_host(const Graph& graph, const Trial& trial) {
  return checked_kernel_count(graph, {trial}, {CompileOptions{}});
}

/// Casts `values` to each of `types`, and expects the reference's bits.
void expect_casts(const HostTensor& values, std::span<const DType> types) {
  Graph graph;
  const NodeId x = graph.add_input("x", {values.dtype(), {values.element_count()}});
  Trial trial{.inputs = {{"x", values}}};
  for (const DType type : types) {
    graph.add_output(std::string(to_string(type)), graph.cast(x, type));
    trial.tolerances[std::string(to_string(type))] = {};
  }
  SCOPED_TRACE(to_string(values.dtype()));
  kernels_on_host(graph, trial);
}

TEST(Casts, ReachAndLeaveEveryTypeThatKernelsLack) {
  std::vector<DType> lacking;
  for (const DType type : all_dtypes()) {
    if (is_number(type) && !is_kernel_type(type)) lacking.push_back(type);
  }
  std::vector<double> numbers{NAN, HUGE_VAL, -HUGE_VAL, -0.0, 1e10, -1e-10};
  for (int eighths = -80; eighths <= 80; ++eighths) numbers.push_back(eighths / 8.0);
  for (const DType from : {DType::F32, DType::I64, DType::C128}) {
    expect_casts(tensor_of(from, {std::ssize(numbers)}, numbers), lacking);
  }
  for (const DType from : lacking) {
    HostTensor patterns(from, {256});
    for (int bits = 0; bits < 256; ++bits) patterns.set(bits, Scalar::from_bits(from, bits));
    expect_casts(patterns, std::array{DType::F32, DType::U8, DType::Bool, DType::I2});
  }
}

TEST(Moves, KeepTheBitsOfEveryQuantizedRawAndNarrowType) {
  for (const DType type : all_dtypes()) {
    if (is_kernel_type(type) || is_complex(type)) continue;
    SCOPED_TRACE(to_string(type));
    const Graph graph =
        graph_of(fmt::format(R"(
      input x: {0}[5, 7]
      input k: i64[3]
      c: {0}[7] = prim.constant(values=[0, 0x1, 0, 0x1, 0x1, 0, 0x1])
      turned = permute(reshape(x, shape=[7, 5]), axes=[1, 0])
      rows = concat(index(x, k), unsqueeze(c, axes=[0]), turned, axis=0)
      output y = bitcast(pad(rows, before=[1, 1], after=[1, 1]), dtype={1}))",
                             type, integer_type(bit_width(type), TypeKind::Signed)));
    EXPECT_EQ(kernels_on_host(graph, {.inputs = {{"x", random_bits(type, {5, 7})}}}), 1);
  }
}

TEST(PackedLoads, WorkAtAnyOffsetAndStride) {
  for (const DType type : kPacked) {
    SCOPED_TRACE(to_string(type));
    const Trial trial{.inputs = {{"words", random_bits(type, {3, 144})},
                                 {"bytes", random_bits(type, {3, 76})},
                                 {"odd", random_bits(type, {3, 37})}}};
    checked_kernel_count(fmt::format(R"(
      input words: {0}[3, 144]
      input bytes: {0}[3, 76]
      input odd: {0}[3, 37] strides=[-37, 1]
      output a = cast(words, dtype=f32)
      output b = sum(cast(slice(bytes, axis=1, stop=75), dtype=f32), axes=[1])
      output c = add(cast(odd, dtype=f32), cast(slice(words, axis=1, start=5, stop=6), dtype=f32))
      output d = cast(pad(slice(words, axis=1, start=1), before=[0, 3], after=[1, 0]), dtype=i8))",
                                     type),
                         {trial});
  }
}

TEST(PackedLoads, AreTransposedAndKeptLikeOthers) {
  const auto trial = [](int64_t n) {
    return Trial{.sizes = {{"n", n}}, .inputs = {{"w", random_bits(DType::I4, {n, 44})}}};
  };
  checked_kernel_count(R"(
    size n
    input w: i4[n, 44]
    x = cast(w, dtype=f32)
    output transposed = permute(x, axes=[1, 0])
    output columns = sum(x, axes=[0])
    output rows = softmax(x))",
                       {trial(0), trial(1), trial(35)});
}

TEST(PackedLoads, UnpackBlocksOfWeightsWithoutGathering) {
  constexpr std::string_view kProduct = R"(
    size k multiple=32 hint=96
    input w: u4[8, k]
    input scales: f16[8, k/32]
    input x: f32[k]
    output y = sum(mul(dequantize(w, scales, u4(8), block=32, dtype=f32), x), axes=[1]))";
  EXPECT_EQ(checked_kernel_count(kProduct, {{.integers_below = 16}}), 1);
  EXPECT_THAT(
      emit_listing(graph_of(kProduct), {.target = find_target("avx2")}, Listing::Assembly),
      AllOf(HasSubstr("vpbroadcastd"), ContainsRegex("vps[lr]lvd"), Not(HasSubstr("pinsrb"))));
}

TEST(PackedStores, FillWholeBytesInAnyLayout) {
  for (const DType type : kPacked) {
    SCOPED_TRACE(to_string(type));
    const Graph graph = graph_of(fmt::format(R"(
      size n
      input x: f32[n, 12]
      input rows: {0}[n, 12] strides=[16, 1]
      input flat: {0}[n]
      y = cast(mul(x, 3), dtype={0})
      output columns = permute(y, axes=[1, 0]) strides=[1, 12]
      output ragged = slice(y, axis=1, stop=5)
      output one = cast(full(value=1), dtype={0})
      first_column = slice(y, axis=1, stop=1)
      output new_rows = set_slice(rows, first_column, axis=1, start=3, stop=4) reuses=rows
      output new_flat = flip(flat, axes=[0]) reuses=flat)",
                                             type));
    const auto trial = [&](int64_t n) {
      return Trial{
          .sizes = {{"n", n}},
          .inputs = {{"rows", random_bits(type, {n, 12})}, {"flat", random_bits(type, {n})}}};
    };
    checked_kernel_count(graph, {trial(0), trial(1), trial(37)}, {CompileOptions{}});
  }
}

TEST(PackedStores, RefuseALayoutThatSharesBytes) {
  const Graph graph = graph_of(R"(
    input x: f32[4, 3]
    output y = cast(x, dtype=i4) strides=[4, 1])");
  EXPECT_THAT(error_message([&] { (void)compile(graph, {}); }),
              HasSubstr("output 'y' is i4[4, 3] with strides [4, 1]"));
}

TEST(Quantization, FusesWithAndWithoutMicroscales) {
  EXPECT_EQ(checked_kernel_count(R"(
    input x: f32[6, 64]
    scale = div(amax(abs(x), axes=[1]), 7)
    output y = dequantize(quantize(x, scale, axis=0, dtype=i4), scale, axis=0))"),
            1);
  const auto microscaled = [](std::string_view size, DType type) {
    return checked_kernel_count(fmt::format(R"(
      size n {}
      input x: bf16[3, n]
      elements, scales = mx_quantize(x, dtype={})
      output q = elements
      output s = scales)",
                                            size, type));
  };
  EXPECT_EQ(microscaled("multiple=32 hint=96", DType::F8E4M3Fn), 1);
  EXPECT_LE(microscaled("multiple=32 hint=96", DType::F4E2M1Fn), 2);
  for (const char* ragged : {"hint=71", "hint=5", "hint=0"}) {
    EXPECT_LE(microscaled(ragged, DType::F8E5M2), 2);
  }
}

TEST(Quantization, RefusesWhatDoesNotFit) {
  const auto refusal = [](std::string_view call) {
    return error_message([&] {
      (void)graph_of(
          fmt::format("input x: f32[4, 10]\ninput s: f32[4, 2]\ninput q: qi8[4]\n"
                      "input b: bits8[3]\ny = {}",
                      call));
    });
  };
  EXPECT_THAT(refusal("quantize(x, s, block=4, dtype=i8)"),
              HasSubstr("the scale has the shape [4, 2], but needs [4, 3]"));
  EXPECT_THAT(refusal("quantize(x, s, axis=1, dtype=i8)"), HasSubstr("but needs [10]"));
  EXPECT_THAT(refusal("quantize(x, s, block=0, dtype=i8)"), HasSubstr("a block of 0 elements"));
  EXPECT_THAT(refusal("quantize(x, s, block=5, axis=[0, 1], dtype=i8)"),
              HasSubstr("differ in number"));
  EXPECT_THAT(refusal("quantize(x, 1, dtype=bits8)"), HasSubstr("bits8 is not a quantized"));
  EXPECT_THAT(refusal("quantize(x, 1, dtype=i8, saturate=false)"), HasSubstr("always saturates"));
  EXPECT_THAT(refusal("dequantize(q, 1)"), HasSubstr("the scale is qi8, not a float"));
  EXPECT_THAT(refusal("mx_quantize(x, dtype=i8)"), HasSubstr("an fp8 or fp4 type, not i8"));
  EXPECT_THAT(refusal("cast(q, dtype=f32)"),
              HasSubstr("qi8 has no casts; use quantize, dequantize"));
  EXPECT_THAT(refusal("cast(x, dtype=f16, rounding=up)"), HasSubstr("only a cast to f8e8m0fnu"));
  EXPECT_THAT(refusal("add(b, b)"), HasSubstr("not defined for bits8"));
  EXPECT_THAT(refusal("reinterpret(b, dtype=f16)"), HasSubstr("not a whole number of f16"));
}

}  // namespace
}  // namespace frit::impl::testing
