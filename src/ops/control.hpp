// Branches, loops, and sizes that depend on data. graph/control.hpp has their primitives.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// Declares a size under a name that resembles `symbol.name`, which may be any text.
Expr add_size_like(Graph& graph, SizeSymbol symbol);

/// The elements of `values`, which are integers or bools of a static shape, as sizes like `symbol`.
/// The run waits for them, so fusion ends here. A value outside the symbol's bounds fails the run.
[[nodiscard]] Shape measure_anew(Value values, const SizeSymbol& symbol);
/// The same, but it gives the sizes of an earlier measure of these values if there is one.
[[nodiscard]] Shape measure_all(Value values, const SizeSymbol& symbol);
/// The same for one element.
[[nodiscard]] Expr measure(Value value, const SizeSymbol& symbol);
/// The same for a count between 0 and `most`, which also gives the hint.
[[nodiscard]] Expr measure_up_to(Value count, const Expr& most, std::string_view name);
/// Fails the run with `message` unless all of the bools `conditions` hold.
void require_all(Value conditions, const std::string& message);
/// A size that is 1 if `flag`, a bool of one element, holds, and else 0.
[[nodiscard]] Expr measure_truth(Value flag);
/// A size that is another in each run of an executable and in each iteration: 0, 1, 2 and so on.
[[nodiscard]] Expr draw(Graph& graph);

/// The node that opens a subgraph. Ops that are added until it is closed belong to the subgraph.
using Opener = Value;

/// The subgraph runs if `condition` is positive.
[[nodiscard]] Opener begin_branch(Graph& graph, const Expr& condition);
/// Ends the subgraph of `branch`, which gives `values`, and opens the one that runs otherwise.
[[nodiscard]] Opener otherwise(Opener branch, std::span<const Value> values);
/// The values of whichever subgraph ran. Where their sizes differ, the result's is a new one.
[[nodiscard]] std::vector<Value> end_branch(Opener other, std::span<const Value> values);

struct OpenLoop {
  Opener opener;
  Expr counter;  ///< The number of the iteration, from 0.
};

/// Without a `count`, the loop needs a condition. The counter's name resembles `name`.
[[nodiscard]] OpenLoop begin_loop(Graph& graph, const std::optional<Expr>& count,
                                  std::string_view name = "step");
/// A value that passes from each iteration to the next. Its sizes may change along `varying`.
[[nodiscard]] Value carry(Opener loop, Value initial, const Axes& varying = {});
/// `values` are the next value of each `carry`, in order, and then those to stack. Gives the last
/// carried values, and then the stacks. If it `is_conditional`, the first carried value is a bool
/// of rank 0 that must hold for an iteration to start.
[[nodiscard]] std::vector<Value> end_loop(Opener loop, std::span<const Value> values,
                                          bool is_conditional = false);

/// Takes the counter and the carried values, and gives the values for `end_loop`.
using LoopBody = std::function<std::vector<Value>(const Expr&, std::span<const Value>)>;

/// A whole loop of `count` iterations. A single iteration needs none, so it fuses like other ops.
[[nodiscard]] std::vector<Value> repeat(Graph& graph, const Expr& count,
                                        std::span<const Value> initial, const LoopBody& body);

/// The slice of `x` for one iteration of a loop that has one for each along `axis`. Unlike `pick`,
/// it accepts an empty axis, since the loop then never runs.
[[nodiscard]] Value at_step(Value x, int axis, const Expr& step);

}  // namespace frit::impl::ops
