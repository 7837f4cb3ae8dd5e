// The forms that the SIMD lowering chooses. Each graph is checked for its form, and then run.
#include <gmock/gmock.h>

#include "compiler/compile.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/graphs.hpp"

namespace frit::impl::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string listing(std::string_view statements, std::string_view target, Listing kind) {
  return emit_listing(graph_of(statements), {.target = find_target(target)}, kind);
}

int occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    ++count;
  }
  return count;
}

TEST(Simd, UsesTheWholeVectorOfEachTarget) {
  constexpr std::string_view kAdd = R"(
    size n
    input x: f32[n]
    output y = add(x, x))";
  EXPECT_THAT(listing(kAdd, "sse4", Listing::Assembly),
              AllOf(HasSubstr("addps"), Not(HasSubstr("ymm"))));
  EXPECT_THAT(listing(kAdd, "avx2", Listing::Assembly),
              AllOf(HasSubstr("vmaskmovps"), Not(HasSubstr("zmm"))));
  EXPECT_THAT(listing(kAdd, "avx512", Listing::Assembly),
              AllOf(HasSubstr("zmm"), HasSubstr("{%k")));
  EXPECT_THAT(listing(kAdd, "neon", Listing::Assembly), HasSubstr(".4s"));
}

TEST(Simd, MergesContiguousAxes) {
  EXPECT_THAT(listing(R"(
    input x: f32[5, 3, 7] strides=[21, 1, 3]
    output y = neg(x) strides=[21, 1, 3])",
                      "avx2", Listing::Kernel),
              HasSubstr("parallel i0 < 105\n  %0"));
}

TEST(Simd, CutsALoopWhereAConcatChangesParts) {
  constexpr std::string_view kConcat = R"(
    input a: f32[50, 32]
    input b: f32[50, 96]
    output y = concat(exp(a), b, axis=1))";
  EXPECT_THAT(listing(kConcat, "avx2", Listing::Llvm), Not(HasSubstr("masked")));
  EXPECT_EQ(checked_kernel_count(kConcat), 1);
}

TEST(Simd, CutsALoopWhereAnIndexWrapsOrIsClamped) {
  constexpr std::string_view kWrapping = R"(
    input x: f32[9, 200]
    edges = pad(x, before=[0, 70], after=[0, 30], mode=edge)
    output y = add(edges, pad(roll(x, axis=1, shift=77), before=[0, 0], after=[0, 100])))";
  EXPECT_THAT(listing(kWrapping, "avx2", Listing::Llvm), Not(HasSubstr("gather")));
  EXPECT_EQ(checked_kernel_count(kWrapping), 1);
}

TEST(Simd, ACheapLastStageDoesNotWidenTheTileOfLongRows) {
  EXPECT_THAT(listing(R"(
    input x: f32[1024, 32000]
    output y = logsumexp(x, axes=[1]))",
                      "avx2", Listing::Kernel),
              Not(HasSubstr("tile i0")));
}

TEST(Simd, TransposesInRegistersInsteadOfGathering) {
  constexpr std::string_view kTranspose = R"(
    input a: f32[3, 150, 263]
    input b: f32[3, 263, 150]
    input c: bf16[263, 150]
    t = add(b, cast(c, dtype=f32))
    output y = add(a, permute(t, axes=[0, 2, 1])))";
  EXPECT_THAT(listing(kTranspose, "avx2", Listing::Llvm), Not(HasSubstr("gather")));
  EXPECT_EQ(checked_kernel_count(kTranspose), 1);
}

TEST(Simd, ShufflesSmallStridesAndReversals) {
  constexpr std::string_view kStrided = R"(
    input x: f32[1024, 3]
    output y = add(pick(x, axis=1, index=2), flip(slice(reshape(x, shape=[3072]), axis=0, stop=1024), axes=[0])))";
  EXPECT_THAT(listing(kStrided, "avx512", Listing::Llvm), Not(HasSubstr("gather")));
  EXPECT_EQ(checked_kernel_count(kStrided), 1);
}

TEST(Simd, KeepsACostlyRowInsteadOfComputingItTwice) {
  const std::string text = listing(R"(
    input x: f32[4, 16]
    e = sqrt(x)
    output y = div(e, sum(e, axes=[1], keepdims=true)))",
                                   "avx512", Listing::Llvm);
  EXPECT_EQ(occurrences(text, "call <16 x float> @llvm.sqrt"), 1);
}

TEST(Simd, ReducesColumnsOfAnyWidth) {
  const std::vector<Trial> trials{{.sizes = {{"rows", 301}, {"columns", 1100}}},
                                  {.sizes = {{"rows", 0}, {"columns", 5}}},
                                  {.sizes = {{"rows", 9}, {"columns", 1}}}};
  EXPECT_EQ(checked_kernel_count(R"(
    size rows hint=16384
    size columns hint=1024
    input x: f32[rows, columns]
    output total = sum(x, axes=[0])
    output spread = var(x, axes=[0])
    output lowest = argmin(x, axes=[0]))",
                                 trials),
            2);
}

TEST(Simd, ATailOfOneNarrowedElementWritesNothingElse) {
  for (const std::string_view type : {"i8", "i16", "i32", "bf16", "f8e4m3fnuz"}) {
    const std::string narrowing =
        fmt::format("input x: i64[33]\noutput y = cast(neg(x), dtype={})", type);
    EXPECT_EQ(checked_kernel_count(narrowing), 1) << type;
  }
}

TEST(Simd, AVarianceOfOneWholeStepAndALongTail) {
  EXPECT_EQ(checked_kernel_count("input x: f32[33, 127]\noutput y = var(x, axes=[1])"), 1);
}

TEST(Simd, LargeOutputsAreRightAtAnyAlignment) {
  EXPECT_EQ(checked_kernel_count(R"(
    size rows hint=100000
    input x: f32[rows, 203]
    input bias: f32[203]
    output y = add(x, bias))",
                                 {{.sizes = {{"rows", 35}}}}),
            1);
}

// Each graph has a load that is only valid if n > 0, and that no loop's counter reaches.
TEST(Simd, ReadsNothingFromATensorThatTurnsOutEmpty) {
  const std::vector<Trial> trials{{.sizes = {{"n", 0}}}, {.sizes = {{"n", 3}}}};
  EXPECT_EQ(checked_kernel_count(R"(
    size n
    input x: f32[5, n]
    first = slice(x, axis=1, stop=1)
    output y = sum(sin(first), axes=[1]))",
                                 trials),
            1);
  EXPECT_EQ(checked_kernel_count(R"(
    size n
    input x: f32[n]
    input y: f32[40]
    last: f32[n] = prim.view(x, map=[n - 1])
    output joined = concat(sin(last), y, axis=0))",
                                 trials),
            1);
  EXPECT_EQ(checked_kernel_count(R"(
    size n
    input x: f32[n, 2]
    input y: f32[40, 2]
    output rolled = roll(concat(tile(x, repeats=[2, 1]), y, axis=0), axis=0, shift=1))",
                                 trials),
            1);
  EXPECT_EQ(checked_kernel_count(R"(
    size n hint=16
    input x: f32[n, 64, 64]
    input w: f32[n, 64, 64]
    last: f32[n, 64, 64] = prim.view(x, map=[n - 1, i2, i1])
    output total = sum(mul(last, w), axes=[0]))",
                                 trials),
            1);
}

// With AVX2, the load is two vectors. All lanes of the second are off, but not plainly so.
TEST(Simd, AMaskedLoadTouchesNothingWhereItIsOff) {
  EXPECT_EQ(checked_kernel_count(R"(
    input x: f32[9, 43, 2]
    output y = cumsum(cast(pad(x, before=[1, 1, 0], after=[0, 5, 0]), dtype=i32), axis=1))"),
            1);
}

TEST(Simd, CutsOnlyTheLongestPieceOutOfAWideStencil) {
  std::string taps = "input x: f32[5000]\nt0 = neg(x)\n";
  for (int tap = 1; tap <= 24; ++tap) {
    taps += fmt::format("t{0} = add(t{1}, pad(x, before=[{0}], after=[-{0}]))\n", tap, tap - 1);
  }
  taps += "output y = t24";
  EXPECT_THAT(listing(taps, "avx2", Listing::Kernel), HasSubstr("cut i0 at 24\n"));
  EXPECT_EQ(checked_kernel_count(taps), 1);
}

}  // namespace
}  // namespace frit::impl::testing
