// Whatever may block releases the GIL, which Frit's threads need to call back into Python.
#include "streams.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "callbacks.hpp"
#include "graphs.hpp"
#include "strings.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;

/// The end of a run. It holds what the run uses until it has seen that end, if need be by waiting.
class Event {
 public:
  Event(event done, nb::object held) : done_(std::move(done)), held_(std::move(held)) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    if (held_.is_valid()) block();
  }

  [[nodiscard]] const event& get() const { return done_; }

  bool has_ended() {
    if (!done_.has_ended()) return false;
    let_go();
    return true;
  }

  void wait() {
    block();
    let_go();  // This may run any Python code, so the failure is only fetched after it.
    done_.wait();
  }

 private:
  void block() const {
    const nb::gil_scoped_release released;
    frit_event_wait(done_.get());
  }
  void let_go() { std::exchange(held_, nb::object()); }

  event done_;
  nb::object held_;
};

/// The names last as long as the keys of `sizes`.
std::vector<named_size> to_named(const nb::dict& sizes) {
  std::vector<named_size> named;
  for (const auto& [name, size] : sizes) {
    std::ignore = nb::cast<std::string>(name);  // It refuses a null character.
    int64_t value = 0;
    if (!nb::try_cast(size, value)) throw nb::type_error("a size must be an integer of 64 bits");
    named.push_back({nb::cast<const char*>(name), value});
  }
  return named;
}

/// Each None becomes an empty handle.
tensor to_handle(nb::handle given) {
  return given.is_none() ? tensor() : nb::cast<const Tensor&>(given).handle;
}

std::vector<tensor> to_handles(const nb::tuple& given) {
  std::vector<tensor> handles;
  for (const nb::handle item : given) handles.push_back(to_handle(item));
  return handles;
}

nb::tuple submit(const executable& self, const Stream& target, const nb::tuple& inputs,
                 const nb::tuple& outputs, const nb::dict& sizes, const nb::tuple& after,
                 const nb::object& workspace) {
  const std::vector<tensor> given = to_handles(inputs);
  run_options options{
      .outputs = to_handles(outputs), .sizes = to_named(sizes), .workspace = to_handle(workspace)};
  for (const nb::handle earlier : after) {
    options.after.push_back(nb::cast<const Event&>(earlier).get());
  }
  nb::object held = nb::make_tuple(nb::find(target), inputs, outputs, workspace);
  submission run = [&] {
    const nb::gil_scoped_release released;
    return self.submit(target.queue, given, options);
  }();
  const nb::object done =
      nb::cast(new Event(std::move(run.done), std::move(held)), nb::rv_policy::take_ownership);
  nb::list results;
  for (tensor& output : run.outputs) results.append(Tensor{std::move(output)});
  return nb::make_tuple(results, done);
}

nb::list describe(std::span<const frit_parameter_t> parameters) {
  nb::list described;
  for (const auto& [name, type, rank, shape, strides, updates, is_scalar] : parameters) {
    described.append(nb::make_tuple(
        name, static_cast<dtype>(type), to_tuple(std::vector<dim>(shape, shape + rank)),
        to_tuple(std::vector<dim>(strides, strides + rank)), updates, is_scalar != 0));
  }
  return described;
}

nb::list symbol_names(const executable& self) {
  nb::list names;
  for (const frit_symbol_t& symbol : self.symbols()) names.append(symbol.name);
  return names;
}

nb::list kernel_times(const Stream& self) {
  nb::list times;
  for (const auto& [name, start, duration] : get_kernel_times(self.queue)) {
    times.append(nb::make_tuple(name, start, duration));
  }
  return times;
}

nb::ndarray<nb::numpy, uint8_t> allocate(const engine& owner, size_t bytes) {
  const tensor memory(owner, dtype::u8, {static_cast<int64_t>(bytes)});
  return {memory.data(), {bytes}, nb::cast(Tensor{memory})};
}

void bind_engine(nb::module_& module) {
  nb::class_<engine>(module, "Engine")
      .def(nb::init<std::string>())
      .def("__init__", [](engine* self, int kind,
                          size_t index) { new (self) engine(engine::kind(kind), index); })
      .def(
          "__init__",
          [](engine* self, int kind, size_t index, Allocator& memory) {
            new (self) engine(engine::kind(kind), index, memory);
          },
          nb::keep_alive<1, 4>())
      .def_static("get_count", [](int kind) { return engine::get_count(engine::kind(kind)); })
      .def_prop_ro("kind", [](const engine& self) { return static_cast<int>(self.get_kind()); })
      .def_prop_ro("name", &engine::get_name)
      .def("allocate", &allocate);
}

void bind_executable(nb::module_& module) {
  module.attr("SAVED_MAGIC") = nb::bytes(FRIT_SAVED_MAGIC);
  nb::class_<executable>(module, "Executable")
      .def("__init__",
           [](executable* self, const engine& owner, const graph& source,
              const compile_options& options) {
             const nb::gil_scoped_release released;
             new (self) executable(owner, source, options);
           })
      .def_static("load", &load_executable, ReleasesGil())
      .def_static("compile_file", &executable::compile_file, ReleasesGil())
      .def_static("save", &save_executable, ReleasesGil())
      .def_prop_ro("kernel_count", &executable::kernel_count)
      .def_prop_ro("held_bytes", &executable::held_bytes)
      .def_prop_ro("symbols", &symbol_names)
      .def_prop_ro("inputs", [](const executable& self) { return describe(self.inputs()); })
      .def_prop_ro("outputs", [](const executable& self) { return describe(self.outputs()); })
      .def("submit", &submit, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("workspace_size", [](const executable& self, const Stream& target,
                                const nb::tuple& inputs, const nb::dict& sizes) {
        return self.workspace_size(target.queue, to_handles(inputs), to_named(sizes));
      });
}

}  // namespace

Stream::Stream(const engine& owner, unsigned flags, const nb::object& executor, int threads) {
  const auto mode = static_cast<stream::flags>(flags);
  queue = executor.is_none() ? stream(owner, mode)
                             : stream(owner, mode, pool.emplace(executor, threads));
}

Stream::Stream(const engine& owner, unsigned flags, uintptr_t native)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds handles as integers.
    : queue(stream::wrap(owner, reinterpret_cast<void*>(native),
                         static_cast<stream::flags>(flags))) {}

void bind_streams(nb::module_& module) {
  bind_callbacks(module);
  bind_tensors(module);
  bind_engine(module);
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const engine&, unsigned, const nb::object&, int>(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::keep_alive<1, 2>())
      .def(nb::init<const engine&, unsigned, uintptr_t>(), nb::keep_alive<1, 2>())
      .def(
          "wait", [](Stream& self) { self.queue.wait(); }, ReleasesGil())
      .def("kernel_times", &kernel_times)
      .def("reset_profiling", [](const Stream& self) { reset_profiling(self.queue); });
  nb::class_<Event>(module, "Event").def("wait", &Event::wait).def("has_ended", &Event::has_ended);
  bind_executable(module);
}

}  // namespace frit::python
