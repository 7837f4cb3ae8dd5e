// onnxruntime's C++ API, and the edge between its statuses and our exceptions.
#pragma once

#define ORT_API_MANUAL_INIT  // The library links no onnxruntime: its host hands it the API.
#include <onnxruntime_cxx_api.h>

#include <exception>
#include <string>
#include <vector>

#include "frit/frit.hpp"

namespace frit::provider {

using Nodes = std::vector<Ort::ConstNode>;
using Values = std::vector<Ort::ConstValueInfo>;

inline constexpr const char* kProviderName = "FritExecutionProvider";

/// The body of every function that onnxruntime calls and that can fail.
template <class Body>
OrtStatus* guard(const Body& body) noexcept {
  const auto create_status = Ort::GetApi().CreateStatus;
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception& failure) {
    return create_status(failure.GetOrtErrorCode(), failure.what());
  } catch (const error& failure) {
    const bool is_callers =
        failure.status == frit_invalid_arguments || failure.status == frit_invalid_shape;
    return create_status(is_callers ? ORT_INVALID_ARGUMENT : ORT_EP_FAIL, failure.what());
  } catch (const std::exception& failure) {
    return create_status(ORT_EP_FAIL, failure.what());
  }
}

/// Whether an import has failed only for lack of the inputs of a run, such as for their ranks.
[[nodiscard]] inline bool needs_examples(const error& failure) {
  return failure.status == frit_invalid_arguments;
}

/// As Frit names it: "Conv", or "com.microsoft.Gelu".
[[nodiscard]] inline std::string op_of(const Ort::ConstNode& node) {
  const std::string domain = node.GetDomain();
  return (domain.empty() || domain == "ai.onnx" ? "" : domain + ".") + node.GetOperatorType();
}

/// The inputs that are not left out, and what its subgraphs take from around them.
[[nodiscard]] inline Values values_read_by(const Ort::ConstNode& node) {
  Values values = node.GetInputs();
  for (const Ort::ConstValueInfo& value : node.GetImplicitInputs()) values.push_back(value);
  std::erase_if(values, [](const Ort::ConstValueInfo& value) { return value == nullptr; });
  return values;
}

/// The outputs that are not left out.
[[nodiscard]] inline Values values_written_by(const Ort::ConstNode& node) {
  Values values = node.GetOutputs();
  std::erase_if(values, [](const Ort::ConstValueInfo& value) { return value == nullptr; });
  return values;
}

/// For messages. A node without a name goes by that of its first output.
[[nodiscard]] inline std::string name_of(const Ort::ConstNode& node) {
  const Values outputs = values_written_by(node);
  return node.GetName().empty() && !outputs.empty() ? outputs.front().GetName() : node.GetName();
}

/// Null unless the value is known to be a tensor.
[[nodiscard]] inline Ort::ConstTensorTypeAndShapeInfo tensor_info(
    const Ort::ConstValueInfo& value) {
  const OrtTypeInfo* type = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &type));
  if (!status.IsOK() || type == nullptr ||
      Ort::ConstTypeInfo(type).GetONNXType() != ONNX_TYPE_TENSOR)
    return {};
  return Ort::ConstTypeInfo(type).GetTensorTypeAndShapeInfo();
}

/// onnxruntime's numbers of types are ONNX's. A type that Frit lacks is an `error`.
[[nodiscard]] inline frit_dtype_t to_frit(ONNXTensorElementDataType type) {
  return detail::query<frit_dtype_t>(frit_dtype_from_onnx, static_cast<int>(type));
}

}  // namespace frit::provider
