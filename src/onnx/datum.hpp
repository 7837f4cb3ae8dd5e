// What a name in an ONNX graph stands for. A graph of Frit has only tensors, so sequences and
// optionals exist only during the import.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "ops/value.hpp"

namespace frit::impl::onnx {

/// Its elements are those that are `hidden`, then those of `stack`, and then the `listed` ones.
struct Sequence {
  /// Stands for the elements from earlier iterations of a loop that is taken only to append. The
  /// loop can then stack what it appends, and need not copy the sequence in each iteration.
  const void* hidden = nullptr;
  /// Elements of one shape, along axis 0. Their number may be known only at run time.
  std::optional<ops::Value> stack;
  std::vector<ops::Value> listed;

  [[nodiscard]] bool is_listed() const { return hidden == nullptr && !stack; }
};

/// Thrown for a use of hidden elements. The loop that hid them then carries the sequence.
struct ReadsHidden {
  const void* hidden = nullptr;
};

/// The first kind is an empty optional, or an operand that is left out. An optional that is not
/// empty is its content.
using Datum = std::variant<std::monostate, ops::Value, Sequence>;
using Data = std::vector<Datum>;

/// The type of the elements, if there is one to tell by.
[[nodiscard]] std::optional<TensorType> element_type_of(const Sequence& sequence);
/// `type`, unless it has a size that the graph did not yet have at `mark`.
[[nodiscard]] std::optional<TensorType> known_at(const Graph::Mark& mark,
                                                 const std::optional<TensorType>& type);
/// All the elements along a new axis 0. A run checks that they have one shape. `element` is needed
/// if there are none.
[[nodiscard]] ops::Value stack_of(Graph& graph, const Sequence& sequence,
                                  const std::optional<TensorType>& element = {});

// A datum enters and leaves a subgraph as tensors.
[[nodiscard]] std::vector<ops::Value> tensors_of(std::span<const Datum> data);
/// The inverse: data of the form of `like`, which has as many tensors.
[[nodiscard]] Data with_tensors(Data like, std::span<const ops::Value> tensors);
/// Whether they have tensors of the same types and ranks in the same places.
[[nodiscard]] bool have_one_form(const Datum& a, const Datum& b);

/// For messages, as in "f32[n, 3]" or "a sequence".
[[nodiscard]] std::string describe(const Datum& datum);

}  // namespace frit::impl::onnx
