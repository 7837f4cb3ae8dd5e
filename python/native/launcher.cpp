#include "launcher.hpp"

#include <algorithm>
#include <climits>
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

/// `function(*arguments)`, without copying the tuple.
nb::object call_with(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr);
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

double byte_count(frit_dtype_t dtype, std::span<const int64_t> shape) {
  double bytes = static_cast<double>(bits_of(static_cast<frit::dtype>(dtype))) / CHAR_BIT;
  for (const int64_t size : shape) bytes *= static_cast<double>(size);
  return bytes;
}

}  // namespace

Launcher::Launcher(const graph& source, engine device, compile_options options, Framework framework,
                   bool stages)
    : framework_(std::move(framework)),
      engine_(std::move(device)),
      stages_(stages),
      stream_(engine_),
      executable_(compile(source, std::move(options))),
      symbols_(executable_.symbols()),
      inputs_(executable_.inputs()),
      outputs_(executable_.outputs()) {}

executable Launcher::compile(const graph& source, compile_options options) {
  const nb::gil_scoped_release released;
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
  nb::list results = add_outputs(call);
  launch(call);
  return results;
}

Launcher::Call Launcher::read_arguments(const nb::args& arguments) const {
  const size_t input_count = inputs_.size();
  if (arguments.size() != input_count + symbols_.size()) {
    throw nb::type_error("a call takes each input and then each symbol");
  }
  Call call{.rooms = std::vector<Room>(input_count + outputs_.size())};
  call.buffers.reserve(call.rooms.size());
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
  }
  return call;
}

nb::list Launcher::add_outputs(Call& call) const {
  const std::shared_ptr<const Plan> plan = plan_for(call.buffers, call.sizes);
  auto allocation = plan->allocations.begin();
  nb::list results;
  for (const frit_parameter_t& output : outputs_) {
    Room& room = call.rooms[call.buffers.size()];
    if (output.updates >= 0) {
      room.is_on_host = call.rooms[output.updates].is_on_host;
      call.buffers.push_back(call.buffers[output.updates]);
      continue;
    }
    const nb::object tensor = call_with(allocation->allocate, allocation->arguments);
    ++allocation;
    results.append(tensor);
    call.buffers.push_back(framework_.reader.read(tensor, output.dtype, room));
  }
  return results;
}

std::shared_ptr<const Launcher::Plan> Launcher::plan_for(std::span<const frit_buffer_t> inputs,
                                                         std::span<const frit_size_t> sizes) const {
  if (last_plan_ && std::ranges::equal(last_plan_->sizes, sizes, {}, {}, &frit_size_t::value)) {
    return last_plan_;
  }
  size_t axis_count = 0;
  for (const frit_parameter_t& output : outputs_) axis_count += output.rank;
  std::vector<int64_t> shapes(axis_count);
  std::vector<int64_t> strides(axis_count);
  check(frit_executable_infer_outputs(executable_.get(), static_cast<int>(inputs.size()),
                                      inputs.data(), static_cast<int>(sizes.size()), sizes.data(),
                                      shapes.data(), strides.data()));
  const auto plan = std::make_shared<Plan>();
  for (const frit_size_t& size : sizes) plan->sizes.push_back(size.value);
  size_t first_axis = 0;
  for (const frit_parameter_t& output : outputs_) {
    const auto shape = std::span(shapes).subspan(first_axis, output.rank);
    const auto steps = std::span(strides).subspan(first_axis, output.rank);
    first_axis += output.rank;
    if (output.updates >= 0) continue;
    const bool is_large = byte_count(output.dtype, shape) >= framework_.large_bytes;
    const nb::object dtype = framework_.dtypes[nb::cast(static_cast<frit::dtype>(output.dtype))];
    plan->allocations.push_back(
        {is_large ? framework_.allocate_large : framework_.allocate,
         nb::make_tuple(integer_tuple(shape), integer_tuple(steps), dtype)});
  }
  last_plan_ = plan;
  return plan;
}

void Launcher::launch(Call& call) const {
  if (!framework_.current_stream.is_none()) {
    const nb::object current = framework_.current_stream();
    const stream& queue = nb::cast<const Stream&>(current).queue;
    const nb::gil_scoped_release released;
    return stage_and_submit(call, queue);
  }
  const nb::gil_scoped_release released;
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

void Launcher::submit(const Call& call, const stream& queue) const {
  const frit_buffer_t* inputs = call.buffers.data();
  check(frit_executable_run_buffers(executable_.get(), queue.get(),
                                    static_cast<int>(inputs_.size()), inputs,
                                    static_cast<int>(outputs_.size()), inputs + inputs_.size(),
                                    static_cast<int>(call.sizes.size()), call.sizes.data()));
}

}  // namespace frit::python
