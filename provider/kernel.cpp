#include "kernel.hpp"

#include <array>
#include <memory_resource>
#include <utility>

namespace frit::provider {
namespace {

thread_local OrtKernelContext* current_context = nullptr;

/// Its strides come from `memory`.
frit_buffer_t buffer_of(const OrtValue* value, std::pmr::memory_resource& memory) {
  ONNXTensorElementDataType type{};
  const int64_t* shape = nullptr;
  size_t rank = 0;
  const void* data = nullptr;
  Ort::ThrowOnError(
      Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
  Ort::ThrowOnError(Ort::GetApi().GetTensorData(value, &data));
  int64_t* strides = std::pmr::polymorphic_allocator<int64_t>(&memory).allocate(rank);
  for (int64_t stride = 1, axis = static_cast<int64_t>(rank); axis-- > 0;) {
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return {const_cast<void*>(data), to_frit(type), static_cast<int>(rank), shape, strides};
}

/// What a run needs for its descriptions of tensors, which is on the stack unless they are many.
struct Scratch {
  std::array<std::byte, 4096> bytes;
  std::pmr::monotonic_buffer_resource memory{bytes.data(), bytes.size()};
};

}  // namespace

void SessionThreads::parallel_for(int count, task_set tasks) {
  const auto run_one = [](void* all, size_t index) {
    (*static_cast<task_set*>(all))(static_cast<int>(index));
  };
  Ort::KernelContext(current_context).ParallelFor(run_one, count, 0, &tasks);
}

std::vector<tensor> inputs_of(Ort::KernelContext context, const engine& host) {
  Scratch scratch;
  std::vector<tensor> inputs;
  while (inputs.size() < context.GetInputCount()) {
    const auto [data, type, rank, shape, strides] =
        buffer_of(context.GetInput(inputs.size()), scratch.memory);
    inputs.push_back(
        tensor::wrap_constant(host, data, static_cast<dtype>(type), std::span(shape, rank)));
  }
  return inputs;
}

CompiledKernel::CompiledKernel(executable program, stream queue)
    : program_(std::move(program)), queue_(std::move(queue)), outputs_(program_.outputs()) {
  for (const frit_parameter_t& output : outputs_) output_axes_ += output.rank;
}

void CompiledKernel::run(Ort::KernelContext context) {
  current_context = context.GetOrtKernelContext();
  if (!needs_copies_ && run_in_place(context)) return;
  run_and_copy(context);
  needs_copies_ = true;  // The inputs were sound, so the next run would only be refused again.
}

bool CompiledKernel::run_in_place(Ort::KernelContext context) const {
  Scratch scratch;
  std::pmr::vector<frit_buffer_t> inputs(context.GetInputCount(), &scratch.memory);
  for (size_t position = 0; position < inputs.size(); ++position) {
    inputs[position] = buffer_of(context.GetInput(position), scratch.memory);
  }
  const auto input_count = static_cast<int>(inputs.size());
  std::pmr::vector<int64_t> shapes(output_axes_, &scratch.memory);
  std::pmr::vector<int64_t> strides(output_axes_, &scratch.memory);
  if (frit_executable_infer_outputs(program_.get(), input_count, inputs.data(), 0, nullptr,
                                    shapes.data(), strides.data()) != frit_success) {
    return false;
  }
  std::pmr::vector<frit_buffer_t> outputs(outputs_.size(), &scratch.memory);
  for (size_t position = 0, axis = 0; position < outputs.size(); ++position) {
    const size_t rank = outputs_[position].rank;
    outputs[position] =
        buffer_of(context.GetOutput(position, shapes.data() + axis, rank), scratch.memory);
    axis += rank;
  }
  const frit_status_t status =
      frit_executable_run_buffers(program_.get(), queue_.get(), input_count, inputs.data(),
                                  static_cast<int>(outputs.size()), outputs.data(), 0, nullptr);
  if (status != frit_success && frit_last_error_cause() == frit_cause_overlap) return false;
  detail::check(status);
  return true;
}

void CompiledKernel::run_and_copy(Ort::KernelContext context) const {
  const engine host = queue_.get_engine();
  Scratch scratch;
  for (size_t position = 0; const tensor& result : program_.run(queue_, inputs_of(context, host))) {
    const std::span<const int64_t> shape = result.shape();
    const frit_buffer_t place =
        buffer_of(context.GetOutput(position++, shape.data(), shape.size()), scratch.memory);
    result.copy_to(tensor::wrap(host, place.data, static_cast<dtype>(place.dtype), shape), queue_);
  }
}

}  // namespace frit::provider
