#include "ops/recurrent.hpp"

#include <array>

#include "ops/contraction.hpp"
#include "ops/control.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// What one step knows of its gates. Each gate has a product of its own: those run side by side in
/// one kernel, with the whole cell as its epilogue.
struct Gates {
  const RecurrentLayer& layer;
  Value projected_input;
  Expr hidden_size;

  [[nodiscard]] Slice part(int64_t gate) const {
    return {-1, gate * hidden_size, (gate + 1) * hidden_size};
  }
  [[nodiscard]] Value of_input(int64_t gate) const { return slice(projected_input, part(gate)); }
  [[nodiscard]] Value of_hidden(int64_t gate, Value hidden) const {
    return layer.of_hidden.apply(hidden, part(gate));
  }
  [[nodiscard]] Value sum(int64_t gate, Value hidden) const {
    return of_input(gate) + of_hidden(gate, hidden);
  }
};

/// From the states before a step to those after it. The first is the hidden state.
using CellStep = std::function<std::vector<Value>(const Gates&, std::span<const Value>)>;

/// [steps, batch, 1]: whether each step lies past the end of its sequence.
Value padding_steps(Value lengths, const Expr& steps, const Expr& batch) {
  require(lengths.rank() == 1 && is_integer(lengths.dtype()), Status::InvalidShape,
          "the lengths are {}{}, not an integer for each sequence", lengths.dtype(),
          lengths.shape());
  Graph& graph = lengths.graph();
  require_equal(graph, lengths.size(0), batch);
  const Value ends = broadcast(cast(lengths, DType::I64), {batch});
  require_all((0 <= ends) & (ends <= full(graph, steps, DType::I64, {})),
              fmt::format("the length of a sequence is not between 0 and {}", steps));
  return unsqueeze(ends, {1}) <= unsqueeze(arange(graph, 0, steps, 1), {1, 2});
}

std::vector<Value> run_layer(Value x, std::vector<Value> states, const RecurrentLayer& layer,
                             int64_t gate_count, const CellStep& cell) {
  require(x.rank() == 3, Status::InvalidShape, "the input has the shape {}, not 3 axes", x.shape());
  Graph& graph = x.graph();
  const Expr steps = x.size(0);
  for (Value& state : states) {
    require(state.rank() == 2, Status::InvalidShape, "a state has the shape {}, not 2 axes",
            state.shape());
    require_same_type(std::array{x, state});
    require_equal(graph, state.size(0), x.size(1));
    require_equal(graph, state.size(1), states.front().size(1));
    state = broadcast(widen(state), {x.size(1), states.front().size(1)});
  }
  const Expr hidden_size = states.front().size(1);
  require_equal(graph, layer.of_input.size, gate_count * hidden_size);
  require_equal(graph, layer.of_hidden.size, gate_count * hidden_size);

  const auto in_order = [&](Value all) { return layer.is_reversed ? flip(all, {0}) : all; };
  const Value projected = in_order(layer.of_input.apply(x, {.axis = -1}));
  std::optional<Value> is_padding;
  if (layer.lengths) is_padding = padding_steps(*layer.lengths, steps, x.size(1));
  const auto take_step = [&](const Expr& step, std::span<const Value> before) {
    std::vector<Value> after = cell({layer, at_step(projected, 0, step), hidden_size}, before);
    // With the old state last, a select would be an update in place, which needs a copy here.
    for (size_t k = 0; is_padding && k < after.size(); ++k) {
      after[k] = select(at_step(in_order(*is_padding), 0, step), before[k], after[k]);
    }
    after.push_back(after.front());
    return after;
  };
  const std::vector<Value> ends = repeat(graph, steps, states, take_step);

  const Value all = in_order(ends.back());
  std::vector<Value> results{is_padding ? select(*is_padding, constant(all, 0), all) : all};
  results.insert(results.end(), ends.begin(), ends.end() - 1);
  for (Value& result : results) result = cast(result, x.dtype());
  return results;
}

}  // namespace

Projection linear_projection(Value weights, std::optional<Value> bias) {
  require(weights.rank() == 2, Status::InvalidShape, "the weights have the shape {}, not 2 axes",
          weights.shape());
  if (bias) {
    require(bias->rank() == 1, Status::InvalidShape, "a bias has the shape {}, not 1 axis",
            bias->shape());
    require_same_type(std::array{weights, *bias});
    require_equal(weights.graph(), bias->size(0), weights.size(0));
    bias = widen(*bias);
  }
  const Value columns = permute(widen(weights), {1, 0});
  return {weights.size(0), [=](Value x, const Slice& part) {
            const Value product = matmul(widen(x), slice(columns, part));
            return bias ? product + slice(*bias, part) : product;
          }};
}

std::vector<Value> lstm(Value x, Value hidden, Value memory, const RecurrentLayer& layer,
                        const LstmCell& cell) {
  constexpr int64_t kInput = 0;
  constexpr int64_t kOutput = 1;
  constexpr int64_t kForget = 2;
  constexpr int64_t kCandidate = 3;
  const auto step = [&](const Gates& gates, std::span<const Value> before) {
    const auto opening = [&](int64_t gate, Value seen) {
      const Value sum = gates.sum(gate, before[0]);
      if (!cell.peepholes) return cell.gate(sum);
      return cell.gate(sum + (widen(slice(*cell.peepholes, gates.part(gate))) * seen));
    };
    const Value input = opening(kInput, before[1]);
    const Value forget = cell.couples_gates ? 1 - input : opening(kForget, before[1]);
    const Value kept =
        (forget * before[1]) + (input * cell.candidate(gates.sum(kCandidate, before[0])));
    return std::vector{opening(kOutput, kept) * cell.output(kept), kept};
  };
  return run_layer(x, {hidden, memory}, layer, kLstmGates, step);
}

std::vector<Value> gru(Value x, Value hidden, const RecurrentLayer& layer, const GruCell& cell) {
  constexpr int64_t kUpdate = 0;
  constexpr int64_t kReset = 1;
  constexpr int64_t kCandidate = 2;
  const auto step = [&](const Gates& gates, std::span<const Value> before) {
    const Value old = before[0];
    const Value reset = cell.gate(gates.sum(kReset, old));
    const Value recalled = cell.resets_first ? gates.of_hidden(kCandidate, reset * old)
                                             : reset * gates.of_hidden(kCandidate, old);
    const Value candidate = cell.candidate(gates.of_input(kCandidate) + recalled);
    const Value update = cell.gate(gates.sum(kUpdate, old));
    return std::vector{((1 - update) * candidate) + (update * old)};
  };
  return run_layer(x, {hidden}, layer, kGruGates, step);
}

std::vector<Value> rnn(Value x, Value hidden, const RecurrentLayer& layer,
                       const Activation& activation) {
  return run_layer(x, {hidden}, layer, 1, [&](const Gates& gates, std::span<const Value> before) {
    return std::vector{activation(gates.sum(0, before[0]))};
  });
}

}  // namespace frit::impl::ops
