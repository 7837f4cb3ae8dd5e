#include "schedule/phases/split_reduction.hpp"

#include <algorithm>

#include "kernel/tile_builder.hpp"
#include "schedule/phases/chunks.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::schedule {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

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

/// The outermost axis that is long enough, or else the longest.
int choose_cut(const Kernel& kernel, int64_t wanted, AxisSet spread) {
  const auto extent = [&](int axis) { return estimate(kernel.axes[axis].extent); };
  const std::vector<int> axes = (split_axes(kernel) - spread).list();
  int chosen = axes.front();
  for (const int axis : axes) {
    if (extent(chosen) < static_cast<double>(wanted) && extent(axis) > extent(chosen))
      chosen = axis;
  }
  return chosen;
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
    value.inner = value.inner.renumbered(axis_of) - dropped;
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
    case Reduction::SquaredDeviations: {
      Instruction sum = reduce;
      sum.as<inst::Reduce>().reduction = Reduction::Sum;
      return {ir.add(reduce), ir.add(std::move(sum))};
    }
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
  return ir.map(Op::Exp, {ir.map(Op::Sub, {ir.softmax_shift(own), ir.softmax_shift(overall)})});
}

class Splitter {
 public:
  Splitter(const BoundKernel& whole, int64_t chunks, const AddTemporary& add_temporary)
      : whole_(whole),
        add_temporary_(add_temporary),
        spread_(interleaved_axis(whole.kernel)),
        chunking_(chunks_along(whole.kernel, choose_cut(whole.kernel, chunks, spread_), chunks)),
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
    BoundKernel phase = whole_.with({{{chunking_.count}}});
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
    kernel.axes[cut].window = chunking_.window(whole_.kernel, kernel.index(0));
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
    BoundKernel phase = whole_.with({});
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
    return max(chunking_.window(whole_.kernel, chunk).length(), 0) *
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

AxisSet interleaved_axis(const Kernel& kernel) {
  constexpr double kLongestShortRun = 64;  // Too short to be read on its own.
  const int row = kernel.parallel_axes().size() - 1;
  const auto last = static_cast<int>(kernel.axes.size()) - 1;
  if (row < 0 || last < row + 2 || kernel.has<inst::Dot>()) return {};
  const Expr& extent = kernel.axes[last].extent;
  const bool interleaves = std::ranges::any_of(kernel.values, [&](const Instruction& value) {
    return value.is<inst::Load>() && coefficient_of(value.expr, last) == Expr(1) &&
           coefficient_of(value.expr, row) == extent;
  });
  return interleaves && estimate(extent) <= kLongestShortRun ? AxisSet::of(last) : AxisSet();
}

std::vector<BoundKernel> split_reduction(const BoundKernel& whole, int64_t chunks,
                                         const AddTemporary& add_temporary) {
  return Splitter(whole, chunks, add_temporary).run();
}

}  // namespace frit::impl::schedule
