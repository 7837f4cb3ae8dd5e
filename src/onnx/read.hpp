// Reads ONNX files. What is wrong with one is an `Error` that names the cause.
#pragma once

#include <filesystem>
#include <string_view>

#include "onnx/files.hpp"
#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// Whether a file is meant to be an ONNX model, by its name or its first byte.
[[nodiscard]] bool is_model_file(const std::filesystem::path& path, std::string_view contents);

/// The result does not refer to `contents`.
[[nodiscard]] ModelProto read_model(std::string_view contents, ModelFiles& files);
/// A `TensorProto` by itself, as in the .pb files of ONNX's test data.
[[nodiscard]] TensorProto read_tensor_file(std::string_view contents);

}  // namespace frit::impl::onnx
