// The math modes. Each sum here has a result that tells which accumulator it used.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "on_engine.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using enum accumulation_mode;

constexpr std::array kFpmathModes{fpmath_mode::strict, fpmath_mode::bf16, fpmath_mode::f16,
                                  fpmath_mode::any, fpmath_mode::tf32};

class Modes : public OnEngine {
 protected:
  void SetUp() override { set_default_fpmath_mode(fpmath_mode::strict); }
  void TearDown() override { set_default_fpmath_mode(fpmath_mode::strict); }

  /// A graph of `formula`, in which `x` holds elements of type `T`.
  template <class T>
  static graph over(const std::string& shape, const std::string& formula) {
    return graph::parse("frit 1\ninput x: " + std::string(to_string(dtype_of<T>())) + shape +
                        "\noutput y = cast(" + formula + ", dtype=f64)");
  }

  /// The first element of `formula` over the row `x`.
  template <class T>
  double evaluate(const std::string& formula, std::vector<T> x, const compile_options& options) {
    const executable program(device, over<T>("[" + std::to_string(x.size()) + "]", formula),
                             options);
    return elements<double>(program.run(queue, {put(std::move(x))})[0])[0];
  }

  template <class T>
  double total(accumulation_mode mode, std::vector<T> x, const std::string& formula = "sum(x)") {
    return evaluate(formula, std::move(x), {.accumulation = mode});
  }
};

TEST_F(Modes, HaveTheNumbersAndNamesOfOneDnn) {
  std::vector<std::string_view> names;
  for (int number = 0; number < 5; ++number) names.push_back(to_string(fpmath_mode(number)));
  EXPECT_THAT(names, ElementsAre("strict", "bf16", "f16", "any", "tf32"));
  names.clear();
  for (int number = 0; number < 6; ++number) names.push_back(to_string(accumulation_mode(number)));
  EXPECT_THAT(names, ElementsAre("strict", "relaxed", "any", "s32", "f32", "f16"));
  EXPECT_EQ(convert_to_c(fpmath_mode::tf32), 4);
  EXPECT_EQ(convert_to_c(s32), 3);
  EXPECT_EQ(parse_fpmath_mode(" BF16\r\n"), fpmath_mode::bf16);
  EXPECT_EQ(parse_accumulation_mode("Relaxed"), relaxed);
}

TEST_F(Modes, UnknownOnesAreRefused) {
  EXPECT_THAT([] { return parse_fpmath_mode("fp16"); },
              fails_with(frit_invalid_arguments, "bf16, f16, any, tf32); did you mean 'f16'?"));
  EXPECT_THAT([] { return parse_accumulation_mode("i32"); },
              fails_with(frit_invalid_arguments, "did you mean 's32'?"));
  EXPECT_THAT([] { set_default_fpmath_mode(fpmath_mode(5)); },
              fails_with(frit_invalid_arguments, "no fpmath mode has the number 5"));
  EXPECT_THAT([&] { total<float>(accumulation_mode(6), {1}); },
              fails_with(frit_invalid_arguments, "no accumulation mode has the number 6"));
  EXPECT_EQ(get_default_fpmath_mode(), fpmath_mode::strict);
}

TEST_F(Modes, OptionsTakeTheDefaultThatIsInForceWhenTheyAreMade) {
  const graph g = over<float>("[4]", "x");
  const compile_options before;
  const handle<frit_options_t> c_before(detail::create(frit_options_create));
  set_default_fpmath_mode(fpmath_mode::tf32);

  EXPECT_THAT(explain(g, before), HasSubstr(R"("fpmath": "strict")"));
  EXPECT_THAT(explain(g), HasSubstr(R"("fpmath": "tf32")"));
  EXPECT_THAT(explain(g, {.fpmath = fpmath_mode::f16}), HasSubstr(R"("fpmath": "f16")"));
  EXPECT_THAT(detail::query_text(frit_graph_explain, g.get(), nullptr, 0, nullptr),
              HasSubstr(R"("fpmath": "tf32")"));
  EXPECT_EQ(detail::query<frit_fpmath_mode_t>(frit_options_get_fpmath_mode, c_before.get()),
            frit_fpmath_mode_strict);
  EXPECT_EQ(
      detail::query<frit_accumulation_mode_t>(frit_options_get_accumulation_mode, c_before.get()),
      frit_accumulation_mode_strict);
}

TEST_F(Modes, StrictNeverNarrows) {
  set_default_fpmath_mode(fpmath_mode::any);
  // Its last bit is one that only f32 has, and its exponent is beyond f16.
  const float fine = std::ldexp(1 + std::numeric_limits<float>::epsilon(), 40);
  const compile_options options{.fpmath = fpmath_mode::strict};
  std::vector<float> row(1000);
  row[500] = fine;
  EXPECT_EQ(evaluate("sum(mul(x, 2))", row, options), 2.0 * fine);
  EXPECT_EQ(evaluate("sum(mul(x, x))", row, options), fine * fine);
  EXPECT_EQ(evaluate("matmul(x, x)", row, options), fine * fine);
  EXPECT_EQ(evaluate("amax(div(x, 4))", row, options), fine / 4);
}

TEST_F(Modes, NoFpmathModeChangesAStoredType) {
  const float fine = 1 + std::numeric_limits<float>::epsilon();
  for (const fpmath_mode mode : kFpmathModes) {
    EXPECT_EQ(evaluate<float>("x", {fine}, {.fpmath = mode}), fine);
  }
}

// The lengths are unrolled, one block, many blocks, and two kernels. Only two terms are not zero,
// so the order of the sum does not matter.
TEST_F(Modes, EachFloatAccumulatorRoundsAsItsTypeDoes) {
  for (const size_t length : {2, 100, 20'000, 1'000'000}) {
    std::vector<double> x(length);
    x.front() = 1;
    x.back() = 0x1p-10 + 0x1p-20 + 0x1p-30;
    EXPECT_EQ(total(strict, x), 1 + 0x1p-10 + 0x1p-20 + 0x1p-30) << length;
    EXPECT_EQ(total(f32, x), 1 + 0x1p-10 + 0x1p-20) << length;
    EXPECT_EQ(total(f16, x), 1 + 0x1p-10) << length;
  }
}

// Each term survives the conversion to f16, so only the accumulator can lose anything.
TEST_F(Modes, F16AccumulatesInF16AlongAnyAxis) {
  for (const int64_t rows : {2, 50, 1000}) {
    std::vector<float> x(rows * 40);
    x.front() = 2048;
    x[(rows - 1) * 40] = 1;
    const std::string columns = "sum(reshape(x, shape=[-1, 40]), axes=[0])";
    EXPECT_EQ(total(f16, x, columns), 2048) << rows;
    EXPECT_EQ(total(f16, x), 2048) << rows;
    EXPECT_EQ(total(f32, x, columns), 2049) << rows;
  }
  EXPECT_EQ(total(f16, std::vector<float>(1000, 100)), std::numeric_limits<double>::infinity());
}

TEST_F(Modes, F16AccumulatorsCompileForEveryCpu) {
  const graph g = graph::parse(R"(frit 1
      input x: f32[300, 1001]
      output rows = sum(x, axes=[1])
      output columns = sum(x, axes=[0]))");
  for (const char* target : {"sse4", "avx2", "avx512", "neon"}) {
    EXPECT_THAT(emit(g, listing::assembly, {.target = target, .accumulation = f16}),
                HasSubstr("kernel0"));
  }
}

TEST_F(Modes, NarrowFloatsAreSummedInF32UnlessF16IsNamed) {
  const std::vector<float> x(1000, 100);  // The sum is beyond f16, but the mean is not.
  for (const accumulation_mode mode : {strict, relaxed, any, f32}) {
    EXPECT_EQ(total(mode, x, "mean(cast(x, dtype=f16))"), 100) << to_string(mode);
  }
  EXPECT_TRUE(std::isinf(total(f16, x, "mean(cast(x, dtype=f16))")));
}

// The three terms lie in different blocks, and the first two overflow f32 when they meet.
TEST_F(Modes, OnlyStrictAndRelaxedAddUpBlocksInF64) {
  if (device.get_name() != "cpu") GTEST_SKIP() << "a GPU adds the parts of its threads in f32";
  constexpr float kHuge = 0x1p127;
  std::vector<float> x(64 * 1024);
  x[0] = x[16 * 1024] = kHuge;
  x[32 * 1024] = -kHuge;
  const std::string rows = "sum(broadcast(x, shape=[64, 65536]), axes=[1])";
  EXPECT_EQ(total(strict, x, rows), kHuge);
  EXPECT_EQ(total(relaxed, x, rows), kHuge);
  EXPECT_TRUE(std::isinf(total(f32, x, rows)));
  EXPECT_TRUE(std::isinf(total(any, x, rows)));
}

TEST_F(Modes, S32WrapsWhereStrictDoesNot) {
  const std::vector<int32_t> x(100, 1 << 25);
  const std::string widened = "sum(cast(x, dtype=i64))";
  for (const accumulation_mode mode : {strict, relaxed, any}) {
    EXPECT_EQ(total(mode, x, widened), 100 * 0x1p25) << to_string(mode);
  }
  EXPECT_EQ(total(s32, x, widened), (100 * 0x1p25) - 0x1p32);
}

TEST_F(Modes, AnyCountsInI32OnlyWhereThatCannotOverflow) {
  const std::string widened = "sum(cast(x, dtype=i64))";
  const auto accumulator = [&](const std::string& shape) {
    return explain(over<int16_t>(shape, widened), {.accumulation = any});
  };
  EXPECT_THAT(accumulator("[32767]"), HasSubstr(R"("type": "i32")"));
  EXPECT_THAT(accumulator("[70000]"), Not(HasSubstr("i32")));
  EXPECT_EQ(total(any, std::vector<uint16_t>(32767, 65535), widened), 32767.0 * 65535);
  EXPECT_EQ(total(any, std::vector<int16_t>(70000, -32768), widened), 70000.0 * -32768);
}

TEST_F(Modes, ACastThatChangesTheTermsIsKept) {
  const std::string wrapped = "sum(cast(cast(x, dtype=u16), dtype=i64))";
  for (const accumulation_mode mode : {strict, any, s32}) {
    EXPECT_EQ(total(mode, std::vector<int8_t>(100, -1), wrapped), 100 * 65535) << to_string(mode);
  }
}

TEST_F(Modes, CompositeOpsUseTheNamedAccumulatorAndStillFuse) {
  std::vector<float> x(64, -50);
  std::fill_n(x.begin(), 32, 50);  // The squares add up to more than f16 holds.
  const std::string variance = "var(x, correction=0)";
  EXPECT_EQ(total(strict, x, variance), 2500);
  EXPECT_EQ(total(f32, x, variance), 2500);
  EXPECT_TRUE(std::isinf(total(f16, x, variance)));
  EXPECT_EQ(total(f16, std::vector<float>{1, 2, 3, 6}, variance), 3.5);

  for (const char* formula : {"softmax(x)", "layer_norm(x)", "var(x, axes=[1])"}) {
    const graph g =
        graph::parse(std::string("frit 1\ninput x: f32[64, 300]\noutput y = ") + formula);
    const executable program(device, g, {.accumulation = f32});
    EXPECT_EQ(program.kernel_count(), 1) << formula;
    EXPECT_EQ(program.check(g, program.make_inputs(1).inputs)[0].mismatches, 0) << formula;
    EXPECT_EQ(executable(device, g, {.accumulation = f16}).kernel_count(), 1) << formula;
  }
}

TEST_F(Modes, AnAccumulatorThatCannotServeIsRefusedByName) {
  EXPECT_THAT(
      [&] { total<float>(s32, {1, 2}, "softmax(x)"); },
      fails_with(frit_invalid_data_type, "y.softmax: the accumulation mode s32 cannot sum f32"));
  EXPECT_THAT([&] { total<int8_t>(f16, {1, 2}, "sum(cast(x, dtype=i64))"); },
              fails_with(frit_invalid_data_type, "y.sum: the accumulation mode f16 cannot sum i8"));
  EXPECT_EQ(total<float>(s32, {1, 2}, "amax(x)"), 2);
}

}  // namespace
}  // namespace frit
