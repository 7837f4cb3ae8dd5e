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
  void share_out_cascade(std::span<const Launch> launches, std::span<Share> shares) const {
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
      share.scratch_offset = tensor_bytes;
    }
    const int64_t stripes = value_of(launches[last].stripes.value().count, sizes);
    const int64_t most_tasks = std::ranges::max(shares, {}, &Share::tasks).tasks;
    if (std::ranges::count(shares, 0, &Share::tasks) > 0) return;
    const int workers = device.workers_for(most_tasks, whole.nanoseconds, pool);
    if (stripes < kLeastStripesOfWorker * workers || rolling >= tensor_bytes / workers) return;
    for (int64_t offset = 0; Share& share : shares) {
      share = {.tasks = share.tasks,
               .scratch_offset = rolling * workers,
               .scratch_bytes = whole.scratch_bytes,
               .workers = workers,
               .nanoseconds = whole.nanoseconds,
               .is_striped = true,
               .passed_offset = offset,
               .rolling_bytes = share.rolling_bytes};
      offset += share.rolling_bytes * workers;
    }
  }
};

}  // namespace

Executable::Layout::Layout(const Executable& executable, int piece, std::span<const int64_t> sizes,
                           const ThreadPool& pool)
    : offsets(executable.workspace_.region_count(piece)),
      shares(executable.program_.launches_of(piece).size()),
      scratch_offset(executable.workspace_.lay_out(piece, sizes, offsets)) {
  const Sharing sharing{executable.program_, executable.device_, pool, sizes};
  const std::span<const Launch> launches = executable.program_.launches_of(piece);
  for (size_t first = 0, last = 0; last < launches.size(); ++last) {
    shares[last] = sharing.share_out(launches[last]);
    if (launches[last].feeds_next()) continue;
    if (const size_t count = last + 1 - first; count > 1) {
      sharing.share_out_cascade(launches.subspan(first, count),
                                std::span(shares).subspan(first, count));
    }
    first = last + 1;
  }
  int64_t scratch_bytes = 0;
  for (const Share& share : shares) {
    is_shared |= share.workers > 1;
    scratch_bytes = std::max(
        scratch_bytes,
        checked_add(share.scratch_offset, checked_mul(share.scratch_bytes, share.workers)));
  }
  bytes = checked_add(scratch_offset, scratch_bytes);
}

}  // namespace frit::impl
