// A *cascade* is a run of launches in which each passes its result only to the next, as in expand,
// depthwise and project. One after another, they would send those tensors through memory. A cascade
// instead runs the last kernel stripe by stripe, and before each stripe only as much of the others
// as that needs.
//
// Each thread holds the current part of such a tensor in a *rolling buffer* of its own, which stays
// in its cache. The kernels know nothing of this: they get the address that the whole tensor would
// have. What neighbouring stripes both load stays in the buffer, so a thread computes it twice only
// where it starts. The results are therefore the same as those of separate launches.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/executable.hpp"

namespace frit::impl {

/// One kernel of a cascade, at the sizes of a run.
struct CascadeKernel {
  const LoadedKernel* code;
  const Stripes* stripes;
  /// For the buffer that it stores, the first worker's rolling buffer, in its scratch memory.
  std::span<void* const> buffers;
  int64_t tasks;
  int64_t rolling_bytes;  ///< Of that buffer.
};

/// The room that a worker needs for the buffer between two kernels.
[[nodiscard]] int64_t rolling_bytes(const Stripes& producer, const Stripes& consumer,
                                    std::span<const int64_t> sizes);

/// `shared` has the sizes, the workers, their scratch memory and the estimated time of all the
/// kernels. `times` is empty, or by kernel. The kernels share the elapsed time in proportion to
/// their work, as if they had run one after another.
void run_cascade(std::span<const CascadeKernel> kernels, const KernelCall& shared,
                 std::span<KernelTime> times);

}  // namespace frit::impl
