// The element types and their codes, as C and C++ see them.
#include <array>
#include <bit>
#include <cmath>
#include <complex>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;

static_assert(dtype_of<const long>() == dtype::i64 && dtype_of<bool>() == dtype::boolean);
static_assert(cuda_code<float> == 0 && cuda_code<half> == 2 && cuda_code<bfloat16> == 14);
static_assert(cuda_code<complex_half> == 6 && cuda_code<std::complex<double>> == 5);
static_assert(hip_code<int64_t> == 24 && onnx_code<std::complex<float>> == 14);
static_assert(dlpack_code<bool>.code == 6 && from_onnx(22) == dtype::i4);
static_assert(!element_of<bool, platform::cuda> && !element_of<complex_half, platform::onnx>);
static_assert(!element<long double> && !element<std::array<float, 2>>);
static_assert(half(1.5F).bits == 0x3e00 && bfloat16(-2.0F).bits == 0xc000);

std::vector<dtype> every_type() {
  std::vector<dtype> types;
  for (int number = 0; number < dtype_count(); ++number)
    types.push_back(static_cast<dtype>(number));
  return types;
}

template <class T>
std::vector<T> elements_of(const tensor& source, size_t count) {
  const auto* first = static_cast<const T*>(source.data());
  return {first, first + count};
}

struct Types : ::testing::Test {
  [[nodiscard]] std::vector<tensor> run(list<tensor> inputs) const {
    return executable(cpu, g).run(stream(cpu), inputs);
  }

  engine cpu{"cpu"};
  graph g;
};

TEST_F(Types, HavePyTorchsNumbersAndNames) {
  std::string names;
  for (const dtype type : every_type()) {
    names += std::string(torch_name(type).empty() ? to_string(type) : torch_name(type)) + " ";
    EXPECT_EQ(parse_dtype(std::string(to_string(type))), type);
  }
  EXPECT_EQ(names,
            "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 "
            "bool qint8 quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 "
            "bits16 float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64 "
            "uint1 uint2 uint3 uint4 uint5 uint6 uint7 int1 int2 int3 int4 int5 int6 int7 "
            "float8_e8m0fnu float4_e2m1fn_x2 u4 i4 u2 i2 ");
  EXPECT_EQ(parse_dtype("BFloat16"), dtype::bf16);
  EXPECT_EQ(kind_of(dtype::qu4), dtype_kind::quantized);
  EXPECT_EQ(bits_of(dtype::i4), 4);
  EXPECT_EQ(bits_of(dtype::i4in8), 8);
  EXPECT_THAT([] { (void)parse_dtype("complex65"); },
              fails_with(frit_invalid_data_type, "did you mean 'complex64'?"));
  EXPECT_THAT([] { return parse_dtype("double"); },
              fails_with(frit_invalid_data_type, "did you mean 'Double'?"));
  EXPECT_THAT([] { return parse_dtype("float4_e2m1fn"); },
              fails_with(frit_invalid_data_type, "did you mean 'float4_e2m1fn_x2'?"));
  EXPECT_EQ(parse_dtype(" F32\r\n"), dtype::f32);
  EXPECT_THAT([] { (void)bits_of(static_cast<dtype>(dtype_count())); },
              fails_with(frit_invalid_data_type, "no type has the number 50"));
}

TEST_F(Types, HaveCodesThatLeadBackOrAnErrorThatNamesThem) {
  struct Functions {
    platform where;
    int (*to)(dtype);
    dtype (*from)(int);
    frit_status_t (*to_in_c)(frit_dtype_t, int*);
    frit_status_t (*from_in_c)(int, frit_dtype_t*);
  };
  for (const auto& functions :
       {Functions{platform::cuda, to_cuda, from_cuda, frit_dtype_to_cuda, frit_dtype_from_cuda},
        Functions{platform::hip, to_hip, from_hip, frit_dtype_to_hip, frit_dtype_from_hip},
        Functions{platform::onnx, to_onnx, from_onnx, frit_dtype_to_onnx, frit_dtype_from_onnx}}) {
    for (const dtype type : every_type()) {
      if (!is_available(type, functions.where)) {
        EXPECT_THAT([&] { functions.to(type); },
                    fails_with(frit_invalid_data_type, "the type " + std::string(to_string(type))));
        continue;
      }
      const int code = functions.to(type);
      EXPECT_EQ(functions.from(code), type);
      EXPECT_EQ(detail::query<int>(functions.to_in_c, convert_to_c(type)), code);
      EXPECT_EQ(detail::query<frit_dtype_t>(functions.from_in_c, code), convert_to_c(type));
    }
    EXPECT_THAT([&] { functions.from(-1); }, fails_with(frit_invalid_data_type, "'s code -1"));
  }
}

TEST_F(Types, HaveDLPackCodes) {
  const auto fields = [](dtype type) {
    const auto code = detail::query<dlpack_type>(frit_dtype_to_dlpack, convert_to_c(type));
    return std::array<int, 3>{code.code, code.bits, code.lanes};
  };
  EXPECT_THAT(fields(dtype::c128), ElementsAre(5, 128, 1));
  EXPECT_THAT(fields(dtype::f4e2m1fn), ElementsAre(17, 4, 2));
  EXPECT_THAT(fields(dtype::i3in8), ElementsAre(0, 8, 1));
  EXPECT_EQ(from_dlpack({1, 2, 4}), dtype::u2);
  EXPECT_EQ(from_dlpack({17, 4, 1}), dtype::f4e2m1fn);
  EXPECT_THAT([] { (void)from_dlpack({2, 32, 4}); },
              fails_with(frit_invalid_data_type, "code 2 with 32 bits and 4 lanes"));
  EXPECT_THAT([] { (void)to_dlpack(dtype::qi8); },
              fails_with(frit_invalid_data_type, "DLPack has no code for the type qi8"));
}

TEST_F(Types, AreAvailableFromAVersionOn) {
  EXPECT_FALSE(is_available(dtype::bf16, platform::cuda, 10, 2));
  EXPECT_TRUE(is_available(dtype::bf16, platform::cuda, 11));
  EXPECT_FALSE(is_available(dtype::f4e2m1fn, platform::cuda, 12, 7));
  EXPECT_TRUE(is_available(dtype::f4e2m1fn, platform::cuda, 12, 8));
  EXPECT_FALSE(is_available(dtype::f8e4m3fnuz, platform::cuda));
  EXPECT_TRUE(is_available(dtype::f32, platform::hip, 5, 1));
  for (const dtype type : {dtype::i8, dtype::bf16, dtype::i4, dtype::u64}) {
    EXPECT_FALSE(is_available(type, platform::hip, 5, 4));
    EXPECT_TRUE(is_available(type, platform::hip, 5, 5));
  }
  int answer = -1;
  EXPECT_EQ(frit_dtype_is_available(frit_f8e5m2, frit_platform_hip, 6, 2, &answer), frit_success);
  EXPECT_EQ(answer, 0);
  EXPECT_EQ(frit_dtype_is_available(frit_f8e5m2, frit_platform_hip, 7, 0, &answer), frit_success);
  EXPECT_EQ(answer, 1);
  EXPECT_EQ(frit_dtype_is_available(frit_f32, frit_platform_max, 1, 0, &answer),
            frit_invalid_arguments);
}

template <class T>
struct NarrowNumber : Types {};
using NarrowNumbers = ::testing::Types<half, bfloat16>;
TYPED_TEST_SUITE(NarrowNumber, NarrowNumbers);

TYPED_TEST(NarrowNumber, ConvertsAsKernelsDo) {
  // Every value of both types, every tie between two, and their neighbours.
  std::vector<float> wide;
  for (uint32_t upper = 0; upper < 1 << 20; upper += upper % 16 == 0 ? 1 : 7) {
    for (const int step : {-1, 0, 1}) wide.push_back(std::bit_cast<float>((upper << 12) + step));
  }
  const int64_t count = std::ssize(wide);
  const value narrow = cast(this->g.input("x", dtype::f32, {count}), dtype_of<TypeParam>());
  this->g.output("y", cast(narrow, dtype::f32));
  const tensor result = this->run({tensor::wrap(this->cpu, wide.data(), {count})}).front();
  const float* expected = result.data<float>();
  for (int64_t k = 0; k < count; ++k) {
    const float got = TypeParam(wide[k]);
    if (std::isnan(got) && std::isnan(expected[k])) continue;
    ASSERT_EQ(std::bit_cast<uint32_t>(got), std::bit_cast<uint32_t>(expected[k])) << wide[k];
  }
}

TEST_F(Types, ComputeWithComplexNumbers) {
  using Complex = std::complex<float>;
  const value z = g.input("z", dtype::c64, {2});
  g.output("y", (conj(z) * Complex(0, 2)) + 0.5);
  g.output("h", cast(make_complex(abs(z), imag(z)), dtype::c32));
  // It needs only the alignment of its parts.
  alignas(8) std::array<float, 5> parts{0, 3, 4, -5, 12};
  const std::vector<tensor> results = run({tensor::wrap(cpu, &parts[1], dtype::c64, {2})});
  EXPECT_THAT(elements_of<Complex>(results[0], 2),
              ElementsAre(Complex(8.5, 6), Complex(24.5, -10)));
  EXPECT_TRUE(results[1].data<complex_half>()[1] == complex_half(13, 12));
  EXPECT_THAT([&] { (void)(real(z) * Complex(0, 1)); },
              fails_with(frit_invalid_data_type, "a complex number cannot be combined"));
}

TEST_F(Types, PackTheFirstElementIntoTheLowBits) {
  const value x = g.input("x", dtype::f32, {5});
  const scaling by{.scale = g.scalar(0.5F), .zero_point = g.scalar(1)};
  const value q = quantize(x, by, dtype::i4);
  g.output("q", q);
  g.output("back", dequantize(q, by));
  g.output("pairs", reinterpret(saturating_cast(slice(x, 0, 0, 4), dtype::u2), dtype::u8));
  std::array<float, 5> numbers{1, -1.25, 100, 2, -100};
  const std::vector<tensor> results = run({tensor::wrap(cpu, numbers.data(), {5})});
  EXPECT_THAT(elements_of<uint8_t>(results[0], 3), ElementsAre(0xf3, 0x57, 0x08));
  EXPECT_THAT(elements_of<float>(results[1], 5), ElementsAre(1, -1, 3, 2, -4.5));
  EXPECT_EQ(*results[2].data<uint8_t>(), 0b10'11'00'01);
}

TEST_F(Types, ShareAMicroscaleInEachBlock) {
  const auto [elements, by] = mx_quantize(g.input("x", dtype::f32, {4}), dtype::f4e2m1fn, 0, 2);
  g.output("scales", by.scale);
  g.output("back", dequantize(elements, by));
  std::array<float, 4> numbers{28, 5, -0.5, 0.2F};
  const std::vector<tensor> results = run({tensor::wrap(cpu, numbers.data(), {4})});
  EXPECT_THAT(elements_of<uint8_t>(results[0], 2), ElementsAre(127 + 2, 127 - 3));
  EXPECT_THAT(elements_of<float>(results[1], 4), ElementsAre(24, 4, -0.5, 0.1875));
}

TEST_F(Types, OverlapByTheirBytesWhenPacked) {
  g.output("y", bitcast(g.input("x", dtype::u4, {8}), dtype::i4));
  const executable compiled(cpu, g);
  std::array<uint8_t, 8> bytes{1, 2, 3, 4};
  const auto run_into = [&](int first_byte) {
    compiled.run_into(stream(cpu), {tensor::wrap(cpu, bytes.data(), dtype::u4, {8})},
                      {tensor::wrap(cpu, &bytes.at(first_byte), dtype::i4, {8})});
  };
  EXPECT_THAT([&] { run_into(3); }, fails_with(frit_invalid_arguments, "overlaps"));
  run_into(4);
  EXPECT_THAT(bytes, ElementsAre(1, 2, 3, 4, 1, 2, 3, 4));
}

}  // namespace
}  // namespace frit
