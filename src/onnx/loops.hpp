// What `Loop` and `Scan` have in common.
#pragma once

#include <functional>
#include <optional>

#include "onnx/use.hpp"

namespace frit::impl::onnx {

/// What goes from one iteration to the next.
struct LoopState {
  Value goes_on;  ///< A bool of rank 0.
  Data carried;
  Values stacked;  ///< Out of an iteration: its entries. Out of the loop: their stacks.
};

/// Imports one iteration, whose number is `counter`.
using Iteration = std::function<LoopState(const Expr& counter, const LoopState& before)>;

/// Repeats `iteration` at most `count` times, and gives the state after the last. ONNX does not
/// declare which sizes change between iterations, so it imports the body until it knows. A loop of
/// a constant count whose iterations differ in more than sizes is written out.
[[nodiscard]] LoopState import_loop(Use& use, const std::optional<Expr>& count,
                                    const LoopState& first, const Iteration& iteration);

}  // namespace frit::impl::onnx
