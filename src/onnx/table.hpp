// The table of the ONNX ops that Frit imports. The one in docs/onnx.md is made from it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "onnx/use.hpp"

namespace frit::impl::onnx {

inline constexpr int64_t kNewestOpset = 29;

struct OpRow {
  static constexpr size_t kAnyNumber = -1;

  std::string_view name;
  size_t most_inputs = 0;
  /// Gives at least the outputs that the node names. Most ops give only tensors.
  std::variant<Values (*)(Use&), Data (*)(Use&)> build;
  std::string_view limit;  ///< What of the op is refused, for the manual.

  [[nodiscard]] Data apply(Use& use) const;
};

using OpRows = std::vector<OpRow>;

// Each family has a file of its name.
[[nodiscard]] OpRows elementwise_ops();
[[nodiscard]] OpRows conversion_ops();
[[nodiscard]] OpRows creation_ops();
[[nodiscard]] OpRows shape_ops();
[[nodiscard]] OpRows indexing_ops();
[[nodiscard]] OpRows selection_ops();
[[nodiscard]] OpRows reduction_ops();
[[nodiscard]] OpRows normalization_ops();
[[nodiscard]] OpRows contraction_ops();
[[nodiscard]] OpRows attention_ops();
[[nodiscard]] OpRows recurrent_ops();
[[nodiscard]] OpRows window_ops();
[[nodiscard]] OpRows resizing_ops();
[[nodiscard]] OpRows sampling_ops();
[[nodiscard]] OpRows signal_ops();
[[nodiscard]] OpRows random_ops();
[[nodiscard]] OpRows loss_ops();
[[nodiscard]] OpRows control_ops();
[[nodiscard]] OpRows sequence_ops();

// onnxruntime's own ops, in the folder `contrib`.
[[nodiscard]] OpRows contrib_fused_ops();
[[nodiscard]] OpRows contrib_normalization_ops();
[[nodiscard]] OpRows contrib_attention_ops();
[[nodiscard]] OpRows contrib_decoder_ops();
[[nodiscard]] OpRows contrib_quantized_ops();
[[nodiscard]] OpRows contrib_packed_weight_ops();
[[nodiscard]] OpRows contrib_recurrent_ops();  // Beside the LSTM that it varies.

[[nodiscard]] const OpRow* find_row(std::string_view name);
/// The families with their ops, and then the ops with their limits, as Markdown.
[[nodiscard]] std::string describe_ops();

}  // namespace frit::impl::onnx
