// Threads join a run, not a kernel: a run takes a team from a pool, and gives it one job at a time.
#pragma once

#include <functional>

namespace frit::impl {

inline constexpr int kMostThreads = 1024;

/// The threads that work on one run. Only the thread that took it from its pool may use it.
class Team {
 public:
  /// Takes on parts of a job until none is left, and does not throw. So any one call completes the
  /// job, apart from the parts that other calls have begun.
  using Job = std::function<void(int member)>;

  /// Calls `job` with distinct numbers below `members`, on the threads that arrive in time, and at
  /// least once. Returns when all those calls have.
  virtual void share(int members, const Job& job) = 0;

 protected:
  ~Team() = default;
};

/// A source of teams. Safe to use from many threads.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  /// The most members that a job of the calling thread should ask for.
  [[nodiscard]] virtual int thread_count() const = 0;
  /// Calls `run` on the calling thread.
  virtual void with_team(const std::function<void(Team&)>& run) const = 0;
};

}  // namespace frit::impl
