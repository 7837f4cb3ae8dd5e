// A team walks along its row. In each step a member scans its own neighbours, and the team then
// scans their totals.
#include <algorithm>

#include "lower/simt/emit/forms.hpp"
#include "lower/simt/emit/team.hpp"
#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

struct ScanPlan {
  std::vector<int> rows;
  int threads = kUsualThreads;
  Team team;
  int width = 1;  ///< The neighbours of one member.
};

ScanPlan plan_scan(const Problem& problem, ValueId root) {
  const std::vector<ValueId> values = problem.all_values();
  const tile::AxisSet parallel = problem.kernel.parallel_axes();
  const tile::AxisSet inner = problem.kernel[root].inner;
  const Grain across = find_grain(problem, values, parallel);
  const bool is_along = find_grain(problem, values, inner).bytes >= across.bytes;
  const double length = problem.points(inner);
  constexpr double kMostCostOfWide = 100;
  ScanPlan plan{.rows = parallel.ending_with(across.axis)};
  plan.width = power_of_two_above(length, 1, problem.cost(values) <= kMostCostOfWide ? 8 : 4);

  // A larger team needs barriers, or takes fewer neighbouring rows, so only idle cores get one.
  const double wanted = 1.0 * problem.tuning.cores * kUsualThreads / problem.points(parallel);
  const int usual = is_along ? problem.gpu.wave_size : 1;
  const int most =
      power_of_two_above(wanted, usual, kMostTeamSize / (is_along ? 1 : kThreadsPerLine));
  const int size = power_of_two_above(length / plan.width, 1, most);
  plan.threads = std::max(kUsualThreads, is_along ? size : size * kThreadsPerLine);
  plan.team = {size, is_along ? 1 : plan.threads / size};
  return plan;
}

class ScanLowering {
 public:
  ScanLowering(const Problem& problem, ValueId root)
      : plan_(plan_scan(problem, root)),
        root_(root),
        scan_(problem.kernel[root]),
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
    thread_.indices().loop(steps, combiner_.widen(combiner_.identity()), scan_step);
    Lowered lowered = std::move(thread_).finish();
    lowered.choices =
        fmt::format("  scan: {} threads in teams of {}, {} apart, {} for each thread\n",
                    plan_.threads, team.size, team.stride, plan_.width);
    return lowered;
  }

 private:
  [[nodiscard]] int teams() const { return plan_.threads / plan_.team.size; }

  /// Points past the end of the row come after all others, so they change no result.
  Values run_step(const Points& points, const Values& before) {
    thread_.fetch(scan_.operands, points);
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

  ScanPlan plan_;
  ValueId root_;
  const tile::Instruction& scan_;
  Space rows_;
  Space inner_;
  Thread thread_;
  math::Combiner combiner_;
};

}  // namespace

Lowered lower_scan(const Problem& problem, ValueId root) {
  return ScanLowering(problem, root).run();
}

}  // namespace frit::impl::simt
