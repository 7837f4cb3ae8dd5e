#include "ops/table.hpp"

#include <algorithm>

#include "ops/elementwise.hpp"
#include "ops/rows/rows.hpp"

namespace frit::impl::ops {
namespace {

std::vector<OpEntry> make_table() {
  std::vector<OpEntry> table;
  for (const auto& rows :
       {conversion_rows(), elementwise_rows(), structure_rows(), reduction_rows(), ordering_rows(),
        signal_rows(), contraction_rows(), window_rows(), selection_rows(), control_rows()}) {
    table.insert(table.end(), rows.begin(), rows.end());
  }
  // Every other scalar op is applied as it is.
  for (const Op op : all_ops()) {
    const OpInfo& row = info(op);
    if (std::ranges::count(table, row.name, &OpEntry::name) > 0) continue;
    table.push_back({row.name, {row.arity}, {}, [op](const Call& call) {
                       return results(map(op, {call.operands().begin(), call.operands().end()}));
                     }});
  }
  return table;
}

}  // namespace

std::span<const OpEntry> op_table() {
  static const std::vector<OpEntry> table = make_table();
  return table;
}

}  // namespace frit::impl::ops
