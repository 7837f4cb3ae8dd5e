#include <map>
#include <set>

#include "onnx/import.hpp"
#include "onnx/table.hpp"

namespace frit::impl::onnx {
namespace {

constexpr size_t kListedNodes = 3;

/// The names of the nodes of each unsupported op, in the graphs and functions that the model uses.
std::map<std::string, std::vector<std::string>> unsupported_nodes(const ModelProto& model) {
  std::map<std::string, std::vector<std::string>> nodes;
  std::vector<const GraphProto*> graphs{&model.graph};
  std::set<std::string_view> called;
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const NodeProto& node : graphs[next]->nodes) {
      if (const auto function = model.functions.find(node.op); function != model.functions.end()) {
        if (called.insert(node.op).second) graphs.push_back(&function->second.body);
      } else if (find_row(node.op) == nullptr && find_user_op(node.op) == nullptr) {
        nodes[node.op].push_back(fmt::format("'{}'", node.name));
      }
      for (const auto& [name, value] : node.attributes) {
        const auto* body = std::get_if<std::shared_ptr<const GraphProto>>(&value);
        if (body != nullptr) graphs.push_back(body->get());
      }
    }
  }
  return nodes;
}

}  // namespace

void require_supported(const ModelProto& model) {
  std::vector<std::string> lines;
  for (const auto& [op, names] : unsupported_nodes(model)) {
    const std::span listed = std::span(names).first(std::min(names.size(), kListedNodes));
    const size_t others = names.size() - listed.size();
    lines.push_back(fmt::format("{} (node{} {}{})", op, names.size() == 1 ? "" : "s", join(listed),
                                others == 0 ? "" : fmt::format(" and {} more", others)));
  }
  require(lines.empty(), Status::Unimplemented, "these ops are not supported: {}",
          join(lines, "; "));
  require(model.opset <= kNewestOpset, Status::Unimplemented,
          "opset {} is not supported: the newest is {}", model.opset, kNewestOpset);
}

}  // namespace frit::impl::onnx
