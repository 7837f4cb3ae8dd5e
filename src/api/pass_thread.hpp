// The thread that the compiler's passes run on.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "support/interrupt.hpp"

namespace frit::impl::api {

/// Gives `passes()`, which runs on a thread of its own unless none can be started. The passes
/// recurse through the ops of a kernel, which needs more stack than a host's thread may have.
///
/// LLVM cannot be stopped within a kernel. So if the calling thread is interrupted it leaves at
/// once, and the other ends at its next poll. For that, `passes` must own all that it refers to.
template <class Passes>
auto on_pass_thread(Passes passes) {
  struct Job {
    std::packaged_task<decltype(passes())()> task;
    std::atomic<bool> is_abandoned = false;

    static int should_end(void* job) { return static_cast<Job*>(job)->is_abandoned ? 1 : 0; }
  };
  const auto job = std::make_shared<Job>();
  job->task = decltype(job->task)(std::move(passes));
  auto result = job->task.get_future();
  std::thread worker;
  try {
    worker = std::thread([job] {
      set_interrupt_check({Job::should_end, job.get()});
      job->task();
    });
  } catch (const std::system_error&) {
    job->task();
    return result.get();
  }
  try {
    while (result.wait_for(kInterruptInterval) == std::future_status::timeout) poll_interrupt();
  } catch (...) {
    job->is_abandoned = true;
    worker.detach();
    throw;
  }
  worker.join();
  return result.get();
}

}  // namespace frit::impl::api
