#include "threads/share_range.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {
namespace {

/// A batch is long enough to hide claiming it, and short enough for a late helper to find some.
constexpr double kNanosecondsPerBatch = 10'000;
constexpr double kMostBatches = 32;

/// One worker's own parts, in a cache line of their own.
struct alignas(64) OwnParts {
  int64_t next = 0;
  int64_t end = 0;

  /// The first of `count` parts, of which only those before `end` exist.
  int64_t claim(int64_t count) {
    const std::atomic_ref first(next);
    // Reading first lets many workers pass an empty share without taking its cache line in turn.
    if (first.load(std::memory_order_relaxed) >= end) return end;
    return first.fetch_add(count, std::memory_order_relaxed);
  }
};

}  // namespace

void share_range(Team* team, const SharedRange& range, const Batch& batch) {
  const int workers = range.workers;
  if (workers == 1) return batch(0, 0, range.parts);
  InlineArray<OwnParts, 128> shares(workers);
  for (int64_t worker = 0, next = 0; worker < workers; ++worker) {
    const int64_t end = next + (range.parts / workers) + (worker < range.parts % workers ? 1 : 0);
    shares[worker] = {.next = std::exchange(next, end), .end = end};
  }
  const double batches =
      std::clamp(range.nanoseconds / workers / kNanosecondsPerBatch, 1.0, kMostBatches);
  const int64_t count = ceil_div(shares[0].end, static_cast<int64_t>(batches));
  const auto work = [&](int worker) {
    for (int offset = 0; offset < workers; ++offset) {
      OwnParts& share = shares[(worker + offset) % workers];
      for (int64_t first = share.claim(count); first < share.end; first = share.claim(count)) {
        batch(worker, first, std::min(first + count, share.end));
      }
    }
  };
  team->share(workers, std::cref(work));  // A reference needs no allocation.
}

}  // namespace frit::impl
