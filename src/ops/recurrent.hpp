// Recurrent layers, each in one direction. The input is [steps, batch, size], and each state is
// [batch, hidden]. The gates lie one after another in the weights, in ONNX's order.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/value.hpp"

namespace frit::impl::ops {

inline constexpr int64_t kLstmGates = 4;  ///< Input, output, forget, candidate.
inline constexpr int64_t kGruGates = 3;   ///< Update, reset, candidate.

/// A linear layer from the last axis of a value to that of all the gates.
struct Projection {
  Expr size;  ///< Of all the gates together.
  /// Only a part of the result, in the type that the layer computes in. `part.axis` is -1.
  std::function<Value(Value x, const Slice& part)> apply;
};

/// `weights` is [gates * hidden, size], and `bias` is [gates * hidden].
[[nodiscard]] Projection linear_projection(Value weights, std::optional<Value> bias);

struct RecurrentLayer {
  Projection of_input;
  Projection of_hidden;
  bool is_reversed = false;
  /// An integer for each sequence. The steps past its length give zeros, and leave its states
  /// alone.
  std::optional<Value> lengths;
};

using Activation = std::function<Value(Value)>;

struct LstmCell {
  Activation gate = sigmoid;
  Activation candidate = tanh;
  Activation output = tanh;
  /// [3 * hidden]: the weights with which the input, output and forget gates see the cell state.
  std::optional<Value> peepholes;
  bool couples_gates = false;  ///< Whether the forget gate is 1 minus the input gate.
};

struct GruCell {
  Activation gate = sigmoid;
  Activation candidate = tanh;
  /// Whether the reset gate scales the hidden state before its projection, or else the projection.
  bool resets_first = false;
};

// Each gives the hidden state of every step, as [steps, batch, hidden], and then the last states.
[[nodiscard]] std::vector<Value> lstm(Value x, Value hidden, Value memory,
                                      const RecurrentLayer& layer, const LstmCell& cell);
[[nodiscard]] std::vector<Value> gru(Value x, Value hidden, const RecurrentLayer& layer,
                                     const GruCell& cell);
[[nodiscard]] std::vector<Value> rnn(Value x, Value hidden, const RecurrentLayer& layer,
                                     const Activation& activation);

}  // namespace frit::impl::ops
