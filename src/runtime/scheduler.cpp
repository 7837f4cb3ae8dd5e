#include "runtime/scheduler.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>

#include "support/error.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {
namespace {

struct Job {
  std::function<void()> work;
  std::vector<Event> after;  ///< Those that it has not yet seen end.
  std::exception_ptr failure;
  Event end;
  Errands errand;  ///< Brings a thread, once the job is ready.
};

/// A job moves between lists by splicing, so nothing can fail once it has been accepted.
using Jobs = std::list<Job>;

}  // namespace

struct Event::State {
  const Scheduler* scheduler = nullptr;
  std::exception_ptr failure;  ///< Written once, before `ended`.
  std::atomic<bool> ended = false;
  // The scheduler's mutex guards these.
  Jobs blocked;  ///< Those that wait for this event next.
  bool is_awaited = false;
};

/// Never destroyed, since jobs may run while the process ends.
class Scheduler {
 public:
  [[nodiscard]] static Scheduler& current() { return *instance(); }

  Event add_job(std::function<void()> work, std::vector<Event> after, int threads) {
    Event end;
    end.state_ = std::make_shared<Event::State>(this);
    Jobs job;
    job.push_back({.work = std::move(work), .after = std::move(after), .end = end});

    job.front().errand.emplace_back([this] { run_ready_jobs(); });
    reserve_background_threads(threads);

    Lock lock(mutex_);
    Errands errands;
    advance(job, errands);
    lock.unlock();
    run_in_background(errands);
    return end;
  }

  void wait(const Event& event) {
    Lock lock(mutex_);
    event.state_->is_awaited = true;
    job_ended_.wait(lock, [&] { return event.has_ended(); });
  }

  bool wait_for(const Event& event, std::chrono::nanoseconds limit) {
    Lock lock(mutex_);
    event.state_->is_awaited = true;
    return job_ended_.wait_for(lock, limit, [&] { return event.has_ended(); });
  }

  /// A child has none of its parent's threads, so it abandons their scheduler for a new one.
  static int watch_forks() {
    return pthread_atfork([] { current().mutex_.lock(); }, [] { current().mutex_.unlock(); },
                          [] { instance() = new Scheduler; });
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  static Scheduler*& instance() {
    static auto* scheduler = new Scheduler;
    return scheduler;
  }

  void run_ready_jobs() {
    Lock lock(mutex_);
    while (!ready_.empty()) {
      Job job = std::move(ready_.front());
      ready_.pop_front();
      lock.unlock();
      try {
        if (!job.failure) job.work();
      } catch (...) {
        job.failure = std::current_exception();
      }
      job.work = nullptr;
      lock.lock();
      end(job, lock);
    }
  }

  void end(Job& job, Lock& lock) {
    Event::State& state = *job.end.state_;
    state.failure = std::move(job.failure);
    state.ended = true;
    Errands errands;
    while (!state.blocked.empty()) advance(state.blocked, errands);
    if (state.is_awaited) job_ended_.notify_all();
    // This thread goes on to one of the jobs, so a chain of them wakes nobody.
    if (errands.size() < 2) return;
    errands.pop_front();
    lock.unlock();
    run_in_background(errands);
    lock.lock();
  }

  /// Moves the first of `jobs` on, to the next event that it must wait for or else to `ready_`. In
  /// that case its errand goes to `errands`.
  void advance(Jobs& jobs, Errands& errands) noexcept {
    Job& job = jobs.front();
    for (; !job.after.empty() && job.after.back().has_ended(); job.after.pop_back()) {
      if (std::exception_ptr failure = job.after.back().failure()) job.failure = std::move(failure);
    }
    if (job.after.empty()) errands.splice(errands.end(), job.errand);
    Jobs& next = job.after.empty() ? ready_ : job.after.back().state_->blocked;
    next.splice(next.end(), jobs, jobs.begin());
  }

  std::mutex mutex_;
  std::condition_variable job_ended_;
  Jobs ready_;
};

namespace {

[[maybe_unused]] const int kSchedulerForkHandler = Scheduler::watch_forks();

}  // namespace

bool Event::has_ended() const noexcept {
  if (on_device_) return on_device_->has_ended();
  return !state_ || state_->ended || state_->scheduler != &Scheduler::current();
}

void Event::wait() const noexcept {
  if (on_device_) return on_device_->wait();
  if (!has_ended()) Scheduler::current().wait(*this);
}

bool Event::wait_for(std::chrono::nanoseconds limit) const noexcept {
  constexpr std::chrono::years kLongest(100);  // The clock's time must not overflow.
  if (on_device_) on_device_->wait();
  return on_device_ || has_ended() ||
         Scheduler::current().wait_for(*this, limit < kLongest ? limit : kLongest);
}

std::exception_ptr Event::failure() const noexcept {
  if (on_device_) return on_device_->failure();
  if (!state_) return nullptr;
  if (state_->ended) return state_->failure;
  try {
    fail(Status::RuntimeError, "the process forked before this run had ended");
  } catch (...) {
    return std::current_exception();
  }
}

Event add_job(std::function<void()> work, std::vector<Event> after, int threads) {
  // A device tells no one when its run ends, so a job of its own waits for that.
  for (Event& event : after) {
    if (event.on_device() == nullptr) continue;
    event = add_job([event] { event.wait_and_rethrow(); }, {}, threads);
  }
  return Scheduler::current().add_job(std::move(work), std::move(after), threads);
}

}  // namespace frit::impl
