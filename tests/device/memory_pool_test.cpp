#include "device/cpu/memory_pool.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <limits>
#include <set>

#include "helpers/errors.hpp"
#include "runtime/device.hpp"
#include "support/os/pages.hpp"

namespace frit::impl {
namespace {

TEST(MemoryPool, GivesAlignedWritableMemoryOfAnySize) {
  MemoryPool pool(0);
  for (const int64_t bytes :
       {0L, 1L, 65L, kHugePageBytes - 1, kHugePageBytes, 3 * kHugePageBytes + 1}) {
    std::byte* data = pool.allocate(bytes);
    ASSERT_NE(data, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % kMemoryAlignment, 0);
    std::memset(data, 1, bytes);
    pool.release(data, bytes);
  }
  EXPECT_EQ(pool.idle_bytes(), 0);
}

TEST(MemoryPool, ReusesABlockForASimilarSize) {
  MemoryPool pool(1 << 20);
  std::byte* first = pool.allocate(100'000);
  pool.release(first, 100'000);
  EXPECT_EQ(pool.allocate(100'100), first);
  EXPECT_EQ(pool.idle_bytes(), 0);
  pool.release(first, 100'100);
}

TEST(MemoryPool, LetsTheOldestGoAtItsLimit) {
  MemoryPool pool(2048);
  const std::array blocks{pool.allocate(1024), pool.allocate(1024), pool.allocate(1024)};
  for (std::byte* block : blocks) pool.release(block, 1024);
  EXPECT_EQ(pool.idle_bytes(), 2048);
  const std::array again{pool.allocate(1024), pool.allocate(1024)};
  EXPECT_THAT(again, ::testing::ElementsAre(blocks[2], blocks[1]));
  for (std::byte* block : again) pool.release(block, 1024);
}

TEST(MemoryPool, StaggersLargeBlocksAcrossCacheSets) {
  MemoryPool pool(0);
  std::set<uintptr_t> offsets_in_page;
  for (int count = 0; count < 8; ++count) {
    std::byte* data = pool.allocate(2 * kHugePageBytes);
    offsets_in_page.insert(reinterpret_cast<uintptr_t>(data) % 4096);
    pool.release(data, 2 * kHugePageBytes);
  }
  EXPECT_EQ(offsets_in_page.size(), 8);
}

TEST(MemoryPool, RefusesMoreThanAnyMachineHas) {
  MemoryPool pool(0);
  for (const int64_t bytes : {int64_t{1} << 55, std::numeric_limits<int64_t>::max()}) {
    EXPECT_EQ(testing::error_message([&] { std::ignore = pool.allocate(bytes); }),
              fmt::format("cannot allocate {} bytes", bytes));
  }
}

}  // namespace
}  // namespace frit::impl
