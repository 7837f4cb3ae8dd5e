#include "runtime/executable.hpp"

#include <algorithm>

#include "runtime/arguments.hpp"
#include "runtime/buffer_checks.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

/// How one launch is shared out.
struct Share {
  int64_t tasks;
  int64_t scratch_bytes;
  int workers;
};

Share share_out(const Launch& launch, const Device& device, std::span<const int64_t> sizes) {
  const int64_t tasks = value_of(launch.tasks, sizes);
  if (tasks <= 0) return {};
  const auto elements = static_cast<double>(value_of(launch.elements, sizes));
  return {.tasks = tasks,
          .scratch_bytes = padded(value_of(launch.scratch_bytes, sizes)),
          .workers = device.workers_for(tasks, elements * launch.cost_per_element)};
}

[[noreturn]] void report(const Fault& fault, const Launch& launch, std::span<const int64_t> sizes) {
  const IndexCheck& check = launch.checks.at(fault.check - 1);
  fail(Status::InvalidArguments, "{}: index {} is out of range for axis {} of size {}", check.op,
       fault.index, check.axis, value_of(check.size, sizes));
}

}  // namespace

Executable::Executable(Program program, Device& device)
    : program_(std::move(program)),
      device_(device),
      binder_(program_.signature),
      workspace_(program_) {
  require(device.can_run(program_.target), Status::Unimplemented,
          "engine {} cannot run code for {}; its own target is {}", device.name(),
          program_.target.name, device.target().name);
  for (const KernelCode& code : program_.kernels) kernels_.push_back(device.load(code));
}

void Executable::run(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                     std::span<const NamedSize> named) const {
  check_count(program_.signature.outputs, outputs.size(), "output");
  launch_all(inputs, outputs, binder_.bind(inputs, outputs, named));
}

std::vector<Tensor> Executable::run_and_allocate(std::span<const TensorRef> inputs,
                                                 std::span<const NamedSize> named) const {
  const SizeValues sizes = binder_.bind(inputs, {}, named);
  InlineArray<TensorRef> refs(program_.signature.outputs.size());
  std::vector<Tensor> outputs;
  outputs.reserve(refs.size());
  for (size_t position = 0; position < refs.size(); ++position) {
    const TensorSpec& spec = program_.signature.outputs[position];
    outputs.push_back(spec.reuses ? Tensor(inputs[*spec.reuses]) : allocate(spec, sizes));
    refs[position] = outputs.back().ref();
  }
  launch_all(inputs, refs, sizes);
  return outputs;
}

Tensor Executable::allocate(const TensorSpec& spec, std::span<const int64_t> sizes) const {
  InlineArray<int64_t> shape(spec.shape.size());
  InlineArray<int64_t> strides(spec.shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = value_of(spec.shape[axis], sizes);
    strides[axis] = value_of(spec.strides[axis], sizes);
  }
  return {device_, spec.dtype, shape, strides};
}

void Executable::launch_all(std::span<const TensorRef> inputs, std::span<const TensorRef> outputs,
                            std::span<const int64_t> sizes) const {
  check_buffers(program_.signature, inputs, outputs);

  // The workspace holds the intermediates, then the scratch that the launches use in turn.
  InlineArray<int64_t> offsets(workspace_.region_count());
  const int64_t scratch_offset = workspace_.lay_out(sizes, offsets);
  InlineArray<Share, 256> shares(program_.launches.size());
  int64_t scratch_bytes = 0;
  for (size_t step = 0; step < shares.size(); ++step) {
    const Share& share = shares[step] = share_out(program_.launches[step], device_, sizes);
    scratch_bytes = std::max(scratch_bytes, checked_mul(share.scratch_bytes, share.workers));
  }
  const int64_t bytes = checked_add(scratch_offset, scratch_bytes);
  const Memory workspace = bytes > 0 ? device_.allocate(bytes) : Memory();

  const auto address_of = [&](const BufferRef& buffer) -> void* {
    switch (buffer.kind) {
      case BufferRef::Kind::Input: return inputs[buffer.position].data;
      case BufferRef::Kind::Output: return outputs[buffer.position].data;
      case BufferRef::Kind::Constant:
        return const_cast<std::byte*>(program_.constants[buffer.position]->data());
      case BufferRef::Kind::Temporary:
        return workspace.get() + offsets[workspace_.region_of(buffer.position)];
    }
    internal_error("a buffer of no known kind");
  };
  for (size_t step = 0; step < shares.size(); ++step) {
    const Launch& launch = program_.launches[step];
    if (shares[step].tasks == 0) continue;
    InlineArray<void*> buffers(launch.buffers.size());
    std::ranges::transform(launch.buffers, buffers.begin(), address_of);
    const Fault fault =
        kernels_[launch.kernel]->launch({.buffers = buffers,
                                         .sizes = sizes,
                                         .tasks = shares[step].tasks,
                                         .workers = shares[step].workers,
                                         .scratch = workspace.get() + scratch_offset,
                                         .scratch_bytes = shares[step].scratch_bytes});
    if (fault.check != 0) report(fault, launch, sizes);
  }
}

}  // namespace frit::impl
