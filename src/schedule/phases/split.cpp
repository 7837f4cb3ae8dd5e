#include "schedule/phases/split.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schedule/phases/chunks.hpp"
#include "schedule/phases/separate_stages.hpp"
#include "schedule/phases/split_ordered.hpp"
#include "schedule/phases/split_reduction.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

double points(const Kernel& kernel, AxisSet axes) {
  double count = 1;
  for (const int axis : axes.list()) count *= kernel.axes[axis].estimated_length();
  return count;
}

/// Whether neighbours in memory belong to different rows.
bool is_interleaved(const Kernel& kernel) {
  const std::optional<int> axis = contiguous_axis(kernel);
  return axis && kernel.axes[*axis].parallel;
}

/// The axes of the longest loop that reduces.
AxisSet longest_reduction(const Kernel& kernel) {
  AxisSet longest;
  for (const Instruction& value : kernel.values) {
    if (value.reduces() && points(kernel, value.inner) > points(kernel, longest))
      longest = value.inner;
  }
  return longest;
}

/// How many plain elements take as long as one along `axes`.
double weight_along(const Kernel& kernel, AxisSet axes) {
  constexpr double kUsualCost = 32;
  constexpr double kMostWeight = 8;
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  double cost = 0;
  for (ValueId id = 0; id < kernel.values.size(); ++id) {
    const std::optional<Op> op = kernel[id].op();
    if (varying[id].intersects(axes)) cost += op ? info(*op).cost : 1;
  }
  return std::clamp(cost / kUsualCost, 1.0, kMostWeight);
}

int64_t chunks_of_reductions(const Kernel& kernel, const Tuning& tuning, double weight) {
  const AxisSet spread = interleaved_axis(kernel);
  const AxisSet axes = longest_reduction(kernel) - spread;
  const double rows = points(kernel, kernel.parallel_axes() | spread);
  // A single row of costly elements keeps a second thread busy sooner.
  if (rows == 1) weight *= weight_along(kernel, axes);
  const bool interleaved = !kernel.has<inst::Dot>() && (!spread.empty() || is_interleaved(kernel));
  return tuning.reduction_chunks(rows, points(kernel, axes), interleaved, weight);
}

/// A task takes a tile of the queries, and reads a key and a value for each step.
int64_t chunks_of_stream(const Kernel& kernel, const tile::Stream& stream, const Tuning& tuning) {
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const AxisSet parallel = kernel.parallel_axes();
  AxisSet batch;
  AxisSet columns;
  for (const ValueId total : stream.totals) {
    if (!kernel[total].is<inst::Dot>()) continue;
    batch |= varying[kernel[total].operands.back()] & parallel;
    columns |= varying[total] - parallel;
  }
  const double queries = points(kernel, parallel - batch);
  const double side = tuning.split.tile_side;
  const double length = points(kernel, stream.summed);
  const RowWork work{points(kernel, batch) * std::ceil(queries / side), length,
                     length * ((2 * points(kernel, columns)) + std::min(queries, side))};
  return tuning.split.streams.chunks(work, tuning.cores);
}

int64_t chunks_of_products(const Kernel& kernel, const Tuning& tuning, double weight) {
  constexpr double kFewResults = 32;  // So few gain nothing from tiles.
  const AxisSet parallel = kernel.parallel_axes();
  if (points(kernel, parallel) < kFewResults) return chunks_of_reductions(kernel, tuning, weight);
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  const Instruction& dot = kernel[kernel.find<inst::Dot>().value()];
  const AxisSet rows = parallel - varying[dot.operands[1]];
  const AxisSet columns = parallel - varying[dot.operands[0]] - rows;
  // Without reuse, a task takes one result, or a run of those that are neighbours in memory.
  const bool is_tiled = (!rows.empty() && !columns.empty()) || is_interleaved(kernel);
  const double side = is_tiled ? tuning.split.tile_side : 1;
  const double height = points(kernel, rows);
  const double width = points(kernel, columns);
  const double tiles = std::ceil(height / side) * std::ceil(width / side);
  const double length = points(kernel, longest_reduction(kernel));
  const RowWork work{points(kernel, parallel - rows - columns) * tiles, length,
                     weight * length * (std::min(height, side) + std::min(width, side))};
  return tuning.split.products.chunks(work, tuning.cores);
}

int64_t wanted_chunks(const Kernel& kernel, const Tuning& tuning, double weight) {
  if (const auto stream = tile::find_stream(kernel))
    return chunks_of_stream(kernel, *stream, tuning);
  return (kernel.has<inst::Dot>() ? chunks_of_products : chunks_of_reductions)(kernel, tuning,
                                                                               weight);
}

int64_t chunks_of_scan(const Kernel& kernel, const Instruction& scan, const Tuning& tuning) {
  constexpr double kRowsInACacheLine = 16;
  if (!tuning.split.scans_regroup && !scans_alike_in_any_grouping(scan.reduction(), scan.type))
    return 1;
  const double rows = points(kernel, kernel.parallel_axes());
  const double together = is_interleaved(kernel) ? std::min(rows, kRowsInACacheLine) : 1;
  const RowWork work{std::ceil(rows / together), points(kernel, AxisSet::of(scan.inner.first())),
                     together * points(kernel, scan.inner) * weight_along(kernel, scan.inner)};
  return tuning.split.scans.chunks(work, tuning.cores);
}

int64_t chunks_of_selection(const Kernel& kernel, const Instruction& sort, const Tuning& tuning) {
  constexpr double kWeight = 2;
  constexpr double kLeastThinning = 8;  // A chunk is so many times as long as what it gives.
  const double length = points(kernel, sort.inner);
  const double kept = estimate(sort.as<inst::Sort>().first + sort.as<inst::Sort>().count);
  const RowWork work{points(kernel, kernel.parallel_axes()), length, kWeight * length};
  const double wanted =
      std::max(static_cast<double>(tuning.split.selections.chunks(work, tuning.cores)),
               std::ceil(length / tuning.split.longest_sort));
  return static_cast<int64_t>(std::min(wanted, length / std::max(kept, 1.0) / kLeastThinning));
}

int64_t chunks_of_sort(const Kernel& kernel, const Instruction& sort, const Tuning& tuning) {
  const double length = points(kernel, sort.inner);
  // Each of its passes takes as long for an element as several plain ones do.
  const RowWork work{points(kernel, kernel.parallel_axes()), length,
                     4 * length * std::log2(length)};
  constexpr double kMostChunks = 1 << 14;  // Each doubling takes one more kernel.
  const double fitting = std::min(std::ceil(length / tuning.split.longest_sort), kMostChunks);
  return std::max(tuning.split.sorts.chunks(work, tuning.cores),
                  static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(fitting))));
}

/// Whether `sort` gives all its ranks, one after another along one axis.
bool gives_whole_rows(const Kernel& kernel, const Instruction& sort) {
  const Expr& length = kernel.axes[sort.inner.first()].extent;
  const AxisSet ranks = tile::axes_in(sort.expr);
  return sort.as<inst::Sort>().first == 0 && ranks.size() == 1 &&
         sort.expr == Expr::index(ranks.first(), length);
}

/// What the chunks have selected may still be too much for one task.
std::vector<BoundKernel> select_in_rounds(const BoundKernel& whole, ValueId root, int64_t chunks,
                                          const Tuning& tuning, const AddTemporary& add_temporary) {
  std::vector<BoundKernel> phases = split_selection(whole, root, chunks, add_temporary);
  const Kernel& last = phases.back().kernel;
  if (points(last, last[tile::find_ordered(last).value()].inner) <= tuning.split.longest_sort) {
    return phases;
  }
  std::vector<BoundKernel> later = split_into_phases(phases.back(), tuning, add_temporary);
  later.insert(later.begin(), std::move(phases.front()));
  return later;
}

std::vector<BoundKernel> split_ordered(BoundKernel whole, ValueId root, const Tuning& tuning,
                                       const AddTemporary& add_temporary) {
  const Kernel& kernel = whole.kernel;
  const Instruction& ordered = kernel[root];
  if (ordered.is<inst::Scan>()) {
    const int64_t chunks = chunks_of_scan(kernel, ordered, tuning);
    if (chunks > 1) return split_scan(whole, root, chunks, add_temporary);
  } else if (ordered.inner.size() == 1 && gives_whole_rows(kernel, ordered)) {
    const int64_t chunks = chunks_of_sort(kernel, ordered, tuning);
    if (chunks > 1) return split_sort(whole, root, chunks, add_temporary);
  } else if (ordered.inner.size() == 1) {
    const int64_t chunks = chunks_of_selection(kernel, ordered, tuning);
    if (chunks > 1) return select_in_rounds(whole, root, chunks, tuning, add_temporary);
  }
  return {std::move(whole)};
}

}  // namespace

std::vector<BoundKernel> split_into_phases(BoundKernel whole, const Tuning& tuning,
                                           const AddTemporary& add_temporary) {
  const Kernel& kernel = whole.kernel;
  // A split adds up to two axes.
  if (whole.is_for_library || std::ssize(kernel.axes) + 2 > AxisSet::kCapacity) {
    return {std::move(whole)};
  }
  if (const std::optional<ValueId> root = tile::find_ordered(kernel)) {
    return split_ordered(std::move(whole), *root, tuning, add_temporary);
  }
  if (!kernel.reduces()) return {std::move(whole)};
  if (can_split(kernel)) {
    const int64_t chunks = wanted_chunks(kernel, tuning, 1);
    if (chunks > 1) return split_reduction(whole, chunks, add_temporary);
    return {std::move(whole)};
  }
  if (tile::has_chain(kernel) || wanted_chunks(kernel, tuning, kWeightOfDependentStages) <= 1) {
    return {std::move(whole)};
  }
  std::vector<BoundKernel> phases;
  for (BoundKernel& stage : separate_stages(std::move(whole), add_temporary)) {
    std::ranges::move(split_into_phases(std::move(stage), tuning, add_temporary),
                      std::back_inserter(phases));
  }
  return phases;
}

}  // namespace frit::impl::schedule
