#include "schedule/split_reduction.hpp"

#include <algorithm>

#include "fusion/heuristics.hpp"
#include "kernel/tile_builder.hpp"
#include "schedule/stream_softmax.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

struct Chunking {
  int axis = 0;  ///< The inner axis that is cut.
  int64_t count = 0;
  Expr length;
};

/// Those that the reductions remove, or in a stream those that the totals do.
AxisSet split_axes(const Kernel& kernel) {
  if (const auto stream = tile::find_stream(kernel)) return stream->summed;
  return std::ranges::find_if(kernel.values, &Instruction::reduces)->inner;
}

/// The inner axes that the totals of a stream vary along.
AxisSet kept_axes(const Kernel& kernel) {
  const std::vector<AxisSet> varying = tile::varying_axes(kernel);
  AxisSet kept;
  for (const ValueId id : tile::find_stream(kernel).value_or(tile::Stream()).totals) {
    kept |= varying[id];
  }
  return kept - kernel.parallel_axes();
}

/// The last inner axis, if it is short and memory continues along the last parallel one, as with
/// the channels of one group in a channels-last image.
AxisSet interleaved_axis(const Kernel& kernel) {
  const int row = kernel.parallel_axes().size() - 1;
  const auto last = static_cast<int>(kernel.axes.size()) - 1;
  if (row < 0 || last < row + 2) return {};
  const Expr& extent = kernel.axes[last].extent;
  const bool interleaves = std::ranges::any_of(kernel.values, [&](const Instruction& value) {
    return value.is<inst::Load>() && coefficient_of(value.expr, last) == Expr(1) &&
           coefficient_of(value.expr, row) == extent;
  });
  return interleaves && estimate(extent) <= fusion::kLongestShortRun ? AxisSet::of(last)
                                                                     : AxisSet();
}

double chunks_for_cpus(const Kernel& kernel, AxisSet spread) {
  constexpr double kMostChunks = 64;
  constexpr double kLeastElements = 1 << 15;
  constexpr double kLeastRowLength = 512;  // Keeps the partial results small beside the input.
  const AxisSet parallel = kernel.parallel_axes() | spread;
  double rows = 1;
  double length = 1;
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    (parallel.contains(axis) ? rows : length) *= estimate(kernel.axes[axis].extent);
  }
  return std::clamp(std::min(rows * length / kLeastElements, length / kLeastRowLength), 2.0,
                    kMostChunks);
}

Chunking choose_chunks(const Kernel& kernel, double wanted, AxisSet spread) {
  const auto extent = [&](int axis) { return estimate(kernel.axes[axis].extent); };
  // The outermost axis that is long enough, or else the longest.
  const std::vector<int> axes = (split_axes(kernel) - spread).list();
  int chosen = axes.front();
  for (const int axis : axes) {
    if (extent(chosen) < wanted && extent(axis) > extent(chosen)) chosen = axis;
  }
  const auto count = static_cast<int64_t>(std::clamp(extent(chosen), 2.0, wanted));
  constexpr int64_t kWholeVectors = 64;
  const int64_t unit = extent(chosen) >= 4 * wanted * kWholeVectors ? kWholeVectors : 1;
  return {chosen, count, ceil_div(kernel.axes[chosen].extent, count * unit) * unit};
}

tile::Range window(const Kernel& whole, const Chunking& chunking, const Expr& chunk) {
  const Expr& extent = whole.axes[chunking.axis].extent;
  return {chunk * chunking.length, min((chunk + 1) * chunking.length, extent)};
}

/// Copies the instructions of `source` into `target`, asking `replace` for the value of each
/// reduction and `keeps` about each store. `axis_of` gives the new number of each axis. No stage
/// runs over the new axes `dropped`.
void copy_instructions(const Kernel& source, Kernel& target, const std::function<int(int)>& axis_of,
                       AxisSet dropped,
                       const std::function<ValueId(ValueId, const Instruction&)>& replace,
                       const std::function<bool(const Instruction&)>& keeps) {
  std::vector<ValueId> ids;
  const auto index_of = [&](int axis, const Expr& extent) {
    return Expr::index(axis_of(axis), extent);
  };
  for (const Instruction& original : source.values) {
    Instruction value = tile::renumbered(original, ids, index_of);
    AxisSet inner;
    for (const int axis : value.inner.list()) inner |= AxisSet::of(axis_of(axis));
    value.inner = inner - dropped;
    const auto old_id = static_cast<ValueId>(ids.size());
    if (value.reduces()) {
      ids.push_back(replace(old_id, value));
    } else {
      ids.push_back(!value.is<inst::Store>() || keeps(value) ? target.add(value) : 0);
    }
  }
  tile::remove_dead_code(target);
}

/// What each chunk hands on for one reduction.
std::vector<ValueId> partial_results(tile::Builder& ir, const Instruction& reduce) {
  const auto partial = [&](Reduction reduction) {
    return ir.reduce(reduction, reduce.operands.front(), reduce.inner, reduce.expr);
  };
  switch (reduce.reduction()) {
    case Reduction::ArgMin: return {partial(reduce.reduction()), partial(Reduction::Min)};
    case Reduction::ArgMax: return {partial(reduce.reduction()), partial(Reduction::Max)};
    case Reduction::SquaredDeviations:
      return {partial(reduce.reduction()), partial(Reduction::Sum)};
    default: return {ir.add(reduce)};
  }
}

/// The least position among the chunks that hold the extreme value.
ValueId combine_positions(tile::Builder& ir, Reduction extreme, std::span<const ValueId> parts,
                          ValueId count, AxisSet chunks) {
  const ValueId position = parts[0];
  const ValueId value = parts[1];
  const ValueId is_best = ir.map(
      Op::Or,
      {ir.map(Op::Eq, {value, ir.reduce(extreme, value, chunks)}), ir.map(Op::Ne, {value, value})});
  const ValueId zero = ir.index(0);
  const ValueId counts = ir.map(Op::And, {is_best, ir.map(Op::Lt, {zero, count})});
  const ValueId none = ir.constant(Scalar::highest(DType::I64));
  const ValueId first =
      ir.reduce(Reduction::Min, ir.map(Op::Select, {counts, position, none}), chunks);
  return ir.map(Op::Select, {ir.map(Op::Eq, {first, none}), zero, first});
}

/// Each chunk's deviations are about its own mean, which adds count * (mean - total mean)^2.
ValueId combine_deviations(tile::Builder& ir, std::span<const ValueId> parts, ValueId count,
                           AxisSet chunks) {
  const DType type = ir.type_of(parts[0]);
  const auto mean = [&](ValueId sum, ValueId elements) {
    return ir.map(Op::Div, {sum, ir.cast(ir.map(Op::Max, {elements, ir.index(1)}), type)});
  };
  const ValueId total_mean =
      mean(ir.reduce(Reduction::Sum, parts[1], chunks), ir.reduce(Reduction::Sum, count, chunks));
  const ValueId distance = ir.map(Op::Sub, {mean(parts[1], count), total_mean});
  const ValueId weighted = ir.map(Op::Mul, {distance, ir.cast(count, type)});
  return ir.reduce(Reduction::Sum, ir.map(Op::MulAdd, {weighted, distance, parts[0]}), chunks);
}

ValueId combine(tile::Builder& ir, Reduction reduction, std::span<const ValueId> parts,
                ValueId count, AxisSet chunks) {
  switch (reduction) {
    case Reduction::ArgMin: return combine_positions(ir, Reduction::Min, parts, count, chunks);
    case Reduction::ArgMax: return combine_positions(ir, Reduction::Max, parts, count, chunks);
    case Reduction::SquaredDeviations: return combine_deviations(ir, parts, count, chunks);
    default: return ir.reduce(reduction, parts[0], chunks);
  }
}

/// What the totals of a chunk are scaled by, given the chunk's maximum and that of all.
ValueId chunk_weight(tile::Builder& ir, ValueId own, ValueId overall) {
  return ir.map(Op::Exp, {ir.map(Op::Sub, {softmax_shift(ir, own), softmax_shift(ir, overall)})});
}

class Splitter {
 public:
  /// Each coordinate of `spread`, which is the last axis or none, has partial results of its own.
  Splitter(const BoundKernel& whole, double chunks, AxisSet spread,
           const AddTemporary& add_temporary)
      : whole_(whole),
        add_temporary_(add_temporary),
        spread_(spread),
        chunking_(choose_chunks(whole.kernel, chunks, spread)),
        varying_(tile::varying_axes(whole.kernel)),
        stream_(tile::find_stream(whole.kernel)),
        result_axes_((whole.kernel.parallel_axes() | kept_axes(whole.kernel)).list()) {}

  std::vector<BoundKernel> run() && {
    BoundKernel first = first_phase();
    return {std::move(first), second_phase()};
  }

 private:
  struct Partial {
    fusion::BufferId buffer;
    DType type;
  };

  /// Axes: the chunk, then those of the whole, with the spread one as the last that is parallel.
  BoundKernel first_phase() {
    BoundKernel phase{{{{chunking_.count}}}, whole_.buffers, whole_.checks};
    Kernel& kernel = phase.kernel;
    const int parallel = whole_.kernel.parallel_axes().size();
    const auto axis_of = [&](int axis) {
      if (spread_.contains(axis)) return parallel + 1;
      return axis + 1 + (axis >= parallel ? spread_.size() : 0);
    };
    kernel.axes.resize(whole_.kernel.axes.size() + 1);
    for (int axis = 0; const tile::Axis& original : whole_.kernel.axes) {
      kernel.axes[axis_of(axis)] = original;
      kernel.axes[axis_of(axis)].parallel |= spread_.contains(axis);
      ++axis;
    }
    const int cut = axis_of(chunking_.axis);
    kernel.axes[cut].window = window(whole_.kernel, chunking_, kernel.index(0));
    tile::Builder ir(kernel);
    const auto store_partials = [&](ValueId id, const Instruction& reduce) {
      if (!reduce.inner.contains(cut)) return ir.add(reduce);
      const std::vector<ValueId> parts = partial_results(ir, reduce);
      const Expr offset = partial_offset(id, kernel, 0, axis_of);
      for (const ValueId part : parts) {
        const auto [entry, is_new] = buffers_by_part_.try_emplace(part);
        if (is_new) {
          entry->second = add_temporary_(ir.type_of(part), element_count(partials_shape(id)));
        }
        partials_[id].push_back({entry->second, ir.type_of(part)});
        ir.store(phase.number_of(entry->second), offset, part,
                 tile::axes_in(offset) - kernel.parallel_axes());
      }
      return parts.front();
    };
    copy_instructions(whole_.kernel, kernel, axis_of, kernel.parallel_axes(), store_partials,
                      [&](const Instruction& store) { return store.inner.contains(cut); });
    return phase;
  }

  /// Axes: those of the results, all parallel, then the chunk and the spread one.
  BoundKernel second_phase() {
    BoundKernel phase{{}, whole_.buffers, whole_.checks};
    Kernel& kernel = phase.kernel;
    for (const int axis : result_axes_) kernel.axes.push_back({whole_.kernel.axes[axis].extent});
    const auto chunk = static_cast<int>(kernel.axes.size());
    kernel.axes.push_back({chunking_.count, /*parallel=*/false});
    for (const int axis : spread_.list()) kernel.axes.push_back(whole_.kernel.axes[axis]);
    const AxisSet chunks = AxisSet::of(chunk) | AxisSet::of(chunk + spread_.size());
    // What needs another axis is dead here.
    const auto axis_of = [&](int axis) {
      if (spread_.contains(axis)) return chunk + 1;
      return static_cast<int>(std::ranges::find(result_axes_, axis) - result_axes_.begin());
    };
    tile::Builder ir(kernel);
    std::optional<ValueId> weight;
    const auto combine_partials = [&](ValueId id, const Instruction& reduce) {
      if (!partials_.contains(id)) return ir.add(reduce);
      std::vector<ValueId> parts;
      for (const auto& [buffer, type] : partials_.at(id)) {
        parts.push_back(
            ir.load(phase.number_of(buffer), type, partial_offset(id, kernel, chunk, axis_of)));
      }
      if (weight) parts[0] = ir.map(Op::Mul, {parts[0], ir.cast(*weight, reduce.type)});
      const ValueId count = ir.index(elements_in(kernel.index(chunk)));
      const ValueId result = combine(ir, reduce.reduction(), parts, count, chunks);
      if (stream_ && id == stream_->maximum) weight = chunk_weight(ir, parts[0], result);
      return result;
    };
    copy_instructions(whole_.kernel, kernel, axis_of, {}, combine_partials,
                      [&](const Instruction& store) { return !store.inner.contains(chunk); });
    for (Instruction& value : kernel.values) value.inner = value.inner & chunks;
    return phase;
  }

  [[nodiscard]] Shape partials_shape(ValueId reduce) const {
    Shape shape = tile::extents_of(whole_.kernel, varying_[reduce] | spread_);
    shape.insert(shape.begin(), chunking_.count);
    return shape;
  }

  [[nodiscard]] Expr partial_offset(ValueId reduce, const Kernel& phase, int chunk_axis,
                                    const std::function<int(int)>& axis_of) const {
    Index index{phase.index(chunk_axis)};
    for (const int axis : (varying_[reduce] | spread_).list()) {
      index.push_back(phase.index(axis_of(axis)));
    }
    return flatten(index, partials_shape(reduce));
  }

  [[nodiscard]] Expr elements_in(const Expr& chunk) const {
    const AxisSet others = split_axes(whole_.kernel) - AxisSet::of(chunking_.axis) - spread_;
    return max(window(whole_.kernel, chunking_, chunk).length(), 0) *
           tile::point_count(whole_.kernel, others);
  }

  const BoundKernel& whole_;
  const AddTemporary& add_temporary_;
  AxisSet spread_;
  Chunking chunking_;
  std::vector<AxisSet> varying_;
  std::optional<tile::Stream> stream_;
  std::vector<int> result_axes_;
  std::map<ValueId, fusion::BufferId> buffers_by_part_;  ///< By value of the first phase.
  std::map<ValueId, std::vector<Partial>> partials_;     ///< By reduction of the whole.
};

}  // namespace

bool can_split(const Kernel& kernel) {
  if (tile::find_stream(kernel)) {
    return std::ranges::all_of(kernel.values, [kept = kept_axes(kernel)](const Instruction& value) {
      return !value.is<inst::Store>() || value.inner == kept;
    });
  }
  const AxisSet parallel = kernel.parallel_axes();
  const auto inner_axes = static_cast<int>(kernel.axes.size()) - parallel.size();
  std::vector<bool> needs_total;
  for (const Instruction& value : kernel.values) {
    const bool inherits =
        std::ranges::any_of(value.operands, [&](ValueId id) -> bool { return needs_total[id]; });
    if (!value.inner.empty() && (inherits || value.inner.size() < inner_axes)) return false;
    needs_total.push_back(inherits || value.reduces());
  }
  return !tile::scatters(kernel) && kernel.reduces();
}

std::vector<BoundKernel> split_reduction(const BoundKernel& whole, double chunks,
                                         const AddTemporary& add_temporary) {
  if (!whole.kernel.reduces()) return {whole};
  return Splitter(whole, chunks, {}, add_temporary).run();
}

std::vector<BoundKernel> split_for_cpus(const BoundKernel& whole,
                                        const AddTemporary& add_temporary) {
  if (!whole.kernel.reduces()) return {whole};
  const AxisSet spread = whole.kernel.has<inst::Dot>() ? AxisSet() : interleaved_axis(whole.kernel);
  return Splitter(whole, chunks_for_cpus(whole.kernel, spread), spread, add_temporary).run();
}

}  // namespace frit::impl::schedule
