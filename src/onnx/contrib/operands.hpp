// What onnxruntime's ops share in reading their operands and attributes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "onnx/layouts.hpp"
#include "onnx/use.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {

/// An attribute that counts heads, groups or elements.
[[nodiscard]] inline int64_t positive_count(Use& use, std::string_view name) {
  constexpr int64_t kMost = INT32_MAX;
  const int64_t count = use.integer(name);
  require(count > 0 && count <= kMost, Status::InvalidGraphOp,
          "attribute '{}' is {}, and must be from 1 to {}", name, count, kMost);
  return count;
}

inline void refuse_input(const Use& use, size_t position, std::string_view name) {
  require(!use.optional(position), Status::Unimplemented, "input '{}' is not supported", name);
}

/// Tools write these attributes even where they are 0, which is accepted.
inline void refuse_flags(Use& use, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    require(!use.flag(name), Status::Unimplemented, "attribute '{}' is only supported as 0", name);
  }
}

/// `wide` plus `addend`, if there is one, which is broadcast to it and takes its type.
[[nodiscard]] inline Value plus(Value wide, std::optional<Value> addend) {
  return addend ? wide + broadcast(cast(widen(*addend), wide.dtype()), wide.shape()) : wide;
}

/// `op` of an image whose channels may come last. `op` takes and gives them as axis 1.
template <class Function>
[[nodiscard]] Value on_channels_first(Value image, bool are_last, Function op) {
  return are_last ? move_axis(op(move_axis(image, -1, 1)), 1, -1) : op(image);
}

/// The standard op `op` of the node's own operands and attributes.
[[nodiscard]] inline Values build_as_standard(Use& use, std::string_view op, size_t input_count) {
  std::vector<std::optional<Value>> operands;
  for (size_t position = 0; position < input_count; ++position) {
    operands.push_back(use.optional(position));
  }
  return use.build_as(op, operands);
}

}  // namespace frit::impl::onnx
