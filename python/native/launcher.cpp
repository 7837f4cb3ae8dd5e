#include "launcher.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "staging.hpp"
#include "streams.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

using detail::check;

/// A Python number stands for a tensor of rank 0.
frit_buffer_t read_number(nb::handle object, frit_dtype_t dtype, Room& room) {
  if (dtype == frit_f64) {
    room.real = nb::cast<double>(object);
    return {.data = &room.real, .dtype = dtype};
  }
  if (dtype == frit_i64) {
    room.integer = nb::cast<int64_t>(nb::int_(object));
    return {.data = &room.integer, .dtype = dtype};
  }
  throw nb::type_error("only an f64 or an i64 input can be given as a number");
}

nb::tuple integer_tuple(std::span<const int64_t> values) {
  nb::list list;
  for (const int64_t value : values) list.append(value);
  return nb::tuple(list);
}

stream stream_for(const engine& device, const Framework& framework) {
  if (!framework.uses_openmp || device.get_kind() != engine::kind::cpu) return stream(device);
  return {device, stream::flags::in_order, thread_options{.source = frit_threads_openmp}};
}

}  // namespace

Launcher::Launcher(const graph& source, engine device, compile_options options, Framework framework,
                   bool stages)
    : framework_(std::move(framework)),
      engine_(std::move(device)),
      stages_(stages),
      stream_(stream_for(engine_, framework_)),
      executable_(compile(source, std::move(options))),
      symbols_(executable_.symbols()),
      inputs_(executable_.inputs()),
      outputs_(executable_.outputs()) {}

Launcher::Launcher(executable compiled, engine device, Framework framework)
    : framework_(std::move(framework)),
      engine_(std::move(device)),
      stages_(false),
      stream_(stream_for(engine_, framework_)),
      executable_(std::move(compiled)),
      symbols_(executable_.symbols()),
      inputs_(executable_.inputs()),
      outputs_(executable_.outputs()) {
  for (const frit_parameter_t& input : inputs_) input_types_.push_back(type_of(input));
}

nb::object Launcher::type_of(const frit_parameter_t& parameter) const {
  return framework_.dtypes[nb::cast(static_cast<frit::dtype>(parameter.dtype))];
}

executable Launcher::compile(const graph& source, compile_options options) {
  const InterruptibleCall released;
  for (auto& [name, weight] : options.frozen) {
    if (!stages_ || weight.device() != "cpu") continue;
    const FrozenCopy frozen{weight.data(), weight.to(engine_, stream_)};
    frozen_copies_.emplace(name, frozen);
    weight = frozen.copy;
  }
  return {engine_, source, options};
}

nb::list Launcher::run(const nb::args& arguments) const {
  Call call = read_arguments(arguments);
  const std::shared_ptr<const Plan> plan = plan_for(call);
  if (plan->is_late) return run_late(call);
  nb::list results = add_outputs(call, *plan);
  launch(call);
  return results;
}

nb::object Launcher::try_run(nb::handle inputs) const {
  const bool is_listed = PyList_CheckExact(inputs.ptr()) || PyTuple_CheckExact(inputs.ptr());
  if (!is_listed || nb::len(inputs) != input_types_.size()) return nb::none();
  const nb::tuple held(inputs);  // Another thread may change a list.
  Call call = empty_call();
  for (size_t position = 0; position < inputs_.size(); ++position) {
    const std::optional<frit_buffer_t> buffer = framework_.reader.read_plain(
        held[position], input_types_[position], inputs_[position].dtype, call.rooms[position]);
    if (!buffer) return nb::none();
    call.buffers.push_back(*buffer);
    call.key.push_back(buffer->rank);
    std::ranges::copy(call.rooms[position].layout, std::back_inserter(call.key));
  }
  std::shared_ptr<const Plan> plan;
  try {
    plan = plan_for(call);
  } catch (const error&) {
    if (PyErr_Occurred() != nullptr) throw;  // A signal ended the compiling of a variant.
    return nb::none();
  }
  if (plan->is_late) return nb::none();
  nb::list results = add_outputs(call, *plan);
  launch(call);
  return results;
}

Launcher::Call Launcher::empty_call() const {
  constexpr size_t kUsualKeyLength = 32;
  Call call{.rooms = std::vector<Room>(inputs_.size() + outputs_.size())};
  call.buffers.reserve(call.rooms.size());
  call.key.reserve(kUsualKeyLength);
  return call;
}

Launcher::Call Launcher::read_arguments(const nb::args& arguments) const {
  const size_t input_count = inputs_.size();
  if (arguments.size() != input_count + symbols_.size()) {
    throw nb::type_error("a call takes each input and then each symbol");
  }
  Call call = empty_call();
  for (size_t position = 0; position < input_count; ++position) {
    const nb::handle argument = arguments[position];
    const frit_dtype_t dtype = inputs_[position].dtype;
    Room& room = call.rooms[position];
    call.buffers.push_back(framework_.reader.is_tensor(argument)
                               ? framework_.reader.read(argument, dtype, room)
                               : read_number(argument, dtype, room));
    if (!room.is_on_host && !stages_) {
      throw error(frit_invalid_arguments, "the engine " + std::string(engine_.get_name()) +
                                              " takes only tensors in the host's memory");
    }
  }
  for (size_t position = input_count; const frit_symbol_t& symbol : symbols_) {
    call.sizes.push_back({symbol.name, nb::cast<int64_t>(arguments[position++])});
    call.key.push_back(call.sizes.back().value);
  }
  return call;
}

nb::list Launcher::add_outputs(Call& call, const Plan& plan) const {
  auto allocator = plan.allocators.begin();
  nb::list results;
  for (const frit_parameter_t& output : outputs_) {
    Room& room = call.rooms[call.buffers.size()];
    if (output.updates >= 0) {
      room.is_on_host = call.rooms[output.updates].is_on_host;
      call.buffers.push_back(call.buffers[output.updates]);
      continue;
    }
    if (plan.is_late) {
      room.is_on_host = false;  // There is nothing to stage.
      call.buffers.emplace_back();
      continue;
    }
    const nb::object tensor = call_python(*allocator++);
    results.append(tensor);
    call.buffers.push_back(framework_.reader.read(tensor, output.dtype, room));
  }
  return results;
}

std::shared_ptr<const Launcher::Plan> Launcher::plan_for(const Call& call) const {
  if (last_plan_ && last_plan_->key == call.key) return last_plan_;
  size_t axis_count = 0;
  for (const frit_parameter_t& output : outputs_) axis_count += output.rank;
  std::vector<int64_t> shapes(axis_count);
  std::vector<int64_t> strides(axis_count);
  const auto plan = std::make_shared<Plan>(call.key);
  {
    const InterruptibleCall released;
    const frit_status_t status = frit_executable_infer_outputs(
        executable_.get(), static_cast<int>(inputs_.size()), call.buffers.data(),
        static_cast<int>(call.sizes.size()), call.sizes.data(), shapes.data(), strides.data());
    // If the arguments themselves are invalid, the run refuses them too.
    plan->is_late = status == frit_invalid_arguments;
    if (!plan->is_late) check(status);
  }
  size_t first_axis = 0;
  for (const frit_parameter_t& output : outputs_) {
    const auto shape = std::span(shapes).subspan(first_axis, output.rank);
    const auto steps = std::span(strides).subspan(first_axis, output.rank);
    first_axis += output.rank;
    if (output.updates >= 0 || plan->is_late) continue;
    plan->allocators.push_back(allocator_for(output, shape, steps));
  }
  last_plan_ = plan;
  return plan;
}

nb::callable Launcher::allocator_for(const frit_parameter_t& output, std::span<const int64_t> shape,
                                     std::span<const int64_t> strides) const {
  const nb::tuple layout =
      nb::make_tuple(integer_tuple(shape), integer_tuple(strides), type_of(output));
  return nb::cast<nb::callable>(call_python(framework_.allocator_for, layout));
}

nb::list Launcher::run_late(Call& call) const {
  nb::list results = add_outputs(call, {.is_late = true});
  call.late_outputs.emplace();
  launch(call);
  const nb::object current =
      framework_.current_stream.is_none() ? nb::none() : call_python(framework_.current_stream);
  const stream& queue = current.is_none() ? stream_ : nb::cast<const Stream&>(current).queue;
  for (size_t position = 0; position < outputs_.size(); ++position) {
    const frit_parameter_t& output = outputs_[position];
    if (output.updates >= 0) continue;
    const tensor& source = call.late_outputs.value()[position];
    const nb::object copy = call_python(allocator_for(output, source.shape(), source.strides()));
    results.append(copy);
    Room room;
    const frit_buffer_t buffer = framework_.reader.read(copy, output.dtype, room);
    const InterruptibleCall released;
    source.copy_to(wrap(buffer, room.is_on_host), queue);
  }
  return results;
}

tensor Launcher::wrap(const frit_buffer_t& buffer, bool is_on_host) const {
  const auto rank = static_cast<size_t>(buffer.rank);
  return tensor::wrap(is_on_host && stages_ ? engine("cpu") : engine_, buffer.data,
                      static_cast<dtype>(buffer.dtype), std::span(buffer.shape, rank),
                      std::span(buffer.strides, buffer.strides == nullptr ? 0 : rank));
}

nb::object Launcher::add_workspace(Call& call, const stream& queue) const {
  if (call.late_outputs) return nb::none();
  int64_t bytes = 0;
  {
    const InterruptibleCall released;
    check(frit_executable_get_workspace_size(
        executable_.get(), queue.get(), static_cast<int>(inputs_.size()), call.buffers.data(),
        static_cast<int>(call.sizes.size()), call.sizes.data(), &bytes));
  }
  if (bytes == 0) return nb::none();
  const int64_t stride = 1;
  nb::object owner = call_python(allocator_for({.dtype = frit_u8}, {&bytes, 1}, {&stride, 1}));
  Room room;
  call.workspace = wrap(framework_.reader.read(owner, frit_u8, room), /*is_on_host=*/false);
  return owner;
}

void Launcher::launch(Call& call) const {
  if (!framework_.current_stream.is_none()) {
    const nb::object current = call_python(framework_.current_stream);
    const stream& queue = nb::cast<const Stream&>(current).queue;
    const nb::object workspace = add_workspace(call, queue);
    const InterruptibleCall released;
    return stage_and_submit(call, queue);
  }
  const InterruptibleCall released;
  if (!stages_) return submit(call, stream_);
  const std::scoped_lock lock(stream_mutex_);
  stage_and_submit(call, stream_);
  check(frit_stream_wait(stream_.get()));
}

void Launcher::stage_and_submit(Call& call, const stream& queue) const {
  Staging staging(engine_, queue);
  for (size_t position = 0; position < call.buffers.size(); ++position) {
    frit_buffer_t& buffer = call.buffers[position];
    if (!stages_ || !call.rooms[position].is_on_host) continue;
    if (position >= inputs_.size()) {
      staging.add_output(buffer);
    } else if (const auto frozen = frozen_copies_.find(inputs_[position].name);
               frozen != frozen_copies_.end() && frozen->second.original == buffer.data) {
      buffer.data = frozen->second.copy.data();
    } else if (inputs_[position].is_scalar == 0) {
      staging.add_input(buffer);
    }
  }
  staging.upload();
  submit(call, queue);
  staging.download();
}

void Launcher::submit_tensors(Call& call, const stream& queue) const {
  std::vector<tensor> inputs;
  for (const frit_parameter_t& input : inputs_) {
    const size_t position = inputs.size();
    const bool stays_on_host = input.is_scalar != 0 && call.rooms[position].is_on_host;
    inputs.push_back(wrap(call.buffers[position], stays_on_host));
  }
  run_options options{.workspace = call.workspace};
  for (const frit_size_t& size : call.sizes) options.sizes.push_back({size.name, size.value});
  if (call.late_outputs) {
    call.late_outputs = executable_.submit(queue, inputs, options).outputs;
    return;
  }
  for (const frit_buffer_t& buffer : std::span(call.buffers).subspan(inputs_.size())) {
    options.outputs.push_back(wrap(buffer, /*is_on_host=*/false));
  }
  std::ignore = executable_.submit(queue, inputs, options);
}

void Launcher::submit(Call& call, const stream& queue) const {
  if (call.late_outputs || call.workspace) return submit_tensors(call, queue);
  const frit_buffer_t* inputs = call.buffers.data();
  check(frit_executable_run_buffers(executable_.get(), queue.get(),
                                    static_cast<int>(inputs_.size()), inputs,
                                    static_cast<int>(outputs_.size()), inputs + inputs_.size(),
                                    static_cast<int>(call.sizes.size()), call.sizes.data()));
}

}  // namespace frit::python
