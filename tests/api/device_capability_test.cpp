#include <string>
#include <vector>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ElementsAre;

std::vector<dtype> types_in(device_capability capability) {
  std::vector<dtype> types;
  capability.for_each([&](dtype type) { types.push_back(type); });
  return types;
}

TEST(DeviceCapability, IsOneWordThatStartsWithEveryType) {
  static_assert(sizeof(device_capability) == sizeof(uint64_t));
  EXPECT_EQ(device_capability().bits(), (uint64_t{1} << dtype_count()) - 1);
  EXPECT_EQ(std::ssize(types_in(device_capability())), dtype_count());
}

TEST(DeviceCapability, FieldsAndTypesNameTheSameBits) {
#define FRIT_CHECK(name)                                         \
  {                                                              \
    device_capability one(0);                                    \
    one.has_##name = 1;                                          \
    EXPECT_THAT(types_in(one), ElementsAre(parse_dtype(#name))); \
  }
  FRIT_DTYPE_NAMES(FRIT_CHECK)
#undef FRIT_CHECK

  device_capability capability;
  capability.set(dtype::f64, false);
  EXPECT_FALSE(capability.has_f64);
  EXPECT_FALSE(capability.has(dtype::f64));
  EXPECT_TRUE(capability.has(dtype::f32));
  EXPECT_EQ(capability.bits() ^ device_capability().bits(), 1 << 7);
  capability.set(dtype::f64);
  EXPECT_EQ(capability, device_capability());
  EXPECT_THAT([&] { return capability.has(static_cast<dtype>(64)); },
              fails_with(frit_invalid_data_type, "64"));
}

TEST(DeviceCapability, BothVisitorsGoInOrderAndSkipBitsWithNoType) {
  const device_capability some((uint64_t{1} << 63) | (uint64_t{1} << 45) | 0b1000001);
  EXPECT_THAT(types_in(some), ElementsAre(dtype::u8, dtype::f32, dtype::f4e2m1fn));

  std::vector<frit_dtype_t> seen;
  const auto visit = [](void* context, frit_dtype_t type) {
    static_cast<std::vector<frit_dtype_t>*>(context)->push_back(type);
  };
  EXPECT_EQ(frit_device_capability_for_each(convert_to_c(some), visit, &seen), frit_success);
  EXPECT_THAT(seen, ElementsAre(frit_u8, frit_f32, frit_f4e2m1fn));
}

TEST(TypeSupport, FollowsTheArchitecture) {
  const auto support = [](dtype type) {
    std::vector<std::string_view> words;
    for (const char* name : {"avx2", "gfx942", "sm_80", "sm_90"}) {
      words.push_back(to_string(architecture(name).support_for(type)));
    }
    return words;
  };
  EXPECT_THAT(support(dtype::f32), ::testing::Each("native"));
  EXPECT_THAT(support(dtype::c64), ::testing::Each("emulated"));
  EXPECT_THAT(support(dtype::f8e5m2), ::testing::Each("storage_only"));
  EXPECT_THAT(support(dtype::f16), ElementsAre("emulated", "native", "native", "native"));
  EXPECT_THAT(support(dtype::bf16), ElementsAre("emulated", "emulated", "emulated", "native"));
  EXPECT_THAT(support(dtype::i64), ElementsAre("native", "emulated", "emulated", "emulated"));
}

}  // namespace
}  // namespace frit
