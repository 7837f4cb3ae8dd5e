// Running executables on streams.
#include "api/run.hpp"

#include <algorithm>
#include <memory>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/tensors.hpp"
#include "runtime/arguments.hpp"
#include "runtime/copy_elements.hpp"

using namespace frit::impl;
using namespace frit::impl::api;

namespace {

/// The elements of `input`, row-major, once the runs that may write it have ended.
std::vector<std::byte> read_input(TensorRef input, frit_stream& stream,
                                  std::span<const Event> after) {
  require(input.data != nullptr || input.empty(), Status::InvalidArguments, "an input has no data");
  for (const Event& event : after) event.wait_and_rethrow();
  const std::vector<int64_t> strides = row_major_strides(input.shape);
  TensorRef dense{.dtype = input.dtype, .shape = input.shape, .strides = strides};
  std::vector<std::byte> bytes(byte_range(dense).end);
  dense.data = bytes.data();
  if (input.accelerator == nullptr) {
    copy_elements(input, dense);
  } else {
    stream.stream.copy(Tensor(input), Tensor(dense));
  }
  return bytes;
}

/// The executable that serves a call on `stream`. That of a handle without variants is not copied.
class Selected {
 public:
  /// `holder` is where the memory of the inputs is that do not say so themselves.
  Selected(frit_executable_t handle, frit_stream_t stream, std::span<const TensorRef> inputs,
           std::span<const NamedSize> named, std::span<const Event> after = {},
           Accelerator* holder = nullptr)
      : first_(executable_on(handle, stream)) {
    if (handle->selector == nullptr) return;
    const auto read = [&](TensorRef input) {
      if (input.accelerator == nullptr) input.accelerator = holder;
      return read_input(input, *stream, after);
    };
    const Call::Reader reader = std::cref(read);  // A reference needs no allocation.
    variant_ = handle->selector->select({inputs, named, &reader});
  }

  [[nodiscard]] const std::shared_ptr<const Executable>& get() const {
    return variant_ ? variant_ : first_;
  }

 private:
  const std::shared_ptr<const Executable>& first_;
  std::shared_ptr<const Executable> variant_;
};

/// Every tensor of a run, none of which is null.
std::vector<Tensor> tensors_of(const frit_run_t& given) {
  std::vector<Tensor> tensors;
  const auto add = [&](const frit_tensor* handle) { tensors.push_back(handle->tensor); };
  std::for_each_n(given.inputs, given.input_count, add);
  std::for_each_n(given.outputs, given.output_count, add);
  if (given.workspace != nullptr) add(given.workspace);
  return tensors;
}

/// Completes `run`, which has its inputs and sizes, from `given`, which has all its outputs.
Event submit_into(Stream& stream, Run& run, const frit_run_t& given) {
  const TensorRefs outputs = tensors_argument(given.outputs, given.output_count, "outputs");
  run.outputs = outputs;
  if (!stream.queues_on_host()) return stream.submit(run);

  const std::vector<Tensor> owners = tensors_of(given);
  run.owners = owners;
  return stream.submit(run);
}

/// Runs with new tensors in place of the null outputs, and hands those over if all goes well.
Event submit_and_fill(Stream& stream, Run& run, const frit_run_t& given) {
  const Executable& executable = *run.executable;
  const std::vector<TensorSpec>& specs = executable.program().signature.outputs;
  check_count(specs, given.output_count, "output");
  const SizeValues sizes = executable.binder().bind(run.inputs, {}, run.named);

  std::vector<std::unique_ptr<frit_tensor>> made(specs.size());
  std::vector<std::optional<Tensor>> late;
  InlineArray<frit_tensor_t> outputs(specs.size());
  for (size_t position = 0; position < specs.size(); ++position) {
    const TensorSpec& spec = specs[position];
    outputs[position] = given.outputs[position];
    if (outputs[position] != nullptr) continue;
    if (executable.binder().is_late(position)) {
      late.resize(specs.size());
      late[position] = Executable::empty_output(spec);
      made[position] = std::make_unique<frit_tensor>(*late[position]);
    } else {
      // An update shares the ownership of its input's memory.
      made[position] = std::make_unique<frit_tensor>(
          spec.reuses ? given.inputs[*spec.reuses]->tensor
                      : executable.allocate(spec, sizes, stream.context()));
    }
    outputs[position] = made[position].get();
  }

  frit_run_t filled = given;
  filled.outputs = outputs.data();
  run.late_outputs = late;
  Event end = submit_into(stream, run, filled);
  for (size_t position = 0; position < late.size(); ++position) {
    if (late[position]) made[position]->tensor = *std::move(late[position]);
  }
  for (size_t position = 0; position < specs.size(); ++position) {
    if (made[position]) given.outputs[position] = made[position].release();
  }
  return end;
}

/// `after` and `workspace` stand for those fields of `given`.
Event submit(frit_executable_t executable, frit_stream_t stream, const frit_run_t& given,
             std::span<const Event> after = {}, const TensorRef* workspace = nullptr) {
  const TensorRefs inputs = tensors_argument(given.inputs, given.input_count, "inputs");
  const InlineArray<NamedSize> named = sizes_argument(given.sizes, given.size_count);
  require_no_ties(*executable_on(executable, stream));
  require_writable(given, executable->inputs, executable->outputs);
  const Selected selected(executable, stream, inputs, named, after);
  Run run{.executable = selected.get(),
          .inputs = inputs,
          .named = named,
          .workspace = workspace,
          .after = after};
  if (std::ranges::count(array_argument(given.outputs, given.output_count, "outputs"), nullptr) >
      0) {
    return submit_and_fill(stream->stream, run, given);
  }
  return submit_into(stream->stream, run, given);
}

}  // namespace

namespace frit::impl::api {

const std::shared_ptr<const Executable>& executable_on(frit_executable_t handle,
                                                       frit_stream_t stream) {
  const std::shared_ptr<const Executable>& executable = argument(handle, "executable").shared;
  const Device& device = argument(stream, "stream").engine->device;
  if (&device != &executable->device()) {
    fail(Status::InvalidArguments, "the executable is for engine {}, but the stream is on {}",
         executable->device().name(), device.name());
  }
  return executable;
}

std::vector<Event> events_argument(const frit_event_t* events, int count) {
  std::vector<Event> after;
  for (const frit_event* entry : array_argument(events, count, "after")) {
    require(entry != nullptr, Status::InvalidArguments, "after[{}] is null", after.size());
    after.push_back(entry->event);
  }
  return after;
}

std::shared_ptr<const Executable> variant_for(frit_executable_t handle, frit_stream_t stream,
                                              std::span<const TensorRef> inputs,
                                              std::span<const NamedSize> named,
                                              std::span<const Event> after) {
  return Selected(handle, stream, inputs, named, after).get();
}

void require_writable(const frit_run_t& run, std::span<const frit_parameter_t> inputs,
                      std::span<const frit_parameter_t> outputs) {
  const auto check = [](const frit_tensor* tensor, std::string_view role, const char* name) {
    require(tensor == nullptr || !tensor->is_constant, Status::InvalidArguments,
            "the run would write {} '{}', but that is constant data", role, name);
  };
  const auto given = array_argument(run.outputs, run.output_count, "outputs");
  for (size_t position = 0; position < std::min(given.size(), outputs.size()); ++position) {
    const int updated = outputs[position].updates;
    check(given[position], "output", outputs[position].name);
    if (updated >= 0 && updated < run.input_count)
      check(run.inputs[updated], "input", inputs[updated].name);
  }
  check(run.workspace, "tensor", "workspace");
}

void require_no_ties(const Executable& executable) {
  require(executable.program().signature.ties.empty(), Status::InvalidArguments,
          "the executable has outputs that are tied to inputs: make a state, and run that");
}

}  // namespace frit::impl::api

frit_status_t frit_executable_run(frit_executable_t executable, frit_stream_t stream,
                                  int input_count, const frit_tensor_t* inputs, int output_count,
                                  frit_tensor_t* outputs, int size_count,
                                  const frit_size_t* sizes) {
  return guard([&] {
    submit(executable, stream, {input_count, inputs, output_count, outputs, size_count, sizes});
  });
}

frit_status_t frit_executable_run_buffers(frit_executable_t executable, frit_stream_t stream,
                                          int input_count, const frit_buffer_t* inputs,
                                          int output_count, const frit_buffer_t* outputs,
                                          int size_count, const frit_size_t* sizes) {
  return guard([&] {
    const TensorRefs given = buffers_argument(inputs, input_count, "inputs");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    require_no_ties(*executable_on(executable, stream));
    Accelerator* holder = argument(stream, "stream").engine->device.accelerator();
    const Selected selected(executable, stream, given, named, {}, holder);
    stream->stream.submit({.executable = selected.get(),
                           .inputs = given,
                           .outputs = buffers_argument(outputs, output_count, "outputs"),
                           .named = named});
  });
}

frit_status_t frit_executable_submit(frit_executable_t executable, frit_stream_t stream,
                                     const frit_run_t* run, frit_event_t* event) {
  return guard([&] {
    const frit_run_t& given = argument(run, "run");
    const std::vector<Event> after = events_argument(given.after, given.after_count);
    const bool has_workspace = given.workspace != nullptr;
    const TensorRef workspace = has_workspace ? given.workspace->tensor.ref() : TensorRef();
    // Made first, since nothing may fail once the run is queued.
    auto handle = event == nullptr ? nullptr : std::make_unique<frit_event>();

    Event end = submit(executable, stream, given, after, has_workspace ? &workspace : nullptr);
    if (event == nullptr) return;
    handle->event = std::move(end);
    *event = handle.release();
  });
}

frit_status_t frit_executable_get_variant(frit_executable_t* variant, frit_executable_t executable,
                                          frit_stream_t stream, int input_count,
                                          const frit_tensor_t* inputs, int size_count,
                                          const frit_size_t* sizes) {
  return guard([&] {
    frit_executable_t& result = argument(variant, "variant");
    const TensorRefs given = tensors_argument(inputs, input_count, "inputs");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    const Selected selected(executable, stream, given, named);
    std::ignore = selected.get()->binder().bind(given, {}, named);
    auto handle = std::make_unique<frit_executable>(selected.get());
    handle->choices = executable->choices;
    handle->frozen = executable->frozen;
    handle->metadata = executable->metadata;
    result = handle.release();
  });
}

frit_status_t frit_executable_get_workspace_size(frit_executable_t executable, frit_stream_t stream,
                                                 int input_count, const frit_buffer_t* inputs,
                                                 int size_count, const frit_size_t* sizes,
                                                 int64_t* bytes) {
  return guard([&] {
    std::shared_ptr<const Executable> source = executable_on(executable, stream);
    const TensorRefs given = buffers_argument(inputs, input_count, "inputs");
    const InlineArray<NamedSize> named = sizes_argument(sizes, size_count);
    if (executable->selector != nullptr) source = executable->selector->select({given, named});
    const SizeValues values = source->binder().bind(given, {}, named);
    argument(bytes, "bytes") = source->workspace_size(values, stream->stream.context());
  });
}

frit_status_t frit_executable_get_task_counts(frit_executable_t executable, int input_count,
                                              const frit_buffer_t* inputs, int size_count,
                                              const frit_size_t* sizes, int64_t* counts) {
  return guard([&] {
    const Executable& source = argument(executable, "executable").executable;
    const SizeValues values = source.binder().bind(buffers_argument(inputs, input_count, "inputs"),
                                                   {}, sizes_argument(sizes, size_count));
    const std::vector<Launch>& launches = source.program().launches;
    std::ranges::transform(
        launches, array_argument(counts, launches.size(), "counts").begin(),
        [&](const Launch& launch) { return std::max<int64_t>(value_of(launch.tasks, values), 0); });
  });
}
