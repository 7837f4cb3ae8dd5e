// What the import needs of an ONNX file, under the names of ONNX's messages.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "scalar/dtype.hpp"
#include "support/metadata.hpp"
#include "support/shared_bytes.hpp"

namespace frit::impl::onnx {

struct TensorProto {
  std::string name;
  int64_t type = 0;  ///< ONNX's number.
  std::vector<int64_t> shape;
  SharedBytes data;  ///< Row-major. Null if Frit lacks the type.
};

struct GraphProto;

/// In a function's body: the value of the caller's attribute `name`.
struct AttributeReference {
  std::string name;
};

/// The first alternative stands for the kinds that no supported op has.
using AttributeProto =
    std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>,
                 std::vector<double>, std::vector<std::string>, TensorProto,
                 std::shared_ptr<const GraphProto>, AttributeReference>;
using AttributeProtos = std::map<std::string, AttributeProto, std::less<>>;

struct NodeProto {
  std::string name;  ///< That of its first output, if the file gives none.
  /// As in "Add" or "com.example.Block:overload". ONNX's own domain is left out.
  std::string op;
  std::vector<std::string> inputs;  ///< An empty name stands for one that is left out.
  std::vector<std::string> outputs;
  AttributeProtos attributes;
};

/// A size, or the name of one. An empty name is a size of its own.
using DimensionProto = std::variant<int64_t, std::string>;

struct ValueInfoProto {
  std::string name;
  std::optional<int64_t> type;  ///< ONNX's number, if it is a tensor.
  std::optional<std::vector<DimensionProto>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;  ///< Each comes after those whose results it uses.
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;  ///< Without those that have an initializer.
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> optional_inputs;  ///< Those that have an initializer.
};

struct FunctionProto {
  GraphProto body;
  AttributeProtos defaults;
  std::optional<int64_t> opset;
};

struct ModelProto {
  GraphProto graph;
  int64_t opset = 0;                                            ///< Of ONNX's own domain.
  std::map<std::string, FunctionProto, std::less<>> functions;  ///< By `NodeProto::op`.
  std::vector<std::string> files;  ///< That it was read from, with its external data.
  Metadata metadata;
};

/// Frit's type for ONNX's number, if it has one.
[[nodiscard]] std::optional<DType> find_element_type(int64_t number);
/// The same, but one that Frit lacks is an `Error` that names it.
[[nodiscard]] DType element_type(int64_t number);

}  // namespace frit::impl::onnx
