#include <malloc.h>

#include <string>
#include <vector>

#include "failure.hpp"

namespace frit {
namespace {

using ::testing::ContainsRegex;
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

TEST(DeviceCapability, TheVisitorAllocatesNothing) {
  const size_t before = mallinfo2().uordblks;
  int visits_with_no_allocation = 0;
  device_capability().for_each(
      [&](dtype /*type*/) { visits_with_no_allocation += mallinfo2().uordblks == before ? 1 : 0; });
  EXPECT_EQ(visits_with_no_allocation, dtype_count());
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

/// What the CPU engine claims of one type.
class Claim : public ::testing::TestWithParam<int> {
 protected:
  [[nodiscard]] graph graph_of(const std::string& result) const {
    const std::string input = ": " + name + "[8, 40]\n";
    return graph::parse("frit 1\ninput mask: bool[8, 40]\ninput a" + input + "input b" + input +
                        "output y = " + result + "\n");
  }

  void expect_one_right_kernel(const graph& source) const {
    const executable compiled(cpu, source);
    EXPECT_EQ(compiled.kernel_count(), 1);
    EXPECT_EQ(compiled.check(source, compiled.make_inputs(1).inputs).front().mismatches, 0);
  }

  const engine cpu{"cpu"};
  const dtype type = static_cast<dtype>(GetParam());
  const std::string name{to_string(type)};
  const type_support support = cpu.get_architecture().support_for(type);
};

TEST_P(Claim, ItIsMovedIfItsBitIsSet) {
  const auto move = [&] {
    expect_one_right_kernel(graph_of("select(mask, flip(a, axes=[0, 1]), b)"));
  };
  ASSERT_EQ(cpu.get_capability().has(type), support != type_support::unsupported);
  if (support == type_support::unsupported) {
    EXPECT_THAT(move, fails_with(frit_invalid_data_type, name));
  } else {
    move();
  }
}

TEST_P(Claim, ItIsCastOrBitcast) {
  const bool has_casts =
      kind_of(type) != dtype_kind::quantized && kind_of(type) != dtype_kind::bits;
  const std::string bits = "u" + std::to_string(bits_of(type));
  expect_one_right_kernel(
      graph_of(has_casts ? "cast(a, dtype=c128)" : "bitcast(a, dtype=" + bits + ")"));
}

TEST_P(Claim, ItIsComputedWithOrRefusedByName) {
  const std::string op = type == dtype::boolean ? "xor" : "sub";
  const auto compute = [&] { expect_one_right_kernel(graph_of(op + "(a, b)")); };
  if (support < type_support::emulated) {
    EXPECT_THAT(compute, fails_with(frit_invalid_data_type, name));
    return;
  }
  compute();

  // The lane IR has only the machine's instructions, each with its type and its lanes.
  const std::string listed = emit(graph_of(op + "(a, b)"), listing::kernel);
  const auto in_the_type_itself = ContainsRegex(op + " [^\n]* : " + name + "x[0-9]+");
  EXPECT_EQ(::testing::Value(listed, in_the_type_itself), support == type_support::native)
      << listed;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Claim, ::testing::Range(0, dtype_count()), [](const auto& test) {
  return std::string(to_string(static_cast<dtype>(test.param)));
});

}  // namespace
}  // namespace frit
