#include "device/cpu/share_tasks.hpp"

#include <gmock/gmock.h>

#include <cfenv>
#include <limits>

#include "threads/process_pool.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace frit::impl {
namespace {

using ::testing::ElementsAre;

/// Adds one more than the first task of the range to the entry of each task.
void mark_range(void* const* buffers, const int64_t* /*sizes*/, int64_t first, int64_t end,
                void* /*scratch*/, Fault* /*fault*/) {
  for (int64_t task = first; task < end; ++task) {
    static_cast<int64_t*>(buffers[0])[task] += first + 1;
  }
}

/// Runs the last member first, and the others only after it.
class BackwardsTeam final : public Team {
 public:
  void share(int members, const Job& job) override {
    while (members > 0) job(--members);
  }
};

std::vector<int64_t> ranges(int64_t tasks, int workers) {
  std::vector<int64_t> marks(tasks);
  const std::array<void*, 1> buffers{marks.data()};
  BackwardsTeam team;
  std::ignore = run_on_threads(
      mark_range, {.buffers = buffers, .tasks = tasks, .workers = workers, .team = &team});
  return marks;
}

void divide(void* const* buffers, const int64_t* /*sizes*/, int64_t /*first*/, int64_t /*end*/,
            void* /*scratch*/, Fault* /*fault*/) {
  auto* operands = static_cast<volatile float*>(buffers[0]);
  operands[0] = operands[0] / operands[1];
}

float quotient(float a, float b) {
  std::array operands{a, b};
  const std::array<void*, 1> buffers{operands.data()};
  std::ignore = run_on_threads(divide, {.buffers = buffers, .tasks = 1});
  return operands[0];
}

TEST(Threads, EachWorkerGetsOneEvenRange) {
  EXPECT_THAT(ranges(3, 1), ElementsAre(1, 1, 1));
  EXPECT_THAT(ranges(7, 3), ElementsAre(1, 1, 1, 4, 4, 6, 6));
}

/// Adds the worker's scratch byte to the entry of each task, and faults in tasks 2 and 5.
void mark_worker(void* const* buffers, const int64_t* /*sizes*/, int64_t first, int64_t end,
                 void* scratch, Fault* fault) {
  for (int64_t task = first; task < end; ++task) {
    static_cast<int64_t*>(buffers[0])[task] += *static_cast<const uint8_t*>(scratch);
    if (task == 2 || task == 5) *fault = {1, task};
  }
}

TEST(Threads, AWorkerThatIsAheadTakesOverTheTasksOfTheOthers) {
  std::vector<int64_t> marks(7);
  const std::array<void*, 1> buffers{marks.data()};
  std::array scratch{std::byte{1}, std::byte{2}, std::byte{3}};
  BackwardsTeam team;
  const Fault fault =
      run_on_threads(mark_worker, {buffers, {}, 7, 3, scratch.data(), 1, 1e9, &team});
  EXPECT_THAT(marks, ::testing::Each(3));
  EXPECT_EQ(fault.index, 5);
}

TEST(Threads, OnlyAsManyAsTheWorkPaysFor) {
  const auto pool = make_process_pool(7);
  EXPECT_EQ(threads_for(1000, 2000, *pool), 1);
  EXPECT_EQ(threads_for(1, 1e9, *pool), 1);
  EXPECT_EQ(threads_for(1 << 20, 1e30, *pool), 7);
}

TEST(Threads, KernelsRoundToNearestWhateverTheCallerSet) {
  std::fesetround(FE_DOWNWARD);
  const float third = quotient(1, 3);
  EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(third, 0x1.555556p-2F);
}

/// Sets whether this thread flushes subnormal results to zero, and says whether it did before.
bool exchange_flushing(bool flushes) {
#if defined(__x86_64__)
  const bool flushed = _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON;
  _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
  return flushed;
#elif defined(__aarch64__)
  constexpr uint64_t kFlushToZero = 1 << 24;
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  asm volatile("msr fpcr, %0" : : "r"(flushes ? mode | kFlushToZero : mode & ~kFlushToZero));
  return (mode & kFlushToZero) != 0;
#endif
}

TEST(Threads, KernelsKeepSubnormalsWhateverTheCallerSet) {
  exchange_flushing(true);
  const float tiny = quotient(std::numeric_limits<float>::min(), 2);
  EXPECT_TRUE(exchange_flushing(false));
  EXPECT_EQ(tiny, 0x1p-127F);
}

}  // namespace
}  // namespace frit::impl
