// A block sorts a row with a bitonic network whose comparisons all point one way. So the places
// past the end of the row act as if they held the greatest keys, and need no memory.
#include <algorithm>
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

class SortLowering {
 public:
  SortLowering(const Problem& problem, const SortPlan& plan)
      : root_(tile::find_ordered(problem.kernel).value()),
        sort_(problem.kernel[root_]),
        key_type_(problem.kernel[sort_.operands.front()].type),
        words_(record_words(key_type_)),
        rows_(problem.kernel, problem.kernel.parallel_axes().list()),
        inner_(problem.kernel, sort_.inner.list()),
        length_(inner_.size()),
        thread_(problem, plan.threads, rows_.size()),
        indices_(thread_.indices()),
        builder_(thread_.builder()) {}

  Lowered run() && {
    const int64_t fitting = kSharedWords / words_;
    indices_.when(Conditions{fitting - length_}, [&] {
      const int64_t capacity = std::clamp<int64_t>(length_.bounds().max, 1, fitting);
      Region shared = thread_.shared().allocate(DType::I64, capacity * words_);
      sort_in(shared, 0, capacity);
    });
    indices_.when(Conditions{length_ - fitting - 1}, [&] {
      sort_in(thread_.buffer(root_), thread_.block() * length_ * words_, length_.bounds().max);
    });
    return std::move(thread_).finish();
  }

 private:
  /// The records lie from `start` on in `region`, and there are at most `most` of them.
  void sort_in(Region& region, const Expr& start, int64_t most) {
    region_ = &region;
    start_ = start;
    for_each_place(inner_, [&](const Expr& place, const Point& point) {
      const auto operand = [&](size_t number) {
        return thread_.values(sort_.operands[number], {&point, 1}).front();
      };
      // The window of the last chunk may end early.
      store(place,
            select_each(indices_.holds(point.conditions), make_record(operand(0), operand(1)),
                        missing_record(builder_, key_type_)));
    });
    builder_.barrier();
    const Value length = cast(indices_.evaluate(length_), DType::I64);
    const int levels = std::min<int>(std::bit_width(static_cast<uint64_t>(most - 1)), 62);
    builder_.repeat({builder_.index(0), builder_.index(levels)}, [&](Value level) {
      const Value steps = select((1 << level) < length, level + 1, 0);
      builder_.repeat({builder_.index(0), steps}, [&](Value step) {
        compare_pairs(length, 1 << (level - step), equal(step, 0));
        builder_.barrier();
      });
    });
    const tile::Stage& stores = thread_.problem().stages.front();
    for_each_place(Space(thread_.kernel(), stores.inner.list()), [&](const Expr& /*place*/,
                                                                     const Point& point) {
      const Values record =
          record_of_rank(thread_.at(sort_.as<inst::Sort>().first + sort_.expr, point), length);
      thread_.define(root_, {&point, 1}, {position_in(record)});
      if (const std::optional<ValueId> key = thread_.kernel().find<inst::SortedKey>()) {
        thread_.define(*key, {&point, 1}, {key_in(record)});
      }
      thread_.store(stores.roots, {&point, 1});
    });
  }

  Values record_of_rank(const Expr& rank, Value length) {
    const Value place = cast(indices_.evaluate(rank), DType::I64);
    return builder_.when((place >= 0) & (place < length), missing_record(builder_, key_type_),
                         [&] { return load(indices_.bind(place, length_)); });
  }

  /// Shares out the numbers below `count` among the threads.
  void share_out(Value count, const std::function<void(Value number)>& body) {
    const lane::LoopRange range{cast(builder_.thread_index(), DType::I64), count, thread_.threads(),
                                /*guards_loads=*/true};
    builder_.repeat(range, body);
  }

  void for_each_place(const Space& space,
                      const std::function<void(const Expr& place, const Point& point)>& body) {
    const Point row = rows_.at(indices_, thread_.origin(), thread_.block());
    share_out(cast(indices_.evaluate(space.size()), DType::I64), [&](Value number) {
      const Expr place = indices_.bind(number, space.size());
      body(place, space.at(indices_, row, place));
    });
  }

  /// Orders the places that lie `distance` apart, or that mirror each other in runs of twice that.
  void compare_pairs(Value length, Value distance, Value mirrors) {
    const Value mask = (2 * distance) - 1;
    share_out(((length + mask) & ~mask) >> 1, [&](Value pair) {
      const Value low = (2 * pair) - (pair & (distance - 1));
      const Value high = low ^ select(mirrors, mask, distance);
      builder_.only_if(high < length, [&] {
        const Expr first = indices_.bind(low, length_);
        const Expr second = indices_.bind(high, length_);
        const Values a = load(first);
        const Values b = load(second);
        const Value is_ordered = precedes(a, b);
        store(first, select_each(is_ordered, a, b));
        store(second, select_each(is_ordered, b, a));
      });
    });
  }

  [[nodiscard]] std::vector<Access> record_at(const Expr& place) const {
    std::vector<Access> words;
    for (int word = 0; word < words_; ++word) words.push_back({start_ + (place * words_) + word});
    return words;
  }
  Values load(const Expr& place) { return region_->load(indices_, record_at(place)); }
  void store(const Expr& place, const Values& record) {
    region_->store(indices_, record_at(place), record);
  }

  ValueId root_;
  const tile::Instruction& sort_;
  DType key_type_;
  int words_;
  Space rows_;
  Space inner_;
  Expr length_;
  Thread thread_;
  Indices& indices_;
  lane::Builder& builder_;
  Region* region_ = nullptr;
  Expr start_;
};

}  // namespace

Lowered lower_sort(const Problem& problem, const SortPlan& plan) {
  return SortLowering(problem, plan).run();
}

}  // namespace frit::impl::simt
