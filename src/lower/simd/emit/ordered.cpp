#include "lower/simd/emit/ordered.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernel/lane_operators.hpp"
#include "lower/common/sort_records.hpp"
#include "lower/simd/emit/loops.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "math/combiner.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;
using tile::ValueId;

/// Two arrays of records in scratch memory, which the passes of a merge sort go back and forth in.
class RecordArrays {
 public:
  RecordArrays(lane::Builder& builder, int words, Value length)
      : builder_(builder),
        base_(builder.scratch(builder.index(0), DType::I64)),
        words_(words),
        length_(length) {}

  [[nodiscard]] Values load(Value array, Value position) const {
    Values record;
    for (int word = 0; word < words_; ++word) {
      record.push_back(builder_.load(address(array, position, word), 1, lane::Memory::Changing));
    }
    return record;
  }

  void store(Value array, Value position, const Values& record) const {
    for (int word = 0; word < words_; ++word) {
      builder_.store(address(array, position, word), record[word]);
    }
  }

  /// Sorts the first array in at most `passes`, and gives the array that holds the result.
  [[nodiscard]] Value sort(int passes) const {
    const Value zero = builder_.index(0);
    const auto run_pass = [&](Value pass, const Values& array) {
      const Value width = 1 << pass;
      return builder_.when(width < length_, array, [&] {
        const Value pairs = ((length_ - 1) >> (pass + 1)) + 1;
        builder_.repeat({zero, pairs},
                        [&](Value pair) { merge(array.front(), pair << (pass + 1), width); });
        return Values{1 - array.front()};
      });
    };
    return builder_.loop({zero, builder_.index(passes)}, {zero}, run_pass).front();
  }

 private:
  [[nodiscard]] lane::Address address(Value array, Value position, int word) const {
    return {base_, (((array * length_) + position) * words_) + word};
  }

  /// Merges the two runs of `width` from `begin` on into the other array, with no branch on a key.
  void merge(Value array, Value begin, Value width) const {
    const Value middle = min(begin + width, length_);
    const Value end = min(middle + width, length_);
    builder_.loop({begin, end}, {begin, middle}, [&](Value position, const Values& next) {
      const Values left = load(array, min(next[0], length_ - 1));
      const Values right = load(array, min(next[1], length_ - 1));
      const Value takes_left = (next[1] >= end) | ((next[0] < middle) & precedes(left, right));
      store(1 - array, position, select_each(takes_left, left, right));
      return Values{next[0] + cast(takes_left, DType::I64),
                    next[1] + cast(~takes_left, DType::I64)};
    });
  }

  lane::Builder& builder_;
  Value base_;
  int words_;
  Value length_;
};

class OrderedLowering {
 public:
  OrderedLowering(const tile::Kernel& kernel, ValueId root, const Target& target)
      : kernel_(kernel),
        root_(root),
        stores_(tile::ordered_stages(kernel).front().roots),
        context_{kernel, target, tile::varying_axes(kernel), math::features_of(target), builder_},
        rows_(tile::extents_of(kernel, kernel.parallel_axes())),
        inner_(tile::extents_of(kernel, kernel[root].inner)),
        length_(element_count(inner_)) {
    const auto last = static_cast<int>(rows_.size()) - 1;
    const tile::Instruction& store = kernel[stores_.front()];
    if (sorts() || last < 0 || coefficient_of(store.expr, last) != 1) return;
    // Neighbouring rows are neighbours in memory, so a task takes a whole line of the cache.
    constexpr int64_t kMostLanes = 16;
    lanes_ =
        static_cast<int>(std::min(target.cache_line_bytes / byte_size(store.type), kMostLanes));
    rows_.back() = ceil_div(rows_.back(), lanes_);
  }

  Lowered run() && {
    const lane::LoopRange tasks{builder_.first_task(), builder_.end_task(), 1,
                                /*guards_loads=*/true};
    builder_.repeat(tasks, [&](Value task) {
      const Point row = row_of(task);
      if (sorts()) return sort(row);
      return scans_in_vectors() ? scan_in_vectors(row) : scan(row);
    });
    constexpr double kNanosecondsPerStep = 2.5;
    double steps = 1;
    std::string choices = fmt::format("  scan of {} rows at a time\n", lanes_);
    if (sorts()) {
      steps = std::log2(estimate(length_) + 2);
      choices = "  merge sort of each row\n";
    } else if (scans_in_vectors()) {
      steps = 0.125;
      choices = "  scan of a vector at a time\n";
    }
    return {.function = std::move(builder_).finish(),
            .choices = choices,
            .tasks = element_count(rows_),
            .scratch_bytes = sorts() ? length_ * (2 * words() * byte_size(DType::I64)) : 0,
            .elements = element_count(rows_) * length_,
            .nanoseconds_per_element = kNanosecondsPerStep * steps};
  }

 private:
  [[nodiscard]] bool sorts() const { return kernel_[root_].is<inst::Sort>(); }
  [[nodiscard]] ValueId operand() const { return kernel_[root_].operands.front(); }
  [[nodiscard]] int64_t words() const { return record_words(kernel_[operand()].type); }

  /// Regrouping could make a running sum of positive numbers fall, unless its totals are wider.
  [[nodiscard]] bool scans_in_vectors() const {
    constexpr int64_t kShortestRow = 8;
    const tile::Instruction& root = kernel_[root_];
    if (sorts() || lanes_ > 1 || inner_.size() != 1 || length_.bounds().max < kShortestRow) {
      return false;
    }
    const bool rounds =
        is_float(root.type) && (is_sum(root.reduction()) || root.reduction() == Reduction::Product);
    return (!rounds || totals_type(root.reduction(), root.type) != root.type) &&
           coefficient_of(kernel_[stores_.front()].expr, static_cast<int>(rows_.size())) == 1;
  }

  /// The coordinates in `shape` of the row-major `position`.
  static Values coordinates_of(Point& point, Value position, const Shape& shape) {
    const int slot = point.new_slot();
    point.bind(slot, position);
    Values coordinates;
    for (const Expr& coordinate : unflatten(Expr::index(slot, element_count(shape)), shape)) {
      coordinates.push_back(point.scalar(coordinate));
    }
    return coordinates;
  }

  Point row_of(Value task) {
    Point row(context_);
    Values coordinates = coordinates_of(row, task, rows_);
    if (lanes_ > 1) {
      const auto last = static_cast<int>(rows_.size()) - 1;
      const Expr& extent = kernel_.axes[last].extent;
      coordinates.back() = coordinates.back() * lanes_;
      Lanes lanes{last, lanes_};
      if (floor_mod(extent, lanes_) != 0) {
        const Value left = min(row.scalar(extent) - coordinates.back(), lanes_);
        lanes.mask = builder_.lane_ids({DType::I32, lanes_}) < cast(left, DType::I32);
      }
      row.vectorise(lanes);
    }
    for (int axis = 0; axis < std::ssize(coordinates); ++axis) row.bind(axis, coordinates[axis]);
    return row;
  }

  using ElementBody = std::function<Values(Point& point, Value position, const Values& carried)>;
  Values along_row(const Point& row, const Values& initial, const ElementBody& body) {
    const lane::LoopRange range{builder_.index(0), row.scalar(length_), 1, /*guards_loads=*/true};
    return builder_.loop(range, initial, [&](Value position, const Values& carried) {
      Point point = row;
      const Values coordinates = coordinates_of(point, position, inner_);
      for (size_t axis = 0; axis < coordinates.size(); ++axis) {
        point.bind(static_cast<int>(rows_.size() + axis), coordinates[axis]);
      }
      return body(point, position, carried);
    });
  }

  void store(Point& point, Value result) const {
    point.define(root_, {result});
    for (const ValueId id : stores_) {
      point.store(point.location(id), 0, point.value(kernel_[id].operands.front(), 0));
    }
  }

  void scan(const Point& row) {
    const tile::Instruction& root = kernel_[root_];
    const math::Combiner combiner(builder_, root.reduction(), root.type, DType::I32,
                                  context_.features);
    const Value nothing = builder_.splat(combiner.widen(combiner.identity()).front(), lanes_);
    along_row(row, {nothing}, [&](Point& point, Value /*position*/, const Values& before) {
      Values total = combiner.merge(before, combiner.widen({point.value(operand(), 0)}));
      store(point, combiner.finish(total));
      return total;
    });
  }

  void scan_in_vectors(Point row) {
    const tile::Instruction& root = kernel_[root_];
    const math::Combiner combiner(builder_, root.reduction(), root.type, DType::I32,
                                  context_.features);
    const auto axis = static_cast<int>(rows_.size());
    const auto lanes = static_cast<int>(context_.target.vector_bytes / sizeof(float));
    const Value nothing = builder_.splat(combiner.widen(combiner.identity()).front(), lanes);
    const StagePlan plan{.stage = {root.inner}, .vector_axis = axis, .lanes = lanes};
    const auto step = [&](Point& point, const Values& before) {
      Values totals = combiner.widen({builder_.splat(point.value(operand(), 0), lanes)});
      for (int distance = 1; distance < lanes; distance *= 2) {
        totals = combiner.merge({shifted_up(totals.front(), nothing, distance)}, totals);
      }
      store(point, combiner.finish(combiner.merge(before, totals)));
      return combiner.merge(before, {builder_.element(totals.front(), lanes - 1)});
    };
    Loops(plan, {}).over_axes(row, {&axis, 1}, {nothing}, step);
  }

  void sort(const Point& row) {
    const RecordArrays arrays(builder_, static_cast<int>(words()), row.scalar(length_));
    along_row(row, {}, [&](Point& point, Value position, const Values& /*carried*/) {
      arrays.store(builder_.index(0), position, make_record(point.value(operand(), 0), position));
      return Values{};
    });
    const Value sorted =
        arrays.sort(std::min<int>(std::bit_width(static_cast<uint64_t>(length_.bounds().max)), 62));
    along_row(row, {}, [&](Point& point, Value position, const Values& /*carried*/) {
      store(point, position_in(arrays.load(sorted, position)));
      return Values{};
    });
  }

  const tile::Kernel& kernel_;
  ValueId root_;
  std::vector<ValueId> stores_;
  lane::Builder builder_;
  Context context_;
  Shape rows_;  ///< In tasks.
  Shape inner_;
  Expr length_;
  int lanes_ = 1;
};

}  // namespace

Lowered lower_ordered(const tile::Kernel& kernel, ValueId root, const Target& target) {
  return OrderedLowering(kernel, root, target).run();
}

}  // namespace frit::impl::simd
