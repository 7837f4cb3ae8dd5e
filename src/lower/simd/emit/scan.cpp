// Lowers a kernel by a `ScanPlan`.
#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/ordered.hpp"
#include "lower/simd/emit/ordered_row.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "math/combiner.hpp"

namespace frit::impl::simd {

Lowered lower_scan(const LoweringJob& job, const ScanPlan& plan) {
  using lane::Values;
  constexpr double kNanosecondsPerStep = 2.5;
  OrderedRows rows(job, plan.rows);
  lane::Builder& builder = rows.builder();
  const tile::Instruction& scan = rows.root();
  const math::Combiner combiner(builder, scan.reduction(), scan.type, DType::I32,
                                rows.context().features);
  StagePlan loops{.stage = {scan.inner}, .lanes = plan.lanes};
  if (plan.lanes > 1) loops.vector_axis = scan.inner.last();

  return rows.build(kNanosecondsPerStep / plan.lanes, [&](Point& row) {
    const int width = plan.rows * plan.lanes;
    const lane::Value nothing = builder.splat(combiner.widen(combiner.identity()).front(), width);
    const auto step = [&](Point& point, const Values& before) {
      Values totals = combiner.widen({builder.splat(point.value(scan.operands.front(), 0), width)});
      for (int distance = 1; distance < plan.lanes; distance *= 2) {
        totals = combiner.merge({shifted_up(totals.front(), nothing, distance)}, totals);
      }
      Values running = combiner.merge(before, totals);
      rows.store(point, combiner.finish(running));
      if (plan.lanes == 1) return running;
      return combiner.merge(before, {builder.element(totals.front(), plan.lanes - 1)});
    };
    const lane::Value carry = scan.operands.size() > 1 ? row.value(scan.operands[1], 0) : nothing;
    Loops(loops, {}).over_axes(row, scan.inner.list(), {builder.splat(carry, width)}, step);
  });
}

}  // namespace frit::impl::simd
