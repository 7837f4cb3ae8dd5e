#include "runtime/cascade.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>
#include <tuple>

#include "runtime/stopwatch.hpp"
#include "support/arithmetic.hpp"
#include "support/inline_array.hpp"
#include "threads/first_failure.hpp"
#include "threads/share_range.hpp"

namespace frit::impl {
namespace {

int64_t begin_of(const StripeBytes& touched, int64_t stripe, std::span<const int64_t> sizes) {
  return evaluate(touched.begin, sizes, {&stripe, 1});
}

int64_t most_of(const std::optional<StripeBytes>& touched, std::span<const int64_t> sizes) {
  return touched ? std::max<int64_t>(value_of(touched->most, sizes), 0) : 0;
}

/// Kernels may count on the alignment of a tensor, so a buffer rolls by whole cache lines.
int64_t line_start(int64_t byte) {
  return byte - (byte % kMemoryAlignment);
}

/// The values of a kernel's expressions.
struct KernelSizes {
  int64_t stripes;
  int64_t most_loaded;
  int64_t most_stored;
  int64_t all_stored;
};

/// What one worker holds of a kernel's tensor. Offsets are those of the whole tensor.
struct Held {
  int64_t origin = 0;  ///< What the start of the rolling buffer stands for.
  int64_t begin = 0;
  int64_t end = 0;
  int64_t next_stripe = 0;  ///< The one that starts at `end`.
};

/// Of one worker in one kernel.
struct alignas(kMemoryAlignment) Progress {
  Held held;
  int64_t nanoseconds = 0;  ///< Only a timed run counts them.
};

class CascadeWorker {
 public:
  CascadeWorker(std::span<const CascadeKernel> kernels, std::span<const KernelSizes> sizes,
                const KernelCall& shared, int worker, std::span<Progress> progress, bool is_timed)
      : kernels_(kernels),
        sizes_(sizes),
        shared_(shared),
        worker_(worker),
        progress_(progress),
        is_timed_(is_timed) {}

  /// The kernel's own rolling buffer has room for the stripe.
  void run_stripe(size_t position, int64_t stripe) {
    const CascadeKernel& kernel = kernels_[position];
    const auto& [count, loaded, stored] = *kernel.stripes;
    InlineArray<void*> buffers(kernel.buffers.size());
    std::ranges::copy(kernel.buffers, buffers.begin());
    if (loaded) {
      const int64_t begin = begin_of(*loaded, stripe, shared_.sizes);
      produce(position - 1, std::max<int64_t>(begin, 0),
              std::min(begin + sizes_[position].most_loaded, sizes_[position - 1].all_stored));
      buffers[loaded->buffer] = tensor_address(position - 1);
    }
    if (stored) buffers[stored->buffer] = tensor_address(position);
    const int64_t tasks = kernel.tasks / sizes_[position].stripes;
    const int64_t start = is_timed_ ? steady_nanoseconds() : 0;
    // No kernel of a cascade has checks.
    std::ignore =
        kernel.code->launch({.buffers = buffers,
                             .sizes = shared_.sizes,
                             .tasks = tasks,
                             .scratch = shared_.scratch + (worker_ * shared_.scratch_bytes),
                             .first_task = stripe * tasks});
    if (is_timed_) progress_[position].nanoseconds += steady_nanoseconds() - start;
  }

 private:
  /// The rolling buffers lie at the same place in each worker's scratch memory.
  [[nodiscard]] std::byte* memory_of(size_t position) const {
    const CascadeKernel& kernel = kernels_[position];
    return static_cast<std::byte*>(kernel.buffers[kernel.stripes->stored.value().buffer]) +
           (worker_ * shared_.scratch_bytes);
  }

  /// It lies outside the rolling buffer, where pointer arithmetic is undefined.
  [[nodiscard]] void* tensor_address(size_t position) const {
    return std::bit_cast<void*>(std::bit_cast<uintptr_t>(memory_of(position)) -
                                static_cast<uintptr_t>(progress_[position].held.origin));
  }

  /// Makes the kernel's rolling buffer hold the bytes [begin, end).
  void produce(size_t position, int64_t begin, int64_t end) {
    if (begin >= end) return;
    const CascadeKernel& kernel = kernels_[position];
    const auto start_of = [&](int64_t stripe) {
      return begin_of(kernel.stripes->stored.value(), stripe, shared_.sizes);
    };
    Held& held = progress_[position].held;
    if (begin < held.begin || begin >= held.end) {
      const auto stripes = std::views::iota(int64_t{0}, sizes_[position].stripes);
      const int64_t first = begin == held.end
                                ? held.next_stripe
                                : *std::ranges::partition_point(stripes, [&](int64_t stripe) {
                                    return start_of(stripe + 1) <= begin;
                                  });
      const int64_t start = start_of(first);
      held = {.origin = line_start(start), .begin = start, .end = start, .next_stripe = first};
    } else if (end > held.end &&
               end + sizes_[position].most_stored - held.origin > kernel.rolling_bytes) {
      std::byte* memory = memory_of(position);
      std::memmove(memory + (begin - line_start(begin)), memory + (begin - held.origin),
                   held.end - begin);
      held.origin = line_start(begin);
      held.begin = begin;
    }
    while (held.end < end) {
      run_stripe(position, held.next_stripe);
      held.end = start_of(++held.next_stripe);
    }
  }

  std::span<const CascadeKernel> kernels_;
  std::span<const KernelSizes> sizes_;
  const KernelCall& shared_;
  int worker_;
  std::span<Progress> progress_;
  bool is_timed_;
};

/// Divides the time since `start` among the kernels, in proportion to their work.
void share_time(std::span<const Progress> progress, int64_t start, std::span<KernelTime> times) {
  const auto elapsed = static_cast<double>(steady_nanoseconds() - start);
  double work = 1;
  for (const Progress& each : progress) work += static_cast<double>(each.nanoseconds);
  for (size_t kernel = 0; kernel < times.size(); ++kernel) {
    double own = 0;
    for (size_t each = kernel; each < progress.size(); each += times.size()) {
      own += static_cast<double>(progress[each].nanoseconds);
    }
    const auto duration = static_cast<int64_t>(elapsed * own / work);
    if (times[kernel].start == 0) times[kernel].start = start;
    times[kernel].duration += duration;
    start += duration;
  }
}

}  // namespace

int64_t rolling_bytes(const Stripes& producer, const Stripes& consumer,
                      std::span<const int64_t> sizes) {
  // The loaded bytes may begin and end inside stored stripes. A second helping of them lets the
  // buffer go for several stripes before it has to roll.
  const int64_t both =
      checked_add(most_of(producer.stored, sizes), most_of(consumer.loaded, sizes));
  return padded(checked_add(checked_mul(both, 2), kMemoryAlignment));
}

void run_cascade(std::span<const CascadeKernel> kernels, const KernelCall& shared,
                 std::span<KernelTime> times) {
  const int64_t start = times.empty() ? 0 : steady_nanoseconds();
  InlineArray<KernelSizes> sizes(kernels.size());
  for (size_t position = 0; position < kernels.size(); ++position) {
    const auto& [count, loaded, stored] = *kernels[position].stripes;
    const int64_t stripes = value_of(count, shared.sizes);
    sizes[position] = {.stripes = stripes,
                       .most_loaded = most_of(loaded, shared.sizes),
                       .most_stored = most_of(stored, shared.sizes),
                       .all_stored = stored ? begin_of(*stored, stripes, shared.sizes) : 0};
  }
  InlineArray<Progress> progress(kernels.size() * shared.workers);
  std::ranges::fill(progress, Progress());
  const size_t last = kernels.size() - 1;
  FirstFailure failure;
  const auto batch = [&](int number, int64_t first, int64_t end) {
    CascadeWorker worker(kernels, sizes, shared, number,
                         std::span(progress).subspan(number * kernels.size(), kernels.size()),
                         !times.empty());
    failure.guard([&] {  // The offset of a stripe may overflow.
      for (int64_t stripe = first; stripe < end; ++stripe) worker.run_stripe(last, stripe);
    });
  };
  share_range(shared.team, {sizes[last].stripes, shared.workers, shared.nanoseconds},
              std::cref(batch));
  failure.rethrow();
  if (!times.empty()) share_time(progress, start, times);
}

}  // namespace frit::impl
