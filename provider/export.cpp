// The field numbers are those of onnx.proto.
#include "export.hpp"

#include <protozero/pbf_writer.hpp>

#include <functional>
#include <map>
#include <set>

namespace frit::provider {
namespace {

using Out = protozero::pbf_writer;

/// An empty message means something too, and protozero's own nesting would leave it out.
std::string message(const std::function<void(Out&)>& fill) {
  std::string bytes;
  Out out(bytes);
  fill(out);
  return bytes;
}

template <class T>
T attribute_value(const Ort::ConstOpAttr& attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <class T>
std::vector<T> attribute_list(const Ort::ConstOpAttr& attribute) {
  std::vector<T> list;
  Ort::ThrowOnError(attribute.GetValueArray(list));
  return list;
}

std::string write_shape(const Ort::ConstTensorTypeAndShapeInfo& info) {
  const std::vector<int64_t> sizes = info.GetShape();
  const std::vector<const char*> names = info.GetSymbolicDimensions();
  return message([&](Out& shape) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      shape.add_message(1, message([&](Out& out) {
                          sizes[axis] >= 0 ? out.add_int64(1, sizes[axis])
                                           : out.add_string(2, names[axis]);
                        }));
    }
  });
}

std::string write_value_info(const Ort::ConstValueInfo& value, bool with_shape) {
  const Ort::ConstTensorTypeAndShapeInfo info = tensor_info(value);
  const auto tensor_type = [&](Out& out) {
    out.add_int64(1, info.GetElementType());
    if (with_shape && info.HasShape()) out.add_message(2, write_shape(info));
  };
  return message([&](Out& out) {
    out.add_string(1, value.GetName());
    if (info != nullptr)
      out.add_message(2, message([&](Out& type) { type.add_message(1, message(tensor_type)); }));
  });
}

class Exporter {
 public:
  Exporter(std::vector<std::string_view>& weights, bool writes_shapes)
      : weights_(weights), writes_shapes_(writes_shapes) {}

  std::string write_model(const Ort::ConstGraph& graph, const Subgraph& part) {
    constexpr int64_t kIrVersion = 10;
    std::set<std::string> given;
    for (const Ort::ConstValueInfo& input : part.inputs) given.insert(input.GetName());
    Values constants;
    for (const Ort::ConstNode& node : part.nodes) {
      for (const Ort::ConstValueInfo& value : values_read_by(node)) {
        if (value.IsConstantInitializer() && given.insert(value.GetName()).second)
          constants.push_back(value);
      }
    }
    return message([&](Out& out) {
      out.add_int64(1, kIrVersion);
      out.add_message(7, write_graph(part, constants, /*is_outermost=*/true));
      for (const Ort::OperatorSet& opset : graph.GetOperatorSets()) {
        out.add_message(8, message([&](Out& entry) {
                          entry.add_string(1, opset.domain);
                          entry.add_int64(2, opset.version);
                        }));
      }
    });
  }

 private:
  /// onnxruntime takes external files from memory only for the outermost graph.
  std::string write_graph(const Subgraph& part, const Values& initializers, bool is_outermost) {
    const bool has_shapes = writes_shapes_ || !is_outermost;
    return message([&](Out& out) {
      out.add_string(2, "graph");
      for (const Ort::ConstNode& node : part.nodes) out.add_message(1, write_node(node));
      for (const Ort::ConstValueInfo& initializer : initializers) {
        Ort::ConstValue elements;
        Ort::ThrowOnError(initializer.GetInitializer(elements));
        out.add_message(5, write_tensor(initializer.GetName(), elements, is_outermost));
      }
      for (const Ort::ConstValueInfo& input : part.inputs)
        out.add_message(11, write_value_info(input, has_shapes));
      for (const Ort::ConstValueInfo& output : part.outputs)
        out.add_message(12, write_value_info(output, has_shapes));
    });
  }

  std::string write_tensor(const std::string& name, const Ort::ConstValue& elements,
                           bool may_be_external) {
    constexpr size_t kMostInline = 1024;  // The inference of shapes reads only inline tensors.
    const Ort::TensorTypeAndShapeInfo info = elements.GetTensorTypeAndShapeInfo();
    std::ignore = to_frit(info.GetElementType());  // Strings have no plain bytes.
    const auto* data = static_cast<const char*>(elements.GetTensorRawData());
    const size_t size = elements.GetTensorSizeInBytes();
    return message([&](Out& out) {
      for (const int64_t each : info.GetShape()) out.add_int64(1, each);
      out.add_int64(2, info.GetElementType());
      out.add_string(8, name);
      if (!may_be_external || size <= kMostInline)
        return out.add_bytes(9, std::string(std::string_view(data, size)));
      const std::string location = std::to_string(weights_.size());
      weights_.emplace_back(data, size);
      out.add_message(13, message([&](Out& entry) {
                        entry.add_string(1, "location");
                        entry.add_string(2, location);
                      }));
      out.add_int64(14, 1);
    });
  }

  std::string write_node(const Ort::ConstNode& node) {
    const auto name_or_empty = [](const Ort::ConstValueInfo& value) {
      return value == nullptr ? "" : value.GetName();
    };
    return message([&](Out& out) {
      for (const Ort::ConstValueInfo& input : node.GetInputs())
        out.add_string(1, name_or_empty(input));
      for (const Ort::ConstValueInfo& output : node.GetOutputs())
        out.add_string(2, name_or_empty(output));
      out.add_string(3, node.GetName());
      out.add_string(4, node.GetOperatorType());
      out.add_string(7, node.GetDomain());
      for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
        if (attribute.GetType() != ORT_OP_ATTR_GRAPH)
          out.add_message(5, write_attribute(attribute));
      }
      for (const Ort::AttrNameSubgraph& body : node.GetSubgraphs()) {
        const Ort::ConstGraph graph = body.sub_graph;
        const Nodes nodes = graph.GetNodes();
        out.add_message(5, message([&](Out& attribute) {
                          attribute.add_string(1, body.attr_name);
                          attribute.add_int64(20, 5);
                          attribute.add_message(
                              6, write_graph({nodes, graph.GetInputs(), graph.GetOutputs()},
                                             graph.GetInitializers(), /*is_outermost=*/false));
                        }));
      }
    });
  }

  std::string write_attribute(const Ort::ConstOpAttr& attribute) {
    static const std::map<OrtOpAttrType, int64_t> kKinds{
        {ORT_OP_ATTR_FLOAT, 1},  {ORT_OP_ATTR_INT, 2},    {ORT_OP_ATTR_STRING, 3},
        {ORT_OP_ATTR_TENSOR, 4}, {ORT_OP_ATTR_FLOATS, 6}, {ORT_OP_ATTR_INTS, 7},
        {ORT_OP_ATTR_STRINGS, 8}};
    const OrtOpAttrType type = attribute.GetType();
    if (!kKinds.contains(type)) {
      throw error(frit_unimplemented,
                  "attribute '" + attribute.GetName() + "' is of an unknown kind");
    }
    return message([&](Out& out) {
      out.add_string(1, attribute.GetName());
      out.add_int64(20, kKinds.at(type));
      write_attribute_value(attribute, out);
    });
  }

  void write_attribute_value(const Ort::ConstOpAttr& attribute, Out& out) {
    Ort::Value elements;
    switch (attribute.GetType()) {
      case ORT_OP_ATTR_FLOAT: return out.add_float(2, attribute_value<float>(attribute));
      case ORT_OP_ATTR_INT: return out.add_int64(3, attribute_value<int64_t>(attribute));
      case ORT_OP_ATTR_STRING: return out.add_bytes(4, attribute_value<std::string>(attribute));
      case ORT_OP_ATTR_TENSOR:
        Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(elements));
        return out.add_message(5, write_tensor("", elements.GetConst(), /*may_be_external=*/false));
      case ORT_OP_ATTR_FLOATS:
        for (const float each : attribute_list<float>(attribute)) out.add_float(7, each);
        return;
      case ORT_OP_ATTR_INTS:
        for (const int64_t each : attribute_list<int64_t>(attribute)) out.add_int64(8, each);
        return;
      default:
        for (const std::string& each : attribute_list<std::string>(attribute))
          out.add_bytes(9, each);
    }
  }

  std::vector<std::string_view>& weights_;
  bool writes_shapes_;
};

}  // namespace

ExportedModel::ExportedModel(const Ort::ConstGraph& graph, const Subgraph& part)
    : bytes_(Exporter(weights_, /*writes_shapes=*/true).write_model(graph, part)) {
  std::vector<std::string_view> same_weights;
  bytes_without_shapes_ = Exporter(same_weights, /*writes_shapes=*/false).write_model(graph, part);
}

void ExportedModel::copy_weights() {
  for (std::string_view& weight : weights_) {
    weight = {copies_.emplace_back(weight.begin(), weight.end()).data(), weight.size()};
  }
}

std::vector<std::string> ExportedModel::locations() const {
  std::vector<std::string> names;
  while (names.size() < weights_.size()) names.push_back(std::to_string(names.size()));
  return names;
}

onnx_model ExportedModel::parse() const {
  const std::vector<std::string> names = locations();
  std::vector<frit_onnx_file_t> files;
  for (const std::string_view weight : weights_) {
    files.push_back({names[files.size()].c_str(), weight.data(), weight.size()});
  }
  return onnx_model::parse(bytes_, files);
}

Ort::Session ExportedModel::new_session(const Ort::Env& environment) const {
  std::vector<char*> starts;
  std::vector<size_t> sizes;
  for (const std::string_view weight : weights_) {
    starts.push_back(const_cast<char*>(weight.data()));
    sizes.push_back(weight.size());
  }
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);  // More would spin beside those of the session around it.
  if (!starts.empty()) options.AddExternalInitializersFromFilesInMemory(locations(), starts, sizes);
  return {environment, bytes_without_shapes_.data(), bytes_without_shapes_.size(), options};
}

}  // namespace frit::provider
