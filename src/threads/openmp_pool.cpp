#include "threads/openmp_pool.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <exception>

#include "support/os/processors.hpp"
#include "threads/job_board.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {
namespace {

template <class Function>
Function* hosts_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// GCC's entry points, which the runtimes of LLVM and Intel have too.
struct OpenMp {
  using Parallel = void(void (*body)(void*), void* context, unsigned threads, unsigned flags);

  Parallel* parallel = hosts_function<Parallel>("GOMP_parallel");
  int (*thread_number)() = hosts_function<int()>("omp_get_thread_num");
  int (*max_threads)() = hosts_function<int()>("omp_get_max_threads");
  int (*in_parallel)() = hosts_function<int()>("omp_in_parallel");
};

/// One parallel region, which lasts for a whole run.
class RegionTeam final : public Team {
 public:
  RegionTeam(const OpenMp& runtime, const std::function<void(Team&)>& run)
      : runtime_(runtime), run_(run) {}

  void run_on(int threads) {
    const auto enter = [](void* self) { static_cast<RegionTeam*>(self)->take_part(); };
    runtime_.parallel(enter, this, threads, 0);
    if (failure_) std::rethrow_exception(failure_);
  }

  void share(int members, const Job& job) override {
    board_.lead(members, job, [&] { wake_sleepers(); });
  }

 private:
  void take_part() noexcept {
    if (const int member = runtime_.thread_number(); member > 0) return help({member});
    try {
      run_(*this);
    } catch (...) {
      failure_ = std::current_exception();
    }
    has_ended_ = true;
    wake_sleepers();
  }

  void help(JobBoard::Helper helper) {
    while (true) {
      board_.help(helper, [&] { return has_ended_.load(); });
      if (has_ended_) return;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      woken_.wait(lock, [&] { return has_ended_ || board_.has_job_for(helper); });
      --sleepers_;
    }
  }

  void wake_sleepers() {
    if (sleepers_ == 0) return;
    const std::scoped_lock lock(mutex_);
    woken_.notify_all();
  }

  JobBoard board_;
  const OpenMp& runtime_;
  const std::function<void(Team&)>& run_;
  std::exception_ptr failure_;
  std::atomic<bool> has_ended_ = false;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable woken_;
};

class OpenMpPool final : public ThreadPool {
 public:
  explicit OpenMpPool(std::optional<int> limit) : limit_(limit ? limit : configured_threads()) {}

  [[nodiscard]] int thread_count() const override {
    if (runtime_.parallel == nullptr) return limit_ ? *limit_ : default_pool().thread_count();
    if (runtime_.in_parallel() != 0) return 1;
    return limit_ ? *limit_ : std::min(runtime_.max_threads(), kMostThreads);
  }

  void with_team(const std::function<void(Team&)>& run) const override {
    if (runtime_.parallel == nullptr || is_forked_child()) return default_pool().with_team(run);
    // All threads come, even to a small run: the runtime ends those that a region leaves out.
    RegionTeam(runtime_, run).run_on(thread_count());
  }

 private:
  OpenMp runtime_;
  std::optional<int> limit_;
};

}  // namespace

std::unique_ptr<ThreadPool> make_openmp_pool(std::optional<int> limit) {
  return std::make_unique<OpenMpPool>(limit);
}

}  // namespace frit::impl
