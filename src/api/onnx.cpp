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
#include "device/cpu/cpu_device.hpp"
#include "onnx/files.hpp"
#include "onnx/import.hpp"
#include "onnx/read.hpp"
#include "onnx/table.hpp"
#include "support/file_kinds.hpp"
#include "support/os/kept_file.hpp"
#include "text/parse.hpp"

namespace frit::impl::api {
namespace {

onnx::ModelFiles files_of(const std::string& path, bool is_mapped) {
  if (path.empty()) return {std::nullopt, is_mapped};
  return {std::filesystem::absolute(path), is_mapped};
}

SharedModel shared_model(std::string_view contents, onnx::ModelFiles& files) {
  return std::make_shared<const onnx::ModelProto>(onnx::read_model(contents, files));
}

SharedModel supported_model(std::string_view contents, onnx::ModelFiles& files) {
  const SharedModel model = shared_model(contents, files);
  onnx::require_supported(*model);
  return model;
}

SharedBytes read_pipe(const std::string& path) {
  std::ifstream pipe(path, std::ios::binary);
  const auto contents = std::make_shared<const std::string>(std::istreambuf_iterator<char>(pipe),
                                                            std::istreambuf_iterator<char>());
  return share(std::as_bytes(std::span(*contents)), contents);
}

/// Each owner releases its file. If memory runs out, all the files are released.
std::vector<std::shared_ptr<const void>> owners_of(std::span<const frit_onnx_file_t> files) {
  const auto release = [](const frit_onnx_file_t& file) {
    if (file.release != nullptr) file.release(file.data);
  };
  std::vector<std::shared_ptr<const void>> owners;
  auto next = files.begin();
  try {
    owners.reserve(files.size());
    while (next != files.end()) {
      owners.emplace_back(nullptr, [release, file = *next++](const void*) { release(file); });
    }
  } catch (...) {
    std::for_each(next, files.end(), release);
    throw;
  }
  return owners;
}

Example to_example(const TensorRef& tensor) {
  return {tensor.dtype, {tensor.shape.begin(), tensor.shape.end()}, [tensor] {
            return dense_bytes(tensor);
          }};
}

/// `path` is empty for contents that are from no file.
LoadedGraph read_graph(ByteSpan bytes, const std::string& path, bool is_mapped,
                       const GraphChoices& choices) {
  const std::string_view contents = as_text(bytes);
  if (!onnx::is_model_file(path, contents)) {
    if (const auto advice = describe_other_file(contents))
      fail(Status::InvalidGraph, "it is {}", *advice);
    return {text::parse(contents), files_of(path, is_mapped).paths()};
  }
  const auto kept = std::make_shared<const KeptFile>(path, bytes);
  onnx::ModelFiles files = files_of(path, is_mapped);
  const SharedModel model = shared_model(contents, files);
  onnx::require_supported(onnx::with_outputs(*model, choices.outputs));
  // The copy of `files` keeps the external data mapped, so that may be deleted too.
  const auto read = [kept, files] {
    onnx::ModelFiles own = files;
    return shared_model(as_text(*kept->read()), own);
  };
  return {onnx::import_variant(*model, {}, choices), model->files,
          std::make_shared<ModelSource>(*model, path, read), model->metadata};
}

}  // namespace

frit_graph_t new_loaded_graph(LoadedGraph loaded) {
  frit_graph_t handle = new_graph(std::move(loaded.graph));
  handle->files = std::move(loaded.files);
  handle->metadata = std::move(loaded.metadata);
  handle->origin = std::move(loaded.source);
  handle->imported_extent = extent_of(handle->graph);
  return handle;
}

LoadedGraph load_graph(const std::string& path, const GraphChoices& choices) {
  std::error_code ignored;
  const bool is_pipe = std::filesystem::is_fifo(path, ignored);
  const SharedBytes file = is_pipe ? read_pipe(path) : onnx::map_file(path);
  return about_file(path, [&] { return read_graph(*file, path, /*is_mapped=*/!is_pipe, choices); });
}

LoadedGraph load_graph(ByteSpan contents, const GraphChoices& choices) {
  return read_graph(contents, "", /*is_mapped=*/false, choices);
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

frit_status_t frit_graph_load_memory(frit_graph_t* graph, const void* data, size_t size) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    result = new_loaded_graph(load_graph(bytes_argument(data, size), {}));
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
  return frit_onnx_model_parse_with_files(model, data, size, 0, nullptr);
}

frit_status_t frit_onnx_model_parse_with_files(frit_onnx_model_t* model, const void* data,
                                               size_t size, int file_count,
                                               const frit_onnx_file_t* files) {
  return guard([&] {
    const auto given = array_argument(files, file_count, "files");
    const std::vector<std::shared_ptr<const void>> owners = owners_of(given);
    frit_onnx_model_t& result = argument(model, "model");
    std::map<std::string, SharedBytes> stored;
    for (const frit_onnx_file_t& file : given) {
      const std::string_view location = text_argument(file.location, "files.location");
      const SharedBytes contents =
          share(bytes_argument(file.data, file.size), owners[stored.size()]);
      require(stored.emplace(location, contents).second, Status::InvalidArguments,
              "the file '{}' is given twice", location);
    }
    onnx::ModelFiles external(std::move(stored));
    result = new frit_onnx_model{supported_model(as_text(bytes_argument(data, size)), external)};
  });
}

frit_status_t frit_onnx_model_get_metadata(frit_onnx_model_t model, int position,
                                           frit_metadata_t* entry) {
  return guard([&] {
    argument(entry, "entry") = metadata_at(argument(model, "model").proto->metadata, position);
  });
}

frit_status_t frit_onnx_is_op_supported(const char* op, int* answer) {
  return guard([&] {
    const std::string_view name = text_argument(op, "op");
    argument(answer, "answer") =
        onnx::find_row(name) != nullptr || find_user_op(name) != nullptr ? 1 : 0;
  });
}

frit_status_t frit_onnx_parse_tensor(frit_tensor_t* tensor, const void* data, size_t size,
                                     char** name) {
  return guard([&] {
    frit_tensor_t& result = argument(tensor, "tensor");
    const onnx::TensorProto read = onnx::read_tensor_file(as_text(bytes_argument(data, size)));
    const auto shape = shape_argument(read.shape.data(), static_cast<int>(read.shape.size()));
    auto made = std::make_unique<frit_tensor>(
        Tensor(cpu_device(), onnx::element_type(read.type), shape, row_major_strides(shape)));
    std::ranges::copy(*read.data, static_cast<std::byte*>(made->tensor.ref().data));
    if (name != nullptr) *name = new_text(read.name);
    result = made.release();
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
         source.proto->files, given.empty() ? source_of(source) : nullptr, source.proto->metadata});
  });
}
