// Handles, engines, streams and tensors.
#include "failure.hpp"

// A user's own C object and flags, wrapped as they would be for oneDNN.
struct Counted {
  int destructions = 0;
};

template <>
struct frit::handle_traits<Counted*> {
  static frit_status_t destructor(Counted* object) {
    ++object->destructions;
    return frit_success;
  }
};

namespace frit {
namespace {

using ::testing::ElementsAre;

enum class Access : uint8_t { Read = 1, Write = 2 };
FRIT_DEFINE_BITMASK_OPS(Access)

TEST(Error, HoldsItsStatusAndMessage) {
  error::wrap_c_api(frit_success, "never shown");
  EXPECT_THAT([] { error::wrap_c_api(frit_unimplemented, "could not"); },
              fails_with(frit_unimplemented, "could not"));
  EXPECT_THAT([] { FRIT_THROW_ERROR(frit_not_required, "no need"); },
              fails_with(frit_not_required, "no need"));

  auto original = std::make_unique<error>(frit_runtime_error, std::string(40, 'x'));
  const error copy = *original;
  original.reset();
  EXPECT_EQ(copy.message, std::string(40, 'x'));
  EXPECT_STREQ(copy.what(), copy.message);
}

TEST(Handle, OnlyTheLastOwnerDestroys) {
  Counted first;
  Counted second;
  {
    handle<Counted*> owner(&first);
    handle<Counted*> copy = owner;
    const handle<Counted*> moved = std::move(owner);
    EXPECT_EQ(static_cast<Counted*>(owner), nullptr);  // NOLINT(bugprone-use-after-move)
    copy.reset(&second, /*weak=*/true);
    EXPECT_NE(copy, moved);
    EXPECT_EQ(first.destructions, 0);
  }
  EXPECT_EQ(first.destructions, 1);
  EXPECT_EQ(second.destructions, 0);
}

TEST(Handle, AnEmptyOneIsRefusedWhereverItGoes) {
  const auto refused = fails_with(frit_invalid_arguments, "empty");
  EXPECT_THAT([] { return stream(engine()); }, refused);
  EXPECT_THAT([] { stream().wait(); }, refused);
  EXPECT_THAT([] { stream().get_engine(); }, refused);
  EXPECT_THAT([] { event().wait(); }, refused);
  EXPECT_THAT([] { executable().submit(stream(engine("cpu")), {}); }, refused);
}

TEST(Flags, CombineBitByBit) {
  using enum stream::flags;
  static_assert(convert_to_c(out_of_order | profiling) == 6 && default_flags == in_order);
  static_assert(((in_order | profiling) & profiling) == profiling);
  static_assert(((in_order | profiling) ^ in_order) == profiling);
  static_assert(convert_to_c(~in_order) == ~1U);

  Access access = Access::Read;
  EXPECT_EQ(access |= Access::Write, Access{3});
  EXPECT_EQ(access &= ~Access::Read, Access::Write);
  EXPECT_EQ(access ^= Access::Write, Access{0});
  EXPECT_THAT([] { stream(engine("cpu"), in_order | out_of_order); },
              fails_with(frit_invalid_arguments, "both in_order and out_of_order"));
}

TEST(Handle, IsEmptySharedOrWeak) {
  const engine empty;
  EXPECT_FALSE(empty);
  EXPECT_EQ(empty, engine());
  EXPECT_EQ(empty.get(/*allow_empty=*/true), nullptr);
  EXPECT_THAT([&] { return empty.get_kind(); }, fails_with(frit_invalid_arguments, "empty"));

  engine owner("cpu");
  EXPECT_NE(owner, engine("cpu"));
  EXPECT_EQ(engine(owner.get(), /*weak=*/true), owner);
  const engine copy = owner;
  owner.reset(nullptr);
  EXPECT_FALSE(owner);
  EXPECT_EQ(copy.get_kind(), engine::kind::cpu);
}

TEST(Engine, IsFoundByNameOrByKindAndIndex) {
  static_assert(convert_to_c(engine::kind::gpu) == frit_gpu);
  EXPECT_EQ(engine::get_count(engine::kind::cpu), 1);
  EXPECT_EQ(engine::get_count(engine::kind::any), 0);
  EXPECT_EQ(engine(engine::kind::cpu, 0).get_kind(), engine::kind::cpu);
  EXPECT_EQ(engine("CPU").get_kind(), engine::kind::cpu);
  EXPECT_THAT([] { engine(engine::kind::cpu, 1); }, fails_with(frit_invalid_arguments, "engine 1"));
  EXPECT_THAT([] { engine("tpu"); }, fails_with(frit_invalid_arguments, "no engine 'tpu'"));
}

TEST(Stream, KeepsItsEngineAlive) {
  engine cpu("cpu");
  stream queue(cpu);
  EXPECT_EQ(queue.get_engine(), cpu);
  cpu = {};
  EXPECT_EQ(queue.wait().get_engine().get_kind(), engine::kind::cpu);
}

TEST(Tensor, WrapsOrAllocates) {
  const engine cpu("cpu");
  std::array<int32_t, 6> memory{};
  const tensor wrapped = tensor::wrap(cpu, memory.data(), {2, 3}, {1, 2});
  EXPECT_EQ(wrapped.data<int32_t>(), memory.data());
  EXPECT_THAT(wrapped.shape(), ElementsAre(2, 3));
  EXPECT_THAT(wrapped.strides(), ElementsAre(1, 2));

  const tensor allocated(cpu, dtype::bf16, {4, 5});
  EXPECT_EQ(allocated.dtype(), dtype::bf16);
  EXPECT_THAT(allocated.strides(), ElementsAre(5, 1));
  EXPECT_THAT([&] { return allocated.data<float>(); },
              fails_with(frit_invalid_data_type, "holds bf16, not f32"));
}

TEST(Tensor, RefusesWhatCannotExist) {
  const engine cpu("cpu");
  const auto make = [&](const std::vector<int64_t>& shape,
                        const std::vector<int64_t>& strides = {}) {
    return [=] { return tensor(cpu, dtype::f32, shape, strides); };
  };
  EXPECT_THAT(make({2, -1}), fails_with(frit_invalid_shape, "negative"));
  EXPECT_THAT(make({2, 3}, {1}), fails_with(frit_invalid_shape, "cannot have 1 strides"));
  EXPECT_THAT(make({1L << 40, 1L << 40}), fails_with(frit_invalid_shape, "overflows"));
  EXPECT_THAT(make({1L << 55}), fails_with(frit_out_of_memory, "cannot allocate"));
  EXPECT_THAT(make(std::vector<int64_t>(33, 1)), fails_with(frit_invalid_shape, "rank"));
  EXPECT_THAT([&] { return tensor::wrap(cpu, nullptr, dtype::f32, {1}); },
              fails_with(frit_invalid_arguments, "null"));
}

TEST(DType, EveryConstantNamesItsType) {
  const std::vector<std::pair<dtype, std::string>> types{{dtype::u8, "u8"},
                                                         {dtype::i8, "i8"},
                                                         {dtype::i16, "i16"},
                                                         {dtype::i32, "i32"},
                                                         {dtype::i64, "i64"},
                                                         {dtype::f16, "f16"},
                                                         {dtype::f32, "f32"},
                                                         {dtype::f64, "f64"},
                                                         {dtype::boolean, "bool"},
                                                         {dtype::bf16, "bf16"},
                                                         {dtype::f8e5m2, "f8e5m2"},
                                                         {dtype::f8e4m3fn, "f8e4m3fn"},
                                                         {dtype::f8e5m2fnuz, "f8e5m2fnuz"},
                                                         {dtype::f8e4m3fnuz, "f8e4m3fnuz"},
                                                         {dtype::u16, "u16"},
                                                         {dtype::u32, "u32"},
                                                         {dtype::u64, "u64"}};
  for (const auto& [type, name] : types) EXPECT_EQ(to_string(type), name);
  EXPECT_EQ(bits_of(dtype::bf16), 16);
  static_assert(dtype_of<uint16_t>() == dtype::u16 && dtype_of<bool>() == dtype::boolean);
  EXPECT_THAT([] { return to_string(dtype{262}); }, fails_with(frit_invalid_data_type, "262"));
}

}  // namespace
}  // namespace frit
