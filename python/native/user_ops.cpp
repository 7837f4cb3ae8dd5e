// Ops that are written in Python. frit/_user_ops.py has the other half.
#include "user_ops.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "gil.hpp"
#include "graphs.hpp"
#include "strings.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

nb::dict attributes_to_dict(op_attributes attributes) {
  nb::dict converted;
  for (const auto& [name, count, integers, reals, text] : attributes) {
    const nb::object key = nb::bytes(name);
    if (text != nullptr) {
      converted[key] = nb::bytes(text, count);
    } else if (integers != nullptr) {
      converted[key] = std::vector(integers, integers + count);
    } else {
      converted[key] = std::vector(reals, reals + count);
    }
  }
  return converted;
}

nb::list tensors_to_list(std::span<const tensor> tensors) {
  nb::list converted;
  for (const tensor& each : tensors) converted.append(Tensor{each});
  return converted;
}

/// Gives `call()` under the GIL. A Python exception becomes an `error`.
template <class Call>
auto in_python(const Call& call) {
  if (is_exiting()) throw error(frit_runtime_error, "Python is exiting");
  const HeldGil gil;
  try {
    return call();
  } catch (nb::python_error& failure) {
    if (failure.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    const bool is_ours = failure.matches(nb::module_::import_("frit._errors").attr("Error"));
    const int number = is_ours ? nb::cast<int>(failure.value().attr("status")) : frit_runtime_error;
    throw error(static_cast<frit_status_t>(number), nb::repr(failure.value()).c_str());
  }
}

/// The functions are never released, as the op is never unregistered.
void register_python_op(const std::string& name, nb::callable infer, nb::callable run) {
  const auto call_infer = [function = infer.release()](std::span<const tensor_type> operands,
                                                       op_attributes attributes) {
    return in_python([&] {
      nb::list types;
      for (const auto& [type, shape] : operands)
        types.append(nb::make_tuple(type, to_tuple(shape)));
      const nb::object answer =
          call_python(function, nb::make_tuple(types, attributes_to_dict(attributes)));
      std::vector<tensor_type> results;
      for (auto& [type, shape] :
           nb::cast<std::vector<std::pair<dtype, std::vector<dim>>>>(answer)) {
        results.push_back({type, std::move(shape)});
      }
      return results;
    });
  };
  const auto call_run = [function = run.release()](std::span<const tensor> operands,
                                                   std::span<const tensor> results,
                                                   op_attributes attributes) {
    in_python([&] {
      call_python(function, nb::make_tuple(tensors_to_list(operands), tensors_to_list(results),
                                           attributes_to_dict(attributes)));
    });
  };
  register_op(name, {call_infer, call_run});
}

}  // namespace

void bind_user_ops(nb::module_& module) {
  module.def("register_op", &register_python_op);
}

}  // namespace frit::python
