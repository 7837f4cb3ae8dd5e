// A team walks along its row. In each step a member scans its own neighbours, and the team then
// scans their totals.

#include "lower/simt/emit/forms.hpp"
#include "lower/simt/emit/team.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

class ScanLowering {
 public:
  ScanLowering(const Problem& problem, const ScanPlan& plan)
      : plan_(plan),
        root_(tile::find_ordered(problem.kernel).value()),
        scan_(problem.kernel[root_]),
        rows_(problem.kernel, plan_.rows),
        inner_(problem.kernel, scan_.inner.list()),
        thread_(problem, plan_.threads, ceil_div(rows_.size(), teams())),
        combiner_(thread_.builder(), scan_.reduction(), scan_.type, DType::I32,
                  thread_.features()) {}

  Lowered run() && {
    const Team team = plan_.team;
    const Point row = rows_.at(thread_.indices(), thread_.origin(),
                               (thread_.block() * teams()) + own_team(thread_, team));
    const Expr steps = ceil_div(inner_.size(), int64_t{team.size} * plan_.width);
    const auto scan_step = [&](const Expr& step, const Values& before) {
      const Expr first = ((step * team.size) + own_member(thread_, team)) * plan_.width;
      Points points;
      append_run(thread_.indices(), inner_, row, first, plan_.width, points);
      return run_step(points, before);
    };
    const Values carry = scan_.operands.size() > 1 ? thread_.values(scan_.operands[1], {&row, 1})
                                                   : combiner_.widen(combiner_.identity());
    thread_.indices().loop(steps, carry, scan_step);
    return std::move(thread_).finish();
  }

 private:
  [[nodiscard]] int teams() const { return plan_.threads / plan_.team.size; }

  /// Points past the end of the row come after all others, so they change no result.
  Values run_step(const Points& points, const Values& before) {
    thread_.fetch({scan_.operands.data(), 1}, points);
    Values results = thread_.values(scan_.operands.front(), points);
    for (size_t number = 1; number < results.size(); ++number) {
      results[number] = combiner_.merge({results[number - 1]}, {results[number]}).front();
    }
    const Scanned scanned = scan_across(thread_, plan_.team, combiner_, results.back());
    const Value earlier =
        combiner_.finish(combiner_.merge(before, combiner_.widen({scanned.earlier})));
    for (Value& result : results) result = combiner_.merge({earlier}, {result}).front();
    thread_.define(root_, points, results);
    thread_.store(thread_.problem().stages.front().roots, points);
    return combiner_.merge(before, combiner_.widen({scanned.total}));
  }

  const ScanPlan& plan_;
  ValueId root_;
  const tile::Instruction& scan_;
  Space rows_;
  Space inner_;
  Thread thread_;
  math::Combiner combiner_;
};

}  // namespace

Lowered lower_scan(const Problem& problem, const ScanPlan& plan) {
  return ScanLowering(problem, plan).run();
}

}  // namespace frit::impl::simt
