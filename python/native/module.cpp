// The module frit._native. frit/_native.pyi documents it.
#include <nanobind/nanobind.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <exception>

#include "control.hpp"
#include "devices.hpp"
#include "dtypes.hpp"
#include "executables.hpp"
#include "gil.hpp"
#include "graphs.hpp"
#include "launcher.hpp"
#include "observing.hpp"
#include "onnx.hpp"
#include "streams.hpp"
#include "user_ops.hpp"

namespace frit::python {
namespace {

namespace nb = nanobind;

void advise_huge_pages(uintptr_t address, size_t bytes) {
  const uintptr_t into_page = address % sysconf(_SC_PAGESIZE);
  // It is only advice, so a refusal changes nothing but speed.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds addresses as integers.
  madvise(reinterpret_cast<void*>(address - into_page), bytes + into_page, MADV_HUGEPAGE);
}

/// `errors` is the module frit._errors.
void translate_error(const std::exception_ptr& thrown, void* errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& failure) {
    if (PyErr_Occurred() != nullptr) return;  // A signal handler raised, and so ended the call.
    const nb::object from_c = nb::handle(static_cast<PyObject*>(errors)).attr("from_c");
    const nb::object exception = call_python(
        from_c, nb::make_tuple(static_cast<int>(failure.status), static_cast<int>(failure.cause),
                               nb::bytes(failure.what())));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

void translate_errors() {
  nb::module_ errors = nb::module_::import_("frit._errors");
  nb::register_exception_translator(translate_error, errors.release().ptr());
}

void bind_launcher(nb::module_& module) {
  nb::class_<TensorReader>(module, "TensorReader").def(nb::init<nb::type_object>());
  nb::class_<Framework>(module, "Framework")
      .def(nb::init<TensorReader, nb::dict, nb::callable, nb::object, bool>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg("current_stream").none() = nb::none(),
           nb::arg("uses_openmp") = false);
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<const graph&, engine, compile_options, Framework, bool>())
      .def(nb::init<executable, engine, Framework>())
      .def_prop_ro("kernel_count", &Launcher::kernel_count)
      .def_prop_ro("held_bytes", &Launcher::held_bytes)
      .def("run", &Launcher::run)
      .def("try_run", &Launcher::try_run, nb::arg().none());
}

}  // namespace
}  // namespace frit::python

NB_MODULE(_native, module) {
  namespace python = frit::python;
  // PyTorch's caches keep compiled graphs until the process ends.
  nanobind::set_leak_warnings(false);
  python::translate_errors();
  module.def("version", &frit_version);
  module.def("build_id", &frit_build_id);
  module.def("advise_huge_pages", &python::advise_huge_pages);
  python::bind_dtypes(module);
  python::bind_devices(module);
  python::bind_graphs(module);
  python::bind_control(module);
  python::bind_streams(module);
  python::bind_executables(module);
  python::bind_launcher(module);
  python::bind_observing(module);
  python::bind_onnx(module);
  python::bind_user_ops(module);
}
