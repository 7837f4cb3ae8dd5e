// How a team's leader hands jobs to its helpers, whichever pool they come from.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "threads/team.hpp"

namespace frit::impl {

/// The leader posts a job, works on it too, and takes it down when its own call returns. It then
/// waits only for the helpers that are inside the job. So a helper that the system has taken off
/// its processor holds up nobody, unless it has begun a part.
class JobBoard {
 public:
  struct Helper {
    int member = 0;
    uint32_t last_job = 0;  ///< The number of the last one that it has worked on.
  };

  /// For the leader, who is member 0. `once_posted` may wake helpers.
  void lead(int members, const Team::Job& job, const std::function<void()>& once_posted);

  /// For helpers: works on the jobs that have room for `helper`, and spins between them. Returns
  /// when none has come for a short while, or when `should_leave` says so.
  void help(Helper& helper, const std::function<bool()>& should_leave);

  [[nodiscard]] bool has_job_for(const Helper& helper) const;

 private:
  void wait_for_helpers();
  void enter(Helper& helper);

  /// From the top: the job's number (32 bits), how many members it has room for (15 bits, and 0
  /// once it is taken down), whether the leader sleeps (1 bit), and the helpers inside (16 bits).
  alignas(64) std::atomic<uint64_t> state_ = 0;
  const Team::Job* job_ = nullptr;
  alignas(64) std::mutex mutex_;
  std::condition_variable helpers_left_;
};

}  // namespace frit::impl
