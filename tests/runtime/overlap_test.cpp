#include "runtime/overlap.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>

#include "reference/host_tensor.hpp"

namespace frit::impl {
namespace {

alignas(8) std::array<std::byte, 8192> memory;

struct View {
  int64_t start = 0;  ///< In bytes, from the middle of `memory`.
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  DType dtype = DType::F32;

  [[nodiscard]] TensorRef ref() const {
    return {&memory[(memory.size() / 2) + start], dtype, shape, strides};
  }

  [[nodiscard]] std::vector<int64_t> bytes() const {
    std::vector<int64_t> all;
    reference::for_each_index(shape, [&](int64_t /*position*/, std::span<const int64_t> index) {
      const int64_t offset = std::inner_product(index.begin(), index.end(), strides.begin(), 0L);
      for (int64_t byte = 0; byte < byte_size(dtype); ++byte) {
        all.push_back(start + (offset * byte_size(dtype)) + byte);
      }
    });
    return all;
  }
};

View random_view(std::mt19937& random) {
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  View view{.dtype = std::array{DType::U8, DType::F16, DType::F64}[between(0, 2)]};
  view.start = between(-10, 10) * byte_size(view.dtype);
  for (int rank = between(0, 3); rank > 0; --rank) {
    view.shape.push_back(between(0, 4));
    view.strides.push_back(between(-12, 12));
  }
  return view;
}

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const View a = random_view(random);
    const View b = random_view(random);
    const std::vector<int64_t> listed = a.bytes();
    const std::set<int64_t> distinct(listed.begin(), listed.end());
    const bool shared =
        std::ranges::any_of(b.bytes(), [&](int64_t at) { return distinct.contains(at); });
    ASSERT_EQ(overlaps_itself(a.ref()), distinct.size() < listed.size()) << "trial " << trial;
    ASSERT_EQ(overlap(a.ref(), b.ref()), shared) << "trial " << trial;
  }
}

TEST(Overlap, TellsLargeInterleavedSlicesApart) {
  const View left{0, {1 << 20, 64}, {128, 1}};
  EXPECT_FALSE(overlap(left.ref(), View{64 * 4, {1 << 20, 64}, {128, 1}}.ref()));
  EXPECT_TRUE(overlap(left.ref(), View{63 * 4, {1 << 20, 64}, {128, 1}}.ref()));
  EXPECT_FALSE(overlap(View{0, {1 << 20}, {2}}.ref(), View{4, {1 << 20}, {2}}.ref()));
}

}  // namespace
}  // namespace frit::impl
