#include "ops/describe.hpp"

#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "ops/table.hpp"
#include "support/format.hpp"

namespace frit::impl::ops {
namespace {

std::string markdown_arity(const Arity& arity) {
  if (arity.most == Arity::kUnlimited) return fmt::format("{} or more", arity.least);
  if (arity.most > arity.least) return fmt::format("{} to {}", arity.least, arity.most);
  return std::to_string(arity.least);
}

template <class Names>
std::string markdown_names(const Names& names) {
  return names.empty() ? "none" : fmt::format("`{}`", join(names, "` `"));
}

/// The lines of one family, sorted by their ops. Only the first line names the family.
std::string markdown_family(const OpFamily& family) {
  std::map<std::string, std::set<std::string_view>> ops_by_signature;
  for (const OpEntry& op : family.ops) {
    const std::string signature =
        fmt::format("{} | {}", markdown_arity(op.arity), markdown_names(op.attributes));
    ops_by_signature[signature].insert(op.name);
  }
  std::map<std::set<std::string_view>, std::string> lines;
  for (const auto& [signature, names] : ops_by_signature) lines.emplace(names, signature);

  std::string text;
  std::string first_cell = fmt::format("**{}** ", family.name);
  for (const auto& [names, signature] : lines) {
    text += fmt::format("| {}| {} | {} |\n", std::exchange(first_cell, ""), markdown_names(names),
                        signature);
  }
  return text;
}

}  // namespace

std::string describe_ops() {
  std::string text = "| Family | Ops | Operands | Attributes |\n|---|---|---|---|\n";
  for (const OpFamily& family : op_families()) text += markdown_family(family);
  return text;
}

}  // namespace frit::impl::ops
