// Nodes whose op a user has registered.
#pragma once

#include <string>

#include "onnx/datum.hpp"
#include "onnx/model.hpp"

namespace frit::impl::onnx {

[[nodiscard]] Data import_user_op(Graph& graph, const std::string& name, Data operands,
                                  const AttributeProtos& attributes);

}  // namespace frit::impl::onnx
