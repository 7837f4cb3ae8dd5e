// The values of the composite ops, from the reference evaluator, against numbers worked out apart.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "helpers/errors.hpp"
#include "helpers/graphs.hpp"
#include "reference/evaluate.hpp"

namespace frit::impl {
namespace {

using Numbers = std::vector<double>;
using reference::HostTensor;
using testing::tensor_of;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

/// Evaluates `call`, in which `a`, `b` and `c` are the `inputs`, and `m` is [[0, 1, 2], [3, 4, 5]].
HostTensor run(const std::string& call, const std::vector<HostTensor>& inputs = {}) {
  std::string text = "m = reshape(arange(stop=6, dtype=f64), shape=[2, 3])\n";
  char name = 'a';
  for (const HostTensor& input : inputs) {
    text += fmt::format("input {}: {}[{}]\n", name++, input.dtype(), join(input.shape()));
  }
  return reference::evaluate(testing::graph_of(text + "output y = " + call), {}, inputs).at(0);
}

HostTensor vector_of(const Numbers& values, DType type = DType::F64) {
  return tensor_of(type, {std::ssize(values)}, values);
}

void expect(const std::string& call, const std::vector<HostTensor>& inputs, const Numbers& wanted) {
  const auto near = ::testing::Pointwise(::testing::NanSensitiveDoubleNear(1e-12), wanted);
  EXPECT_THAT(testing::values_of(run(call, inputs)), near) << call;
}

void expect_shaped(const std::string& call, const std::vector<int64_t>& shape,
                   const Numbers& wanted, const std::vector<HostTensor>& inputs = {}) {
  EXPECT_EQ(run(call, inputs).shape(), shape) << call;
  expect(call, inputs, wanted);
}

TEST(Elementwise, Broadcasts) {
  expect_shaped("add(m, a)", {2, 3}, {10, 21, 32, 13, 24, 35}, {vector_of({10, 20, 30})});
  expect_shaped("gt(unsqueeze(a, axes=[1]), a)", {2, 2}, {0, 0, 1, 0}, {vector_of({1, 2})});
}

TEST(Elementwise, DividesAsPythonDoes) {
  for (const DType type : {DType::I32, DType::F32}) {
    const std::vector inputs{vector_of({7, -7, 7, -7, -6}, type),
                             vector_of({2, 2, -2, -2, 3}, type)};
    expect("floor_div(a, b)", inputs, {3, -4, -4, 3, -2});
    expect("mod(a, b)", inputs, {1, 1, -1, -1, 0});
  }
  // 1 / 0.1 rounds to 10, but 0.1 is a little more than a tenth.
  expect("floor_div(a, b)", {vector_of({1, 1}), vector_of({0.1, 0})}, {9, kInf});
}

TEST(Elementwise, TreatsSpecialValues) {
  const std::vector inputs{vector_of({kNan, -kInf, -0.0, 3}), vector_of({1, kNan, 2, -1})};
  expect("fmax(a, b)", inputs, {1, -kInf, 2, 3});
  expect("fmin(a, b)", inputs, {1, -kInf, 0, -1});
  expect("clamp(a, -1, 2)", inputs, {kNan, -1, 0, 2});
  expect("sign(a)", inputs, {0, -1, 0, 1});
  expect("signbit(a)", inputs, {0, 1, 1, 0});
  expect("isnan(a)", inputs, {1, 0, 0, 0});
  expect("isinf(a)", inputs, {0, 1, 0, 0});
  expect("isfinite(a)", inputs, {0, 0, 1, 1});
  expect("logaddexp(a, a)", inputs, {kNan, -kInf, std::numbers::ln2, 3 + std::numbers::ln2});
}

TEST(Elementwise, ConstantPowersAreRootsAndProducts) {
  const std::vector inputs{vector_of({4, -kInf})};
  expect("pow(a, 0.5)", inputs, {2, kNan});  // The general power of -inf would be inf.
  expect("pow(a, -0.5)", inputs, {0.5, kNan});
  expect("pow(a, 3)", inputs, {64, -kInf});
  expect("pow(a, -2)", inputs, {0.0625, 0});
  expect("pow(a, 0)", inputs, {1, 1});
  expect("pow(a, 1.5)", inputs, {8, kInf});
}

TEST(Elementwise, LerpIsExactAtBothEnds) {
  expect("lerp(a, b, c)",
         {vector_of({1e20, 1e20, 2}), vector_of({1, 1, 6}), vector_of({0, 1, 0.25})}, {1e20, 1, 3});
}

TEST(Activations, FollowTheirDefinitions) {
  for (const double x : {-4.0, -0.5, 0.0, 1.25, 30.0}) {
    const std::vector inputs{vector_of({x})};
    const double logistic = (1 + std::tanh(x / 2)) / 2;
    const double soft = std::log(1 + std::exp(x));
    const double ramp = std::fmin(std::fmax((x / 6) + 0.5, 0), 1);
    const double cubic = std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x));
    expect("relu(a)", inputs, {x > 0 ? x : 0});
    expect("leaky_relu(a, slope=0.2)", inputs, {x > 0 ? x : 0.2 * x});
    expect("elu(a, alpha=2, scale=3)", inputs, {3 * (x > 0 ? x : 2 * (std::exp(x) - 1))});
    expect("sigmoid(a)", inputs, {logistic});
    expect("log_sigmoid(a)", inputs, {std::log(logistic)});
    expect("silu(a)", inputs, {x * logistic});
    expect("gelu(a)", inputs, {x * std::erfc(-x / std::numbers::sqrt2) / 2});
    expect("gelu(a, approximate=tanh)", inputs, {x * (1 + std::tanh(cubic)) / 2});
    expect("softplus(a, threshold=1)", inputs, {x > 1 ? x : soft});
    expect("mish(a)", inputs, {x * std::tanh(soft)});
    expect("hardsigmoid(a)", inputs, {ramp});
    expect("hardswish(a)", inputs, {x * ramp});
  }
}

TEST(Composites, RoundNarrowFloatsOnce) {
  // In bf16, 256 + 1 is 256.
  expect("mean(a)", {vector_of({256, 1, 1}, DType::BF16)}, {86});
  // exp(12) overflows f16.
  expect("softplus(a)", {vector_of({12}, DType::F16)}, {12});
}

TEST(Views, Rearrange) {
  expect_shaped("arange(start=5, stop=0, step=-2)", {3}, {5, 3, 1});
  expect_shaped("reshape(permute(m, axes=[1, 0]), shape=[1, -1])", {1, 6}, {0, 3, 1, 4, 2, 5});
  expect_shaped("squeeze(unsqueeze(m, axes=[0, -1]), axes=[0])", {2, 3, 1}, {0, 1, 2, 3, 4, 5});
  expect_shaped("flip(m, axes=[-1])", {2, 3}, {2, 1, 0, 5, 4, 3});
  expect_shaped("roll(m, axis=1, shift=4)", {2, 3}, {2, 0, 1, 5, 3, 4});
  expect_shaped("tile(pick(m, axis=1, index=-1), repeats=[2])", {4}, {2, 5, 2, 5});
  expect_shaped("diagonal(m, offset=1)", {2}, {1, 5});
  expect_shaped("diagonal(m, offset=-1)", {1}, {3});
  expect_shaped("windows(arange(stop=7), axis=0, size=2, step=2, dilation=3)", {2, 2},
                {0, 3, 2, 5});
  expect_shaped("as_strided(m, shape=[2, 2], strides=[1, 3], offset=1)", {2, 2}, {1, 4, 2, 5});
  expect_shaped("tril(m)", {2, 3}, {0, 0, 0, 3, 4, 0});
  expect_shaped("triu(m, offset=1)", {2, 3}, {0, 1, 2, 0, 0, 5});
  expect_shaped("concat(m, slice(m, axis=1, stop=1), axis=-1)", {2, 4}, {0, 1, 2, 0, 3, 4, 5, 3});
}

TEST(Views, Pad) {
  const std::vector inputs{vector_of({1, 2, 3})};
  expect("pad(a, before=[2], after=[-1], value=9)", inputs, {9, 9, 1, 2});
  expect("pad(a, before=[2], after=[1], mode=edge)", inputs, {1, 1, 1, 2, 3, 3});
  expect("pad(a, before=[3], after=[1], mode=reflect)", inputs, {2, 3, 2, 1, 2, 3, 2});
  expect("pad(a, before=[2], after=[1], mode=wrap)", inputs, {2, 3, 1, 2, 3, 1});
}

/// The positions that Python's `range(size)[start:stop:step]` holds.
Numbers python_slice(int64_t size, int64_t start, int64_t stop, int64_t step) {
  const int64_t first = start < 0 ? start + size : start;
  const int64_t end = stop < 0 ? stop + size : stop;
  Numbers positions;
  if (step > 0) {
    for (int64_t i = std::max<int64_t>(first, 0); i < std::min(end, size); i += step) {
      positions.push_back(static_cast<double>(i));
    }
  } else {
    for (int64_t i = std::min(first, size - 1); i > std::max<int64_t>(end, -1); i += step) {
      positions.push_back(static_cast<double>(i));
    }
  }
  return positions;
}

TEST(Slices, FollowPythonAtEverySymbolicSizeAndBound) {
  for (const int64_t step : {1, 2, -1, -3}) {
    const Graph graph = testing::graph_of(fmt::format(R"(
      size n
      size from min=-9 max=9
      size to min=-9 max=9
      x = arange(stop=n)
      read = slice(x, axis=0, start=from, stop=to, step={0})
      output read
      output written = set_slice(x, sub(-1, read), axis=0, start=from, stop=to, step={0}))",
                                                      step));
    for (const int64_t size : {0, 1, 5}) {
      for (int64_t bounds = 0; bounds < 15 * 15; ++bounds) {
        const std::vector<int64_t> sizes{size, (bounds / 15) - 7, (bounds % 15) - 7};
        const Numbers read = python_slice(size, sizes[1], sizes[2], step);
        Numbers written = python_slice(size, 0, size, 1);
        for (const double position : read) written[static_cast<size_t>(position)] = -1 - position;
        const std::vector<HostTensor> results = reference::evaluate(graph, sizes, {});
        ASSERT_EQ(testing::values_of(results[0]), read) << join(sizes) << " by " << step;
        ASSERT_EQ(testing::values_of(results[1]), written) << join(sizes) << " by " << step;
      }
    }
  }
}

TEST(Slices, TakeBoundsAtTheLimitsOfInt64) {
  expect("slice(m, axis=1, start=1, stop=9223372036854775807)", {}, {1, 2, 4, 5});
  expect("slice(m, axis=1, stop=-9223372036854775807, step=-2)", {}, {2, 0, 5, 3});
  expect("set_pick(m, 9, axis=1, index=-2)", {}, {0, 9, 2, 3, 9, 5});
}

TEST(Indexing, ReadsAsNumPyDoes) {
  const std::vector row{vector_of({-1, 0}, DType::I32)};
  expect_shaped("index(m, a)", {2, 3}, {3, 4, 5, 0, 1, 2}, row);
  expect_shaped("index(m, a, axes=[1])", {2, 2}, {2, 0, 5, 3}, row);
  expect_shaped("index(m, unsqueeze(a, axes=[1]), a)", {2, 2}, {5, 3, 2, 0}, row);
  expect_shaped("gather(m, unsqueeze(a, axes=[1]), axis=1)", {2, 1}, {2, 3}, row);
  // Indices that are apart put their axis first.
  expect_shaped("index(reshape(arange(stop=12), shape=[1, 2, 3, 2]), a, a, axes=[1, 3])", {2, 1, 3},
                {7, 9, 11, 0, 2, 4}, row);
  EXPECT_THAT(testing::error_message([&] { run("index(m, a, negative=error)", row); }),
              ::testing::HasSubstr("index -1 is out of range"));
}

TEST(Indexing, WritesInOrder) {
  const std::vector inputs{vector_of({1, -1}, DType::I64), vector_of({10, 20})};
  expect("set_index(m, b, a, a)", inputs, {0, 1, 2, 3, 10, 20});
  expect("set_index(m, unsqueeze(b, axes=[1]), a)", inputs, {0, 1, 2, 20, 20, 20});
  expect("set_index(m, unsqueeze(b, axes=[1]), a, combine=add)", inputs, {0, 1, 2, 33, 34, 35});
  expect("scatter(m, b, unsqueeze(a, axes=[0]), axis=0, combine=mul)", inputs,
         {0, 1, 2, 30, 80, 5});
}

TEST(Reductions, CoverTheirAxes) {
  expect_shaped("sum(m)", {}, {15});
  expect_shaped("sum(m, axes=[])", {2, 3}, {0, 1, 2, 3, 4, 5});
  expect_shaped("prod(m, axes=[-1], keepdims=true)", {2, 1}, {0, 60});
  expect_shaped("mean(m, axes=[1, 0], keepdims=true)", {1, 1}, {2.5});
  expect("amin(m, axes=[0])", {}, {0, 1, 2});
  expect("amax(m, axes=[1])", {}, {2, 5});
  expect("argmax(m)", {}, {5});
  expect("argmin(neg(m), axes=[1])", {}, {2, 2});
  expect("all(m, axes=[1])", {}, {0, 1});
  expect("any(m, axes=[1])", {}, {1, 1});
  expect("var(m, axes=[1], correction=1)", {}, {1, 1});
  expect("std(m, axes=[0])", {}, {1.5, 1.5, 1.5});
}

TEST(Reductions, Norms) {
  const std::vector inputs{vector_of({3, 0, -4})};
  expect("vector_norm(a)", inputs, {5});
  expect("vector_norm(a, order=0)", inputs, {2});
  expect("vector_norm(a, order=1)", inputs, {7});
  expect("vector_norm(a, order=3)", inputs, {std::cbrt(91)});
  expect("vector_norm(a, order=inf)", inputs, {4});
  expect("vector_norm(a, order=-inf)", inputs, {0});
}

TEST(Softmax, SurvivesLargeAndInfiniteScores) {
  const double log3 = std::log(3);
  const std::vector inputs{tensor_of(DType::F64, {2, 2}, {900, 900 + log3, -kInf, -kInf})};
  expect("softmax(a)", inputs, {0.25, 0.75, kNan, kNan});
  expect("log_softmax(a)", inputs, {std::log(0.25), std::log(0.75), kNan, kNan});
  expect("logsumexp(a, axes=[1])", inputs, {900 + std::log(4), -kInf});
}

TEST(Norms, NormalizeThenScaleAndShift) {
  // The rows have means 2 and 0, variances 1 and 49, and mean squares 5 and 49.
  const std::vector inputs{tensor_of(DType::F64, {2, 2}, {1, 3, 7, -7}), vector_of({4, 9}),
                           vector_of({10, 20})};
  expect("layer_norm(a, b, c, epsilon=0)", inputs, {6, 29, 14, 11});
  expect("layer_norm(a, epsilon=15)", inputs, {-0.25, 0.25, 0.875, -0.875});
  expect("rms_norm(a, b, epsilon=0)", inputs, {4 / std::sqrt(5), 27 / std::sqrt(5), 4, -9});
  expect("batch_norm(a, c, b, b, c, epsilon=0)", inputs, {-8, -31, 4, -61});
  expect("group_norm(unsqueeze(a, axes=[0]), b, c, groups=2, epsilon=0)", inputs, {6, 14, 29, 11});
  expect("group_norm(a, b, c, groups=1, epsilon=0)", inputs, {6, 29, 14, 11});
}

}  // namespace
}  // namespace frit::impl
