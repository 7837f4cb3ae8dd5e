// The field numbers are those of onnx.proto.
#include "onnx/read.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "onnx/fields.hpp"
#include "onnx/files.hpp"
#include "onnx/read_tensor.hpp"
#include "onnx/sort_nodes.hpp"
#include "support/file_kinds.hpp"

namespace frit::impl::onnx {
namespace {

constexpr int kMaxGraphNesting = 32;
constexpr char kVersionField = 0x08;  ///< The tag of `ir_version`, which writers put first.

bool is_own_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

std::string qualified(std::string_view domain, std::string_view name, std::string_view overload) {
  const std::string op =
      is_own_domain(domain) ? std::string(name) : fmt::format("{}.{}", domain, name);
  return overload.empty() ? op : fmt::format("{}:{}", op, overload);
}

/// The last field `number` of `message`, which is a message or a string.
std::optional<std::string_view> find_field(std::string_view message, uint32_t number) {
  std::optional<std::string_view> found;
  for (WireFields fields(message); fields.next();) {
    if (fields.number() == number) found = fields.bytes();
  }
  return found;
}

std::optional<int64_t> find_integer(std::string_view message, uint32_t number) {
  std::optional<int64_t> found;
  for (WireFields fields(message); fields.next();) {
    if (fields.number() == number) found = fields.integer();
  }
  return found;
}

void read_opset(std::string_view message, std::optional<int64_t>& own_version) {
  if (is_own_domain(find_field(message, 1).value_or(""))) own_version = find_integer(message, 2);
}

DimensionProto read_dimension(std::string_view message) {
  // Some exporters write -1 for a size that is not known.
  if (const auto size = find_integer(message, 1); size && *size >= 0) return *size;
  return std::string(find_field(message, 2).value_or(""));
}

ValueInfoProto read_value_info(std::string_view message) {
  ValueInfoProto value{.name = std::string(find_field(message, 1).value_or(""))};
  const auto tensor = find_field(find_field(message, 2).value_or(""), 1);
  if (!tensor) return value;
  value.type = find_integer(*tensor, 1).value_or(0);
  if (const auto shape = find_field(*tensor, 2)) {
    value.shape.emplace();
    for (WireFields fields(*shape); fields.next();) {
      if (fields.number() == 1) value.shape->push_back(read_dimension(fields.bytes()));
    }
  }
  return value;
}

/// What an attribute of ONNX's kind `number` is when its fields are left out.
AttributeProto empty_attribute(int64_t number) {
  switch (number) {
    case 1: return 0.0;
    case 2: return int64_t{0};
    case 3: return std::string();
    case 6: return std::vector<double>();
    case 7: return std::vector<int64_t>();
    case 8: return std::vector<std::string>();
    default: return {};
  }
}

template <class T>
std::vector<T>& list_in(AttributeProto& value) {
  if (!std::holds_alternative<std::vector<T>>(value)) value = std::vector<T>();
  return std::get<std::vector<T>>(value);
}

/// Takes the current field of a model, if that only describes the model.
void read_metadata(WireFields& fields, Metadata& metadata) {
  const auto note = [&](const char* key, const std::string& value) {
    if (!value.empty()) metadata.emplace(key, value);
  };
  switch (fields.number()) {
    case 2: return note("onnx.producer_name", fields.text());
    case 3: return note("onnx.producer_version", fields.text());
    case 4: return note("onnx.domain", fields.text());
    case 5: {
      const int64_t version = fields.integer();
      return note("onnx.model_version", version == 0 ? "" : std::to_string(version));
    }
    case 6: return note("onnx.doc_string", fields.text());
    case 14: {
      const std::string_view entry = fields.bytes();
      metadata[std::string(find_field(entry, 1).value_or(""))] = find_field(entry, 2).value_or("");
      return;
    }
    default: return;
  }
}

class ModelReader {
 public:
  explicit ModelReader(ModelFiles& files) : files_(files) {}

  ModelProto read(std::string_view message) {
    ModelProto model;
    std::optional<int64_t> opset;
    bool has_graph = false;
    bool has_opsets = false;
    for (WireFields fields(message); fields.next();) {
      if (fields.number() == 7) {
        model.graph = read_graph(fields.bytes(), 0);
        has_graph = true;
      } else if (fields.number() == 8) {
        read_opset(fields.bytes(), opset);
        has_opsets = true;
      } else if (fields.number() == 25) {
        read_function(fields.bytes(), model);
      } else {
        read_metadata(fields, model.metadata);
      }
    }
    require(has_graph && has_opsets, Status::InvalidGraph,
            "it is cut off, or no ONNX model: it has no {}", has_graph ? "opset" : "graph");
    model.opset = opset.value_or(0);
    model.files = files_.paths();
    return model;
  }

 private:
  GraphProto read_graph(std::string_view message, int depth) {
    require(depth <= kMaxGraphNesting, Status::InvalidGraph, "its graphs nest more than {} deep",
            kMaxGraphNesting);
    GraphProto graph;
    for (WireFields fields(message); fields.next();) {
      switch (fields.number()) {
        case 1: graph.nodes.push_back(read_node(fields.bytes(), depth)); break;
        case 5: graph.initializers.push_back(read_tensor(fields.bytes(), files_)); break;
        case 11: graph.inputs.push_back(read_value_info(fields.bytes())); break;
        case 12: graph.outputs.push_back(read_value_info(fields.bytes())); break;
        case 15: fail(Status::Unimplemented, "sparse initializers are not supported");
        default: break;
      }
    }
    std::set<std::string_view> initialized;
    for (const TensorProto& tensor : graph.initializers) initialized.insert(tensor.name);
    for (ValueInfoProto& input : std::exchange(graph.inputs, {})) {
      auto& list = initialized.contains(input.name) ? graph.optional_inputs : graph.inputs;
      list.push_back(std::move(input));
    }
    sort_nodes(graph);
    return graph;
  }

  NodeProto read_node(std::string_view message, int depth) {
    NodeProto node;
    std::string_view type;
    std::string_view domain;
    std::string_view overload;
    for (WireFields fields(message); fields.next();) {
      switch (fields.number()) {
        case 1: node.inputs.push_back(fields.text()); break;
        case 2: node.outputs.push_back(fields.text()); break;
        case 3: node.name = fields.text(); break;
        case 4: type = fields.bytes(); break;
        case 5: read_attribute(fields.bytes(), depth, node.attributes); break;
        case 7: domain = fields.bytes(); break;
        case 8: overload = fields.bytes(); break;
        default: break;
      }
    }
    node.op = qualified(domain, type, overload);
    for (const std::string& output : node.outputs) {
      if (node.name.empty()) node.name = output;
    }
    return node;
  }

  void read_attribute(std::string_view message, int depth, AttributeProtos& attributes) {
    std::string name;
    std::string reference;
    int64_t kind = 0;
    AttributeProto value;
    for (WireFields fields(message); fields.next();) {
      switch (fields.number()) {
        case 1: name = fields.text(); break;
        case 2: value = double{fields.real()}; break;
        case 3: value = fields.integer(); break;
        case 4: value = fields.text(); break;
        case 5: value = read_tensor(fields.bytes(), files_); break;
        case 6: value = std::make_shared<GraphProto>(read_graph(fields.bytes(), depth + 1)); break;
        case 7: fields.append_floats(list_in<double>(value)); break;
        case 8: fields.append_integers(list_in<int64_t>(value)); break;
        case 9: list_in<std::string>(value).push_back(fields.text()); break;
        case 20: kind = fields.integer(); break;
        case 21: reference = fields.text(); break;
        default: break;
      }
    }
    if (std::holds_alternative<std::monostate>(value)) value = empty_attribute(kind);
    if (!reference.empty()) value = AttributeReference{reference};
    attributes.insert_or_assign(name, std::move(value));
  }

  void read_function(std::string_view message, ModelProto& model) {
    FunctionProto function;
    std::string_view name;
    std::string_view domain;
    std::string_view overload;
    for (WireFields fields(message); fields.next();) {
      switch (fields.number()) {
        case 1: name = fields.bytes(); break;
        case 4: function.body.inputs.push_back({.name = fields.text()}); break;
        case 5: function.body.outputs.push_back({.name = fields.text()}); break;
        case 7: function.body.nodes.push_back(read_node(fields.bytes(), 0)); break;
        case 9: read_opset(fields.bytes(), function.opset); break;
        case 10: domain = fields.bytes(); break;
        case 11: read_attribute(fields.bytes(), 0, function.defaults); break;
        case 13: overload = fields.bytes(); break;
        default: break;
      }
    }
    sort_nodes(function.body);
    model.functions.insert_or_assign(qualified(domain, name, overload), std::move(function));
  }

  ModelFiles& files_;
};

bool is_text(std::string_view contents) {
  constexpr size_t kSampledBytes = 64;
  const auto is_letter = [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); };
  return std::ranges::all_of(contents.substr(0, kSampledBytes), is_letter);
}

/// Gives `read()`, and turns the failures of the protobuf library into ours.
template <class Read>
auto reading(std::string_view contents, std::string_view kind, const Read& read) {
  try {
    return read();
  } catch (const protozero::end_of_buffer_exception&) {
    fail(Status::InvalidGraph, "it is {}: a field reaches past the end of its {} bytes",
         contents.starts_with(kVersionField) ? "cut off or damaged" : fmt::format("no {}", kind),
         contents.size());
  } catch (const protozero::exception& problem) {
    fail(Status::InvalidGraph, "it is damaged, or no {}: {}", kind, problem.what());
  }
}

}  // namespace

bool is_model_file(const std::filesystem::path& path, std::string_view contents) {
  return path.extension() == ".onnx" || contents.starts_with(kVersionField);
}

ModelProto read_model(std::string_view contents, ModelFiles& files) {
  require(!contents.empty(), Status::InvalidGraph, "it is no ONNX model: it is empty");
  if (const auto advice = describe_other_file(contents)) {
    fail(Status::InvalidGraph, "it is no ONNX model: it is {}", *advice);
  }
  require(!is_text(contents), Status::InvalidGraph, "it is no ONNX model: it is text");
  return reading(contents, "ONNX model", [&] { return ModelReader(files).read(contents); });
}

TensorProto read_tensor_file(std::string_view contents) {
  ModelFiles files(std::nullopt, /*is_mapped=*/false);
  TensorProto tensor =
      reading(contents, "ONNX tensor", [&] { return read_tensor(contents, files); });
  require(tensor.type != 0, Status::InvalidGraph, "it is no ONNX tensor: it has no element type");
  return tensor;
}

}  // namespace frit::impl::onnx
