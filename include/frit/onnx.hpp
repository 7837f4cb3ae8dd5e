// ONNX models whose graph depends on their inputs. Include frit/frit.hpp; docs/onnx.md is the
// manual. `graph::load` serves all other models.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frit/executable.hpp"
#include "frit/graph.hpp"

namespace frit {

template <>
struct handle_traits<frit_onnx_model_t> : detail::destroyed_by<frit_onnx_model_destroy> {};

class onnx_model : public handle<frit_onnx_model_t> {
 public:
  using handle::handle;

  [[nodiscard]] static onnx_model load(const std::string& path) {
    return onnx_model(detail::create(frit_onnx_model_load, detail::c_text(path)));
  }
  /// Reads the contents of a file. It can have no external data.
  [[nodiscard]] static onnx_model parse(std::string_view bytes) {
    return onnx_model(detail::create(frit_onnx_model_parse, bytes.data(), bytes.size()));
  }

  [[nodiscard]] std::vector<std::string> input_names() const {
    std::vector<std::string> names(detail::query<int>(frit_onnx_model_get_input_count, get()));
    for (int position = 0; std::string& name : names) {
      name = detail::query<const char*>(frit_onnx_model_get_input_name, get(), position++);
    }
    return names;
  }

  /// `examples` are the inputs of one call, all or none. Those that decide a shape or an axis
  /// become constants, and are no inputs of the graph.
  [[nodiscard]] graph to_graph(list<tensor> examples = {}) const {
    return graph(detail::create(frit_graph_import_onnx, get(), examples.count(),
                                detail::c_tensors(examples).data()));
  }

  /// An executable that takes all the inputs and serves all calls. `examples` are only needed, and
  /// used, if the model has no graph without them.
  [[nodiscard]] executable compile(const engine& owner, list<tensor> examples = {},
                                   const compile_options& options = {}) const {
    return executable(detail::create(frit_executable_compile_onnx, owner.get(), get(),
                                     examples.count(), detail::c_tensors(examples).data(),
                                     detail::c_options(options).get()));
  }

  /// The model in which these inputs, which have an initializer, follow the others.
  [[nodiscard]] onnx_model with_inputs(list<std::string> names) const {
    return onnx_model(detail::create(frit_onnx_model_with_inputs, get(), names.count(),
                                     detail::c_texts(names).data()));
  }
};

}  // namespace frit
