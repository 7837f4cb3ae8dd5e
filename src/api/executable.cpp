// Inspecting and running executables.
#include <algorithm>
#include <memory>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/tensors.hpp"
#include "runtime/arguments.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

/// The results point into `specs` and `storage`.
std::vector<frit_parameter_t> to_parameters(std::span<const TensorSpec> specs,
                                            std::vector<Dims>& storage) {
  std::vector<frit_parameter_t> parameters;
  for (const TensorSpec& spec : specs) {
    parameters.push_back({.name = spec.name.c_str(),
                          .dtype = to_c(spec.dtype),
                          .rank = static_cast<int>(spec.shape.size()),
                          .shape = storage.emplace_back(spec.shape).data(),
                          .strides = storage.emplace_back(spec.strides).data(),
                          .updates = spec.reuses.value_or(-1)});
  }
  return parameters;
}

const Executable& executable_on(frit_executable_t handle, frit_stream_t stream) {
  const Executable& executable = argument(handle, "executable").executable;
  const Device& device = argument(stream, "stream").engine->device;
  if (&device != &executable.device()) {
    fail(Status::InvalidArguments, "the executable is for engine {}, but the stream is on {}",
         executable.device().name(), device.name());
  }
  return executable;
}

/// Runs with new tensors in place of the null `outputs`, and hands those over if all goes well.
void run_and_fill(const Executable& executable, const frit_tensor_t* inputs,
                  std::span<const TensorRef> input_refs, std::span<frit_tensor_t> outputs,
                  std::span<const NamedSize> named) {
  const std::vector<TensorSpec>& specs = executable.program().signature.outputs;
  check_count(specs, outputs.size(), "output");
  const SizeValues sizes = executable.binder().bind(input_refs, {}, named);

  std::vector<std::unique_ptr<frit_tensor>> made(outputs.size());
  TensorRefs refs(outputs.size());
  for (size_t position = 0; position < outputs.size(); ++position) {
    const TensorSpec& spec = specs[position];
    const frit_tensor* output = outputs[position];
    if (output == nullptr) {
      // An update shares the ownership of its input's memory.
      made[position] = std::make_unique<frit_tensor>(
          spec.reuses ? inputs[*spec.reuses]->tensor : executable.allocate(spec, sizes));
      output = made[position].get();
    }
    refs[position] = output->tensor.ref();
  }
  executable.run(input_refs, refs, named);
  for (size_t position = 0; position < outputs.size(); ++position) {
    if (made[position]) outputs[position] = made[position].release();
  }
}

}  // namespace

frit_executable::frit_executable(Program program, Device& device)
    : executable(std::move(program), device) {
  const Signature& signature = executable.program().signature;
  for (const SizeSymbol& size : signature.sizes) {
    symbols.push_back({size.name.c_str(), size.min, size.max, size.divisor, size.hint});
  }
  inputs = to_parameters(signature.inputs, dims);
  outputs = to_parameters(signature.outputs, dims);
}

frit_status_t frit_executable_get_signature(frit_executable_t executable,
                                            frit_signature_t* signature) {
  return guard([&] {
    const frit_executable& source = argument(executable, "executable");
    argument(signature, "signature") = {.symbol_count = static_cast<int>(source.symbols.size()),
                                        .symbols = source.symbols.data(),
                                        .input_count = static_cast<int>(source.inputs.size()),
                                        .inputs = source.inputs.data(),
                                        .output_count = static_cast<int>(source.outputs.size()),
                                        .outputs = source.outputs.data()};
  });
}

frit_status_t frit_executable_get_kernel_count(frit_executable_t executable, int* count) {
  return guard([&] {
    const Program& program = argument(executable, "executable").executable.program();
    argument(count, "count") = static_cast<int>(program.launches.size());
  });
}

frit_status_t frit_executable_destroy(frit_executable_t executable) {
  delete executable;
  return frit_success;
}

frit_status_t frit_executable_run(frit_executable_t executable, frit_stream_t stream,
                                  int input_count, const frit_tensor_t* inputs, int output_count,
                                  frit_tensor_t* outputs, int size_count,
                                  const frit_size_t* sizes) {
  return guard([&] {
    const Executable& runnable = executable_on(executable, stream);
    const TensorRefs refs = tensors_argument(inputs, input_count, "inputs");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    const std::span<frit_tensor_t> given = array_argument(outputs, output_count, "outputs");
    if (std::ranges::count(given, nullptr) > 0) {
      run_and_fill(runnable, inputs, refs, given, named);
    } else {
      runnable.run(refs, tensors_argument(outputs, output_count, "outputs"), named);
    }
  });
}

frit_status_t frit_executable_run_buffers(frit_executable_t executable, frit_stream_t stream,
                                          int input_count, const frit_buffer_t* inputs,
                                          int output_count, const frit_buffer_t* outputs,
                                          int size_count, const frit_size_t* sizes) {
  return guard([&] {
    executable_on(executable, stream)
        .run(buffers_argument(inputs, input_count, "inputs"),
             buffers_argument(outputs, output_count, "outputs"), sizes_argument(sizes, size_count));
  });
}

frit_status_t frit_executable_infer_outputs(frit_executable_t executable, int input_count,
                                            const frit_buffer_t* inputs, int size_count,
                                            const frit_size_t* sizes, int64_t* shapes,
                                            int64_t* strides) {
  return guard([&] {
    const Executable& source = argument(executable, "executable").executable;
    const SizeValues values = source.binder().bind(buffers_argument(inputs, input_count, "inputs"),
                                                   {}, sizes_argument(sizes, size_count));
    const std::vector<TensorSpec>& specs = source.program().signature.outputs;
    int64_t axes = 0;
    for (const TensorSpec& spec : specs) axes += std::ssize(spec.shape);
    auto size = array_argument(shapes, axes, "shapes").begin();
    auto stride = array_argument(strides, axes, "strides").begin();

    const auto value = [&](const Expr& expr) { return value_of(expr, values); };
    for (const TensorSpec& spec : specs) {
      size = std::ranges::transform(spec.shape, size, value).out;
      stride = std::ranges::transform(spec.strides, stride, value).out;
    }
  });
}
