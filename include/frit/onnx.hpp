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
};

}  // namespace frit
