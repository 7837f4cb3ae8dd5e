#include "observing.hpp"

#include <cstring>
#include <span>
#include <utility>

#include "gil.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

/// The thread's observer, for as long as it lives. Then the one before it is so again.
class Observer {
 public:
  explicit Observer(nb::callable span_for) : span_for_(std::move(span_for)) { install(this); }
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer() { install(outer_); }

 private:
  static void install(Observer* observer) {
    innermost = observer;
    frit_set_kernel_observer(observer == nullptr ? nullptr : observe, observer);
  }

  static void observe(void* context, const frit_kernel_launch_t* launch) {
    if (is_exiting()) return;
    const HeldGil gil;
    Observer& self = *static_cast<Observer*>(context);
    try {
      launch == nullptr ? self.end() : self.begin(*launch);
    } catch (nb::python_error& failure) {
      // The handler of Ctrl-C may have run within the callback, and must still end the call.
      if (failure.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
      failure.discard_as_unraisable("Frit's observer of kernels");
    }
  }

  void begin(const frit_kernel_launch_t& launch) {
    nb::list ops;
    for (const char* op : std::span(launch.ops, launch.op_count)) {
      ops.append(nb::bytes(op, std::strlen(op)));
    }
    nb::object span = call_python(span_for_, nb::make_tuple(launch.name, nb::tuple(ops)));
    call_python(nb::getattr(span, "__enter__"));
    span_ = std::move(span);
  }

  void end() {
    if (const nb::object span = std::exchange(span_, {}); span.is_valid()) {
      call_python(nb::getattr(span, "__exit__"),
                  nb::make_tuple(nb::none(), nb::none(), nb::none()));
    }
  }

  static inline thread_local Observer* innermost = nullptr;

  nb::callable span_for_;
  Observer* outer_ = innermost;
  nb::object span_;  ///< Of the kernel that is running.
};

}  // namespace

void bind_observing(nb::module_& module) {
  module.def("call_observed",
             [](nb::callable span_for, const nb::callable& function, const nb::args& arguments) {
               const Observer observer(std::move(span_for));
               return call_python(function, arguments);
             });
}

}  // namespace frit::python
