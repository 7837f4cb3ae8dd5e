// Lowers a kernel by a `TransposePlan`.
#include <algorithm>

#include "kernel/lane_operators.hpp"
#include "lower/common/packed.hpp"
#include "lower/simt/emit/forms.hpp"
#include "lower/simt/emit/thread.hpp"
#include "support/arithmetic.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::AxisSet;
using tile::ValueId;

Values to_words(Value value) {
  lane::Builder& builder = *value.builder;
  const DType type = value.element();
  if (type == DType::Bool) return {cast(value, DType::U32)};
  const Value bits = bitcast(value, integer_type(bit_width(type), TypeKind::Unsigned));
  if (words_of(type) == 1) return {cast(bits, DType::U32)};
  const Value words = builder.repack(bits, DType::U32);
  return {builder.element(words, 0), builder.element(words, 1)};
}

Value from_words(const Values& words, DType type) {
  lane::Builder& builder = *words.front().builder;
  if (type == DType::Bool) return not_equal(words.front(), 0);
  if (words.size() == 2) return builder.repack(builder.vector(words), type);
  return bitcast(cast(words.front(), integer_type(bit_width(type), TypeKind::Unsigned)), type);
}

/// The part of a square that one thread touches, in one direction.
struct Patch {
  Points points;
  std::vector<Access> cells;  ///< In shared memory.
};

class TransposeLowering {
 public:
  TransposeLowering(const Problem& problem, const TransposePlan& plan)
      : plan_(plan),
        kernel_(problem.kernel),
        along_(kernel_, {plan.along.axis}),
        across_(kernel_, {plan.across.axis}),
        others_(kernel_, (kernel_.parallel_axes() - AxisSet::of(plan.along.axis) -
                          AxisSet::of(plan.across.axis))
                             .list()),
        squares_{others_.size(), ceil_div(across_.size(), plan.side),
                 ceil_div(along_.size(), plan.side)},
        thread_(problem, plan.threads, element_count(squares_)) {}

  Lowered run() && {
    const Patch along = patch(/*is_across=*/false);
    const Patch across = patch(/*is_across=*/true);
    std::vector<ValueId> loads;
    std::vector<ValueId> stores;
    for (const ValueId id : plan_.turned) {
      (kernel_[id].is<inst::Load>() ? loads : stores).push_back(id);
    }
    std::vector<ValueId> direct = thread_.problem().stages.front().roots;
    std::erase_if(direct, [&](ValueId id) { return std::ranges::count(stores, id) > 0; });

    thread_.fetch(loads, across.points);
    turn(loads, across, along);
    std::vector<ValueId> results;
    for (const ValueId id : stores) results.push_back(kernel_[id].operands.front());
    // Every load comes before the barrier, after which another thread may overwrite its element.
    thread_.fetch(thread_.problem().stages.front().roots, along.points);
    turn(results, along, across);
    thread_.store(direct, along.points);
    for (const ValueId id : stores) {
      thread_.buffer(id).store(thread_.indices(), thread_.accesses(id, across.points),
                               thread_.values(kernel_[id].operands.front(), across.points));
    }
    return std::move(thread_).finish();
  }

 private:
  Patch patch(bool is_across) {
    Indices& indices = thread_.indices();
    Index square = unflatten(thread_.block(), squares_);
    for (size_t axis = 0; axis < square.size(); ++axis) {
      square[axis] = indices.name(square[axis], squares_[axis]);
    }
    const Point base = others_.at(indices, thread_.origin(), square[0]);

    const int width = (is_across ? plan_.across : plan_.along).width;
    const int groups = kBanks / width;
    const int lines = plan_.threads / groups;
    const int side = plan_.side;
    Patch result;
    for (int first_line = 0; first_line < side; first_line += lines) {
      for (int first = 0; first < side; first += kBanks) {
        for (int element = 0; element < width; ++element) {
          Expr row = thread_.digit(groups, lines) + first_line;
          Expr column = (thread_.digit(1, groups) * width) + first + element;
          if (is_across) std::swap(row, column);
          const Point point = across_.at(indices, base, (square[1] * side) + row);
          result.points.push_back(along_.at(indices, point, (square[2] * side) + column));
          result.cells.push_back({(row * (side + 1)) + column});
        }
      }
    }
    return result;
  }

  /// Computes the values `ids` at the points of `from`, and defines them at those of `to`.
  void turn(std::span<const ValueId> ids, const Patch& from, const Patch& to) {
    if (ids.empty()) return;
    std::vector<std::vector<Region>> planes;
    for (const ValueId id : ids) planes.push_back(write(thread_.values(id, from.points), from));
    thread_.builder().barrier();
    for (size_t number = 0; number < ids.size(); ++number) {
      const DType type = lane_type(kernel_[ids[number]].type);
      thread_.define(ids[number], to.points, read(planes[number], type, to));
    }
  }

  std::vector<Region> write(const Values& values, const Patch& patch) {
    std::vector<Region> planes;
    for (int word = 0; word < words_of(values.front().element()); ++word) {
      Values words;
      for (const Value value : values) words.push_back(to_words(value)[word]);
      planes.push_back(thread_.shared().allocate(DType::U32, square_words(plan_.side)));
      planes.back().store(thread_.indices(), patch.cells, words);
    }
    return planes;
  }

  Values read(std::span<Region> planes, DType type, const Patch& patch) {
    std::vector<Values> words(patch.cells.size());
    for (Region& plane : planes) {
      const Values loaded = plane.load(thread_.indices(), patch.cells);
      for (size_t cell = 0; cell < words.size(); ++cell) words[cell].push_back(loaded[cell]);
    }
    Values values;
    for (const Values& cell : words) values.push_back(from_words(cell, type));
    return values;
  }

  const TransposePlan& plan_;
  const tile::Kernel& kernel_;
  Space along_;
  Space across_;
  Space others_;
  Shape squares_;  ///< Along the other axes, across, and along.
  Thread thread_;
};

}  // namespace

Lowered lower_transpose(const Problem& problem, const TransposePlan& plan) {
  return TransposeLowering(problem, plan).run();
}

}  // namespace frit::impl::simt
