#include <algorithm>
#include <array>

#include "kernel/lane_operators.hpp"
#include "lower/simd/task.hpp"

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
  if (store.op) {
    const Value old = point.load(point.location(id), copy, lane::Memory::Changing, in_range);
    value = math::apply(*store.op, std::array{old, value}, store.type, point.context().features);
  }
  point.store(point.location(id), copy, value, in_range);
}

/// Whether the stores are aligned at run time, if they are whole vectors that could be streamed.
std::optional<Value> can_stream(const Point& point, std::span<const ValueId> stores) {
  const int64_t line_bytes = point.context().target.cache_line_bytes;
  const Lanes& lanes = point.lanes();
  std::optional<Value> aligned;
  for (const ValueId id : stores) {
    const std::optional<lane::Address> address = point.contiguous(point.location(id), 0);
    const int64_t vector_bytes = byte_size(point.context().kernel[id].type, lanes.count);
    if (!address || lanes.mask || vector_bytes < 16) return std::nullopt;
    const Value here = point.builder().is_aligned(*address, std::min(vector_bytes, line_bytes));
    aligned = aligned ? *aligned & here : here;
  }
  return aligned;
}

void store_all(Point& point, const StagePlan& plan) {
  const tile::Kernel& kernel = point.context().kernel;
  lane::Builder& builder = point.builder();
  // Every load comes before the first store, which may overwrite an input.
  for (const ValueId id : plan.stage.roots) {
    for (const ValueId operand : kernel[id].operands) point.value(operand, 0);
  }
  const auto for_each_vector = [&](const std::function<void(ValueId, int)>& write) {
    for (const ValueId id : plan.stage.roots) {
      for (int copy = 0; copy < point.lanes().copies; ++copy) write(id, copy);
    }
    return Values{};
  };
  const auto store_plainly = [&] {
    return for_each_vector([&](ValueId id, int copy) { store_copy(point, id, copy); });
  };
  const std::optional<Value> streams =
      plan.streams ? can_stream(point, plan.stage.roots) : std::nullopt;
  if (!streams) {
    store_plainly();
    return;
  }
  builder.when(*streams, {}, [&] {
    return for_each_vector([&](ValueId id, int copy) {
      const Value value =
          builder.splat(point.value(kernel[id].operands.front(), copy), point.lanes().count);
      builder.stream_store(point.contiguous(point.location(id), copy).value(), value);
    });
  });
  builder.when(~*streams, {}, store_plainly);
}

}  // namespace

void lower_stores(Task& task, const StagePlan& stage) {
  const Loops loops = task.loops_for(stage);
  Point outside = task.point();
  loops.for_each(outside, loops.in_order(task.looped() | stage.stage.inner), [&](Point& point) {
    prefetch(stage, point);
    store_all(point, stage);
  });
}

}  // namespace frit::impl::simd
