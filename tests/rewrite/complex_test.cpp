// Kernels compute on the parts of complex values, and the reference on `std::complex`.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <complex>

#include "helpers/check_graph.hpp"
#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using reference::HostTensor;
using ::testing::HasSubstr;
using Numbers = std::vector<std::complex<double>>;

constexpr std::array kTypes{DType::C32, DType::C64, DType::C128};

HostTensor complex_tensor(DType type, const Numbers& numbers) {
  HostTensor tensor(type, {std::ssize(numbers)});
  for (int64_t position = 0; const std::complex<double> z : numbers) {
    tensor.set(position++, Scalar::from_parts(Scalar::from_double(real_type(type), z.real()),
                                              Scalar::from_double(real_type(type), z.imag())));
  }
  return tensor;
}

/// Every pair of these parts, with each sign.
Numbers grid(const std::vector<double>& parts) {
  Numbers numbers;
  for (const double x : parts) {
    for (const double y : parts) {
      numbers.insert(numbers.end(), {{x, y}, {x, -y}, {-x, y}, {-x, -y}});
    }
  }
  return numbers;
}

int kernels_on_host(const std::string& statements, const Trial& trial = {}) {
  return checked_kernel_count(graph_of(statements), {trial}, {CompileOptions{}});
}

/// Each result of `call`, of z and w, is within a few units in the last place of its modulus.
void expect_accurate(DType type, std::string_view call, const Numbers& z, const Numbers& w = {}) {
  SCOPED_TRACE(fmt::format("{} on {}", call, type));
  const DType part = real_type(type);
  Trial trial{
      .inputs = {{"z", complex_tensor(type, z)}, {"w", complex_tensor(type, w.empty() ? z : w)}}};
  trial.tolerances["y"] = {.relative = 8 * reference::epsilon(part),
                           .absolute = 4 * Scalar::from_bits(part, 1).to_double()};
  EXPECT_EQ(kernels_on_host(fmt::format("input z: {0}[{1}]\ninput w: {0}[{1}]\noutput y = {2}",
                                        type, z.size(), call),
                            trial),
            1);
}

TEST(Complex, ArithmeticFusesIntoOneKernel) {
  for (const DType type : kTypes) {
    EXPECT_EQ(checked_kernel_count(fmt::format(R"(
      size n hint=37
      input z: {0}[3, n]
      input w: {0}[n]
      input x: {1}[n]
      product = mul(add(z, {0}(3, -0.5)), conj(w))
      other = complex(add(x, abs(w)), add(imag(z), angle(z)))
      output y = select(and(eq(z, z), ne(z, conj(z))), sub(product, neg(other)), w))",
                                               type, real_type(type))),
              1);
  }
}

TEST(Complex, FunctionsHoldAroundZeroOneAndOnTheirCuts) {
  const Numbers z = grid({0, 1e-20, 1e-4, 0.3, 0.7, 1, 1.1, 2.5, 30});
  for (const DType type : {DType::C64, DType::C128}) {
    for (const char* op :
         {"sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "sinh",
          "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"}) {
      expect_accurate(type, fmt::format("{}(z)", op), z);
    }
    const Numbers moderate = grid({0.1, 0.5, 1.2});
    expect_accurate(type, "exp2(z)", moderate);
    expect_accurate(type, "pow(z, w)", moderate, {moderate.rbegin(), moderate.rend()});
    expect_accurate(type, "pow(z, w)", {0, 0, {2, 1}}, {0, {2, 1}, 0});
  }
}

TEST(Complex, NothingOverflowsOrUnderflowsOnTheWay) {
  for (const DType type : {DType::C64, DType::C128}) {
    const double huge = Scalar::largest(real_type(type)).to_double();
    const double tiny = Scalar::from_bits(real_type(type), 1000).to_double();
    const Numbers z = grid({tiny, std::sqrt(tiny), 3, std::sqrt(huge), huge / 2});
    for (const char* call : {"abs(z)", "sqrt(z)", "log(z)"}) expect_accurate(type, call, z);
    expect_accurate(type, "div(z, conj(z))", z);
    expect_accurate(type, "div(z, w)",
                    {{huge, huge}, {tiny, 1}, {tiny, tiny}, {1, 2}, {1, -2}, {1, 2}},
                    {{4, 4}, {huge, -huge}, {1e-9, 0}, {1 / std::sqrt(huge), tiny}, 0, HUGE_VAL});
    expect_accurate(type, "exp(z)", {{std::log(huge) + 0.2, 0.8}, {-HUGE_VAL, 1}, {HUGE_VAL, 0}});
  }
}

TEST(Complex, MovesLikeAnyOtherType) {
  for (const DType type : kTypes) {
    checked_kernel_count(fmt::format(R"(
      input z: {0}[9, 20] strides=[1, -9]
      input w: {0}[9, 20]
      input k: i64[5]
      c: {0}[2] = prim.constant(values=[(1, -2), 3])
      column = pick(w, axis=1, index=3)
      padded: {0}[11] = prim.view(column, map=[i0 - 1], fill=(0.5, 4))
      output joined = concat(flip(z, axes=[1]), w, axis=0) strides=[1, 18]
      output chosen = select(lt(real(z), 0), z, w)
      output rows = index(z, k)
      output added = set_index(w, slice(z, axis=0, stop=5), k, combine=add)
      output constants = concat(c, padded, axis=0)
      output shifted = roll(w, axis=1, shift=3) reuses=w)",
                                     type));
  }
}

TEST(Complex, SumsInOneKernel) {
  for (const DType type : kTypes) {
    EXPECT_EQ(checked_kernel_count(fmt::format(R"(
      input z: {}[5, 300]
      output y = sub(z, mean(z, axes=[1], keepdims=true)))",
                                               type)),
              1);
  }
}

TEST(Complex, MultipliesOverStaticAndSymbolicAxes) {
  for (const DType type : {DType::C64, DType::C128}) {
    const Graph graph = graph_of(fmt::format(R"(
      size n
      input z: {}[3, n, 7]
      output fixed = prod(z, axes=[0, 2])
      output varying = prod(z, axes=[1]))",
                                             type));
    checked_kernel_count(graph, {{.sizes = {{"n", 0}}}, {.sizes = {{"n", 11}}}},
                         {CompileOptions{}});
  }
}

TEST(Complex, RefusesWhatNeedsAnOrder) {
  const auto refusal = [](std::string_view call) {
    return error_message([&] {
      (void)graph_of(fmt::format("input z: c64[4]\ninput k: i64[4]\noutput y = {}", call));
    });
  };
  for (const char* call : {"lt(z, z)", "max(z, z)", "floor(z)", "floor_div(z, z)", "argmax(z)",
                           "relu(z)", "softmax(z)", "set_index(z, z, k, combine=mul)"}) {
    EXPECT_THAT(refusal(call), HasSubstr("not defined for c64")) << call;
  }
  EXPECT_THAT(refusal("complex(k, k)"), HasSubstr("not defined for i64"));
  EXPECT_THAT(refusal("bitcast(z, dtype=u64)"), HasSubstr("cannot be read as u64"));
}

}  // namespace
}  // namespace frit::impl::testing
