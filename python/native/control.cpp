#include "control.hpp"

#include <nanobind/stl/vector.h>
#include <frit/frit.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "gil.hpp"
#include "strings.hpp"

namespace frit::python {

namespace nb = nanobind;

namespace {

using Carried = std::vector<carried_value>;

template <class Result>
auto giving(const nb::callable& function) {
  return [&function](const auto&... arguments) {
    return nb::cast<Result>(call_python(function, nb::make_tuple(arguments...)));
  };
}

}  // namespace

void bind_control(nb::module_& module) {
  nb::class_<carried_value>(module, "Carried").def(nb::init<value, std::vector<dim>>());
  module.def("measure",
             [](const value& x, const std::string& name, int64_t min, int64_t max, int64_t divisor,
                int64_t hint) { return to_string(measure(x, {min, max, divisor, hint}, name)); });
  module.def("branch",
             [](const value& condition, const nb::callable& if_true, const nb::callable& if_false) {
               return branch(condition, giving<values>(if_true), giving<values>(if_false));
             });
  module.def("branch_on_size", [](const graph& owner, const dim& condition,
                                  const nb::callable& if_true, const nb::callable& if_false) {
    return branch(owner, condition, giving<values>(if_true), giving<values>(if_false));
  });
  module.def("repeat", [](const graph& owner, const dim& count, const Carried& initial,
                          const nb::callable& body) {
    return repeat(owner, count, initial, [&](const dim& step, const values& carried) {
      return giving<values>(body)(to_string(step), carried);
    });
  });
  module.def("while_loop",
             [](const Carried& initial, const nb::callable& condition, const nb::callable& body) {
               return while_loop(initial, giving<value>(condition), giving<values>(body));
             });
  module.def("scan", [](const values& sequences, const Carried& initial, const nb::callable& body,
                        int axis, bool reverse) {
    return scan(sequences, initial, giving<values>(body), {axis, reverse});
  });
}

}  // namespace frit::python
