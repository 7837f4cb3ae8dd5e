#include "runtime/run_layout.hpp"

#include "runtime/cascade.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl {
namespace {

struct Sharing {
  const Program& program;
  const Device& device;
  const ThreadPool& pool;
  std::span<const int64_t> sizes;

  [[nodiscard]] Share share_out(const Launch& launch) const {
    const int64_t tasks = value_of(launch.tasks, sizes);
    if (tasks <= 0) return {};
    const int64_t scratch_bytes = padded(value_of(launch.scratch_bytes, sizes));
    if (tasks == 1) return {.tasks = 1, .scratch_bytes = scratch_bytes, .workers = 1};
    const auto elements = static_cast<double>(value_of(launch.elements, sizes));
    const double nanoseconds = elements * launch.cost_per_element;
    return {.tasks = tasks,
            .scratch_bytes = scratch_bytes,
            .workers = device.workers_for(tasks, nanoseconds, pool),
            .nanoseconds = nanoseconds};
  }

  /// Runs a cascade in stripes, unless its tensors are too small for the workers that it would get.
  /// Gives the bytes of the whole tensors that it needs.
  [[nodiscard]] int64_t share_out_cascade(std::span<const Launch> launches,
                                          std::span<Share> shares) const {
    constexpr int64_t kLeastStripesOfWorker = 2;
    const size_t last = launches.size() - 1;
    Share whole{};
    int64_t tensor_bytes = 0;
    int64_t rolling = 0;
    for (size_t position = 0; position <= last; ++position) {
      Share& share = shares[position];
      whole.nanoseconds += share.nanoseconds;
      whole.scratch_bytes = std::max(whole.scratch_bytes, share.scratch_bytes);
      if (position < last) {
        const Stripes& stripes = launches[position].stripes.value();
        const int tensor = launches[position].buffers[stripes.stored.value().buffer].position;
        share.passed_offset = tensor_bytes;
        share.rolling_bytes = rolling_bytes(stripes, launches[position + 1].stripes.value(), sizes);
        tensor_bytes =
            checked_add(tensor_bytes, padded(value_of(program.temporaries[tensor], sizes)));
        rolling = checked_add(rolling, share.rolling_bytes);
      }
    }
    const int64_t stripes = value_of(launches[last].stripes.value().count, sizes);
    const int64_t most_tasks = std::ranges::max(shares, {}, &Share::tasks).tasks;
    if (std::ranges::count(shares, 0, &Share::tasks) > 0) return tensor_bytes;
    const int workers = device.workers_for(most_tasks, whole.nanoseconds, pool);
    if (stripes < kLeastStripesOfWorker * workers || rolling >= tensor_bytes / workers) {
      return tensor_bytes;
    }
    for (int64_t offset = whole.scratch_bytes; Share& share : shares) {
      share = {.tasks = share.tasks,
               .scratch_bytes = checked_add(whole.scratch_bytes, rolling),
               .workers = workers,
               .nanoseconds = whole.nanoseconds,
               .is_striped = true,
               .passed_offset = offset,
               .rolling_bytes = share.rolling_bytes};
      offset += share.rolling_bytes;
    }
    return 0;
  }
};

/// Gives each worker the same scratch memory in all launches. It then stays in that worker's cache,
/// and no core has to take its lines from another. Scratch memory that outgrows a cache gains
/// nothing from this, and would only enlarge that of the other launches.
void keep_scratch_in_place(std::span<Share> shares) {
  constexpr int64_t kMostCachedBytes = 2 << 20;
  int64_t common = 0;
  for (const Share& share : shares) {
    if (share.workers > 1 && share.scratch_bytes <= kMostCachedBytes)
      common = std::max(common, share.scratch_bytes);
  }
  for (Share& share : shares) share.scratch_bytes = std::max(share.scratch_bytes, common);
}

}  // namespace

Executable::Layout::Layout(const Executable& executable, int piece, std::span<const int64_t> sizes,
                           const ThreadPool& pool)
    : offsets(executable.workspace_.place_count(piece)),
      shares(executable.program_.launches_of(piece).size()),
      cascade_offset(executable.workspace_.lay_out(piece, sizes, offsets)),
      scratch_offset(cascade_offset) {
  const Sharing sharing{executable.program_, executable.device_, pool, sizes};
  const std::span<const Launch> launches = executable.program_.launches_of(piece);
  for (size_t first = 0, last = 0; last < launches.size(); ++last) {
    shares[last] = sharing.share_out(launches[last]);
    if (launches[last].feeds_next()) continue;
    if (const size_t count = last + 1 - first; count > 1) {
      const int64_t passed_bytes = sharing.share_out_cascade(
          launches.subspan(first, count), std::span(shares).subspan(first, count));
      scratch_offset = std::max(scratch_offset, checked_add(cascade_offset, passed_bytes));
    }
    first = last + 1;
  }
  keep_scratch_in_place(shares);
  int64_t scratch_bytes = 0;
  for (const Share& share : shares) {
    is_shared |= share.workers > 1;
    scratch_bytes = std::max(scratch_bytes, checked_mul(share.scratch_bytes, share.workers));
  }
  bytes = checked_add(scratch_offset, scratch_bytes);
}

}  // namespace frit::impl
