#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "support/interrupt.hpp"

namespace frit::impl {

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    try {
      for (size_t item = next++; item < count; item = next++) {
        poll_interrupt();
        work(item);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  // If no thread can be started, `get` does the work. A future waits for its thread when it goes.
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(count, std::thread::hardware_concurrency())) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, drain));
  }
  drain();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace frit::impl
