#pragma once

#include <string_view>

#include "onnx/files.hpp"
#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// Reads a `TensorProto` message. Data inside it is copied, and external data is mapped.
[[nodiscard]] TensorProto read_tensor(std::string_view message, ModelFiles& files);

}  // namespace frit::impl::onnx
