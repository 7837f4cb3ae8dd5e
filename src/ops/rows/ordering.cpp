// The rows of the scans, and of the ops that sort.
#include "ops/ranks.hpp"
#include "ops/reductions.hpp"
#include "ops/rows/rows.hpp"
#include "ops/sorting.hpp"

namespace frit::impl::ops {
namespace {

Results both(const Sorted& sorted) {
  return {sorted.values, sorted.positions};
}

Results running_extreme(const Call& call, Reduction reduction) {
  const int64_t axis = call.integer("axis");
  const Value extremes = scan(reduction, call[0], axis);
  if (!call.flag("positions")) return {extremes};
  return {extremes, positions_of_extremes(call[0], extremes, axis)};
}

Results build_median(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const bool skips_nans = call.flag("skip_nans");
  if (call.flag("mean")) return {mean_median(call[0], axis, skips_nans)};
  return both(median(call[0], axis, skips_nans));
}

}  // namespace

// clang-format off
Rows ordering_rows() {
  return {
    ROW("cumsum",      1, 1, ("axis"), cumsum(c[0], c.integer("axis"))),
    ROW("cumprod",     1, 1, ("axis"), scan(Reduction::Product, c[0], c.integer("axis"))),
    ROW("logcumsumexp", 1, 1, ("axis"), logcumsumexp(c[0], c.integer("axis"))),
    ROW("cummin",      1, 1, ("axis", "positions"), running_extreme(c, Reduction::Min)),
    ROW("cummax",      1, 1, ("axis", "positions"), running_extreme(c, Reduction::Max)),
    ROW("sort",        1, 1, ("axis", "descending"),
        both(sort(c[0], c.integer("axis", -1), c.flag("descending") ? Order::Descending : Order::Ascending))),
    ROW("top_k",       1, 1, ("k", "axis", "smallest"),
        both(top_k(c[0], c.size("k"), c.integer("axis", -1), c.flag("smallest") ? Order::Ascending : Order::Descending))),
    ROW("kth_value",   1, 1, ("rank", "axis"), both(kth_value(c[0], c.integer("axis", -1), c.size("rank")))),
    ROW("median",      1, 1, ("axis", "skip_nans", "mean"), build_median(c)),
    ROW("mode",        1, 1, ("axis"), both(mode(c[0], c.integer("axis", -1)))),
    ROW("searchsorted", 2, 2, ("right", "unordered_nans"),
        search_sorted(c[0], c[1], {c.flag("right"), c.flag("unordered_nans")})),
  };
}
// clang-format on

}  // namespace frit::impl::ops
