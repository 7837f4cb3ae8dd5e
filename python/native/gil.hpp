// Giving up the GIL and taking it back, also while the interpreter exits or a signal arrives.
//
// Up to Python 3.13, a daemon thread that asks for the GIL during the exit is ended by unwinding
// its stack. That aborts the process in a destructor, and elsewhere drops Python objects without
// the GIL. So wherever C++ may wait for the GIL, such a thread sleeps for good, as from
// Python 3.14.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>
#include <frit/frit.hpp>

namespace frit::python {

[[nodiscard]] inline bool is_exiting() {
  return Py_IsInitialized() == 0;
}

/// Gives `call()`, which may wait for the GIL, and throws nothing.
template <class Call>
auto sleeping_if_ended(const Call& call) {
  struct Guard {
    bool has_returned = false;

    ~Guard() {
      if (has_returned) return;
      while (true) pause();
    }
  } guard;
  auto result = call();
  guard.has_returned = true;
  return result;
}

/// Calls `function` with a tuple of `arguments`, or with none.
inline nanobind::object call_python(nanobind::handle function, nanobind::handle arguments = {}) {
  PyObject* result =
      sleeping_if_ended([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    sleeping_if_ended([&] {
      PyEval_RestoreThread(state_);
      return state_;
    });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// For any thread, unless the interpreter `is_exiting`.
class HeldGil {
 public:
  HeldGil() = default;
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = sleeping_if_ended(PyGILState_Ensure);
};

/// Releases the GIL for reading, compiling or running a graph, and lets signal handlers run
/// meanwhile. If one raises, as that of Ctrl-C does, Frit's call fails, and the handler's exception
/// is left pending.
class InterruptibleCall {
 public:
  InterruptibleCall() { frit_set_interrupt_check(has_raised, nullptr); }
  InterruptibleCall(const InterruptibleCall&) = delete;
  InterruptibleCall& operator=(const InterruptibleCall&) = delete;
  ~InterruptibleCall() { frit_set_interrupt_check(nullptr, nullptr); }

 private:
  static int has_raised(void* /*context*/) {
    if (is_exiting()) return 0;
    const HeldGil gil;
    return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0 ? 1 : 0;
  }

  ReleasedGil released_;
};

using ReleasesGil = nanobind::call_guard<ReleasedGil>;
using Interruptible = nanobind::call_guard<InterruptibleCall>;

}  // namespace frit::python
