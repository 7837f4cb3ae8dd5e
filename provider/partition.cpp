#include "partition.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "export.hpp"

namespace frit::provider {
namespace {

/// What tells without an import that Frit cannot take `node`. Empty if nothing does.
std::string plain_reason(const Ort::ConstNode& node) {
  const char* owner = nullptr;
  Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(node, &owner));
  if (owner != nullptr && *owner != '\0') return std::string(owner) + " has taken it";
  if (!is_onnx_op_supported(op_of(node))) return "Frit lacks the op";
  for (const Values& values : {values_read_by(node), values_written_by(node)}) {
    for (const Ort::ConstValueInfo& value : values) {
      const Ort::ConstTensorTypeAndShapeInfo info = tensor_info(value);
      if (info != nullptr && info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
        return "it has strings";
    }
  }
  for (const Ort::AttrNameSubgraph& body : node.GetSubgraphs()) {
    for (const Ort::ConstNode& inner : body.sub_graph.GetNodes()) {
      if (!plain_reason(inner).empty())
        return "its subgraph has the node '" + name_of(inner) + "', which Frit cannot take";
    }
  }
  return "";
}

/// onnxruntime replaces some other ops that have subgraphs by functions, which cannot hold our
/// nodes.
bool lies_in_plain_control_flow(const Ort::ConstGraph& graph) {
  const Ort::ConstNode parent = graph == nullptr ? Ort::ConstNode() : graph.GetParentNode();
  if (parent == nullptr) return true;
  const std::string op = op_of(parent);
  return (op == "If" || op == "Loop" || op == "Scan") &&
         lies_in_plain_control_flow(parent.GetGraph());
}

/// onnxruntime offers a subgraph before the node that holds it. Taking a part of the subgraph would
/// rule out taking that node whole.
bool waits_for_parent(const Ort::ConstGraph& graph) {
  const auto is_plain = [](const Ort::ConstNode& node) { return plain_reason(node).empty(); };
  return graph.GetParentNode() != nullptr && std::ranges::all_of(graph.GetNodes(), is_plain);
}

class Partitioner {
 public:
  Partitioner(const Ort::ConstGraph& graph, const Refusal& refuse)
      : graph_(graph), nodes_(graph.GetNodes()), refuse_(refuse) {
    for (const Ort::ConstValueInfo& output : graph.GetOutputs())
      readers_[output.GetName()].insert(nullptr);
    for (const Ort::ConstNode& node : nodes_) {
      for (const Ort::ConstValueInfo& value : values_read_by(node))
        readers_[value.GetName()].insert(node);
      for (const Ort::ConstValueInfo& value : values_written_by(node))
        writers_[value.GetName()] = node;
      if (const std::string reason = plain_reason(node); !reason.empty()) leave(node, reason);
    }
  }

  std::vector<Nodes> run() {
    while (true) {
      const std::vector<Nodes> all = groups();
      const auto is_whole = [&](const Nodes& group) { return is_importable(group); };
      // A refusal changes the later groups, so those are only tried once they have been made anew.
      if (std::ranges::all_of(all, is_whole)) return all;
    }
  }

 private:
  using NodeSet = std::set<const OrtNode*>;

  void leave(const Ort::ConstNode& node, const std::string& reason) {
    left_.insert(node);
    refuse_(node, reason);
  }

  /// The group of a node is the most times that a path to it passes from Frit to onnxruntime.
  [[nodiscard]] std::vector<Nodes> groups() const {
    std::map<const OrtNode*, size_t> levels;
    std::vector<Nodes> found;
    for (const Ort::ConstNode& node : nodes_) {
      size_t& level = levels[node];
      for (const Ort::ConstValueInfo& value : values_read_by(node)) {
        const auto writer = writers_.find(value.GetName());
        if (writer == writers_.end()) continue;
        const bool hands_over = left_.contains(node) && !left_.contains(writer->second);
        level = std::max(level, levels[writer->second] + (hands_over ? 1 : 0));
      }
      if (left_.contains(node)) continue;
      found.resize(std::max(found.size(), level + 1));
      found[level].push_back(node);
    }
    std::erase_if(found, [](const Nodes& group) { return group.empty(); });
    return found;
  }

  [[nodiscard]] Subgraph subgraph_of(std::span<const Ort::ConstNode> nodes) const {
    const NodeSet inside(nodes.begin(), nodes.end());
    Subgraph part{nodes};
    std::set<std::string> known;
    for (const Ort::ConstNode& node : nodes) {
      for (const Ort::ConstValueInfo& value : values_read_by(node)) {
        if (!value.IsConstantInitializer() && known.insert(value.GetName()).second)
          part.inputs.push_back(value);
      }
      for (const Ort::ConstValueInfo& value : values_written_by(node)) {
        known.insert(value.GetName());
        const auto readers = readers_.find(value.GetName());
        if (readers != readers_.end() && !std::ranges::includes(inside, readers->second))
          part.outputs.push_back(value);
      }
    }
    return part;
  }

  /// Why Frit cannot run `nodes` by themselves, or nothing. If they are not a whole group, only the
  /// results that are tensors count, since the others need not leave the group.
  [[nodiscard]] std::optional<std::string> try_import(std::span<const Ort::ConstNode> nodes,
                                                      bool is_whole) const {
    Subgraph part = subgraph_of(nodes);
    if (!is_whole) {
      std::erase_if(part.outputs,
                    [](const Ort::ConstValueInfo& value) { return tensor_info(value) == nullptr; });
      if (part.outputs.empty()) return std::nullopt;
    }
    if (part.outputs.empty()) return "nothing reads its results";
    try {
      for (const Values& values : {part.inputs, part.outputs}) {
        for (const Ort::ConstValueInfo& value : values) {
          if (tensor_info(value) == nullptr) return "'" + value.GetName() + "' is no tensor";
          std::ignore = to_frit(tensor_info(value).GetElementType());
        }
      }
      const std::vector<named_value> outputs =
          ExportedModel(graph_, part).parse().to_graph().outputs();
      for (size_t position = 0; position < outputs.size(); ++position) {
        if (to_frit(tensor_info(part.outputs[position]).GetElementType()) !=
            convert_to_c(outputs[position].value.dtype())) {
          return "onnxruntime expects another type of '" + outputs[position].name + "'";
        }
      }
      return std::nullopt;
    } catch (const error& failure) {
      if (needs_examples(failure)) return std::nullopt;
      return failure.what();
    } catch (const Ort::Exception& failure) {
      return failure.what();
    }
  }

  /// If it is not, one of its nodes is left to onnxruntime: the first with which the import fails.
  bool is_importable(const Nodes& group) {
    const NodeSet members(group.begin(), group.end());
    if (imported_.contains(members)) return true;
    const std::optional<std::string> reason = try_import(group, /*is_whole=*/true);
    if (!reason) return imported_.insert(members).second;
    const auto import_up_to = [&](const Ort::ConstNode& last) {
      return try_import({group.data(), &last + 1}, /*is_whole=*/false);
    };
    const auto culprit = std::ranges::partition_point(
        group, [&](const Ort::ConstNode& last) { return !import_up_to(last); });
    if (culprit != group.end()) {
      leave(*culprit, import_up_to(*culprit).value_or(*reason));
      return false;
    }
    // The nodes are sound, so the group must end in something that is no tensor, or in nothing.
    const Values outputs = subgraph_of(group).outputs;
    const auto other = std::ranges::find_if(
        outputs, [](const Ort::ConstValueInfo& value) { return tensor_info(value) == nullptr; });
    leave(other == outputs.end() ? group.back() : Ort::ConstNode(writers_.at(other->GetName())),
          *reason);
    return false;
  }

  Ort::ConstGraph graph_;
  Nodes nodes_;  ///< In topological order.
  const Refusal& refuse_;
  // By the name of a value. Null reads the outputs of the graph.
  std::map<std::string, NodeSet> readers_;
  std::map<std::string, const OrtNode*> writers_;
  NodeSet left_;
  std::set<NodeSet> imported_;
};

}  // namespace

std::vector<Nodes> partition(const Ort::ConstGraph& graph, const Refusal& refuse) {
  if (waits_for_parent(graph) || !lies_in_plain_control_flow(graph)) return {};
  return Partitioner(graph, refuse).run();
}

}  // namespace frit::provider
