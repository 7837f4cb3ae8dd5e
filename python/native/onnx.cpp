#include "onnx.hpp"

#include <nanobind/stl/vector.h>

#include <vector>

#include "contents.hpp"
#include "gil.hpp"
#include "strings.hpp"
#include "tensors.hpp"

namespace frit::python {

namespace nb = nanobind;

void bind_onnx(nb::module_& module) {
  nb::class_<onnx_model>(module, "OnnxModel")
      .def_static("load", &onnx_model::load, Interruptible())
      .def_static(
          "parse", [](const Contents& contents) { return onnx_model::parse(view_of(contents)); },
          Interruptible())
      .def_prop_ro("metadata",
                   [](const onnx_model& self) { return metadata_to_dict(self.metadata()); })
      .def_prop_ro("input_names", &onnx_model::input_names)
      .def("to_graph", [](const onnx_model& self, const std::vector<Tensor>& examples) {
        std::vector<tensor> handles;
        for (const Tensor& example : examples) handles.push_back(example.handle);
        const InterruptibleCall released;
        return self.to_graph(handles);
      });
}

}  // namespace frit::python
