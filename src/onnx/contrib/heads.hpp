// What onnxruntime's attention ops share.
#pragma once

#include <optional>

#include "onnx/use.hpp"

namespace frit::impl::onnx {

/// Each is [batch, heads, length, size].
struct Heads {
  Value query;
  Value key;
  Value value;
};

/// Nothing for the usual scale, which is also what 0 stands for.
[[nodiscard]] inline std::optional<double> score_scale(Use& use) {
  const double scale = use.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

}  // namespace frit::impl::onnx
