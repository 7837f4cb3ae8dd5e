#include "threads/parallel_for.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#include "support/interrupt.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const Team::Job take_items = [&](int /*member*/) {
    try {
      for (size_t item = next++; item < count && !has_failed; item = next++) {
        poll_interrupt();
        work(item);
      }
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto members = static_cast<int>(std::min<size_t>(count, default_pool().thread_count()));
  default_pool().with_team([&](Team& team) { team.share(members, take_items); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace frit::impl
