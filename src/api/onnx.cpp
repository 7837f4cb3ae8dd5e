// Graphs from files, and ONNX models.
#include "api/onnx.hpp"

#include <filesystem>
#include <fstream>
#include <iterator>

#include "api/boundary.hpp"
#include "api/handles.hpp"
#include "api/host_copy.hpp"
#include "api/model_source.hpp"
#include "api/tensors.hpp"
#include "onnx/files.hpp"
#include "onnx/import.hpp"
#include "onnx/read.hpp"
#include "support/os/kept_file.hpp"
#include "text/parse.hpp"

struct frit_onnx_model {
  std::shared_ptr<const frit::impl::onnx::ModelProto> proto;
  std::string path;  ///< Empty if it was not read from a file.
};

namespace frit::impl::api {
namespace {

onnx::ModelFiles files_of(const std::string& path, bool is_mapped) {
  if (path.empty()) return {std::nullopt, is_mapped};
  return {std::filesystem::absolute(path), is_mapped};
}

SharedModel supported_model(std::string_view contents, onnx::ModelFiles& files) {
  const auto model = std::make_shared<const onnx::ModelProto>(onnx::read_model(contents, files));
  onnx::require_supported(*model);
  return model;
}

SharedBytes read_pipe(const std::string& path) {
  std::ifstream pipe(path, std::ios::binary);
  const auto contents = std::make_shared<const std::string>(std::istreambuf_iterator<char>(pipe),
                                                            std::istreambuf_iterator<char>());
  return share(std::as_bytes(std::span(*contents)), contents);
}

Example to_example(const TensorRef& tensor) {
  return {tensor.dtype, {tensor.shape.begin(), tensor.shape.end()}, [tensor] {
            return dense_bytes(tensor);
          }};
}

}  // namespace

frit_graph_t new_loaded_graph(LoadedGraph loaded) {
  frit_graph_t handle = new_graph(std::move(loaded.graph));
  handle->files = std::move(loaded.files);
  handle->origin = std::move(loaded.source);
  handle->imported_extent = extent_of(handle->graph);
  return handle;
}

LoadedGraph load_graph(const std::string& path, const SizeChoices& choices) {
  std::error_code ignored;
  const bool is_pipe = std::filesystem::is_fifo(path, ignored);
  const SharedBytes file = is_pipe ? read_pipe(path) : onnx::map_file(path);
  const std::string_view contents = as_text(*file);
  return about_file(path, [&]() -> LoadedGraph {
    if (!onnx::is_model_file(path, contents)) {
      return {text::parse(contents), {std::filesystem::absolute(path)}};
    }
    const auto kept = std::make_shared<const KeptFile>(path, *file);
    onnx::ModelFiles files = files_of(path, /*is_mapped=*/!is_pipe);
    const SharedModel model = supported_model(contents, files);
    // The copy of `files` keeps the external data mapped, so that may be deleted too.
    const auto read = [kept, files] {
      onnx::ModelFiles own = files;
      return supported_model(as_text(*kept->read()), own);
    };
    return {onnx::import_variant(*model, {}, choices), model->files,
            std::make_shared<ModelSource>(*model, path, read)};
  });
}

std::shared_ptr<const GraphSource> source_of(const frit_onnx_model& model) {
  return std::make_shared<ModelSource>(*model.proto, model.path,
                                       [proto = model.proto] { return proto; });
}

std::vector<std::string> names_argument(const char* const* names, int count) {
  std::vector<std::string> given;
  for (const char* name : array_argument(names, count, "names")) {
    given.emplace_back(text_argument(name, "names"));
  }
  return given;
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_graph_load(frit_graph_t* graph, const char* path) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    result = new_loaded_graph(load_graph(std::string(text_argument(path, "path")), {}));
  });
}

frit_status_t frit_graph_get_source_file(frit_graph_t graph, int position, const char** path) {
  return guard([&] {
    const std::vector<std::string>& files = argument(graph, "graph").files;
    const bool exists = position >= 0 && position < std::ssize(files);
    argument(path, "path") = exists ? files[position].c_str() : nullptr;
  });
}

frit_status_t frit_onnx_model_load(frit_onnx_model_t* model, const char* path) {
  return guard([&] {
    frit_onnx_model_t& result = argument(model, "model");
    const SharedBytes file = onnx::map_file(text_argument(path, "path"));
    onnx::ModelFiles files = files_of(path, /*is_mapped=*/true);
    result = new frit_onnx_model{
        about_file(path, [&] { return supported_model(as_text(*file), files); }), path};
  });
}

frit_status_t frit_onnx_model_parse(frit_onnx_model_t* model, const void* data, size_t size) {
  return guard([&] {
    frit_onnx_model_t& result = argument(model, "model");
    const auto bytes =
        array_argument(static_cast<const char*>(data), static_cast<int64_t>(size), "data");
    onnx::ModelFiles files = files_of("", /*is_mapped=*/false);
    result = new frit_onnx_model{supported_model({bytes.data(), bytes.size()}, files)};
  });
}

frit_status_t frit_onnx_model_with_inputs(frit_onnx_model_t* opened, frit_onnx_model_t model,
                                          int name_count, const char* const* names) {
  return guard([&] {
    frit_onnx_model_t& result = argument(opened, "opened");
    const frit_onnx_model& given = argument(model, "model");
    onnx::ModelProto proto = onnx::with_inputs(*given.proto, names_argument(names, name_count));
    result = new frit_onnx_model{std::make_shared<onnx::ModelProto>(std::move(proto)), given.path};
  });
}

frit_status_t frit_onnx_model_destroy(frit_onnx_model_t model) {
  delete model;
  return frit_success;
}

frit_status_t frit_onnx_model_get_input_count(frit_onnx_model_t model, int* count) {
  return guard([&] {
    argument(count, "count") =
        static_cast<int>(argument(model, "model").proto->graph.inputs.size());
  });
}

frit_status_t frit_onnx_model_get_input_name(frit_onnx_model_t model, int position,
                                             const char** name) {
  return guard([&] {
    const auto& inputs = argument(model, "model").proto->graph.inputs;
    require(position >= 0 && position < std::ssize(inputs), Status::InvalidArguments,
            "the model has no input {}", position);
    argument(name, "name") = inputs[position].name.c_str();
  });
}

frit_status_t frit_graph_import_onnx(frit_graph_t* graph, frit_onnx_model_t model,
                                     int example_count, const frit_tensor_t* examples) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    const frit_onnx_model& source = argument(model, "model");
    const TensorRefs tensors = tensors_argument(examples, example_count, "examples");
    std::vector<Example> given;
    for (const TensorRef& tensor : std::span<const TensorRef>(tensors)) {
      given.push_back(to_example(tensor));
    }
    result = new_loaded_graph(
        {about_file(source.path, [&] { return onnx::import_model(*source.proto, given); }),
         source.proto->files, given.empty() ? source_of(source) : nullptr});
  });
}
