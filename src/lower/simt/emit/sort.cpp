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

constexpr int64_t kSharedWords = 4096;

int words_of_record(const tile::Kernel& kernel, ValueId root) {
  return record_words(kernel[kernel[root].operands.front()].type);
}

class SortLowering {
 public:
  SortLowering(const Problem& problem, ValueId root)
      : root_(root),
        sort_(problem.kernel[root]),
        words_(words_of_record(problem.kernel, root)),
        rows_(problem.kernel, problem.kernel.parallel_axes().list()),
        inner_(problem.kernel, sort_.inner.list()),
        length_(inner_.size()),
        thread_(problem,
                power_of_two_above(problem.points(sort_.inner) / 2, problem.gpu.wave_size,
                                   kMaxBlockThreads / 2),
                rows_.size()),
        indices_(thread_.indices()),
        builder_(thread_.builder()) {}

  Lowered run() && {
    const int64_t fitting = kSharedWords / words_;
    indices_.when(Conditions{fitting - length_}, [&] {
      const int64_t capacity = std::min(length_.bounds().max, fitting);
      Region shared = thread_.shared().allocate(DType::I64, capacity * words_);
      sort_in(shared, 0, capacity);
    });
    indices_.when(Conditions{length_ - fitting - 1}, [&] {
      sort_in(thread_.buffer(root_), thread_.block() * length_ * words_, length_.bounds().max);
    });
    const int threads = thread_.threads();
    Lowered lowered = std::move(thread_).finish();
    lowered.choices = fmt::format("  sort: {} threads for each row\n", threads);
    return lowered;
  }

 private:
  /// The records lie from `start` on in `region`, and there are at most `most` of them.
  void sort_in(Region& region, const Expr& start, int64_t most) {
    region_ = &region;
    start_ = start;
    for_each_place([&](const Expr& place, const Point& point) {
      const Value key = thread_.values(sort_.operands.front(), {&point, 1}).front();
      store(place, make_record(key, indices_.evaluate(place)));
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
    for_each_place([&](const Expr& place, const Point& point) {
      thread_.define(root_, {&point, 1}, {position_in(load(place))});
      thread_.store(thread_.problem().stages.front().roots, {&point, 1});
    });
  }

  /// Shares out the numbers below `count` among the threads.
  void share_out(Value count, const std::function<void(Value number)>& body) {
    const lane::LoopRange range{cast(builder_.thread_index(), DType::I64), count, thread_.threads(),
                                /*guards_loads=*/true};
    builder_.repeat(range, body);
  }

  void for_each_place(const std::function<void(const Expr& place, const Point& point)>& body) {
    const Point row = rows_.at(indices_, thread_.origin(), thread_.block());
    share_out(cast(indices_.evaluate(length_), DType::I64), [&](Value number) {
      const Expr place = indices_.bind(number, length_);
      body(place, inner_.at(indices_, row, place));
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

Lowered lower_sort(const Problem& problem, ValueId root) {
  return SortLowering(problem, root).run();
}

Expr sort_workspace(const tile::Kernel& kernel, ValueId root) {
  const Expr words = tile::point_count(kernel, kernel[root].inner) * words_of_record(kernel, root);
  if (words.bounds().max <= kSharedWords) return 0;
  return words * tile::point_count(kernel, kernel.parallel_axes());
}

}  // namespace frit::impl::simt
