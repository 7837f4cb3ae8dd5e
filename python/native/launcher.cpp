#include "launcher.hpp"

#include <algorithm>
#include <climits>
#include <utility>

namespace frit::python {

namespace nb = nanobind;

namespace {

using detail::check;

executable compile(const graph& source, const engine& device, const compile_options& options) {
  const nb::gil_scoped_release released;
  return {device, source, options};
}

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

nb::tuple to_tuple(std::span<const int64_t> values) {
  nb::list list;
  for (const int64_t value : values) list.append(value);
  return nb::tuple(list);
}

/// `function(*arguments)`, without copying the tuple.
nb::object call(nb::handle function, const nb::tuple& arguments) {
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

Launcher::Launcher(const graph& source, const engine& device, const compile_options& options,
                   Framework framework)
    : framework_(std::move(framework)),
      executable_(compile(source, device, options)),
      stream_(device),
      symbols_(executable_.symbols()),
      inputs_(executable_.inputs()),
      outputs_(executable_.outputs()) {}

nb::list Launcher::run(const nb::args& arguments) const {
  const size_t input_count = inputs_.size();
  if (arguments.size() != input_count + symbols_.size()) {
    throw nb::type_error("a call takes each input and then each symbol");
  }
  std::vector<Room> rooms(input_count + outputs_.size());
  std::vector<frit_buffer_t> buffers;
  buffers.reserve(input_count + outputs_.size());
  for (size_t position = 0; position < input_count; ++position) {
    const nb::handle argument = arguments[position];
    const frit_dtype_t dtype = inputs_[position].dtype;
    buffers.push_back(framework_.reader.is_tensor(argument)
                          ? framework_.reader.read(argument, dtype, rooms[position])
                          : read_number(argument, dtype, rooms[position]));
  }
  std::vector<frit_size_t> sizes;
  for (const frit_symbol_t& symbol : symbols_) {
    sizes.push_back({symbol.name, nb::cast<int64_t>(arguments[input_count + sizes.size()])});
  }

  const std::shared_ptr<const Plan> plan = plan_for(buffers, sizes);
  auto allocation = plan->allocations.begin();
  nb::list results;
  for (const frit_parameter_t& output : outputs_) {
    if (output.updates >= 0) {
      buffers.push_back(buffers[output.updates]);
      continue;
    }
    const nb::object tensor = call(allocation->allocate, allocation->arguments);
    ++allocation;
    results.append(tensor);
    buffers.push_back(framework_.reader.read(tensor, output.dtype, rooms[buffers.size()]));
  }
  launch(std::span(buffers).first(input_count), std::span(buffers).subspan(input_count), sizes);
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
    plan->allocations.push_back({is_large ? framework_.allocate_large : framework_.allocate,
                                 nb::make_tuple(to_tuple(shape), to_tuple(steps), dtype)});
  }
  last_plan_ = plan;
  return plan;
}

void Launcher::launch(std::span<const frit_buffer_t> inputs, std::span<const frit_buffer_t> outputs,
                      std::span<const frit_size_t> sizes) const {
  const nb::gil_scoped_release released;
  check(frit_executable_run_buffers(executable_.get(), stream_.get(),
                                    static_cast<int>(inputs.size()), inputs.data(),
                                    static_cast<int>(outputs.size()), outputs.data(),
                                    static_cast<int>(sizes.size()), sizes.data()));
}

}  // namespace frit::python
