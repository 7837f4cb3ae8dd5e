// Where the buffers of one run lie, and how its launches are shared out and timed.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>

#include "runtime/executable.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {

/// How one launch is shared out.
struct Share {
  int64_t tasks;
  int64_t scratch_bytes;
  int workers;
  double nanoseconds;
};

[[nodiscard]] inline Share share_out(const Launch& launch, const Device& device,
                                     const ThreadPool& pool, std::span<const int64_t> sizes) {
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

/// The workspace of one piece holds the intermediates, then the scratch that launches use in turn.
struct Executable::Layout {
  Layout(const Executable& executable, int piece, std::span<const int64_t> sizes,
         const ThreadPool& pool)
      : offsets(executable.workspace_.region_count(piece)),
        shares(executable.program_.pieces[piece].end - executable.program_.pieces[piece].first),
        scratch_offset(executable.workspace_.lay_out(piece, sizes, offsets)) {
    const Launch* launches =
        executable.program_.launches.data() + executable.program_.pieces[piece].first;
    int64_t scratch_bytes = 0;
    for (size_t step = 0; step < shares.size(); ++step) {
      const Share& share = shares[step] =
          share_out(launches[step], executable.device_, pool, sizes);
      is_shared |= share.workers > 1;
      scratch_bytes = std::max(scratch_bytes, checked_mul(share.scratch_bytes, share.workers));
    }
    bytes = checked_add(scratch_offset, scratch_bytes);
  }

  InlineArray<int64_t> offsets;    ///< By region.
  InlineArray<Share, 256> shares;  ///< By launch, from the first of the piece.
  int64_t scratch_offset;
  int64_t bytes;
  bool is_shared = false;  ///< Some launch has several workers.
};

/// What kernels can use of the caller's workspace.
[[nodiscard]] inline std::span<std::byte> aligned_part(const TensorRef& workspace) {
  const std::span all(static_cast<std::byte*>(workspace.data), workspace.shape.front());
  const uintptr_t gap = -reinterpret_cast<uintptr_t>(workspace.data) % kMemoryAlignment;
  return all.subspan(std::min(gap, all.size()));
}

[[nodiscard]] inline int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Adds its own life to the time of a launch, if there are `times`.
class Stopwatch {
 public:
  Stopwatch(std::span<KernelTime> times, size_t step)
      : time_(times.empty() ? nullptr : &times[step]) {
    if (time_ == nullptr) return;
    start_ = steady_nanoseconds();
    if (time_->start == 0) time_->start = start_;
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (time_ != nullptr) time_->duration += steady_nanoseconds() - start_;
  }

 private:
  KernelTime* time_;
  int64_t start_ = 0;
};

}  // namespace frit::impl
