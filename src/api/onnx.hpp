#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frit/frit.h"
#include "graph/source.hpp"
#include "onnx/model.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the C API names it.
struct frit_onnx_model {
  std::shared_ptr<const frit::impl::onnx::ModelProto> proto;
  std::string path;  ///< Empty if it was not read from a file.
};

namespace frit::impl::api {

struct LoadedGraph {
  Graph graph;
  std::vector<std::string> files;  ///< Absolute: the file itself, and those of its external data.
  /// Of an ONNX model, whose base graph it is. That of a file does not keep the weights in memory.
  std::shared_ptr<const GraphSource> source;
  Metadata metadata;
};

[[nodiscard]] frit_graph_t new_loaded_graph(LoadedGraph loaded);

/// An ONNX model or the text form, whichever the file holds. Only a model follows the `choices`.
[[nodiscard]] LoadedGraph load_graph(const std::string& path, const GraphChoices& choices);
[[nodiscard]] LoadedGraph load_graph(ByteSpan contents, const GraphChoices& choices);
[[nodiscard]] std::shared_ptr<const GraphSource> source_of(const frit_onnx_model& model);

[[nodiscard]] std::vector<std::string> names_argument(const char* const* names, int count);

}  // namespace frit::impl::api
