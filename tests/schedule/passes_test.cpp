// Each pass alone, on kernels that are built by hand.
#include <gmock/gmock.h>

#include "kernel/tile_builder.hpp"
#include "schedule/arrange_axes.hpp"
#include "schedule/phases/parallel_scatter.hpp"
#include "schedule/phases/separate_stages.hpp"
#include "schedule/short_axes.hpp"
#include "schedule/stream_chains.hpp"
#include "schedule/unroll_windows.hpp"
#include "schedule/variance_as_sums.hpp"
#include "schedule/words/pack_words.hpp"

namespace frit::impl::schedule {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using tile::AxisSet;
using tile::ValueId;

constexpr bool kInner = false;

class Pass : public ::testing::Test {
 protected:
  [[nodiscard]] Expr i(int axis) const { return kernel.index(axis); }
  ValueId load(int buffer, const Expr& offset) { return ir.load(buffer, DType::F32, offset); }

  [[nodiscard]] std::string verified_text() const {
    tile::verify(kernel);
    return to_string(kernel);
  }

  /// Weights of 50 queries for 300 keys, summed with values. `weigh` makes them from the scores.
  void build_chain(const std::function<ValueId(ValueId)>& weigh) {
    kernel.axes = {{50}, {300, kInner}, {8, kInner}, {12, kInner}};
    const ValueId scores =
        ir.dot(load(0, (8 * i(0)) + i(2)), load(1, (8 * i(1)) + i(2)), AxisSet::of(2));
    const ValueId sums = ir.dot(weigh(scores), load(2, (12 * i(1)) + i(3)), AxisSet::of(1));
    ir.store(3, (12 * i(0)) + i(3), sums, AxisSet::of(3));
  }

  tile::Kernel kernel;
  tile::Builder ir{kernel};
  int temporaries = 0;
  AddTemporary add_temporary = [this](DType /*type*/, const Expr& /*count*/) {
    return 100 + temporaries++;
  };
};

TEST_F(Pass, AxesAreOrderedAsInMemoryAndMerged) {
  kernel.axes = {{4}, {6}, {5}};
  ir.store(1, i(0) + (4 * i(2)) + (20 * i(1)), load(0, i(0) + (4 * i(2)) + (32 * i(1))), {});
  arrange_axes(kernel);
  EXPECT_EQ(verified_text(), R"(  parallel i0 < 6
  parallel i1 < 20
  %0 = load buffer0[32*i0 + i1] : f32[i0, i1]
  %1 = store %0 to buffer1[20*i0 + i1] : f32[i0, i1]
)");
}

TEST_F(Pass, AChainStreamsAndSkipsWhatItsMaskHides) {
  build_chain([&](ValueId scores) {
    const ValueId masked =
        ir.map(Op::Select, {ir.test({i(0) - i(1)}), scores, ir.number(DType::F32, -INFINITY)});
    const ValueId maximum = ir.reduce(Reduction::Max, masked, AxisSet::of(1));
    return ir.map(Op::Exp, {ir.map(Op::Sub, {masked, ir.softmax_shift(maximum)})});
  });
  stream_chains(kernel);
  EXPECT_THAT(verified_text(), HasSubstr("by max over i1 if i0 - i1 >= 0"));
  EXPECT_EQ(tile::find_stream(kernel).value().axis, 1);
}

TEST_F(Pass, AChainThatStoresItsWeightsDoesNotStream) {
  build_chain([&](ValueId scores) {
    ir.store(4, (300 * i(0)) + i(1), scores, AxisSet::of(1));
    return scores;
  });
  stream_chains(kernel);
  EXPECT_FALSE(tile::find_stream(kernel));
}

TEST_F(Pass, SeparatedStagesHaveNoChainAndOnlyTheirOwnAxes) {
  build_chain([&](ValueId scores) { return ir.map(Op::Tanh, {scores}); });
  std::vector<std::string> domains;
  for (const BoundKernel& part : separate_stages({kernel, {0, 1, 2, 3}}, add_temporary)) {
    tile::verify(part.kernel);
    EXPECT_FALSE(tile::has_chain(part.kernel));
    domains.push_back(to_string(tile::extents_of(part.kernel, part.kernel.parallel_axes())));
  }
  EXPECT_THAT(domains, ElementsAre("[50, 300]", "[50, 12]"));
  EXPECT_EQ(temporaries, 1);
}

TEST_F(Pass, AVarianceBecomesSumsOnlyIfItsRowFitsTheCache) {
  kernel.axes = {{9}, {1000, kInner}};
  const ValueId x = ir.cast(load(0, (1000 * i(0)) + i(1)), DType::F64);
  ir.store(1, i(0), ir.cast(ir.reduce(Reduction::SquaredDeviations, x, AxisSet::of(1)), DType::F32),
           {});
  write_variance_as_sums(kernel, 1000);
  EXPECT_THAT(verified_text(), HasSubstr("squared_deviations"));
  write_variance_as_sums(kernel, 1 << 20);
  EXPECT_THAT(verified_text(), Not(HasSubstr("squared_deviations")));
}

TEST_F(Pass, ASmallWindowIsWrittenOut) {
  kernel.axes = {{100}, {3, kInner}, {3, kInner}};
  const AxisSet window = AxisSet::of(1) | AxisSet::of(2);
  ir.store(1, i(0), ir.reduce(Reduction::Max, load(0, i(0) + (200 * i(1)) + i(2)), window), {});
  unroll_windows(kernel);
  EXPECT_THAT(verified_text(), HasSubstr("buffer0[i0 + 402]"));
  EXPECT_FALSE(kernel.reduces());
}

TEST_F(Pass, AShortInnermostAxisIsWrittenOutWhereThereAreVectors) {
  kernel.axes = {{5000}, {3, kInner}};
  ir.store(1, i(0), ir.reduce(Reduction::Sum, load(0, (3 * i(0)) + i(1)), AxisSet::of(1)), {});
  unroll_short_axes(kernel, 0);
  EXPECT_EQ(kernel.axes.size(), 2);
  unroll_short_axes(kernel, 8);
  EXPECT_THAT(verified_text(), HasSubstr("buffer0[3*i0 + 2]"));
  EXPECT_EQ(kernel.axes.size(), 1);
}

TEST_F(Pass, FactorsArePackedOnlyWithTheInstruction) {
  kernel.axes = {{20}, {30}, {64, kInner}};
  const auto factor = [&](int buffer) {
    return ir.cast(ir.load(buffer, DType::BF16, (64 * i(buffer)) + i(2)), DType::F32);
  };
  ir.store(2, (30 * i(0)) + i(1), ir.dot(factor(0), factor(1), AxisSet::of(2)), {});
  pack_words(kernel, find_target("avx512"));
  EXPECT_THAT(verified_text(), Not(HasSubstr("in words")));
  pack_words(kernel, find_target("avx512_bf16"));
  EXPECT_THAT(verified_text(), HasSubstr("in words of bf16 by bf16 over i3"));
  EXPECT_THAT(verified_text(), HasSubstr("load buffer0[32*i0 + i3] : u32"));
}

TEST_F(Pass, AScatterIsSharedOutOnlyWhereThereAreAtomics) {
  kernel.axes = {{500, kInner}};
  const ValueId check = ir.check(0, ir.load(1, DType::I64, i(0)), 9, {});
  ir.scatter(2, Expr::index(tile::checked_slot(check), 9), load(0, i(0)), AxisSet::of(0),
             {&check, 1}, Op::Add);
  const auto text_for = [&](std::string_view target) {
    return to_string(
        parallelize_scatter({kernel}, find_target(target), {}, add_temporary).at(0).kernel);
  };
  EXPECT_THAT(text_for("sm_90"), HasSubstr("atomically"));
  EXPECT_EQ(text_for("avx2"), verified_text());
}

}  // namespace
}  // namespace frit::impl::schedule
