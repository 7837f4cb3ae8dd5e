#include <algorithm>
#include <array>

#include "kernel/lane_operators.hpp"
#include "lower/simd/emit/shuffles.hpp"
#include "lower/simd/emit/stages.hpp"
#include "math/scalar_ops.hpp"

namespace frit::impl::simd {
namespace {

using lane::Value;
using lane::Values;
using tile::Instruction;
using tile::ValueId;

void store_copy(Point& point, ValueId id, int copy) {
  const Instruction& store = point.context().kernel[id];
  std::optional<Value> in_range;
  for (const ValueId check : std::span(store.operands).subspan(1)) {
    const Value passes = point.passes(check, copy);
    in_range = in_range ? *in_range & passes : passes;
  }
  Value value = point.value(store.operands.front(), copy);
  if (store.combine()) {
    const Value old = point.load(point.location(id), copy, lane::Memory::Changing, in_range);
    value =
        math::apply(*store.combine(), std::array{old, value}, store.type, point.context().features);
  }
  point.store(point.location(id), copy, value, in_range);
}

/// A vector that goes to consecutive memory.
struct Run {
  Point::Part place;
  Value value;
};

/// What the store `id` writes, if it is such runs. The first field of a record writes all of it.
std::optional<std::vector<Run>> runs_of(Point& point, ValueId id) {
  const tile::Kernel& kernel = point.context().kernel;
  const std::optional<Record> record = point.record(id);
  std::vector<Run> runs;
  if (record && record->field > 0) return runs;
  if (kernel[id].operands.size() > 1 || kernel[id].combine()) return std::nullopt;
  for (int copy = 0; copy < point.lanes().copies; ++copy) {
    const auto stored_by = [&](ValueId store) {
      const Value value = point.value(kernel[store].operands.front(), copy);
      return point.builder().splat(value, point.lanes().count);
    };
    if (record) {
      Values fields;
      std::ranges::transform(record->fields, std::back_inserter(fields), stored_by);
      std::ranges::transform(
          point.parts(*record, copy), interleave(fields), std::back_inserter(runs),
          [](const Point::Part& place, Value value) { return Run{place, value}; });
    } else if (const auto address = point.contiguous(point.location(id), copy)) {
      runs.push_back({{*address, point.lanes().mask_of(copy)}, stored_by(id)});
    } else {
      return std::nullopt;
    }
  }
  return runs;
}

/// Whether `run` is aligned at run time, if it is a whole vector that could be streamed.
Value can_stream(const Point& point, const Run& run) {
  constexpr int64_t kLeastBytes = 16;
  const int64_t bytes = byte_size(run.value.element(), run.value.lanes());
  if (point.lanes().mask || bytes < kLeastBytes) return point.builder().boolean(false);
  return point.builder().is_aligned(run.place.address,
                                    std::min(bytes, point.context().target.cache_line_bytes));
}

/// The lines that two rows share are written through the cache, and would hold up the streams.
void prefetch_row_ends(const Point& point, const StagePlan& stage, int row_axis) {
  constexpr int64_t kRowsAhead = 3;
  for (const ValueId id : stage.stage.roots) {
    const Location here = point.location(id);
    const Expr step = coefficient_of(here.offset, row_axis).value_or(0);
    point.builder().prefetch({here.base, point.scalar(here.offset + (step * kRowsAhead))});
  }
}

}  // namespace

void store_all(Point& point, const StagePlan& plan) {
  lane::Builder& builder = point.builder();
  // Every load comes before the first store, which may overwrite an input.
  for (const ValueId id : plan.stage.roots) {
    for (const ValueId operand : point.context().kernel[id].operands) point.value(operand, 0);
  }
  std::vector<Run> all;
  Value streams = builder.boolean(plan.streams);
  for (const ValueId id : plan.stage.roots) {
    const std::optional<std::vector<Run>> runs = runs_of(point, id);
    for (int copy = 0; !runs && copy < point.lanes().copies; ++copy) store_copy(point, id, copy);
    if (!runs || runs->empty()) continue;
    streams = streams & can_stream(point, runs->front());
    all.insert(all.end(), runs->begin(), runs->end());
  }
  builder.only_if(streams, [&] {
    for (const auto& [place, value] : all) builder.stream_store(place.address, value);
  });
  builder.only_if(~streams, [&] {
    for (const auto& [place, value] : all) builder.store(place.address, value, place.mask);
  });
}

void lower_stores(Task& task, const StagePlan& stage) {
  const Loops loops = task.loops_for(stage);
  Point outside = task.point();
  const std::vector<int> axes = loops.in_order(task.looped() | stage.stage.inner);
  loops.for_each(outside, axes, [&](Point& point) {
    prefetch(stage, point);
    if (stage.aligned_store && point.lanes().mask && axes.size() > 1) {
      prefetch_row_ends(point, stage, axes[axes.size() - 2]);
    }
    store_all(point, stage);
  });
}

}  // namespace frit::impl::simd
