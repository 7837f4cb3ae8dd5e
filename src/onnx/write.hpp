// Writes a model back as an ONNX file, for `read_model` to read again.
#pragma once

#include <functional>
#include <string>

#include "onnx/model.hpp"

namespace frit::impl::onnx {

/// Keeps the elements of a tensor apart from the model, and gives the location to find them by.
using StoreElements = std::function<std::string(const SharedBytes&)>;

/// The result has only what the import looks at. An op's domain and overload are a part of its
/// name.
[[nodiscard]] std::string write_model(const ModelProto& model, const StoreElements& store);

}  // namespace frit::impl::onnx
