#include "threads/parallel_for.hpp"

#include <algorithm>
#include <atomic>

#include "support/interrupt.hpp"
#include "threads/first_failure.hpp"
#include "threads/process_pool.hpp"

namespace frit::impl {

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  FirstFailure failure;
  const Team::Job take_items = [&](int /*member*/) {
    failure.guard([&] {
      for (size_t item = next++; item < count && !failure.has_happened(); item = next++) {
        poll_interrupt();
        work(item);
      }
    });
  };
  const auto members = static_cast<int>(std::min<size_t>(count, default_pool().thread_count()));
  default_pool().with_team([&](Team& team) { team.share(members, take_items); });
  failure.rethrow();
}

}  // namespace frit::impl
