// Each direction of a layer is a loop of its own, so only its weights need to stay in the cache.
#include "ops/recurrent.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "onnx/contrib/quantized.hpp"
#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

// The positions of the operands. Only DynamicQuantizeLSTM has the last four.
constexpr size_t kSequence = 0;
constexpr size_t kInputWeights = 1;
constexpr size_t kHiddenWeights = 2;
constexpr size_t kBiases = 3;
constexpr size_t kSequenceLengths = 4;
constexpr size_t kFirstHidden = 5;
constexpr size_t kFirstMemory = 6;
constexpr size_t kPeepholes = 7;
constexpr size_t kInputScale = 8;
constexpr size_t kInputZeroPoint = 9;
constexpr size_t kHiddenScale = 10;
constexpr size_t kHiddenZeroPoint = 11;

/// A name in `activations`, and how many of an alpha and a beta it takes.
struct ActivationName {
  std::string_view op;
  int parameters = 0;
};

ActivationName find_activation(std::string_view name) {
  constexpr std::array<ActivationName, 11> kNames{{{"Affine", 2},
                                                   {"Elu", 1},
                                                   {"HardSigmoid", 2},
                                                   {"LeakyRelu", 1},
                                                   {"Relu"},
                                                   {"ScaledTanh", 2},
                                                   {"Sigmoid"},
                                                   {"Softplus"},
                                                   {"Softsign"},
                                                   {"Tanh"},
                                                   {"ThresholdedRelu", 1}}};
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const ActivationName& known : kNames) {
    if (std::ranges::equal(known.op, name, {}, lower, lower)) return known;
  }
  fail(Status::Unimplemented, "the activation '{}' is not supported", name);
}

/// All but two of the activations are ops too.
Activation activation_of(Use& use, std::string_view op, const AttributeProtos& parameters) {
  if (op != "Affine" && op != "ScaledTanh") {
    return [&use, op, parameters](Value x) { return use.build_as(op, {x}, parameters).front(); };
  }
  require(parameters.size() == 2, Status::InvalidGraphOp,
          "the activation {} needs an alpha and a beta", op);
  const double alpha = std::get<double>(parameters.at("alpha"));
  const double beta = std::get<double>(parameters.at("beta"));
  if (op == "Affine") return [=](Value x) { return (alpha * x) + beta; };
  return [=](Value x) { return alpha * tanh(beta * x); };
}

/// Those that the node names. Each takes the next of the alphas and of the betas, if it needs them.
std::vector<Activation> named_activations(Use& use, const std::vector<std::string>& names) {
  using Reals = std::vector<double>;
  const std::array<Reals, 2> lists{use.get<Reals>("activation_alpha", Reals()),
                                   use.get<Reals>("activation_beta", Reals())};
  std::array<size_t, 2> taken{};
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto [op, parameter_count] = find_activation(name);
    AttributeProtos parameters;
    for (int k = 0; k < parameter_count; ++k) {
      if (taken[k] < lists[k].size()) parameters[k == 0 ? "alpha" : "beta"] = lists[k][taken[k]++];
    }
    activations.push_back(activation_of(use, op, parameters));
  }
  return activations;
}

/// One direction of a node.
struct Direction {
  Use& use;
  int64_t position = 0;
  int64_t count = 1;  ///< Of the node's directions.
  bool is_reversed = false;
  bool is_batch_first = false;

  /// This direction's part of an operand, which has an axis for the directions and `rank` others.
  [[nodiscard]] Value part(size_t operand, int rank, int axis = 0) const {
    const Value all = use.ranked(operand, rank + 1, rank + 1);
    require_equal(use.graph(), all.size(axis), count);
    return pick(all, axis, position);
  }

  [[nodiscard]] Value sequence() const {
    const Value x = use.ranked(kSequence, 3, 3);
    return is_batch_first ? permute(x, {1, 0, 2}) : x;
  }

  [[nodiscard]] Value first_state(size_t operand, const Expr& hidden_size) const {
    if (const auto* stated = use.find<int64_t>("hidden_size")) {
      require_equal(use.graph(), *stated, hidden_size);
    }
    if (use.optional(operand)) return part(operand, 2, is_batch_first ? 1 : 0);
    return broadcast(constant(use[kSequence], 0), {sequence().size(1), hidden_size});
  }

  /// The bias that goes with the `kInputWeights` or the `kHiddenWeights`.
  [[nodiscard]] std::optional<Value> bias(size_t weights) const {
    if (!use.optional(kBiases)) return std::nullopt;
    return pick(reshape(part(kBiases, 1), {2, -1}), 0, weights == kInputWeights ? 0 : 1);
  }

  /// `usual` are the names of one direction's activations, if the node gives none.
  [[nodiscard]] std::vector<Activation> activations(const std::vector<std::string>& usual) const {
    const auto* names = use.find<std::vector<std::string>>("activations");
    if (names == nullptr) return named_activations(use, usual);
    // The default of an RNN lists two, even for one direction.
    const int64_t each = std::ssize(usual);
    require(std::ssize(*names) == count * each || (each == 1 && names->size() == 2),
            Status::InvalidGraphOp, "there are {} activations instead of {}", names->size(),
            count * each);
    const std::vector<Activation> all = named_activations(use, *names);
    return {all.begin() + (position * each), all.begin() + ((position + 1) * each)};
  }

  [[nodiscard]] Activation clipped(const Activation& activation) const {
    const auto* clip = use.find<double>("clip");
    if (clip == nullptr) return activation;
    require(*clip > 0, Status::InvalidGraphOp, "attribute 'clip' is {}, not positive", *clip);
    return [activation, bound = *clip](Value x) {
      return activation(clamp(x, constant(x, -bound), constant(x, bound)));
    };
  }
};

using ProjectionReader = Projection (*)(const Direction&, size_t weights);

Projection float_projection(const Direction& direction, size_t weights) {
  return linear_projection(direction.part(weights, 2), direction.bias(weights));
}

/// The weights are bytes, as [size, gates * hidden]. The other factor is quantised in each product.
Projection byte_projection(const Direction& direction, size_t weights) {
  Use& use = direction.use;
  const Value bytes = direction.part(weights, 2);
  const auto by_column = [&](size_t operand) {
    return direction.part(operand, use.ranked(operand, 1, 2).rank() - 1);
  };
  const Value scale = by_column(weights == kInputWeights ? kInputScale : kHiddenScale);
  const Value zero = by_column(weights == kInputWeights ? kInputZeroPoint : kHiddenZeroPoint);
  const std::optional<Value> bias = direction.bias(weights);
  return {bytes.size(1), [=, &use](Value x, const Slice& part) {
            const auto part_of = [&](Value all) {
              return all.rank() == 0 ? all : slice(broadcast(all, {bytes.size(1)}), part);
            };
            const Values a = use.build_as("DynamicQuantizeLinear", {x}, AttributeProtos());
            const Value product = real_product(use, {a[0], a[1], a[2]},
                                               {slice(bytes, part), part_of(scale), part_of(zero)});
            return bias ? product + part_of(*bias) : product;
          }};
}

RecurrentLayer layer_of(const Direction& direction, ProjectionReader projection) {
  return {projection(direction, kInputWeights), projection(direction, kHiddenWeights),
          direction.is_reversed, direction.use.optional(kSequenceLengths)};
}

template <ProjectionReader Reader>
Values lstm_direction(const Direction& direction) {
  Use& use = direction.use;
  const RecurrentLayer layer = layer_of(direction, Reader);
  const Expr size = floor_div(layer.of_hidden.size, kLstmGates);
  const std::vector<Activation> named = direction.activations({"Sigmoid", "Tanh", "Tanh"});
  LstmCell cell{.gate = direction.clipped(named[0]),
                .candidate = direction.clipped(named[1]),
                .output = named[2],
                .couples_gates = use.flag("input_forget")};
  if (use.optional(kPeepholes)) {
    cell.peepholes = reshape(direction.part(kPeepholes, 1), {(kLstmGates - 1) * size});
  }
  return lstm(direction.sequence(), direction.first_state(kFirstHidden, size),
              direction.first_state(kFirstMemory, size), layer, cell);
}

Values gru_direction(const Direction& direction) {
  const RecurrentLayer layer = layer_of(direction, float_projection);
  const Expr size = floor_div(layer.of_hidden.size, kGruGates);
  const std::vector<Activation> named = direction.activations({"Sigmoid", "Tanh"});
  return gru(direction.sequence(), direction.first_state(kFirstHidden, size), layer,
             {.gate = direction.clipped(named[0]),
              .candidate = direction.clipped(named[1]),
              .resets_first = !direction.use.flag("linear_before_reset")});
}

Values rnn_direction(const Direction& direction) {
  const RecurrentLayer layer = layer_of(direction, float_projection);
  return rnn(direction.sequence(), direction.first_state(kFirstHidden, layer.of_hidden.size), layer,
             direction.clipped(direction.activations({"Tanh"}).front()));
}

/// As in onnxruntime, an empty sequence ends with zeros, and not with its first states.
Value zero_if_empty(Use& use, Value last_state, const Expr& steps) {
  const std::optional<Value> lengths = use.optional(kSequenceLengths);
  if (!lengths && steps.bounds().min > 0) return last_state;
  const Value length =
      lengths ? unsqueeze(*lengths, {1}) : full(use.graph(), steps, DType::I64, {});
  return select(0 < length, last_state, constant(last_state, 0));
}

template <Values (*RunDirection)(const Direction&)>
Values import_recurrent(Use& use) {
  use.ignore({"output_sequence"});
  const auto [count, is_reversed] = use.choice<std::pair<int64_t, bool>>(
      "direction",
      {{"forward", {1, false}}, {"reverse", {1, true}}, {"bidirectional", {2, false}}});
  const bool is_batch_first = use.flag("layout");
  std::vector<Values> parts;  // By output, and then by direction.
  for (int64_t position = 0; position < count; ++position) {
    const Values own =
        RunDirection({use, position, count, is_reversed || position == 1, is_batch_first});
    parts.resize(own.size());
    parts[0].push_back(unsqueeze(own[0], {1}));
    for (size_t k = 1; k < own.size(); ++k) {
      parts[k].push_back(unsqueeze(zero_if_empty(use, own[k], own[0].size(0)), {0}));
    }
  }
  const Value all = concat(parts[0], 1);
  Values results{is_batch_first ? permute(all, {2, 0, 1, 3}) : all};
  for (const Values& states : std::span(parts).subspan(1)) {
    const Value last = concat(states, 0);
    results.push_back(is_batch_first ? permute(last, {1, 0, 2}) : last);
  }
  return results;
}

}  // namespace

OpRows recurrent_ops() {
  return {
      {"GRU", 6, import_recurrent<gru_direction>},
      {"LSTM", 8, import_recurrent<lstm_direction<float_projection>>},
      {"RNN", 6, import_recurrent<rnn_direction>},
  };
}

OpRows contrib_recurrent_ops() {
  return {
      {"com.microsoft.DynamicQuantizeLSTM", 12, import_recurrent<lstm_direction<byte_projection>>},
  };
}

}  // namespace frit::impl::onnx
