#include "runtime/scheduler.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

#include "support/error.hpp"

namespace frit::impl {
namespace {

struct Job {
  std::function<void()> work;
  std::vector<Event> after;  ///< Those that it has not yet seen end.
  std::exception_ptr failure;
  Event end;
};

/// A job moves between lists by splicing, so nothing can fail once it has been accepted.
using Jobs = std::list<Job>;

/// One call of `parallel_for`.
struct Loop {
  ThreadPool::Task task;
  void* work;
  int count;
  int started = 0;
  int finished = 0;
  std::condition_variable all_finished;
};

}  // namespace

struct Event::State {
  const Scheduler* scheduler = nullptr;
  std::exception_ptr failure;  ///< Written once, before `ended`.
  std::atomic<bool> ended = false;
  Jobs blocked;  ///< Those that wait for this event next. The scheduler's mutex guards them.
};

/// Never destroyed, since its threads are never joined.
class Scheduler {
 public:
  [[nodiscard]] static Scheduler& current() { return *instance(); }

  Event add_job(std::function<void()> work, std::vector<Event> after, int threads) {
    Event end;
    end.state_ = std::make_shared<Event::State>(this);
    Jobs job;
    job.push_back({.work = std::move(work), .after = std::move(after), .end = end});

    const std::scoped_lock lock(mutex_);
    grow_to(threads);
    advance(job);
    return end;
  }

  void wait(const Event& event) {
    std::unique_lock lock(mutex_);
    job_ended_.wait(lock, [&] { return event.has_ended(); });
  }

  void parallel_for(int count, ThreadPool::Task task, void* work) {
    Loop loop{.task = task, .work = work, .count = count};
    std::unique_lock lock(mutex_);
    grow_to(count - 1);
    loops_.push_back(&loop);
    for (int helper = 1; helper < count; ++helper) work_arrived_.notify_one();
    while (loop.started < count) run_task(loop, lock);
    loop.all_finished.wait(lock, [&] { return loop.finished == count; });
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

  void grow_to(int threads) {
    try {
      for (; threads_ < threads; ++threads_) std::thread(&Scheduler::serve, this).detach();
    } catch (const std::system_error& error) {
      fail(Status::RuntimeError, "cannot start thread {} of {}: {}", threads_ + 1, threads,
           error.what());
    }
  }

  void serve() {
    pthread_setname_np(pthread_self(), "frit-stream");
    Lock lock(mutex_);
    while (true) {
      work_arrived_.wait(lock, [&] { return !loops_.empty() || !ready_.empty(); });
      if (loops_.empty()) {
        run_job(lock);
      } else {
        run_task(*loops_.front(), lock);
      }
    }
  }

  void run_task(Loop& loop, Lock& lock) {
    const int index = loop.started++;
    if (loop.started == loop.count) std::erase(loops_, &loop);
    lock.unlock();
    loop.task(loop.work, index);
    lock.lock();
    if (++loop.finished == loop.count) loop.all_finished.notify_one();
  }

  void run_job(Lock& lock) {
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

    Event::State& end = *job.end.state_;
    end.failure = std::move(job.failure);
    end.ended = true;
    while (!end.blocked.empty()) advance(end.blocked);
    job_ended_.notify_all();
  }

  /// Moves the first of `jobs` on, to the next event that it must wait for or else to `ready_`.
  void advance(Jobs& jobs) noexcept {
    Job& job = jobs.front();
    for (; !job.after.empty() && job.after.back().has_ended(); job.after.pop_back()) {
      if (std::exception_ptr failure = job.after.back().failure()) job.failure = std::move(failure);
    }
    if (job.after.empty()) work_arrived_.notify_one();
    Jobs& next = job.after.empty() ? ready_ : job.after.back().state_->blocked;
    next.splice(next.end(), jobs, jobs.begin());
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable job_ended_;
  Jobs ready_;
  std::vector<Loop*> loops_;  ///< Those with tasks that nobody has started.
  int threads_ = 0;
};

namespace {

[[maybe_unused]] const int kSchedulerForkHandler = Scheduler::watch_forks();

class SchedulerPool final : public ThreadPool {
 public:
  explicit SchedulerPool(int threads) : threads_(threads) {}

  [[nodiscard]] int thread_count() const override { return threads_; }
  void parallel_for(int count, Task task, void* work) const override {
    Scheduler::current().parallel_for(count, task, work);
  }

 private:
  int threads_;
};

}  // namespace

bool Event::has_ended() const noexcept {
  if (on_device_) return on_device_->has_ended();
  return !state_ || state_->ended || state_->scheduler != &Scheduler::current();
}

void Event::wait() const noexcept {
  if (on_device_) return on_device_->wait();
  if (!has_ended()) Scheduler::current().wait(*this);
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

std::unique_ptr<ThreadPool> make_scheduler_pool(int threads) {
  return std::make_unique<SchedulerPool>(threads);
}

}  // namespace frit::impl
