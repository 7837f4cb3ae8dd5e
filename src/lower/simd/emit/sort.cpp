// Lowers a kernel by a `SortPlan`: a sort in scratch memory, of a row or of what a selection keeps
// of it. Long rows take a radix sort, and all others a merge sort.
#include <bit>
#include <cmath>

#include "kernel/lane_operators.hpp"
#include "lower/common/sort_records.hpp"
#include "lower/simd/emit/ordered.hpp"
#include "lower/simd/emit/ordered_row.hpp"
#include "lower/simd/emit/selection.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;

constexpr int kDigitBits = 8;
constexpr int64_t kDigits = 1 << kDigitBits;

/// Two arrays of records in scratch memory, which the passes of a sort go back and forth in.
class RecordArrays {
 public:
  /// Each holds up to `capacity` records.
  RecordArrays(lane::Builder& builder, int words, Value capacity)
      : builder_(builder),
        base_(builder.scratch(builder.index(0), DType::I64)),
        words_(words),
        capacity_(capacity) {}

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

  /// Sorts `length` records of the first array in at most `passes`, and gives the array that holds
  /// the result.
  [[nodiscard]] Value merge_sort(Value length, int passes) const {
    const Value zero = builder_.index(0);
    const auto run_pass = [&](Value pass, const Values& array) {
      const Value width = 1 << pass;
      return builder_.when(width < length, array, [&] {
        const Value pairs = ((length - 1) >> (pass + 1)) + 1;
        builder_.repeat({zero, pairs}, [&](Value pair) {
          merge(array.front(), pair << (pass + 1), width, length);
        });
        return Values{1 - array.front()};
      });
    };
    return builder_.loop({zero, builder_.index(passes)}, {zero}, run_pass).front();
  }

  /// The same for records whose positions ascend, by each digit of their keys from the lowest on.
  /// `counts` has room for an i64 for each of `kDigits`.
  [[nodiscard]] Value radix_sort(Value length, DType key_type, Value counts) const {
    const Value zero = builder_.index(0);
    const int passes = bit_width(key_type) / kDigitBits;
    const auto count_of = [&](Value digit) {
      return builder_.load({counts, digit}, 1, lane::Memory::Changing);
    };
    const auto run_pass = [&](Value pass, const Values& carried) {
      const Value array = carried.front();
      const Value sign =
          select(equal(pass, builder_.index(passes - 1)), builder_.index(kDigits / 2), 0);
      const auto digit_of = [&](const Values& record) {
        return ((cast(key_in(record), DType::I64) >> (pass * kDigitBits)) & (kDigits - 1)) ^ sign;
      };
      builder_.repeat({zero, builder_.index(kDigits)},
                      [&](Value digit) { builder_.store({counts, digit}, zero); });
      builder_.repeat({zero, length}, [&](Value position) {
        const Value digit = digit_of(load(array, position));
        builder_.store({counts, digit}, count_of(digit) + 1);
      });
      // Small integers share their upper digits, and a pass by those would move nothing.
      return builder_.when(count_of(digit_of(load(array, zero))) < length, carried, [&] {
        builder_.loop({zero, builder_.index(kDigits)}, {zero},
                      [&](Value digit, const Values& start) {
                        const Value count = count_of(digit);
                        builder_.store({counts, digit}, start.front());
                        return Values{start.front() + count};
                      });
        builder_.repeat({zero, length}, [&](Value position) {
          const Values record = load(array, position);
          const Value digit = digit_of(record);
          const Value place = count_of(digit);
          builder_.store({counts, digit}, place + 1);
          store(1 - array, place, record);
        });
        return Values{1 - array};
      });
    };
    return builder_.loop({zero, builder_.index(passes)}, {zero}, run_pass).front();
  }

 private:
  [[nodiscard]] lane::Address address(Value array, Value position, int word) const {
    return {base_, (((array * capacity_) + position) * words_) + word};
  }

  /// Merges the two runs of `width` from `begin` on into the other array, with no branch on a key.
  void merge(Value array, Value begin, Value width, Value length) const {
    const Value middle = min(begin + width, length);
    const Value end = min(middle + width, length);
    builder_.loop({begin, end}, {begin, middle}, [&](Value position, const Values& next) {
      const Values left = load(array, min(next[0], length - 1));
      const Values right = load(array, min(next[1], length - 1));
      const Value takes_left = (next[1] >= end) | ((next[0] < middle) & precedes(left, right));
      store(1 - array, position, select_each(takes_left, left, right));
      return Values{next[0] + cast(takes_left, DType::I64),
                    next[1] + cast(~takes_left, DType::I64)};
    });
  }

  lane::Builder& builder_;
  Value base_;
  int words_;
  Value capacity_;
};

class SortLowering {
 public:
  SortLowering(const LoweringJob& job, const SortPlan& plan)
      : rows_(job, 1),
        builder_(rows_.builder()),
        sort_(rows_.root()),
        axes_(sort_.inner.list()),
        lanes_(plan.selecting_lanes),
        radix_length_(plan.radix_length),
        key_type_(job.kernel[sort_.operands.front()].type),
        // One more, since a selection writes a key before it knows whether to keep it.
        capacity_(rows_.longest_row() + 1),
        record_bytes_(capacity_ * (2 * record_words(key_type_) * byte_size(DType::I64))) {}

  Lowered run() && {
    constexpr double kNanosecondsPerStep = 2.5;
    const double steps = lanes_ > 0 ? 1 : std::log2(estimate(capacity_) + 1);
    Expr scratch_bytes = record_bytes_;
    if (lanes_ > 0) {
      const Expr keys = (capacity_ * Selection::kRoomForEachKey) + Selection::spare_room(lanes_);
      scratch_bytes = scratch_bytes + (keys * byte_size(key_type_));
    }
    if (radix_length_) scratch_bytes = scratch_bytes + (kDigits * byte_size(DType::I64));
    Lowered lowered = rows_.build(kNanosecondsPerStep * steps, [&](Point& row) { sort_row(row); });
    lowered.scratch_bytes = scratch_bytes;
    return lowered;
  }

 private:
  /// The place of a point in the row. Only the first axis can have a window.
  [[nodiscard]] Expr place_in(const Point& row) const {
    const tile::Kernel& kernel = row.context().kernel;
    Index index;
    for (const int axis : axes_) index.push_back(kernel.index(axis) - row.range(axis).begin);
    return flatten(index, tile::extents_of(kernel, sort_.inner));
  }

  [[nodiscard]] Value length_of(const Point& row) const {
    Expr length = 1;
    for (const int axis : axes_) length = length * max(row.range(axis).length(), 0);
    return row.scalar(length);
  }

  Selection::Kept take_all(Point& row, const RecordArrays& records) const {
    const StagePlan scalar;
    Loops(scalar, {}).for_each(row, axes_, [&](Point& point) {
      records.store(
          builder_.index(0), point.scalar(place_in(row)),
          make_record(point.value(sort_.operands[0], 0), point.value(sort_.operands[1], 0)));
    });
    return {length_of(row), builder_.index(0)};
  }

  Selection::Kept take_selected(Point& row, const RecordArrays& records) const {
    const Location keys{builder_.scratch(row.scalar(record_bytes_), key_type_), place_in(row)};
    const StagePlan vectors{.vector_axis = axes_.back(), .lanes = lanes_};
    Loops(vectors, {}).for_each(row, axes_, [&](Point& point) {
      point.store(keys, 0, point.value(sort_.operands[0], 0));
    });

    const Shape extents = tile::extents_of(row.context().kernel, sort_.inner);
    const Expr window_begin =
        row.range(axes_.front()).begin * element_count(std::span(extents).subspan(1));
    const auto keep = [&](Value key, Value place, Value number) {
      Point point = row;
      move_to(point, axes_, extents, place + row.scalar(window_begin));
      records.store(builder_.index(0), number, make_record(key, point.value(sort_.operands[1], 0)));
    };
    const auto& ranks = sort_.as<inst::Sort>();
    return Selection(keys.base, length_of(row), lanes_)
        .keep_ranks(row.scalar(ranks.first), row.scalar(ranks.first + ranks.count), keep);
  }

  /// Gives the array that holds the result.
  [[nodiscard]] Value sort_records(const Point& row, const RecordArrays& records,
                                   Value count) const {
    const auto longest = static_cast<uint64_t>(rows_.longest_row().bounds().max);
    const Value is_long = radix_length_ ? count >= *radix_length_ : builder_.boolean(false);
    const Values merged = builder_.when(~is_long, {builder_.index(0)}, [&] {
      return Values{records.merge_sort(count, std::min<int>(std::bit_width(longest), 32))};
    });
    return builder_
        .when(is_long, merged,
              [&] {
                const Value counts = builder_.scratch(row.scalar(record_bytes_), DType::I64);
                return Values{records.radix_sort(count, key_type_, counts)};
              })
        .front();
  }

  void sort_row(Point& row) const {
    const RecordArrays records(builder_, record_words(key_type_), row.scalar(capacity_));
    const Selection::Kept kept = lanes_ > 0 ? take_selected(row, records) : take_all(row, records);
    const Value sorted = sort_records(row, records, kept.count);
    const StagePlan scalar;
    Loops(scalar, {}).for_each(row, rows_.stored_axes(), [&](Point& point) {
      const Value number =
          point.scalar(sort_.as<inst::Sort>().first + sort_.expr) - kept.first_rank;
      const Value exists = cast(number, DType::U64) < cast(kept.count, DType::U64);
      const Values record = select_each(exists, records.load(sorted, select(exists, number, 0)),
                                        missing_record(builder_, key_type_));
      rows_.store(point, position_in(record), key_in(record));
    });
  }

  OrderedRows rows_;
  lane::Builder& builder_;
  const tile::Instruction& sort_;
  std::vector<int> axes_;
  int lanes_;
  std::optional<int64_t> radix_length_;
  DType key_type_;
  Expr capacity_;
  Expr record_bytes_;
};

}  // namespace

Lowered lower_sort(const LoweringJob& job, const SortPlan& plan) {
  return SortLowering(job, plan).run();
}

}  // namespace frit::impl::simd
