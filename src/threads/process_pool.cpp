#include "threads/process_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>

#include "support/error.hpp"
#include "support/os/processors.hpp"
#include "support/parse_number.hpp"
#include "threads/job_board.hpp"

namespace frit::impl {
namespace {

std::string_view setting_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? "" : text;
}

std::optional<int> parse_thread_count(std::string_view text) {
  const std::optional<int> count = parse_number<int>(text);
  return count >= 1 && count <= kMostThreads ? count : std::nullopt;
}

int choose_default_limit() {
  if (const std::optional<int> count = configured_threads()) return *count;
  // Launchers such as torchrun share a machine among processes by it. It may be a list.
  const std::string_view openmp = setting_of("OMP_NUM_THREADS");
  if (const auto count = parse_thread_count(openmp.substr(0, openmp.find(',')))) return *count;
  return std::min(usable_processors(), kMostThreads);
}

/// A team of the pool's threads. It is never destroyed, and its helpers stay with it from one run
/// to the next. So a run can end without waiting for them to leave.
struct Crew {
  JobBoard board;
  std::atomic<int> wanted = 0;    ///< The members of its latest job.
  std::atomic<int> capacity = 0;  ///< It gets helpers while fewer threads than this are busy.
  std::atomic<int> first_vacancy = 1;
  std::bitset<kMostThreads + 1> is_taken;  ///< By member.
  Crew* next_free = nullptr;
};

/// One mutex guards all that is not atomic, also in the crews. Never destroyed, since its threads
/// are never joined.
class ProcessThreads {
 public:
  [[nodiscard]] static ProcessThreads& current() { return *instance(); }

  /// A child has none of its parent's threads, so it abandons them for a new set.
  static int watch_forks() {
    return pthread_atfork([] { current().mutex_.lock(); }, [] { current().mutex_.unlock(); },
                          [] { instance() = new ProcessThreads; });
  }

  int default_limit() {
    if (default_limit_ == 0) default_limit_ = choose_default_limit();
    return default_limit_;
  }

  Crew& take_crew(int limit) {
    const int capacity = std::max(limit, default_limit());
    const std::scoped_lock lock(mutex_);
    // The latest is the likeliest to have helpers that still spin.
    Crew& crew =
        free_crews_ != nullptr ? *std::exchange(free_crews_, free_crews_->next_free) : *new Crew;
    crew.capacity = capacity;
    ++busy_;
    return crew;
  }

  void give_back(Crew& crew) noexcept {
    crew.wanted = 0;
    const std::scoped_lock lock(mutex_);
    crew.next_free = std::exchange(free_crews_, &crew);
    --busy_;
  }

  /// Wakes a few threads to join `crew`. Each of them does the same, so the leader loses little.
  void recruit(Crew& crew) noexcept {
    constexpr int kAtOnce = 2;
    if (!needs_more(crew)) return;
    const std::scoped_lock lock(mutex_);
    for (int count = 0; count < kAtOnce && needs_more(crew) && errands_.empty(); ++count) {
      if (sleepers_ == nullptr && (threads_ >= crew.capacity || !start_thread())) return;
      Worker& worker = wake();
      worker.crew = &crew;
      worker.member = take_seat(crew);
    }
  }

  void reserve(int count) {
    const std::scoped_lock lock(mutex_);
    reserved_ = std::max(reserved_, count);
    require(threads_ > 0 || start_thread(), Status::RuntimeError,
            "cannot start a thread: the system has no room for one");
  }

  void run_in_background(Errands& errands) noexcept {
    const std::scoped_lock lock(mutex_);
    while (!errands.empty()) {
      errands_.splice(errands_.end(), errands, errands.begin());
      if (sleepers_ != nullptr || (threads_ < reserved_ && start_thread())) {
        wake();
      } else {
        errands_need_threads_ = true;
      }
    }
  }

 private:
  struct Worker {
    std::condition_variable woken;
    bool is_asleep = false;
    Crew* crew = nullptr;  ///< The one that it has been woken for, if any.
    int member = 0;
    Worker* next_sleeper = nullptr;
  };

  static ProcessThreads*& instance() {
    static auto* threads = new ProcessThreads;
    return threads;
  }

  [[nodiscard]] bool needs_more(const Crew& crew) const {
    return crew.first_vacancy < crew.wanted && busy_ < crew.capacity;
  }

  int take_seat(Crew& crew) {
    const int member = crew.first_vacancy;
    crew.is_taken.set(member);
    while (crew.is_taken[crew.first_vacancy]) ++crew.first_vacancy;
    ++busy_;
    return member;
  }

  /// The new thread starts asleep.
  bool start_thread() noexcept {
    try {
      auto worker = std::make_unique<Worker>();
      std::thread(&ProcessThreads::serve, this, worker.get()).detach();
      put_to_sleep(*worker.release());
    } catch (const std::exception&) {
      return false;
    }
    ++threads_;
    return true;
  }

  void put_to_sleep(Worker& worker) {
    worker.is_asleep = true;
    worker.next_sleeper = std::exchange(sleepers_, &worker);
  }

  Worker& wake() {
    Worker& worker = *std::exchange(sleepers_, sleepers_->next_sleeper);
    worker.is_asleep = false;
    worker.woken.notify_one();
    return worker;
  }

  void serve(Worker* worker) {
    name_this_thread("frit-stream");
    std::unique_lock lock(mutex_);
    while (true) {
      worker->woken.wait(lock, [&] { return !worker->is_asleep; });
      if (worker->crew != nullptr)
        help(*std::exchange(worker->crew, nullptr), worker->member, lock);
      while (!errands_.empty()) run_errand(lock);
      put_to_sleep(*worker);
    }
  }

  void help(Crew& crew, int member, std::unique_lock<std::mutex>& lock) {
    for (JobBoard::Helper helper{member};; helper.member = take_seat(crew)) {
      lock.unlock();
      recruit(crew);
      crew.board.help(helper, [&] { return busy_ > crew.capacity || errands_need_threads_; });
      lock.lock();
      crew.is_taken.reset(helper.member);
      crew.first_vacancy = std::min<int>(crew.first_vacancy, helper.member);
      --busy_;
      // A job that was posted while this thread was leaving has counted on it.
      helper.member = crew.first_vacancy;
      if (!errands_.empty() || !needs_more(crew) || !crew.board.has_job_for(helper)) return;
    }
  }

  void run_errand(std::unique_lock<std::mutex>& lock) {
    const std::function<void()> errand = std::move(errands_.front());
    errands_.pop_front();
    if (errands_.empty()) errands_need_threads_ = false;
    lock.unlock();
    errand();
    lock.lock();
  }

  std::mutex mutex_;
  std::atomic<int> default_limit_ = 0;
  std::atomic<int> busy_ = 0;  ///< The leaders and the helpers of all crews.
  std::atomic<bool> errands_need_threads_ = false;
  int threads_ = 0;
  int reserved_ = 0;
  Worker* sleepers_ = nullptr;
  Crew* free_crews_ = nullptr;
  Errands errands_;
};

[[maybe_unused]] const int kWatchForks = ProcessThreads::watch_forks();

class BorrowedCrew final : public Team {
 public:
  explicit BorrowedCrew(int limit)
      : threads_(ProcessThreads::current()), crew_(threads_.take_crew(limit)) {}
  BorrowedCrew(const BorrowedCrew&) = delete;
  BorrowedCrew& operator=(const BorrowedCrew&) = delete;
  ~BorrowedCrew() { threads_.give_back(crew_); }

  void share(int members, const Job& job) override {
    // Helpers spin on its cache line, and each store would first have to take that back.
    if (crew_.wanted != members) crew_.wanted.store(members, std::memory_order_relaxed);
    crew_.board.lead(members, job, [&] { threads_.recruit(crew_); });
  }

 private:
  ProcessThreads& threads_;
  Crew& crew_;
};

class ProcessPool final : public ThreadPool {
 public:
  explicit ProcessPool(std::optional<int> limit) : limit_(limit) {}

  [[nodiscard]] int thread_count() const override {
    return limit_ ? *limit_ : ProcessThreads::current().default_limit();
  }
  void with_team(const std::function<void(Team&)>& run) const override {
    BorrowedCrew team(thread_count());
    run(team);
  }

 private:
  std::optional<int> limit_;
};

}  // namespace

std::optional<int> configured_threads() {
  static const std::optional<int> kCount = [] {
    const std::string_view text = setting_of("FRIT_NUM_THREADS");
    const std::optional<int> count = parse_thread_count(text);
    require(text.empty() || count, Status::InvalidArguments,
            "FRIT_NUM_THREADS must be a number from 1 to {}, but is '{}'", kMostThreads, text);
    return count;
  }();
  return kCount;
}

std::unique_ptr<ThreadPool> make_process_pool(int limit) {
  return std::make_unique<ProcessPool>(limit);
}

const ThreadPool& default_pool() {
  static const ProcessPool kPool(std::nullopt);
  return kPool;
}

void reserve_background_threads(int count) {
  ProcessThreads::current().reserve(count);
}

void run_in_background(Errands& errands) noexcept {
  ProcessThreads::current().run_in_background(errands);
}

}  // namespace frit::impl
