#include "kernel/lane_builder.hpp"

#include <gmock/gmock.h>

#include "helpers/errors.hpp"
#include "kernel/lane_operators.hpp"

namespace frit::impl::lane {
namespace {

using ::testing::HasSubstr;

TEST(LaneBuilder, HoistsSharesAndDropsInstructions) {
  Builder builder;
  const Value data = builder.buffer(0, DType::F32);
  builder.loop({builder.index(0), builder.size(0), 4}, {}, [&](Value i, const Values&) {
    const Value scale = sqrt(builder.load({data, builder.index(0)}, 1, Memory::Stable));
    const Value x = builder.load({data, i + 0}, 4, Memory::Stable);
    (void)(x - 1);
    const Value doubled = (x * scale) + (x * scale);
    builder.store({builder.buffer(1, DType::F32), i}, doubled);
    return Values{};
  });
  EXPECT_EQ(to_string(std::move(builder).finish()), R"(  %0 = buffer #0 : f32
  %1 = size #0 : i64
  %2 = load %0, 0 : f32
  %3 = sqrt %2 : f32
  %4 = splat %3 : f32x4
  %5 = buffer #1 : f32
  %6 = loop 0, %1, 4 as %7 {
    %8 = load %0, %7 : f32x4
    %9 = mul %8, %4 : f32x4
    %10 = add %9, %9 : f32x4
    store %5, %7, %10
  }
)");
}

TEST(LaneBuilder, LeavesLoadsUnderTheirGuards) {
  Builder builder;
  const Address first{builder.buffer(0, DType::I64), builder.index(0)};
  builder.loop({builder.index(0), builder.size(0), 1, /*guards_loads=*/true}, {},
               [&](Value, const Values&) {
                 EXPECT_EQ(builder.depth(builder.load(first, 1, Memory::Stable)), 1);
                 EXPECT_EQ(builder.depth(builder.size(0) * 2), 0);
                 return builder.when(builder.size(0) > 3, {}, [&] {
                   EXPECT_EQ(builder.depth(builder.size(0) * 5), 2);
                   return Values{};
                 });
               });
}

TEST(LaneBuilder, NeverFoldsFloatArithmetic) {
  Builder builder;
  const Value x = cast(builder.size(0), DType::F32);
  EXPECT_NE((x + 0).id, x.id);
  EXPECT_FALSE((x * 0).as_constant());
}

TEST(LaneVerifier, FindsAValueThatEscapesItsLoop) {
  Builder builder;
  Value escaped;
  builder.loop({builder.index(0), builder.size(0)}, {}, [&](Value i, const Values&) {
    escaped = i;
    return Values{};
  });
  builder.store({builder.buffer(0, DType::I64), builder.index(0)}, escaped);
  const Function function = std::move(builder).finish();
  EXPECT_THAT(testing::error_message([&] { verify(function); }), HasSubstr("not defined"));
}

}  // namespace
}  // namespace frit::impl::lane
