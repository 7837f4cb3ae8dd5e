#include "schedule/phases/split_ordered.hpp"

#include <bit>

#include "kernel/tile_builder.hpp"
#include "schedule/phases/chunks.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// What a phase makes of the scan or the sort `root`, which it gets with its new operands.
using RootRewrite = std::function<ValueId(tile::Builder& ir, Instruction root)>;

/// `source` with another root, and all that follows from that.
Kernel with_root(const Kernel& source, ValueId root, const RootRewrite& rewrite) {
  return tile::rebuild(
      source, [&](tile::Builder& ir, ValueId id, std::span<const ValueId> new_ids) {
        return id == root ? std::optional(rewrite(ir, tile::renumbered(source[id], new_ids)))
                          : std::nullopt;
      });
}

/// `source` up to its root, with only the stores that `rewrite` adds.
Kernel up_to_root(const Kernel& source, ValueId root,
                  const std::function<void(tile::Builder&, Instruction)>& rewrite) {
  Kernel result{source.axes};
  tile::Builder ir(result);
  Instruction own = source[root];
  for (ValueId& operand : own.operands) operand = ir.copy(source, operand, {});
  rewrite(ir, std::move(own));
  tile::remove_dead_code(result);
  return result;
}

/// The parallel axes of a kernel in chunks, less that of the chunk.
AxisSet row_axes(const Kernel& chunked) {
  return chunked.parallel_axes() - AxisSet::of(0);
}

/// Keys and their positions in memory, `length` of each for every row.
class SortedRuns {
 public:
  SortedRuns(const Kernel& whole, ValueId root, const Expr& length,
             const AddTemporary& add_temporary)
      : key_type_(whole[whole[root].operands.front()].type),
        length_(length),
        keys_(add_temporary(key_type_, tile::point_count(whole, whole.parallel_axes()) * length)),
        positions_(
            add_temporary(DType::U32, tile::point_count(whole, whole.parallel_axes()) * length)) {}

  /// Writes the results of `sort` at `place` in each row of `rows`.
  void store(BoundKernel& phase, tile::Builder& ir, ValueId sort, AxisSet rows,
             const Expr& place) const {
    const Expr offset = (position_along(ir.kernel(), rows) * length_) + place;
    const AxisSet inner = tile::axes_in(place) - ir.kernel().parallel_axes();
    const ValueId key = ir.add({.kind = inst::SortedKey(), .type = key_type_, .operands = {sort}});
    ir.store(phase.number_of(keys_), offset, key, inner);
    ir.store(phase.number_of(positions_), offset, ir.cast(sort, DType::U32), inner);
  }

  /// The operands of a sort or a merge along `axis`.
  std::vector<ValueId> load(BoundKernel& phase, tile::Builder& ir, AxisSet rows, int axis) const {
    const Expr offset = (position_along(ir.kernel(), rows) * length_) + ir.kernel().index(axis);
    const ValueId key = ir.load(phase.number_of(keys_), key_type_, offset);
    return {key, ir.cast(ir.load(phase.number_of(positions_), DType::U32, offset), DType::I64)};
  }

 private:
  DType key_type_;
  Expr length_;
  fusion::BufferId keys_;
  fusion::BufferId positions_;
};

}  // namespace

std::vector<BoundKernel> split_scan(const BoundKernel& whole, ValueId root, int64_t chunks,
                                    const AddTemporary& add_temporary) {
  const Instruction& scan = whole.kernel[root];
  const Reduction reduction = scan.reduction();
  const DType type = totals_type(reduction, scan.type);
  const Chunking chunking = chunks_along(whole.kernel, scan.inner.first(), chunks);
  const Kernel chunked = in_chunks(whole.kernel, chunking);
  const Expr rows = tile::point_count(chunked, row_axes(chunked));
  const Expr own_place = position_along(chunked, chunked.parallel_axes());
  const fusion::BufferId totals = add_temporary(type, chunking.count * rows);
  const fusion::BufferId running = add_temporary(type, chunking.count * rows);

  BoundKernel first = whole;
  first.kernel = up_to_root(chunked, root, [&](tile::Builder& ir, const Instruction& own) {
    const ValueId total = ir.reduce(reduction, ir.cast(own.operands.front(), type), own.inner);
    ir.store(first.number_of(totals), own_place, total, {});
  });

  BoundKernel second = whole.with({{{rows}, {chunking.count, /*parallel=*/false}}});
  tile::Builder between(second.kernel);
  const Expr place = (second.kernel.index(1) * rows) + second.kernel.index(0);
  const ValueId so_far =
      between.add({.kind = inst::Scan{reduction},
                   .type = type,
                   .operands = {between.load(second.number_of(totals), type, place)},
                   .inner = AxisSet::of(1)});
  between.store(second.number_of(running), place, so_far, AxisSet::of(1));

  BoundKernel third = whole;
  third.kernel = with_root(chunked, root, [&](tile::Builder& ir, Instruction own) {
    const std::vector<Expr> is_later{chunked.index(0) - 1};
    const ValueId before = ir.load(third.number_of(running), type, own_place - rows, is_later);
    own.operands.push_back(
        ir.map(Op::Select, {ir.test(is_later), before, ir.constant(identity(reduction, type))}));
    return ir.add(std::move(own));
  });
  return {std::move(first), std::move(second), std::move(third)};
}

std::vector<BoundKernel> split_selection(const BoundKernel& whole, ValueId root, int64_t chunks,
                                         const AddTemporary& add_temporary) {
  const auto& sort = whole.kernel[root].as<inst::Sort>();
  const int cut = whole.kernel[root].inner.first();
  const Chunking chunking = chunks_along(whole.kernel, cut, chunks);
  // Only the last chunk may lack some of these ranks. What stands in for those has the greatest
  // key, and would win a tie with any element after it.
  const Expr kept = min(sort.first + sort.count, chunking.length);
  const SortedRuns candidates(whole.kernel, root, chunking.count * kept, add_temporary);

  BoundKernel first = whole;
  Kernel chunked = in_chunks(whole.kernel, chunking);
  chunked.axes.push_back({kept, /*parallel=*/false});
  const Expr rank = chunked.index(static_cast<int>(chunked.axes.size()) - 1);
  first.kernel = up_to_root(chunked, root, [&](tile::Builder& ir, Instruction own) {
    own.kind = inst::Sort{0, kept};
    own.expr = rank;
    candidates.store(first, ir, ir.add(std::move(own)), row_axes(chunked),
                     (chunked.index(0) * kept) + rank);
  });

  BoundKernel second = whole;
  second.kernel = with_root(whole.kernel, root, [&](tile::Builder& ir, Instruction own) {
    ir.kernel().axes[cut].extent = chunking.count * kept;
    own.operands = candidates.load(second, ir, whole.kernel.parallel_axes(), cut);
    return ir.add(std::move(own));
  });
  return {std::move(first), std::move(second)};
}

std::vector<BoundKernel> split_sort(const BoundKernel& whole, ValueId root, int64_t chunks,
                                    const AddTemporary& add_temporary) {
  // The number of merges is fixed, so here the length of a chunk follows the row.
  const auto count = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(chunks)));
  const int cut = whole.kernel[root].inner.first();
  const Expr& length = whole.kernel.axes[cut].extent;
  const Chunking chunking{cut, count, ceil_div(length, count)};
  Kernel chunked = in_chunks(whole.kernel, chunking);
  const int keys = cut + 1;
  const int ranks = tile::axes_in(chunked[root].expr).first();
  chunked.axes[ranks].window = chunked.axes[keys].window;
  const AxisSet rows = row_axes(chunked);

  SortedRuns runs(whole.kernel, root, length, add_temporary);
  std::vector<BoundKernel> phases{whole};
  phases[0].kernel = up_to_root(chunked, root, [&](tile::Builder& ir, Instruction own) {
    own.kind = inst::Sort{0, chunking.length};
    own.expr = chunked.index(ranks) - (chunked.index(0) * chunking.length);
    runs.store(phases[0], ir, ir.add(std::move(own)), rows, chunked.index(ranks));
  });
  for (int64_t joined = 2; joined <= count; joined *= 2) {
    const Chunking pairs{cut, count / joined, joined * chunking.length};
    const tile::Range pair = pairs.window(whole.kernel, floor_div(chunked.index(0), joined));
    chunked.axes[keys].window = pair;
    BoundKernel& phase = phases.emplace_back(whole);
    const auto merge = [&, source = runs](tile::Builder& ir, Instruction own) {
      own.kind = inst::Merge{(joined / 2) * chunking.length};
      own.operands = source.load(phase, ir, rows, keys);
      own.expr = chunked.index(ranks) - pair.begin;
      return ir.add(std::move(own));
    };
    if (joined == count) {
      phase.kernel = with_root(chunked, root, merge);
      break;
    }
    runs = SortedRuns(whole.kernel, root, length, add_temporary);
    phase.kernel = up_to_root(chunked, root, [&](tile::Builder& ir, Instruction own) {
      runs.store(phase, ir, merge(ir, std::move(own)), rows, chunked.index(ranks));
    });
  }
  return phases;
}

}  // namespace frit::impl::schedule
