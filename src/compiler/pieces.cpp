#include "compiler/pieces.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "graph/constants.hpp"
#include "support/error.hpp"

namespace frit::impl {

Expr bytes_of(const TensorType& type) {
  return ceil_div(element_count(type.shape) * bit_width(type.dtype), 8);
}

std::vector<Requirement> bounded_counts(const Graph& graph) {
  const std::vector<bool> live = graph.live_nodes();
  std::set<Shape> shapes;
  std::set<Expr> counts;
  std::vector<Requirement> requirements;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Shape& shape = graph[id].type.shape;
    if (!live[id] || !shapes.insert(shape).second) continue;
    if (!counts.insert(element_count(shape)).second) continue;
    if (auto requirement = bounded_count(graph.name_of(id), shape)) {
      requirements.push_back(*std::move(requirement));
    }
  }
  return requirements;
}

std::optional<Requirement> bounded_count(std::string_view name, const Shape& shape) {
  constexpr int64_t kMost = int64_t{1} << kMaxElementsLog2;
  const Expr count = element_count(shape);
  if (count.bounds().max <= kMost) return std::nullopt;
  return Requirement{kMost - count,
                     fmt::format("{}: the shape {} is too large: a value has at most 2^{} elements",
                                 name, shape, kMaxElementsLog2)};
}

/// Copies nodes of the source into one piece.
class PieceCutter::Builder {
 public:
  Builder(const PieceCutter& cutter, Piece& piece)
      : cutter_(cutter), source_(cutter.source_), piece_(piece) {
    for (const SizeSymbol& symbol : source_.sizes()) piece_.graph.add_size(symbol);
  }

  void add(NodeId id) {
    piece_.graph.set_label(source_.label(id));
    const Node& node = source_[id];
    if (cutter_.places_[id]) {
      new_ids_[id] = add_input(id);
      return;
    }
    std::vector<NodeId> operands;
    for (const NodeId operand : node.operands) operands.push_back(new_ids_.at(operand));
    new_ids_[id] = piece_.graph.add(node.primitive, std::move(operands), node.type);
  }

  void add_output(const Write& write) {
    const std::string name = std::to_string(piece_.outputs.size());
    const NodeId node = new_ids_.at(write.node);
    if (write.overwrites) {
      piece_.graph.add_update(name, node, new_ids_.at(*write.overwrites));
    } else if (write.place.kind == BufferRef::Kind::Output) {
      piece_.graph.add_output(name, node, source_.outputs()[write.place.position].strides);
    } else {
      piece_.graph.add_output(name, node);
    }
    piece_.outputs.push_back(write.place);
  }

 private:
  NodeId add_input(NodeId id) {
    const BufferRef place = cutter_.place_of(id);
    const TensorType& type = source_[id].type;
    GraphInput input{.strides = contiguous_strides(type.shape)};
    if (place.kind == BufferRef::Kind::Input) {
      input = source_.inputs()[place.position];
      if (std::ranges::count(cutter_.frozen_inputs_, place.position) > 0) {
        piece_.frozen_inputs.push_back(static_cast<int>(piece_.inputs.size()));
      }
    }
    input.name = fmt::format("{} (value {})", source_.name_of(id), id);
    piece_.inputs.push_back(place);
    return piece_.graph.add_input(std::move(input), type);
  }

  const PieceCutter& cutter_;
  const Graph& source_;
  Piece& piece_;
  std::map<NodeId, NodeId> new_ids_;
};

PieceCutter::PieceCutter(const Graph& source, const std::vector<bool>& live,
                         std::span<const int> frozen_inputs, SplitGraph& result)
    : source_(source),
      live_(live),
      frozen_inputs_(frozen_inputs),
      result_(result),
      is_repeated_(find_constants(source, frozen_inputs)),
      places_(source.node_count()),
      waiting_users_(source.node_count()) {
  std::vector<bool> is_formula(source.node_count());  // Of indices and sizes, and nothing else.
  for (NodeId id = 0; id < source.node_count(); ++id) {
    const Node& node = source[id];
    if (const auto* input = node.as<prim::Input>()) {
      places_[id] = {BufferRef::Kind::Input, input->position};
    }
    const bool is_pointwise = node.is<prim::Fill>() || node.is<prim::Iota>() ||
                              node.is<prim::Map>() || node.is<prim::View>();
    is_formula[id] = is_pointwise && std::ranges::all_of(node.operands, [&](NodeId operand) {
                       return is_formula[operand];
                     });
    if (is_formula[id] || node.is<prim::View>() || node.is<prim::Constant>()) {
      is_repeated_[id] = true;
    }
    if (!live[id] || is_repeated_[id]) continue;
    for (const NodeId operand : node.operands) ++waiting_users_[viewed(operand)];
  }
  for (const GraphOutput& output : source.outputs()) ++waiting_users_[viewed(output.node)];
}

BufferRef PieceCutter::new_variable() {
  return {BufferRef::Kind::Variable, result_.variable_count++};
}

NodeId PieceCutter::viewed(NodeId id) const {
  while (source_[id].is<prim::View>()) id = source_[id].operands.front();
  return id;
}

void PieceCutter::release_operands(NodeId user) {
  for (const NodeId operand : source_[user].operands) --waiting_users_[viewed(operand)];
}

std::vector<NodeId> PieceCutter::unstored_values_for(NodeId opener, NodeId end) const {
  std::vector<NodeId> values;
  for (NodeId id = opener; id <= end; ++id) {
    // What this loop starts with is written straight to its variables. An inner one may never
    // start.
    const bool starts_loop = source_[id].is<prim::Carried>() && source_[id].operands[0] == opener;
    if (!live_[id] || starts_loop) continue;
    for (const NodeId operand : source_[id].operands) {
      const NodeId value = viewed(operand);
      if (value < opener && is_pending(value)) values.push_back(value);
    }
  }
  return values;
}

std::vector<NodeId> PieceCutter::cone(std::vector<NodeId> roots) const {
  std::set<NodeId> nodes;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (!nodes.insert(id).second || places_[id]) continue;
    invariant(!is_control(source_[id]), "a piece needs a value before its step has come");
    roots.insert(roots.end(), source_[id].operands.begin(), source_[id].operands.end());
  }
  return {nodes.begin(), nodes.end()};
}

void PieceCutter::cut(std::span<const Write> writes, std::span<const NodeId> wanted,
                      const std::vector<std::string>& within, Steps& steps) {
  std::vector<NodeId> roots(wanted.begin(), wanted.end());
  for (const Write& write : writes) {
    roots.push_back(write.node);
    if (write.overwrites) roots.push_back(*write.overwrites);
  }
  if (roots.empty()) return;
  std::vector<NodeId> nodes = cone(std::move(roots));

  Piece piece{.within = within};
  Builder builder(*this, piece);
  for (const NodeId id : nodes) builder.add(id);
  piece.graph.set_label("");
  std::erase_if(nodes, [&](NodeId id) { return !is_pending(id); });
  for (const NodeId id : nodes) release_operands(id);

  std::vector<Write> all(writes.begin(), writes.end());
  const bool ends_the_run = !all.empty() && all.front().place.kind == BufferRef::Kind::Output;
  for (const NodeId id : nodes) {
    if (ends_the_run || waiting_users_[id] == 0) continue;
    all.push_back({id, new_variable()});
    places_[id] = all.back().place;
  }
  for (const Write& write : all) builder.add_output(write);

  if (std::vector<Requirement> counts = bounded_counts(piece.graph); !counts.empty()) {
    steps.push_back({step::Check{std::move(counts)}});
  }
  for (const auto& [node, place, overwrites] : all) {
    if (place.kind != BufferRef::Kind::Variable || overwrites) continue;
    steps.push_back({step::Reserve{place.position, bytes_of(source_[node].type)}});
  }
  if (ends_the_run) steps.push_back({step::PlaceOutputs{}});
  steps.push_back({step::Launches{static_cast<int>(result_.pieces.size())}});
  result_.pieces.push_back(std::move(piece));
}

}  // namespace frit::impl
