#include "graph/graph.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "graph/fold.hpp"
#include "graph/inspect.hpp"
#include "graph/verifier.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/interrupt.hpp"
#include "support/make_room.hpp"
#include "support/suggest.hpp"

namespace frit::impl {
namespace {

uint64_t hash_node(const Node& node) {
  uint64_t hash = hash_combine(node.primitive.index(), static_cast<uint64_t>(node.type.dtype));
  for (const NodeId operand : node.operands) hash = hash_combine(hash, operand);
  for (const Expr& size : node.type.shape) hash = hash_combine(hash, size.hash());
  if (const auto* input = node.as<prim::Input>()) return hash_combine(hash, input->position);
  if (const auto* fill = node.as<prim::Fill>()) return hash_combine(hash, fill->value.bits());
  if (const auto* iota = node.as<prim::Iota>()) return hash_combine(hash, iota->value.hash());
  if (const auto* requirement = node.as<prim::Require>()) {
    return hash_combine(hash, requirement->nonnegative.hash());
  }
  if (const auto* constant = node.as<prim::Constant>()) {
    return hash_combine(hash, std::hash<const void*>()(constant->data.get()));
  }
  if (const auto* view = node.as<prim::View>()) {
    for (const Expr& coordinate : view->map) hash = hash_combine(hash, coordinate.hash());
  }
  return hash;
}

/// `kind` is "an input", "an output" or "a size".
template <class Names>
void require_new_name(const Names& names, std::string_view kind, const std::string& name) {
  require(!name.empty(), Status::InvalidArguments, "{} needs a name", kind);
  require(!names.contains(name), Status::InvalidGraph, "there is already {} named '{}'", kind,
          name);
  require(names.size() < kMaxDeclarations, Status::InvalidGraph,
          "'{}' is {} too many: a graph has at most {}", name, kind, kMaxDeclarations);
}

/// A scalar has one of the types that callers' languages have numbers of.
void check_scalar(const GraphInput& input, const TensorType& type) {
  require(has_native_arithmetic(type.dtype) && type.dtype != DType::Bool, Status::InvalidDataType,
          "the scalar '{}' must be f32, f64 or an integer of 8 to 64 bits, not {}", input.name,
          type.dtype);
  require(type.shape.empty() && input.device.empty(), Status::InvalidArguments,
          "the scalar '{}' can have neither axes nor a device", input.name);
}

}  // namespace

bool is_size_name(std::string_view name) {
  const auto is_digit = [](unsigned char c) { return c >= '0' && c <= '9'; };
  const auto is_word = [](unsigned char c) {
    return c == '_' || (c < 128 && std::isalnum(c) != 0);
  };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_word)) return false;
  const bool is_index =
      name.size() > 1 && name.front() == 'i' && std::ranges::all_of(name.substr(1), is_digit);
  return !is_index && name != "min" && name != "max";
}

Expr Graph::add_size(SizeSymbol symbol) {
  require(is_size_name(symbol.name), Status::InvalidArguments,
          "'{}' cannot name a size: use an identifier other than min, max, i0, i1 and so on",
          symbol.name);
  require_new_name(size_slots_, "a size", symbol.name);
  require(symbol.min <= symbol.max, Status::InvalidArguments,
          "size {}: the minimum {} is above the maximum {}", symbol.name, symbol.min, symbol.max);
  require(symbol.divisor > 0, Status::InvalidArguments, "size {}: the divisor {} is not positive",
          symbol.name, symbol.divisor);
  const auto slot = static_cast<int>(sizes_.size());
  Expr size = Expr::size(slot, symbol);
  make_room(sizes_);
  Positions named{{symbol.name, slot}};
  scopes_.add_size();
  size_slots_.merge(named);
  sizes_.push_back(std::move(symbol));
  return size;
}

std::optional<int> Graph::find_slot(std::string_view name) const {
  const auto found = size_slots_.find(name);
  return found == size_slots_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Expr> Graph::find_size(std::string_view name) const {
  const std::optional<int> slot = find_slot(name);
  return slot ? std::optional(Expr::size(*slot, sizes_[*slot])) : std::nullopt;
}

Strides Graph::checked_strides(std::string_view name, const Shape& shape,
                               std::optional<Strides> strides) {
  if (!strides) return contiguous_strides(shape);
  require(strides->size() == shape.size(), Status::InvalidShape,
          "'{}' has the shape {} but the strides {}", name, shape, *strides);
  for (const Expr& stride : *strides) {
    verify_symbols(*this, stride, {}, name);
    scopes_.note_uses(stride);
  }
  return *std::move(strides);
}

void Graph::require_no_open_subgraph(std::string_view name) const {
  require(scopes_.open().empty(), Status::InvalidGraph,
          "'{}' cannot be declared inside a branch or a loop", name);
}

void Graph::require_tensor(std::string_view name, NodeId node) const {
  require_no_open_subgraph(name);
  verify_visible(*this, node, name);
  require(is_tensor(nodes_[node]), Status::InvalidGraph, "output '{}' is no tensor", name);
}

NodeId Graph::add_input(std::string name, TensorType type, std::optional<Strides> strides) {
  Strides layout = strides ? *std::move(strides) : contiguous_strides(type.shape);
  return add_input({.name = std::move(name), .strides = std::move(layout)}, std::move(type));
}

NodeId Graph::add_input(GraphInput input, TensorType type) {
  require_new_name(input_positions_, "an input", input.name);
  input.strides = checked_strides(input.name, type.shape, std::move(input.strides));
  require_no_open_subgraph(input.name);
  for (const Shape* sizes : {&type.shape, &input.strides}) {
    for (const Expr& size : *sizes) {
      verify_symbols(*this, size, {}, input.name);
      require(!scopes_.has_computed_sizes(size), Status::InvalidShape,
              "input '{}' cannot have the size {}, which the run computes", input.name, size);
    }
  }
  input.device = canonical_device(input.device);
  if (input.is_scalar) check_scalar(input, type);
  const auto position = static_cast<int>(inputs_.size());
  make_room(inputs_);
  Positions named{{input.name, position}};
  input.node = add(prim::Input{position}, {}, std::move(type));
  input_positions_.merge(named);
  if (!input.device.empty()) placing_inputs_[input.node] = position;
  inputs_.push_back(std::move(input));
  return inputs_.back().node;
}

void Graph::add_output(std::string name, NodeId node, std::optional<Strides> strides) {
  require_new_name(output_positions_, "an output", name);
  require_tensor(name, node);
  Strides layout = checked_strides(name, (*this)[node].type.shape, std::move(strides));
  keep_output({std::move(name), node, std::move(layout), std::nullopt});
}

void Graph::keep_output(GraphOutput output) {
  make_room(outputs_);
  output_positions_.emplace(output.name, static_cast<int>(outputs_.size()));
  outputs_.push_back(std::move(output));
}

void Graph::add_update(std::string name, NodeId node, NodeId input) {
  require_new_name(output_positions_, "an output", name);
  require_tensor(name, node);
  const auto* target = (*this)[input].as<prim::Input>();
  require(target != nullptr, Status::InvalidGraph, "output '{}' reuses a value that is no input",
          name);
  const GraphInput& reused = inputs_[target->position];
  require(!reused.is_scalar, Status::InvalidGraph, "output '{}' cannot reuse the scalar '{}'", name,
          reused.name);
  const Inspected given(*this, node);
  const Inspected wanted(*this, input);
  const auto require_fit = [&](bool fits, Status status) {
    require(fits, status, "output '{}' is {}, so it cannot reuse input '{}', which is {}", name,
            given, reused.name, wanted);
  };
  require_fit(same_dtype(given, wanted), Status::InvalidDataType);
  require_fit(same_sizes(given, wanted), Status::InvalidShape);
  require_fit(!find_mixed_devices(*this, std::array{node, input}), Status::InvalidGraph);
  require(std::ranges::find(outputs_, target->position, &GraphOutput::reuses) == outputs_.end(),
          Status::InvalidGraph, "input '{}' is reused by two outputs", reused.name);
  keep_output({std::move(name), node, reused.strides, target->position});
}

void Graph::keep_only_outputs(std::span<const std::string> names) {
  std::vector<std::string_view> known;
  for (const GraphOutput& output : outputs_) known.push_back(output.name);
  std::vector<GraphOutput> kept;
  Positions positions;
  for (const size_t position : positions_of_names(
           std::vector<std::string_view>(names.begin(), names.end()), known, "output")) {
    positions.emplace(outputs_[position].name, static_cast<int>(kept.size()));
    kept.push_back(outputs_[position]);
  }
  outputs_ = std::move(kept);
  output_positions_ = std::move(positions);
}

void Graph::add_requirement(const Expr& nonnegative, std::string message) {
  verify_symbols(*this, nonnegative, {}, "requirement");
  Requirement requirement{nonnegative, std::move(message)};
  if (is_undecided(requirement)) keep_requirements({std::move(requirement)});
}

void Graph::truncate_requirements(size_t count) noexcept {
  for (; requirements_.size() > count; requirements_.pop_back()) {
    required_.erase(requirements_.back().nonnegative);
  }
}

void Graph::keep_requirements(std::vector<Requirement> requirements) {
  for (Requirement& requirement : requirements) {
    auto& [nonnegative, message] = requirement;
    if (required_.contains(nonnegative)) continue;
    if (!scopes_.open().empty() || scopes_.has_computed_sizes(nonnegative)) {
      add(prim::Require{nonnegative, std::move(message)}, {});
      continue;
    }
    make_room(requirements_);
    scopes_.note_uses(nonnegative);
    required_.insert(nonnegative);
    requirements_.push_back(std::move(requirement));
  }
}

std::optional<int64_t> Graph::example_value(const Expr& expr) const {
  bool is_known = true;
  for_each_size(expr, [&](int slot) { is_known &= slot < std::ssize(example_); });
  return is_known ? std::optional(evaluate(expr, example_)) : std::nullopt;
}

void Graph::end_example() {
  example_.clear();
  for (auto& [nonnegative, message] : std::exchange(guards_, {})) {
    add_requirement(nonnegative, std::move(message));
  }
}

Graph::Mark Graph::mark() const {
  return {node_count(),
          sizes_.size(),
          requirements_.size(),
          {scopes_.open().begin(), scopes_.open().end()}};
}

void Graph::roll_back(const Mark& mark) noexcept {
  truncate_requirements(mark.requirement_count);
  for (; node_count() > mark.node_count; nodes_.pop_back()) {
    auto entry = ids_by_hash_.equal_range(hash_node(nodes_.back())).first;
    while (entry->second != node_count() - 1) ++entry;
    ids_by_hash_.erase(entry);
  }
  labels_.resize(mark.node_count);
  placing_inputs_.resize(mark.node_count);
  for (; sizes_.size() > mark.size_count; sizes_.pop_back()) size_slots_.erase(sizes_.back().name);
  scopes_.roll_back(mark.node_count, mark.size_count, mark.open);
}

NodeId Graph::fill(Scalar value, Shape shape) {
  return add(prim::Fill{value}, {}, {.shape = std::move(shape)});
}

NodeId Graph::constant(TensorType type, std::vector<std::byte> data) {
  return add(prim::Constant{share(std::move(data))}, {}, std::move(type));
}

NodeId Graph::iota(Expr value, Shape shape) {
  return add(prim::Iota{std::move(value)}, {}, {.shape = std::move(shape)});
}

NodeId Graph::map(Op op, std::vector<NodeId> operands) {
  require(info(op).result != Result::Chosen, Status::InvalidArguments, "{} needs a result type",
          op);
  return add(prim::Map{op}, std::move(operands));
}

NodeId Graph::cast(NodeId operand, DType type) {
  return add(prim::Map{Op::Cast}, {operand}, {.dtype = type});
}

NodeId Graph::bitcast(NodeId operand, DType type) {
  return add(prim::Map{Op::Bitcast}, {operand}, {.dtype = type});
}

NodeId Graph::view(NodeId source, Shape shape, prim::View view) {
  return add(std::move(view), {source}, {.shape = std::move(shape)});
}

NodeId Graph::concat(std::vector<NodeId> operands, int axis) {
  return add(prim::Concat{axis}, std::move(operands));
}

NodeId Graph::gather(NodeId source, std::span<const NodeId> indices, std::vector<int> axes) {
  std::vector<NodeId> operands{source};
  std::ranges::copy(indices, std::back_inserter(operands));
  return add(prim::Gather{std::move(axes)}, std::move(operands));
}

NodeId Graph::scatter(NodeId base, NodeId updates, std::span<const NodeId> indices,
                      prim::Scatter scatter) {
  std::vector<NodeId> operands{base, updates};
  std::ranges::copy(indices, std::back_inserter(operands));
  return add(std::move(scatter), std::move(operands));
}

NodeId Graph::reduce(Reduction reduction, NodeId operand, std::vector<int> axes) {
  return add(prim::Reduce{reduction, std::move(axes)}, {operand});
}

const Node& Graph::operator[](NodeId id) const {
  require(id < nodes_.size(), Status::InvalidArguments, "the graph has no value {}", id);
  return nodes_[id];
}

std::string_view Graph::name_of(NodeId id) const {
  const Node& node = (*this)[id];
  if (const auto* input = node.as<prim::Input>()) return inputs_[input->position].name;
  return labels_[id].empty() ? primitive_name(node) : labels_[id];
}

std::string_view Graph::device_of(NodeId id) const {
  const std::optional<int> position = placing_inputs_.at(id);
  return position ? inputs_[*position].device : std::string_view();
}

std::vector<bool> Graph::live_nodes() const {
  std::vector<bool> live(node_count());
  const auto keep_definers = [&](const Expr& expr) {
    for_each_size(expr, [&](int slot) {
      if (const std::optional<NodeId> definer = scopes_.definer_of(slot)) live[*definer] = true;
    });
  };
  for (const GraphOutput& output : outputs_) {
    live[output.node] = true;
    std::ranges::for_each(output.strides, keep_definers);
  }
  for (NodeId id = node_count(); id-- > 0;) {
    const Node& node = nodes_[id];
    const NodeId scope = scopes_.scope_of(id);
    if (const auto* requirement = node.as<prim::Require>()) {
      const bool is_checked_before_run = required_.contains(requirement->nonnegative);
      live[id] = !is_checked_before_run && (scope == Scopes::kOutermost || live[scope]);
    }
    if (!live[id]) continue;
    for (const NodeId operand : node.operands) live[operand] = true;
    if (scopes_.has_control()) for_each_expr(node, keep_definers);
  }
  return live;
}

NodeId Graph::add(Primitive primitive, std::vector<NodeId> operands, TensorType stated) {
  poll_interrupt();
  Node node{std::move(primitive), std::move(operands), std::move(stated)};
  Verified verified = verify(*this, node);
  node.type = std::move(verified.type);
  keep_requirements(std::move(verified.requirements));
  std::variant<NodeId, Node> folded = fold(*this, std::move(node));
  if (const NodeId* existing = std::get_if<NodeId>(&folded)) return *existing;
  return intern(std::get<Node>(std::move(folded)), verified.defined);
}

NodeId Graph::intern(Node node, std::span<const int> defined) {
  const uint64_t hash = hash_node(node);
  // Two subgraphs, two values that a loop carries, or two calls stay two even if they start alike.
  const bool is_distinct =
      opens_subgraph(node) || node.is<prim::Carried>() || node.is<prim::Call>();
  for (auto [entry, end] = ids_by_hash_.equal_range(hash); !is_distinct && entry != end; ++entry) {
    if (nodes_[entry->second] == node && scopes_.is_visible(entry->second)) return entry->second;
  }
  const NodeId id = node_count();
  require(id < kMaxNodes, Status::InvalidGraph, "a graph has at most {} nodes", kMaxNodes);
  std::optional<int> placing_input;
  for (const NodeId operand : node.operands) {
    if (!placing_input) placing_input = placing_inputs_[operand];
  }
  std::string label = current_label_;
  make_room(nodes_);
  make_room(labels_);
  make_room(placing_inputs_);
  // A map has only the sizes of its operands.
  if (!node.is<prim::Map>())
    for_each_expr(std::as_const(node), [&](const Expr& expr) { scopes_.note_uses(expr); });
  scopes_.make_room();
  ids_by_hash_.emplace(hash, id);
  scopes_.add_node(node, defined);
  nodes_.push_back(std::move(node));
  labels_.push_back(std::move(label));
  placing_inputs_.push_back(placing_input);
  return id;
}

}  // namespace frit::impl
