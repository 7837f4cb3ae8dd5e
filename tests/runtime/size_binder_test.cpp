#include "runtime/size_binder.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "helpers/errors.hpp"

namespace frit::impl {
namespace {

using ::testing::ElementsAre;
using testing::error_message;
using ::testing::HasSubstr;
using Numbers = std::vector<int64_t>;

struct Layout {
  Numbers shape;
  Numbers strides = row_major_strides(shape);
  DType dtype = DType::F32;

  [[nodiscard]] TensorRef ref() const { return {nullptr, dtype, shape, strides}; }
};

class SizeBinding : public ::testing::Test {
 protected:
  Expr size(SizeSymbol symbol) {
    signature.sizes.push_back(symbol);
    return Expr::size(static_cast<int>(signature.sizes.size()) - 1, std::move(symbol));
  }

  void input(std::string name, const Shape& shape, const std::optional<Strides>& strides = {}) {
    signature.inputs.push_back(
        {std::move(name), DType::F32, shape, strides.value_or(contiguous_strides(shape))});
  }

  Numbers bind(const std::vector<Layout>& inputs, const std::vector<NamedSize>& named = {}) {
    std::vector<TensorRef> refs;
    for (const Layout& layout : inputs) refs.push_back(layout.ref());
    const SizeValues values = SizeBinder(signature).bind(refs, {}, named);
    return {values.begin(), values.end()};
  }

  std::string refusal(const std::vector<Layout>& inputs, const std::vector<NamedSize>& named = {}) {
    return error_message([&] { bind(inputs, named); });
  }

  Signature signature;
};

TEST_F(SizeBinding, SolvesLinearSizesInAnyOrder) {
  const Expr n = size({"n"});
  const Expr m = size({"m"});
  const Expr k = size({"k"});
  input("a", {(n * m) + k});
  input("b", {10 - k});
  input("c", {(2 * n) + 1});
  EXPECT_THAT(bind({{{17}}, {{8}}, {{7}}}), ElementsAre(3, 5, 2));
  EXPECT_THAT(refusal({{{17}}, {{8}}, {{8}}}), HasSubstr("input 'c' must be f32[2*n + 1]"));
}

TEST_F(SizeBinding, NamesBothTensorsThatDisagree) {
  const Expr n = size({"n"});
  input("x", {n, 8});
  input("y", {n});
  EXPECT_EQ(refusal({{{3, 8}}, {{4}}}),
            "input 'y' must be f32[n] (n = 3 from input 'x'), but is f32[4]");
}

TEST_F(SizeBinding, RefusesCountTypeAndRank) {
  input("x", {2, 3});
  EXPECT_EQ(refusal({}), "the graph has 1 input (x), but got 0");
  EXPECT_EQ(refusal({{.shape = {2, 3}, .dtype = DType::I32}}),
            "input 'x' must be f32[2, 3], but is i32[2, 3]");
  EXPECT_EQ(refusal({{{6}}}), "input 'x' must be f32[2, 3], but is f32[6]");
}

TEST_F(SizeBinding, TakesOtherStridesIfACopyCanHoldTheElements) {
  input("x", {2, 3});
  input("row", {2, 3}, Strides{0, 1});
  EXPECT_THAT(bind({{{2, 3}, {1, 2}}, {{2, 3}, {0, 1}}}), ElementsAre());
  EXPECT_EQ(refusal({{{2, 3}}, {{2, 3}}}), "input 'row' must have strides [0, 1], but has [3, 1]");
}

TEST_F(SizeBinding, ChecksBoundsAndDivisor) {
  input("x", {size({.name = "n", .min = 4, .max = 16, .divisor = 4})});
  EXPECT_THAT(bind({{{16}}}), ElementsAre(16));
  EXPECT_EQ(refusal({{{0}}}), "size n must be at least 4, but is 0 from input 'x'");
  EXPECT_EQ(refusal({{{20}}}), "size n must be at most 16, but is 20 from input 'x'");
  EXPECT_EQ(refusal({{{6}}}), "size n must be a multiple of 4, but is 6 from input 'x'");
}

TEST_F(SizeBinding, ChecksRequirements) {
  const Expr n = size({"n"});
  input("x", {n});
  signature.requirements.push_back({n - 3, "pick: the index lies outside"});
  EXPECT_THAT(bind({{{3}}}), ElementsAre(3));
  EXPECT_EQ(refusal({{{2}}}), "pick: the index lies outside (n = 2 from input 'x')");
}

TEST_F(SizeBinding, TakesByNameWhatShapesLeaveOpen) {
  const Expr n = size({"n"});
  input("x", {n * n});
  EXPECT_EQ(refusal({{{9}}}), "the inputs do not determine size n: give its value by name");
  EXPECT_THAT(bind({{{9}}}, {{"n", 3}}), ElementsAre(3));
  EXPECT_THAT(refusal({{{9}}}, {{"n", 4}}), HasSubstr("(n = 4), but is f32[9]"));
  EXPECT_EQ(refusal({{{9}}}, {{"m", 3}}), "the graph has no size 'm'; it has n");
  EXPECT_EQ(refusal({{{9}}}, {{"n", 3}, {"n", 4}}), "size n is given twice, as 3 and as 4");
  EXPECT_THAT(refusal({{{9}}}, {{"n", int64_t{1} << 40}}), HasSubstr("overflows"));
}

TEST_F(SizeBinding, IgnoresStridesThatNoAddressUses) {
  const Expr rows = size({"rows"});
  const Expr columns = size({"columns"});
  const Expr pitch = size({.name = "pitch", .min = 8, .divisor = 8, .hint = 20});
  input("x", {rows, columns}, Strides{pitch, 1});
  EXPECT_THAT(bind({{{3, 5}, {24, 1}}}), ElementsAre(3, 5, 24));
  EXPECT_THAT(bind({{{1, 5}, {7, 1}}}), ElementsAre(1, 5, 16));
  EXPECT_THAT(bind({{{3, 1}, {24, 99}}}), ElementsAre(3, 1, 24));
  EXPECT_THAT(bind({{{3, 0}, {7, 7}}}), ElementsAre(3, 0, 16));
}

TEST_F(SizeBinding, TakesASharedStrideFromTheTensorThatUsesIt) {
  const Expr stride = size({.name = "s", .min = std::numeric_limits<int64_t>::min()});
  input("single", {1}, Strides{stride});
  input("several", {4}, Strides{stride});
  EXPECT_THAT(bind({{{1}, {5}}, {{4}, {-2}}}), ElementsAre(-2));
}

TEST_F(SizeBinding, SuggestsHintsAndRowMajorStrides) {
  const Expr n = size({.name = "n", .hint = 7});
  const Expr m = size({.name = "m", .max = 10, .divisor = 4});
  input("x", {n, m}, Strides{size({"s"}), 1});
  input("y", {n});
  const Layout y{{3}, {100}};
  const TensorRef given = y.ref();
  const SizeValues values = SizeBinder(signature).suggest({{nullptr, &given}}, {});
  EXPECT_THAT(Numbers(values.begin(), values.end()), ElementsAre(3, 8, 8));
}

}  // namespace
}  // namespace frit::impl
