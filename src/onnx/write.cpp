// The field numbers are those of onnx.proto.
#include "onnx/write.hpp"

#include <protozero/pbf_writer.hpp>

#include "support/overloaded.hpp"

namespace frit::impl::onnx {
namespace {

/// Each method gives one message. An empty one means something too, and protozero's own nesting
/// would leave it out.
class ModelWriter {
 public:
  explicit ModelWriter(const StoreElements& store) : store_(store) {}

  [[nodiscard]] std::string write(const ModelProto& model) const {
    constexpr int64_t kIrVersion = 10;
    return message([&](Out& out) {
      out.add_int64(1, kIrVersion);
      out.add_message(7, write(model.graph));
      out.add_message(8, opset(model.opset));
      for (const auto& [name, function] : model.functions) {
        out.add_message(25, write(name, function));
      }
    });
  }

 private:
  using Out = protozero::pbf_writer;

  static std::string message(const std::function<void(Out&)>& fill) {
    std::string bytes;
    Out out(bytes);
    fill(out);
    return bytes;
  }

  static std::string opset(int64_t version) {
    return message([&](Out& out) { out.add_int64(2, version); });
  }

  static std::string write(const DimensionProto& dimension) {
    return message([&](Out& out) {
      std::visit(Overloaded{[&](int64_t size) { out.add_int64(1, size); },
                            [&](const std::string& name) { out.add_string(2, name); }},
                 dimension);
    });
  }

  static std::string write(const ValueInfoProto& value) {
    const auto shape = [&](Out& out) {
      for (const DimensionProto& dimension : *value.shape) out.add_message(1, write(dimension));
    };
    const auto tensor_type = [&](Out& out) {
      out.add_int64(1, *value.type);
      if (value.shape) out.add_message(2, message(shape));
    };
    const auto type = [&](Out& out) { out.add_message(1, message(tensor_type)); };
    return message([&](Out& out) {
      out.add_string(1, value.name);
      if (value.type) out.add_message(2, message(type));
    });
  }

  [[nodiscard]] std::string write(const TensorProto& tensor) const {
    constexpr size_t kMostInline = 128;  // Storing fewer bytes would take more room.
    const auto location = [&](Out& out) {
      out.add_string(1, "location");
      out.add_string(2, store_(tensor.data));
    };
    return message([&](Out& out) {
      for (const int64_t size : tensor.shape) out.add_int64(1, size);
      out.add_int64(2, tensor.type);
      out.add_string(8, tensor.name);
      if (tensor.data == nullptr) return;
      if (tensor.data->size() <= kMostInline) {
        return out.add_bytes(9, std::string(as_text(*tensor.data)));
      }
      out.add_message(13, message(location));
      out.add_int64(14, 1);
    });
  }

  /// A list also states its kind, since it may be empty.
  [[nodiscard]] std::string write(const std::string& name, const AttributeProto& value) const {
    return message([&](Out& out) {
      out.add_string(1, name);
      std::visit(Overloaded{
                     [](std::monostate) {},
                     [&](double number) { out.add_float(2, static_cast<float>(number)); },
                     [&](int64_t number) { out.add_int64(3, number); },
                     [&](const std::string& text) { out.add_bytes(4, text); },
                     [&](const TensorProto& tensor) { out.add_message(5, write(tensor)); },
                     [&](const std::shared_ptr<const GraphProto>& body) {
                       out.add_message(6, write(*body));
                     },
                     [&](const std::vector<double>& list) {
                       for (const double each : list) out.add_float(7, static_cast<float>(each));
                       out.add_int64(20, 6);
                     },
                     [&](const std::vector<int64_t>& list) {
                       for (const int64_t each : list) out.add_int64(8, each);
                       out.add_int64(20, 7);
                     },
                     [&](const std::vector<std::string>& list) {
                       for (const std::string& each : list) out.add_bytes(9, each);
                       out.add_int64(20, 8);
                     },
                     [&](const AttributeReference& other) { out.add_string(21, other.name); },
                 },
                 value);
    });
  }

  [[nodiscard]] std::string write(const NodeProto& node) const {
    return message([&](Out& out) {
      for (const std::string& input : node.inputs) out.add_string(1, input);
      for (const std::string& output : node.outputs) out.add_string(2, output);
      out.add_string(3, node.name);
      out.add_string(4, node.op);
      for (const auto& [name, value] : node.attributes) out.add_message(5, write(name, value));
    });
  }

  [[nodiscard]] std::string write(const GraphProto& graph) const {
    return message([&](Out& out) {
      for (const NodeProto& node : graph.nodes) out.add_message(1, write(node));
      for (const TensorProto& tensor : graph.initializers) out.add_message(5, write(tensor));
      for (const ValueInfoProto& input : graph.inputs) out.add_message(11, write(input));
      for (const ValueInfoProto& input : graph.optional_inputs) out.add_message(11, write(input));
      for (const ValueInfoProto& output : graph.outputs) out.add_message(12, write(output));
    });
  }

  [[nodiscard]] std::string write(const std::string& name, const FunctionProto& function) const {
    return message([&](Out& out) {
      out.add_string(1, name);
      for (const ValueInfoProto& input : function.body.inputs) out.add_string(4, input.name);
      for (const ValueInfoProto& output : function.body.outputs) out.add_string(5, output.name);
      for (const NodeProto& node : function.body.nodes) out.add_message(7, write(node));
      if (function.opset) out.add_message(9, opset(*function.opset));
      for (const auto& [key, value] : function.defaults) out.add_message(11, write(key, value));
    });
  }

  const StoreElements& store_;
};

}  // namespace

std::string write_model(const ModelProto& model, const StoreElements& store) {
  return ModelWriter(store).write(model);
}

}  // namespace frit::impl::onnx
