// Whatever may block releases the GIL, which Frit's threads need to call back into Python.
#include "streams.hpp"

#include <nanobind/stl/string_view.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "callbacks.hpp"
#include "strings.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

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

}  // namespace

Stream::Stream(const engine& owner, unsigned flags, const nb::object& executor, int threads) {
  const auto mode = static_cast<stream::flags>(flags);
  queue = executor.is_none() ? stream(owner, mode, thread_options{threads})
                             : stream(owner, mode, pool.emplace(executor, threads));
}

Stream::Stream(const engine& owner, unsigned flags, uintptr_t native)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds handles as integers.
    : queue(stream::wrap(owner, reinterpret_cast<void*>(native),
                         static_cast<stream::flags>(flags))) {}

bool Event::has_ended() {
  if (!done_.has_ended()) return false;
  let_go();
  return true;
}

void Event::wait() {
  block();
  let_go();  // This may run any Python code, so the failure is only fetched after it.
  done_.wait();
}

void Event::block() const {
  const ReleasedGil released;
  frit_event_wait(done_.get());
}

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
      .def("cancel", [](const Stream& self) { self.queue.cancel(); })
      .def("kernel_times", &kernel_times)
      .def("reset_profiling", [](const Stream& self) { reset_profiling(self.queue); });
  nb::class_<Event>(module, "Event")
      .def("wait", &Event::wait)
      .def(
          "wait_for",
          [](const Event& self, int64_t nanoseconds) {
            return self.get().wait_for(std::chrono::nanoseconds(nanoseconds));
          },
          ReleasesGil())
      .def("has_ended", &Event::has_ended);
}

}  // namespace frit::python
