// Where the buffers of one run lie, and how its launches are shared out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "runtime/executable.hpp"
#include "support/inline_array.hpp"

namespace frit::impl {

/// How one launch is shared out.
struct Share {
  int64_t tasks;
  int64_t scratch_bytes;  ///< From one worker's scratch memory to the next's.
  int workers;
  double nanoseconds;
  /// It runs stripe by stripe, and the workers and the time are those of its whole cascade. Without
  /// this, the launches of a cascade run one after another, on whole tensors.
  bool is_striped;
  /// If it feeds the next launch: where that tensor lies, from `Layout::cascade_offset`, or else
  /// where a worker has its rolling buffer in its scratch memory.
  int64_t passed_offset;
  int64_t rolling_bytes;
};

/// The workspace of one piece holds the intermediates, the whole tensors inside a cascade that is
/// not striped, and the workers' scratch memory. Launches use the last two in turn.
struct Executable::Layout {
  Layout(const Executable& executable, int piece, std::span<const int64_t> sizes,
         const ThreadPool& pool);

  InlineArray<int64_t> offsets;    ///< By place.
  InlineArray<Share, 256> shares;  ///< By launch, from the first of the piece.
  int64_t cascade_offset;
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

}  // namespace frit::impl
