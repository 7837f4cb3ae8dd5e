// Lowers a kernel by a `MergePlan`. A task finds where its ranks start in both runs by a binary
// search, known as the merge path, and merges from there.
#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/ordered.hpp"
#include "lower/simd/emit/ordered_row.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

/// Two sorted runs along the window of `axis`.
class RunPair {
 public:
  RunPair(const Point& row, const tile::Instruction& merge)
      : row_(row),
        merge_(merge),
        axis_(merge.inner.first()),
        begin_(row.scalar(row.range(axis_).begin)),
        end_(row.scalar(row.range(axis_).end)),
        middle_(min(begin_ + row.scalar(merge.as<inst::Merge>().run), end_)) {}

  /// The next place in each run, once `rank` elements have been merged.
  [[nodiscard]] Values places_after(Value rank) const {
    constexpr int64_t kMostHalvings = 33;
    lane::Builder& builder = row_.builder();
    const auto second_for = [&](Value first) { return middle_ + (rank - (first - begin_)); };
    const auto halve = [&](Value /*step*/, const Values& range) {
      const Value first = (range[0] + range[1]) >> 1;
      const Value is_merged = (range[0] < range[1]) & (key(first) <= key(second_for(first) - 1));
      return Values{select(is_merged, first + 1, range[0]), select(is_merged, range[1], first)};
    };
    const Values widest{begin_ + max(rank - (end_ - middle_), 0), min(begin_ + rank, middle_)};
    const Value first =
        builder.loop({builder.index(0), builder.index(kMostHalvings)}, widest, halve).front();
    return {first, second_for(first)};
  }

  /// Ties go to the first run, whose positions are less.
  [[nodiscard]] Value takes_first(const Values& places) const {
    return (places[1] >= end_) | ((places[0] < middle_) & (key(places[0]) <= key(places[1])));
  }

  [[nodiscard]] Value key(Value place) const { return operand_at(0, place); }
  [[nodiscard]] Value position(Value place) const { return operand_at(1, place); }

 private:
  [[nodiscard]] Value operand_at(size_t operand, Value place) const {
    Point point = row_;
    point.bind(axis_, max(min(place, end_ - 1), begin_));
    return point.value(merge_.operands[operand], 0);
  }

  const Point& row_;
  const tile::Instruction& merge_;
  int axis_;
  Value begin_;
  Value end_;
  Value middle_;
};

}  // namespace

Lowered lower_merge(const LoweringJob& job) {
  constexpr double kNanosecondsPerElement = 4;
  OrderedRows rows(job, 1);
  const tile::Instruction& merge = rows.root();
  const int axis = rows.stored_axes().front();
  return rows.build(kNanosecondsPerElement, [&](Point& row) {
    const tile::Range ranks = row.range(axis);
    rows.builder().only_if(row.scalar(ranks.length()) > 0, [&] {
      const RunPair runs(row, merge);
      const auto step = [&](Point& point, const Values& places) {
        const Value is_first = runs.takes_first(places);
        rows.store(point, runs.position(select(is_first, places[0], places[1])),
                   select(is_first, runs.key(places[0]), runs.key(places[1])));
        return Values{places[0] + cast(is_first, DType::I64),
                      places[1] + cast(~is_first, DType::I64)};
      };
      const Values start =
          runs.places_after(row.scalar(replace_index(merge.expr, axis, ranks.begin)));
      const StagePlan scalar;
      Loops(scalar, {}).over_axes(row, {&axis, 1}, start, step);
    });
  });
}

}  // namespace frit::impl::simd
