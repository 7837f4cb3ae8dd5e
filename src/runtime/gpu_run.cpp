// Runs a program of GPU kernels. Real and simulated GPUs differ only in their `Sequence`.
#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "runtime/accelerator.hpp"
#include "runtime/executable.hpp"
#include "runtime/run_error.hpp"
#include "runtime/run_layout.hpp"
#include "runtime/staging.hpp"

namespace frit::impl {
namespace {

/// A buffer as a kernel takes it, and the memory that it stands for.
struct Placed {
  void* data;
  std::span<std::byte> extent;
};

Placed whole(std::byte* data, int64_t bytes) {
  return {.data = data, .extent = {data, static_cast<size_t>(bytes)}};
}

Placed placed_tensor(const TensorRef& tensor) {
  const ByteRange range = byte_range(tensor);
  return {.data = tensor.data,
          .extent = {static_cast<std::byte*>(tensor.data) + range.begin,
                     static_cast<size_t>(range.end - range.begin)}};
}

Placed by_value(const TensorRef& scalar) {
  uint64_t bits = 0;
  std::memcpy(&bits, scalar.data, byte_size(scalar.dtype));
  return {.data = std::bit_cast<void*>(bits)};
}

}  // namespace

void Executable::place_constants() {
  int64_t bytes = 0;
  for (const auto& constant : program_.constants) {
    constant_offsets_.push_back(bytes);
    bytes = checked_add(bytes, round_up(std::ssize(*constant), kMemoryAlignment));
  }
  if (bytes == 0) return;
  constant_memory_ = naming_lack_of_memory([&] { return device_.allocate(bytes); },
                                           [] { return "the constants"; });

  const auto queue = accelerator_ == nullptr ? nullptr : accelerator_->make_private_queue();
  for (size_t position = 0; const auto& constant : program_.constants) {
    std::byte* place = constant_memory_.get() + constant_offsets_[position++];
    if (queue) {
      queue->copy(place, constant->data(), std::ssize(*constant));
    } else {
      std::ranges::copy(*constant, place);
    }
  }
}

void Executable::launch_on_gpu(const BoundRun& run) const {
  if (accelerator_ == nullptr) {
    return run.context.pool->with_team([&](Team& team) {
      HostSequence sequence(allocator_of(run.context), run.context.times, &team);
      issue(run, sequence);
    });
  }
  const std::unique_ptr<Queue> queue = accelerator_->make_private_queue();
  queue->submit(*this, run, {});
  queue->wait();
}

void Executable::issue(const BoundRun& run, Sequence& sequence) const {
  const Layout layout(*this, run.sizes, *run.context.pool);
  std::byte* workspace = nullptr;
  if (run.context.workspace != nullptr) {
    workspace = first_aligned_byte(*run.context.workspace);
  } else if (layout.bytes > 0) {
    workspace = naming_lack_of_memory([&] { return sequence.borrow(layout.bytes); },
                                      [] { return "the workspace"; });
  }
  Staging staging(*this, run, sequence);

  const auto place = [&](const BufferRef& buffer) {
    const int position = buffer.position;
    switch (buffer.kind) {
      case BufferRef::Kind::Input:
        return (program_.signature.inputs[position].is_scalar ? by_value : placed_tensor)(
            staging.input(position));
      case BufferRef::Kind::Output: return placed_tensor(staging.output(position));
      case BufferRef::Kind::Constant:
        return whole(constant_memory_.get() + constant_offsets_[position],
                     std::ssize(*program_.constants[position]));
      case BufferRef::Kind::Prepared:
        return whole(prepared_memory_.get() + prepared_offsets_[position],
                     prepared_bytes_[position]);
      case BufferRef::Kind::Temporary:
        return whole(workspace + layout.offsets[workspace_.region_of(position)],
                     value_of(program_.temporaries[position], run.sizes));
    }
    internal_error("a buffer of no known kind");
  };
  for (size_t step = 0; const Launch& launch : program_.launches) {
    const Share& share = layout.shares[step++];
    InlineArray<void*> buffers(launch.buffers.size());
    InlineArray<std::span<std::byte>> extents(program_.target.gpu->is_simulated ? buffers.size()
                                                                                : 0);
    for (size_t position = 0; position < buffers.size(); ++position) {
      const Placed placed = place(launch.buffers[position]);
      buffers[position] = placed.data;
      if (position < extents.size()) extents[position] = placed.extent;
    }
    sequence.launch(launch, *kernels_[launch.kernel],
                    {.buffers = buffers,
                     .sizes = run.sizes,
                     .tasks = share.tasks,
                     .workers = share.workers,
                     .nanoseconds = share.nanoseconds,
                     .threads = launch.threads,
                     .shared_bytes = launch.shared_bytes,
                     .extents = extents});
  }
  staging.copy_outputs_back();
}

}  // namespace frit::impl
