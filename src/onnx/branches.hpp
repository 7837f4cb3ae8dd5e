#pragma once

#include "onnx/use.hpp"

namespace frit::impl::onnx {

/// The outputs of an `If`. A condition that is a constant leaves no trace in the graph.
[[nodiscard]] Data import_if(Use& use);

}  // namespace frit::impl::onnx
