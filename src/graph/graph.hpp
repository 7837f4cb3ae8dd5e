#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/limits.hpp"
#include "graph/node.hpp"
#include "graph/scopes.hpp"
#include "symbolic/requirement.hpp"

namespace frit::impl {

struct GraphInput {
  std::string name;
  NodeId node = 0;
  Strides strides;
  std::string device;      ///< As in "cpu" or "cuda:0". Empty: that of whichever engine runs it.
  bool is_scalar = false;  ///< A number that each run passes from the host, not a tensor.
  /// Only the compiler sets it: every run gives the start of memory that Frit has allocated.
  bool is_aligned = false;
};

struct GraphOutput {
  std::string name;
  NodeId node = 0;
  Strides strides;
  /// The position of the input whose memory this output overwrites. Every node still sees the
  /// input's old values.
  std::optional<int> reuses;
};

/// Whether it is an identifier other than min and max, and does not look like an index ("i0").
[[nodiscard]] bool is_size_name(std::string_view name);

/// A pure tensor program: a flat list of immutable, interned nodes in topological order. Some of
/// them may open and close subgraphs, as control.hpp describes.
///
/// Each node is verified as it is added, so a graph is always valid; a refused node is an `Error`
/// and changes nothing. It stays valid if memory runs out. Adding a node may give an existing,
/// equivalent one.
class Graph {
 public:
  /// How far the graph had got at some time.
  struct Mark {
    NodeId node_count = 0;
    size_t size_count = 0;
    size_t requirement_count = 0;
    std::vector<NodeId> open;
  };

  /// Declares a size, under a name that no other size has.
  Expr add_size(SizeSymbol symbol);
  /// Without `strides`, an input or an output is contiguous.
  NodeId add_input(std::string name, TensorType type, std::optional<Strides> strides = {});
  /// Declares an input in full. `input.node` is not looked at.
  NodeId add_input(GraphInput input, TensorType type);
  void add_output(std::string name, NodeId node, std::optional<Strides> strides = {});
  /// An output that is written into the input node `input`, which has the same type.
  void add_update(std::string name, NodeId node, NodeId input);
  /// Drops all other outputs, and puts these in this order.
  void keep_only_outputs(std::span<const std::string> names);
  /// States that `nonnegative` >= 0. Refused now if that is provably false, and checked in each
  /// run if it is not provably true: before the run if that is possible, and else by a node.
  void add_requirement(const Expr& nonnegative, std::string message);
  /// Forgets all but the first `count` requirements. No value that needs the others may be used.
  void truncate_requirements(size_t count) noexcept;

  [[nodiscard]] Mark mark() const;
  /// Removes the nodes, sizes and requirements that were added since `mark`. No input or output may
  /// have been.
  void roll_back(const Mark& mark) noexcept;

  /// Says that the graph is being built for a call in which the first sizes have these `values`.
  void set_example(std::vector<int64_t> values) { example_ = std::move(values); }
  [[nodiscard]] bool has_example() const { return !example_.empty(); }
  /// The value of `expr` in that call. Nothing if it has a size that the example lacks.
  [[nodiscard]] std::optional<int64_t> example_value(const Expr& expr) const;
  /// States what the graph has taken from its example. A guard tells which calls the graph is for,
  /// so it is checked before a run even if it comes up in a subgraph, and `roll_back` keeps it.
  void add_guard(Requirement guard) { guards_.push_back(std::move(guard)); }
  /// Forgets the example, and makes the guards requirements. No subgraph may be open.
  void end_example();
  [[nodiscard]] bool is_required(const Expr& nonnegative) const {
    return required_.contains(nonnegative);
  }

  NodeId fill(Scalar value, Shape shape);
  NodeId constant(TensorType type, std::vector<std::byte> data);
  NodeId iota(Expr value, Shape shape);
  /// Any op but a cast or a bitcast. Operands have equal shapes; nothing is broadcast.
  NodeId map(Op op, std::vector<NodeId> operands);
  NodeId cast(NodeId operand, DType type);
  NodeId bitcast(NodeId operand, DType type);
  /// The expressions of `view` are over `identity_index(shape)`.
  NodeId view(NodeId source, Shape shape, prim::View view);
  NodeId concat(std::vector<NodeId> operands, int axis);
  NodeId gather(NodeId source, std::span<const NodeId> indices, std::vector<int> axes);
  NodeId scatter(NodeId base, NodeId updates, std::span<const NodeId> indices,
                 prim::Scatter scatter);
  NodeId reduce(Reduction reduction, NodeId operand, std::vector<int> axes);
  /// Any primitive but an input. `stated` gives what of the type the operands leave open.
  NodeId add(Primitive primitive, std::vector<NodeId> operands, TensorType stated = {});

  /// The user's name for the op that the nodes added from now on belong to.
  void set_label(std::string label) { current_label_ = std::move(label); }
  [[nodiscard]] const std::string& current_label() const { return current_label_; }
  /// Empty if none was set.
  [[nodiscard]] const std::string& label(NodeId id) const { return labels_.at(id); }
  /// For messages: an input's name, else the label, else the primitive's name.
  [[nodiscard]] std::string_view name_of(NodeId id) const;
  /// The device of the inputs that the node depends on. Empty if none of them names one.
  [[nodiscard]] std::string_view device_of(NodeId id) const;

  /// By node: whether an output depends on it, or a requirement of a subgraph that is needed.
  [[nodiscard]] std::vector<bool> live_nodes() const;

  /// The reference lasts until the next node is added.
  [[nodiscard]] const Node& operator[](NodeId id) const;
  [[nodiscard]] NodeId node_count() const { return static_cast<NodeId>(nodes_.size()); }
  [[nodiscard]] std::span<const SizeSymbol> sizes() const { return sizes_; }  ///< By slot.
  [[nodiscard]] std::optional<int> find_slot(std::string_view name) const;
  [[nodiscard]] std::optional<Expr> find_size(std::string_view name) const;
  [[nodiscard]] std::span<const GraphInput> inputs() const { return inputs_; }
  [[nodiscard]] std::span<const GraphOutput> outputs() const { return outputs_; }
  /// Those that are checked before a run.
  [[nodiscard]] std::span<const Requirement> requirements() const { return requirements_; }
  [[nodiscard]] const Scopes& scopes() const { return scopes_; }

 private:
  using Positions = std::map<std::string, int, std::less<>>;

  NodeId intern(Node node, std::span<const int> defined);
  void require_no_open_subgraph(std::string_view name) const;
  void require_tensor(std::string_view name, NodeId node) const;
  void keep_output(GraphOutput output);
  Strides checked_strides(std::string_view name, const Shape& shape,
                          std::optional<Strides> strides);
  void keep_requirements(std::vector<Requirement> requirements);

  std::vector<Node> nodes_;
  std::vector<std::string> labels_;
  std::vector<std::optional<int>> placing_inputs_;  ///< By node: the input that gives its device.
  std::unordered_multimap<uint64_t, NodeId> ids_by_hash_;
  std::vector<SizeSymbol> sizes_;
  std::vector<GraphInput> inputs_;
  std::vector<GraphOutput> outputs_;
  Positions size_slots_;
  Positions input_positions_;
  Positions output_positions_;
  std::vector<Requirement> requirements_;
  std::set<Expr> required_;
  Scopes scopes_;
  std::vector<int64_t> example_;  ///< By slot.
  std::vector<Requirement> guards_;
  std::string current_label_;
};

}  // namespace frit::impl
