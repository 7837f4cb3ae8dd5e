// Runs a program of GPU kernels. Real and simulated GPUs differ only in their `Sequence`.
#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "runtime/accelerator.hpp"
#include "runtime/arguments.hpp"
#include "runtime/executable.hpp"
#include "runtime/run_error.hpp"
#include "runtime/run_layout.hpp"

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

Placed placed_at(void* data, ByteRange range) {
  return {.data = data,
          .extent = {static_cast<std::byte*>(data) + range.begin,
                     static_cast<size_t>(range.end - range.begin)}};
}

Placed by_value(const TensorRef& scalar) {
  uint64_t bits = 0;
  std::memcpy(&bits, scalar.data, byte_size(scalar.dtype));
  return {.data = std::bit_cast<void*>(bits)};
}

/// The tensors of a run at addresses that its kernels can use: in place, or else as copies.
class Staging {
 public:
  Staging(const Arguments& arguments, Sequence& sequence)
      : arguments_(arguments), sequence_(sequence), placed_(arguments.size()) {
    for (size_t position = 0; position < placed_.size(); ++position) {
      placed_[position] = place(position);
    }
  }

  [[nodiscard]] const Placed& input(int position) const { return placed_[position]; }
  [[nodiscard]] const Placed& output(int position) const {
    return placed_[arguments_.inputs.size() + position];
  }

  void copy_outputs_back() {
    for (int position = 0; const TensorRef& tensor : arguments_.outputs) {
      const Placed& copy = output(position++);
      if (copy.data == tensor.data || copy.extent.empty()) continue;
      sequence_.copy(placed_at(tensor.data, byte_range(tensor)).extent.data(), copy.extent.data(),
                     std::ssize(copy.extent));
    }
  }

 private:
  /// An update and its input are one buffer, which must suit both.
  [[nodiscard]] int alignment_of(size_t position) const {
    int alignment = arguments_.parameter(position).spec.alignment;
    for (const TensorSpec& output : arguments_.signature.outputs) {
      if (output.reuses == static_cast<int>(position)) {
        alignment = std::max(alignment, output.alignment);
      }
    }
    return alignment;
  }

  [[nodiscard]] Placed place(size_t position) {
    const Parameter parameter = arguments_.parameter(position);
    const TensorRef& tensor = arguments_[position];
    if (parameter.spec.is_scalar) return by_value(tensor);
    if (parameter.spec.reuses) return input(*parameter.spec.reuses);

    const ByteRange range = byte_range(tensor);
    const Placed given = placed_at(tensor.data, range);
    const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.data) % alignment_of(position) == 0;
    if (is_aligned || given.extent.empty()) return given;

    const int64_t before = round_up(-range.begin, kMemoryAlignment);
    std::byte* room =
        naming_lack_of_memory([&] { return sequence_.borrow(checked_add(before, range.end)); },
                              [&] { return fmt::format("an aligned copy of {}", parameter); });
    const Placed copy = placed_at(room + before, range);
    if (!parameter.is_output) {
      sequence_.copy(copy.extent.data(), given.extent.data(), std::ssize(given.extent));
    }
    return copy;
  }

  Arguments arguments_;
  Sequence& sequence_;
  InlineArray<Placed> placed_;  ///< The inputs, then the outputs.
};

/// Each step takes place within its call, in the host's memory.
class HostSequence final : public Sequence {
 public:
  HostSequence(Allocator& allocator, std::span<KernelTime> times)
      : allocator_(allocator), times_(times) {}

  [[nodiscard]] std::byte* borrow(int64_t bytes) override {
    return borrowed_.emplace_back(allocator_.allocate(bytes)).get();
  }
  void copy(void* to, const void* from, int64_t bytes) override { std::memcpy(to, from, bytes); }
  void launch(const Launch& launch, const LoadedKernel& kernel, KernelCall call) override {
    const Stopwatch stopwatch(times_, step_++);
    if (call.tasks == 0) return;
    const Fault fault = kernel.launch(call);
    if (fault.check != 0) report_fault(fault, launch.checks, call.sizes);
  }

 private:
  Allocator& allocator_;
  std::span<KernelTime> times_;
  size_t step_ = 0;
  std::vector<Memory> borrowed_;
};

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
    HostSequence sequence(allocator_of(run.context), run.context.times);
    return issue(run, sequence);
  }
  const std::unique_ptr<Queue> queue = accelerator_->make_private_queue();
  queue->submit(*this, run, {});
  queue->wait();
}

void Executable::issue(const BoundRun& run, Sequence& sequence) const {
  const Layout layout(*this, run.sizes, run.context.pool);
  std::byte* workspace = nullptr;
  if (run.context.workspace != nullptr) {
    workspace = first_aligned_byte(*run.context.workspace);
  } else if (layout.bytes > 0) {
    workspace = naming_lack_of_memory([&] { return sequence.borrow(layout.bytes); },
                                      [] { return "the workspace"; });
  }
  Staging staging({program_.signature, run.inputs, run.outputs}, sequence);

  const auto place = [&](const BufferRef& buffer) {
    const int position = buffer.position;
    switch (buffer.kind) {
      case BufferRef::Kind::Input: return staging.input(position);
      case BufferRef::Kind::Output: return staging.output(position);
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
                     .pool = run.context.pool,
                     .threads = launch.threads,
                     .shared_bytes = launch.shared_bytes,
                     .extents = extents});
  }
  staging.copy_outputs_back();
}

}  // namespace frit::impl
