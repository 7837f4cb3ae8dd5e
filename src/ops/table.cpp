#include "ops/table.hpp"

#include <algorithm>

#include "ops/elementwise.hpp"
#include "ops/rows/rows.hpp"

namespace frit::impl::ops {
namespace {

std::vector<OpFamily> make_families() {
  std::vector<OpFamily> families{
      {"Elementwise", elementwise_rows()},
      {"Conversions", conversion_rows()},
      {"Creation, views, indexing", structure_rows()},
      {"Reductions, norms", reduction_rows()},
      {"Scans, sorting", ordering_rows()},
      {"Selecting, counting", selection_rows()},
      {"Products, attention, recurrent layers", contraction_rows()},
      {"Convolution, pooling", window_rows()},
      {"Images, Fourier transforms", signal_rows()},
      {"Control", control_rows()},
  };
  // Every other scalar op is applied as it is.
  Rows& elementwise = families.front().ops;
  for (const Op op : all_ops()) {
    const OpInfo& row = info(op);
    const auto has_row = [&](const OpFamily& family) {
      return std::ranges::count(family.ops, row.name, &OpEntry::name) > 0;
    };
    if (std::ranges::any_of(families, has_row)) continue;
    const auto build = [op](const Call& call) {
      return results(map(op, {call.operands().begin(), call.operands().end()}));
    };
    elementwise.push_back({row.name, {row.arity}, {}, build});
  }
  return families;
}

std::vector<OpEntry> make_table() {
  std::vector<OpEntry> table;
  for (const OpFamily& family : op_families()) {
    table.insert(table.end(), family.ops.begin(), family.ops.end());
  }
  return table;
}

}  // namespace

std::span<const OpFamily> op_families() {
  static const std::vector<OpFamily> families = make_families();
  return families;
}

std::span<const OpEntry> op_table() {
  static const std::vector<OpEntry> table = make_table();
  return table;
}

}  // namespace frit::impl::ops
