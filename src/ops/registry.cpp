#include "ops/registry.hpp"

#include <algorithm>

#include "graph/inspect.hpp"
#include "ops/table.hpp"
#include "ops/user_ops.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/suggest.hpp"

namespace frit::impl::ops {
namespace {

/// Gives the nodes of one op its name, unless the caller has chosen another.
class DefaultLabel {
 public:
  DefaultLabel(Graph& graph, std::string_view name)
      : graph_(graph), before_(graph.current_label()) {
    if (before_.empty()) graph.set_label(std::string(name));
  }
  DefaultLabel(const DefaultLabel&) = delete;
  DefaultLabel& operator=(const DefaultLabel&) = delete;
  ~DefaultLabel() { graph_.set_label(std::move(before_)); }

 private:
  Graph& graph_;
  std::string before_;
};

const OpEntry* find_entry(std::string_view name) {
  const std::span<const OpEntry> table = op_table();
  const auto found = std::ranges::find(table, name, &OpEntry::name);
  return found == table.end() ? nullptr : &*found;
}

void require_known(std::string_view name) {
  if (is_built_in(name) || find_user_op(name) != nullptr) return;
  std::vector<std::string_view> names = user_op_names();
  for (const OpEntry& entry : op_table()) names.push_back(entry.name);
  fail(Status::InvalidGraphOp, "unknown op '{}'{}", name, suggest(name, names));
}

UserAttributes to_user_attributes(const Attributes& attributes) {
  UserAttributes converted;
  for (const auto& entry : attributes) {
    const auto integers = [&](const std::vector<Expr>& sizes) -> UserAttribute {
      std::vector<int64_t> numbers;
      for (const Expr& size : sizes) {
        require(size.is_constant(), Status::InvalidArguments,
                "attribute '{}' is the dynamic size {}; pass that as an operand", entry.first,
                size);
        numbers.push_back(size.constant_term());
      }
      return numbers;
    };
    converted[entry.first] =
        std::visit(Overloaded{integers, [&](const Expr& size) { return integers({size}); },
                              [](double real) -> UserAttribute { return std::vector{real}; },
                              [](const std::string& word) -> UserAttribute { return word; }},
                   entry.second);
  }
  return converted;
}

std::string describe(const Arity& arity) {
  if (arity.most == Arity::kUnlimited) return fmt::format("{} or more operands", arity.least);
  if (arity.most > arity.least) return fmt::format("{} to {} operands", arity.least, arity.most);
  return fmt::format("{} operand{}", arity.least, arity.least == 1 ? "" : "s");
}

/// As in "add(x: f32[2, 3], exp: f32[4])".
std::string describe(const Graph& graph, std::string_view name, std::span<const NodeId> operands) {
  std::vector<std::string> parts;
  for (const NodeId id : operands) parts.push_back(describe(Inspected(graph, id)));
  return fmt::format("{}({})", name, join(parts));
}

void check_signature(const OpEntry& entry, int64_t operand_count, const Attributes& attributes) {
  require(operand_count >= entry.arity.least && operand_count <= entry.arity.most,
          Status::InvalidGraphOp, "it takes {}, not {}", describe(entry.arity), operand_count);
  for (const auto& [name, value] : attributes) {
    if (std::ranges::count(entry.attributes, name) > 0) continue;
    fail(Status::InvalidArguments, "unknown attribute '{}'; it takes {}", name,
         entry.attributes.empty() ? "none" : join(entry.attributes));
  }
}

}  // namespace

bool is_built_in(std::string_view name) {
  return find_entry(name) != nullptr;
}

std::vector<NodeId> apply(Graph& graph, std::string_view name, std::span<const NodeId> operands,
                          const Attributes& attributes) {
  require_known(name);
  for (const NodeId id : operands) {
    require(id < graph.node_count(), Status::InvalidArguments,
            "{}: operand {} is not a value of this graph", name, id);
  }
  const DefaultLabel label(graph, name);
  const Graph::Mark before = graph.mark();
  try {
    const Call call(graph, operands, attributes);
    const OpEntry* entry = find_entry(name);
    if (entry == nullptr) {
      return ids_of(
          call_user_op(graph, std::string(name), call.operands(), to_user_attributes(attributes)));
    }
    check_signature(*entry, std::ssize(operands), attributes);
    return ids_of(entry->build(call));
  } catch (const Error& error) {
    graph.roll_back(before);  // A refused op asks nothing of a run.
    fail(error.status(), "{}: {}", describe(graph, name, operands), error.what());
  }
}

}  // namespace frit::impl::ops
