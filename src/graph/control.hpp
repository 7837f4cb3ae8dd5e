// The primitives that the host takes part in: branches, loops, sizes that a run computes, and calls
// of a user's op.
//
// They stand in the graph's flat list like any others. A *subgraph* is the nodes between the one
// that opens it and the one that closes it, as a block is in WebAssembly. Its nodes may use the
// values around it, but its own leave it only through the `Result`s of the node that ends it.
//
//     loop = Loop(counter t, count n)            branch = Branch(condition)
//       h = Carried(loop, first)                   a = ...
//       next = ...                               other = Otherwise(branch, a)
//     end = EndLoop(loop, h, next, next)           b = ...
//     last = Result(end, 0)                      end = EndBranch(other, b)
//     all = Result(end, 1)                       either = Result(end, 0)
//
// A *computed size* is declared like any size, and then *defined* by one of these nodes before
// anything uses it. It is known in that node's subgraph, from that node on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/tensor_type.hpp"
#include "scalar/user_op.hpp"

namespace frit::impl::prim {

/// Defines the sizes `slots` as the elements of its operand, which are i64, in row-major order. A
/// value that a size does not allow fails the run.
struct Measure {
  static constexpr std::string_view kName = "measure";
  std::vector<int> slots;
  bool operator==(const Measure&) const = default;
};

/// Defines a size as the number of times that any `Draw` of the executable was reached before. It
/// lets a pure graph give fresh random numbers.
struct Draw {
  static constexpr std::string_view kName = "draw";
  int slot = 0;
  bool operator==(const Draw&) const = default;
};

/// A requirement that cannot be checked before the run: it is in a subgraph, or has computed sizes.
struct Require {
  static constexpr std::string_view kName = "require";
  Expr nonnegative;
  std::string message;
  bool operator==(const Require& other) const { return nonnegative == other.nonnegative; }
};

/// Opens a subgraph that runs only if `condition` is positive.
struct Branch {
  static constexpr std::string_view kName = "branch";
  Expr condition;
  bool operator==(const Branch&) const = default;
};

/// Operands: a `Branch`, then the values that its subgraph gives. It closes that subgraph, and
/// opens the one that runs if the condition is not positive.
struct Otherwise {
  static constexpr std::string_view kName = "otherwise";
  bool operator==(const Otherwise&) const = default;
};

/// Operands: an `Otherwise`, then the values that its subgraph gives, which agree in number, type
/// and rank with those of the first. Its results are the values of the subgraph that ran.
struct EndBranch {
  static constexpr std::string_view kName = "end_branch";
  bool operator==(const EndBranch&) const = default;
};

/// Opens a subgraph that runs at most `count` times, and defines the size `counter` as the number
/// of the iteration, from 0.
struct Loop {
  static constexpr std::string_view kName = "loop";
  int counter = 0;
  std::optional<Expr> count;
  bool operator==(const Loop&) const = default;
};

/// Operands: a `Loop`, and a value from before it. It is that value in the first iteration, and
/// then what the iteration before has passed on. Each size of its stated shape is either that of
/// the operand, or a new one, which it defines and which may change between iterations.
struct Carried {
  static constexpr std::string_view kName = "carried";
  bool operator==(const Carried&) const = default;
};

/// Operands: a `Loop`, its `carried` nodes of kind `Carried`, the next value of each, and then any
/// values to stack. Its results are the last carried values, and then the stacks, whose new first
/// axis has an entry for each iteration. A stacked value has one shape in all iterations.
struct EndLoop {
  static constexpr std::string_view kName = "end_loop";
  int carried = 0;
  /// Whether the first carried value is a bool of rank 0, and the loop goes on only while it holds.
  bool is_conditional = false;
  bool operator==(const EndLoop&) const = default;
};

/// Calls the user's op `op` on its operands. It states the types of the results, so a graph can be
/// read and compiled where that op is not registered.
struct Call {
  static constexpr std::string_view kName = "call";
  std::string op;
  UserAttributes attributes;
  std::vector<TensorType> results;
  bool operator==(const Call&) const = default;
};

/// One result of its operand, an `EndBranch`, an `EndLoop` or a `Call`. Each size of its stated
/// shape is either the one that `result_outline` gives, or a new one, which it defines.
struct Result {
  static constexpr std::string_view kName = "result";
  int position = 0;
  bool operator==(const Result&) const = default;
};

/// Any of the primitives above.
template <class P>
concept Control = requires { P::kName; };

}  // namespace frit::impl::prim
