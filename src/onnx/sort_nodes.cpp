#include "onnx/sort_nodes.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <ranges>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/error.hpp"

namespace frit::impl::onnx {
namespace {

using Names = std::set<std::string_view>;

Names names_used_by(const NodeProto& node);

/// The names that `body` takes from the graphs around it.
Names outer_names(const GraphProto& body) {
  Names names = names_read_in(body);
  for (const ValueInfoProto& input : body.inputs) names.erase(input.name);
  for (const TensorProto& tensor : body.initializers) names.erase(tensor.name);
  for (const NodeProto& node : body.nodes) {
    for (const std::string& output : node.outputs) names.erase(output);
  }
  return names;
}

Names names_used_by(const NodeProto& node) {
  Names names(node.inputs.begin(), node.inputs.end());
  for (const auto& [name, value] : node.attributes) {
    const auto* body = std::get_if<std::shared_ptr<const GraphProto>>(&value);
    if (body != nullptr) names.merge(outer_names(**body));
  }
  return names;
}

/// For each node, the nodes that it waits for. A name that is defined again means its latest
/// definition so far, or else its first.
std::vector<std::vector<size_t>> producers_of(const GraphProto& graph) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    for (const std::string& output : graph.nodes[position].outputs)
      producers.emplace(output, position);
  }
  for (const ValueInfoProto& input : graph.inputs) producers.erase(input.name);
  for (const TensorProto& tensor : graph.initializers) producers.erase(tensor.name);
  std::vector<std::vector<size_t>> found(graph.nodes.size());
  for (size_t position = 0; position < found.size(); ++position) {
    for (const std::string_view name : names_used_by(graph.nodes[position])) {
      if (!name.empty() && producers.contains(name)) found[position].push_back(producers.at(name));
    }
    for (const std::string& output : graph.nodes[position].outputs) producers[output] = position;
  }
  return found;
}

}  // namespace

Names names_read_in(const GraphProto& graph) {
  Names names;
  for (const ValueInfoProto& output : graph.outputs) names.insert(output.name);
  for (const NodeProto& node : graph.nodes) names.merge(names_used_by(node));
  return names;
}

void drop_unused_nodes(GraphProto& graph) {
  Names needed;
  for (const ValueInfoProto& output : graph.outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  };
  std::vector<NodeProto> kept;
  for (const NodeProto& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    needed.merge(names_used_by(node));
    kept.push_back(node);
  }
  graph.nodes.assign(kept.rbegin(), kept.rend());
}

void sort_nodes(GraphProto& graph) {
  const std::vector<std::vector<size_t>> producers = producers_of(graph);
  const size_t count = producers.size();
  std::vector<std::vector<size_t>> users(count);
  std::vector<size_t> waiting(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t position = 0; position < count; ++position) {
    for (const size_t producer : producers[position]) users[producer].push_back(position);
    waiting[position] = producers[position].size();
    if (waiting[position] == 0) ready.push(position);
  }
  std::vector<NodeProto> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const size_t user : users[next]) {
      if (--waiting[user] == 0) ready.push(user);
    }
  }
  for (size_t position = 0; position < count; ++position) {
    require(waiting[position] == 0, Status::InvalidGraph,
            "{} node '{}' depends on nodes that use each other's results in a cycle",
            graph.nodes[position].op, graph.nodes[position].name);
  }
  graph.nodes = std::move(sorted);
}

}  // namespace frit::impl::onnx
