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
  /// Reads the contents of a file. Its external `files` are not copied, and must last until
  /// they are released, or else until the model and all that is made from it have gone.
  [[nodiscard]] static onnx_model parse(std::string_view bytes, list<frit_onnx_file_t> files = {}) {
    return onnx_model(detail::create(frit_onnx_model_parse_with_files, bytes.data(), bytes.size(),
                                     files.count(), files.data()));
  }

  [[nodiscard]] std::map<std::string, std::string> metadata() const {
    return detail::query_metadata(frit_onnx_model_get_metadata, get());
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

/// Whether Frit imports at least some uses of `op`, such as "Conv" or "com.microsoft.Gelu".
[[nodiscard]] inline bool is_onnx_op_supported(const std::string& op) {
  return detail::query<int>(frit_onnx_is_op_supported, detail::c_text(op)) != 0;
}

/// Reads a `TensorProto`, as in the .pb files of ONNX's test data, into the host's memory.
[[nodiscard]] inline named_tensor parse_onnx_tensor(std::string_view bytes) {
  tensor read;
  const auto parse = [&](char** name) {
    read = tensor(detail::create(frit_onnx_parse_tensor, bytes.data(), bytes.size(), name));
    return frit_success;
  };
  std::string name = detail::query_text(parse);
  return {std::move(name), read};
}

}  // namespace frit
