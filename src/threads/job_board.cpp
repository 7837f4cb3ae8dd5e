#include "threads/job_board.hpp"

#include <chrono>
#include <thread>

namespace frit::impl {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr uint64_t kInside = 0xffff;
constexpr uint64_t kLeaderSleeps = 1 << 16;
constexpr int kRoomShift = 17;
constexpr uint64_t kRoom = uint64_t{0x7fff} << kRoomShift;
constexpr int kNumberShift = 32;

/// A helper that takes longer than this has probably lost its processor, and can have the leader's.
constexpr microseconds kLeaderSpins(100);
/// After this, a helper lets any other thread that wants its processor go first.
constexpr microseconds kHelperInsists(5);
/// Spans the serial kernels of a run, and the host's own work between two runs.
constexpr microseconds kHelperSpins(500);

int room_in(uint64_t state) {
  return static_cast<int>((state & kRoom) >> kRoomShift);
}

uint32_t number_in(uint64_t state) {
  return state >> kNumberShift;
}

/// Spins for a fraction of a microsecond, unless `has_happened`.
template <class Predicate>
bool happens_soon(const Predicate& has_happened) {
  constexpr int kLooks = 16;
  for (int look = 0; look < kLooks; ++look) {
    if (has_happened()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return false;
}

}  // namespace

void JobBoard::lead(int members, const Team::Job& job, const std::function<void()>& once_posted) {
  job_ = &job;
  state_ += (uint64_t{1} << kNumberShift) + (static_cast<uint64_t>(members) << kRoomShift);
  once_posted();
  job(0);
  if ((state_.fetch_and(~kRoom) & kInside) != 0) wait_for_helpers();
}

void JobBoard::wait_for_helpers() {
  const auto have_left = [&] { return (state_ & kInside) == 0; };
  for (const auto start = Clock::now(); Clock::now() - start < kLeaderSpins;) {
    if (happens_soon(have_left)) return;
  }
  std::unique_lock lock(mutex_);
  state_ |= kLeaderSleeps;
  helpers_left_.wait(lock, have_left);
  state_ &= ~kLeaderSleeps;
}

bool JobBoard::has_job_for(const Helper& helper) const {
  const uint64_t state = state_;
  return helper.member < room_in(state) && number_in(state) != helper.last_job;
}

void JobBoard::help(Helper& helper, const std::function<bool()>& should_leave) {
  for (auto idle_since = Clock::now(); !should_leave();) {
    if (happens_soon([&] { return has_job_for(helper); })) {
      enter(helper);
      idle_since = Clock::now();
      continue;
    }
    const auto idle = Clock::now() - idle_since;
    if (idle > kHelperSpins) return;
    if (idle > kHelperInsists) std::this_thread::yield();
  }
}

void JobBoard::enter(Helper& helper) {
  // The job may have been taken down, or another posted, since the helper looked.
  const uint64_t state = state_++;
  if (helper.member < room_in(state)) {
    helper.last_job = number_in(state);
    (*job_)(helper.member);
  }
  if ((state_-- & (kLeaderSleeps | kInside)) == (kLeaderSleeps | 1)) {
    const std::scoped_lock lock(mutex_);
    helpers_left_.notify_one();
  }
}

}  // namespace frit::impl
