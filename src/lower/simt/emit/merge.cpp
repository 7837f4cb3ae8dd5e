// Merges two sorted runs along the merge path. Each thread finds by bisection how many records of
// either run come before its first rank, and goes on from there. No thread waits for another.
#include <bit>

#include "kernel/lane_operators.hpp"
#include "lower/common/sort_records.hpp"
#include "lower/simt/emit/forms.hpp"
#include "lower/simt/emit/thread.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

class MergeLowering {
 public:
  MergeLowering(const Problem& problem, const MergePlan& plan)
      : plan_(plan),
        root_(tile::find_ordered(problem.kernel).value()),
        merge_(problem.kernel[root_]),
        keys_(problem.kernel.axes[merge_.inner.first()]),
        rows_(problem.kernel, problem.kernel.parallel_axes().list()),
        ranks_(problem.kernel, problem.stages.front().inner.list()),
        groups_(ceil_div(ranks_.size(), plan.width)),
        thread_(problem, plan.threads, ceil_div(rows_.size() * groups_, plan.threads)),
        indices_(thread_.indices()),
        builder_(thread_.builder()) {}

  Lowered run() && {
    const Expr number = (thread_.block() * plan_.threads) + thread_.number();
    indices_.when(Conditions{(rows_.size() * groups_) - 1 - number}, [&] {
      row_ = rows_.at(indices_, thread_.origin(),
                      indices_.pin(floor_div(number, groups_), rows_.size()));
      Points points;
      append_run(indices_, ranks_, row_,
                 indices_.pin(floor_mod(number, groups_), groups_) * plan_.width, plan_.width,
                 points);
      indices_.when(points.front().conditions, [&] { merge_into(points); });
    });
    return std::move(thread_).finish();
  }

 private:
  /// The part of a run that is not merged yet, as coordinates.
  struct Rest {
    Value next;
    Value end;
  };

  Value in_row(const Expr& expr) {
    return cast(indices_.evaluate(thread_.at(expr, row_)), DType::I64);
  }

  /// Past the end of its run, a record that follows all others.
  Values record_at(Value place, Value end) {
    const DType key = thread_.kernel()[merge_.operands.front()].type;
    return builder_.when(place < end, missing_record(builder_, key), [&] {
      Point point = row_;
      point.coordinates[merge_.inner.first()] = indices_.bind(place, keys_.extent);
      return make_record(thread_.values(merge_.operands[0], {&point, 1}).front(),
                         thread_.values(merge_.operands[1], {&point, 1}).front());
    });
  }

  /// Takes the first `count` records of their merge off the two runs.
  void skip(Value count, Rest& first, Rest& second) {
    const Expr& run = merge_.as<inst::Merge>().run;
    const int most_steps = std::bit_width(static_cast<uint64_t>(run.bounds().max));
    // The number that the first run gives lies in this range.
    const Values range{max(count - (second.end - second.next), 0),
                       min(count, first.end - first.next)};
    const auto halve = [&](Value /*step*/, const Values& bounds) {
      return builder_.when(bounds[0] < bounds[1], bounds, [&] {
        const Value middle = (bounds[0] + bounds[1]) >> 1;
        const Value is_taken = precedes(record_at(first.next + middle, first.end),
                                        record_at(second.next + count - middle - 1, second.end));
        return select_each(is_taken, {middle + 1, bounds[1]}, {bounds[0], middle});
      });
    };
    const Value taken =
        builder_.loop({builder_.index(0), builder_.index(most_steps)}, range, halve).front();
    first.next = first.next + taken;
    second.next = second.next + count - taken;
  }

  void merge_into(const Points& points) {
    const tile::Range& window = keys_.window.value();
    const Value middle = in_row(min(window.begin + merge_.as<inst::Merge>().run, window.end));
    Rest first{in_row(window.begin), middle};
    Rest second{middle, in_row(window.end)};
    skip(cast(indices_.evaluate(thread_.at(merge_.expr, points.front())), DType::I64), first,
         second);

    Values positions;
    Values keys;
    for (size_t left = points.size(); left > 0; --left) {
      const Values of_first = record_at(first.next, first.end);
      const Values of_second = record_at(second.next, second.end);
      const Value is_first = precedes(of_first, of_second);
      const Values record = select_each(is_first, of_first, of_second);
      positions.push_back(position_in(record));
      keys.push_back(key_in(record));
      first.next = first.next + cast(is_first, DType::I64);
      second.next = second.next + cast(~is_first, DType::I64);
    }
    // A point past the end repeats another, whose results it must not replace.
    for (size_t number = 0; number < points.size(); ++number) {
      const std::span<const Point> point(&points[number], 1);
      indices_.when(point.front().conditions, [&] {
        thread_.define(root_, point, {positions[number]});
        if (const std::optional<ValueId> key = thread_.kernel().find<inst::SortedKey>()) {
          thread_.define(*key, point, {keys[number]});
        }
        thread_.store(thread_.problem().stages.front().roots, point);
      });
    }
  }

  const MergePlan& plan_;
  ValueId root_;
  const tile::Instruction& merge_;
  const tile::Axis& keys_;
  Space rows_;
  Space ranks_;
  Expr groups_;  ///< Of the ranks in one row, each for one thread.
  Thread thread_;
  Indices& indices_;
  lane::Builder& builder_;
  Point row_;
};

}  // namespace

Lowered lower_merge(const Problem& problem, const MergePlan& plan) {
  return MergeLowering(problem, plan).run();
}

}  // namespace frit::impl::simt
