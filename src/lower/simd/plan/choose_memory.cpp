#include "lower/simd/plan/choose_memory.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lower/simd/plan/records.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl::simd {
namespace {

using tile::AxisSet;
using tile::Kernel;
using tile::ValueId;

/// What `stage` computes, given the values that earlier stages keep.
std::vector<ValueId> computed_by(const Kernel& kernel, const StagePlan& stage,
                                 const std::set<ValueId>& kept) {
  return tile::cone(kernel, stage.stage.roots, [&](ValueId id) { return kept.contains(id); });
}

bool share_loops(const StagePlan& a, const StagePlan& b) {
  return a.stage.has_axes_of(b.stage) && a.vector_axis == b.vector_axis && !a.stage.inner.empty();
}

/// The bytes of the value `id` at all the points that `stage` visits in one task.
double tile_bytes(const CostModel& model, const Plan& plan, const StagePlan& stage, ValueId id) {
  double points = model.points(stage.stage.inner);
  if (plan.stream && stage.stage.inner.contains(plan.stream->parts.axis)) {
    points *= std::min(
        static_cast<double>(plan.stream->block) / model.length(plan.stream->parts.axis), 1.0);
  }
  for (const int axis : plan.looped.list()) points *= plan.covered(model, axis);
  return points * static_cast<double>(byte_size(model.kernel()[id].type));
}

bool is_worth_keeping(const CostModel& model, const Plan& plan, const StagePlan& stage, ValueId id,
                      const std::set<ValueId>& kept) {
  constexpr double kWorkInFirstLevel = 3;
  constexpr double kWorkInSecondLevel = 10;
  // Widening a load again costs less than storing the wide value.
  const tile::Instruction& value = model.kernel()[id];
  if (value.op() == Op::Cast && model.kernel()[value.operands.front()].is<inst::Load>() &&
      model.stride(value.operands.front(), stage.vector_axis.value_or(0)) == Expr(1)) {
    return false;
  }
  const double bytes = tile_bytes(model, plan, stage, id);
  double work = 0;
  const auto is_kept = [&](ValueId operand) { return kept.contains(operand); };
  for (const ValueId part : tile::cone(model.kernel(), {&id, 1}, is_kept)) {
    if (model.varying(part).includes(stage.stage.inner)) {
      work += is_kept(part) ? 1 : model.work(part);
    }
  }
  const Target& target = model.target();
  if (bytes <= static_cast<double>(target.tuning.l1_bytes) / 4) return work >= kWorkInFirstLevel;
  return bytes <= static_cast<double>(target.tuning.l2_bytes) / 2 && work >= kWorkInSecondLevel;
}

/// Whether `id` is a factor of the dot of `stage`, which would otherwise copy it, or is the weights
/// that such a factor scales.
bool is_factor(const Kernel& kernel, const StagePlan& stage, ValueId id) {
  const tile::Instruction& root = kernel[stage.stage.roots.front()];
  const auto is_or_scales = [&](ValueId factor) {
    return factor == id || (kernel[factor].op() == Op::Mul && kernel[factor].operands[0] == id);
  };
  return root.is<inst::Dot>() && std::ranges::any_of(root.operands, is_or_scales) &&
         kernel[id].is<inst::Map>();
}

int fields_of(const CostModel& model, const StagePlan& stage, ValueId access) {
  const std::optional<Record> record = record_of(model.kernel(), access, stage.vector_axis.value());
  return record ? record->size() : 1;
}

double vector_loop_length(const CostModel& model, const Plan& plan, const StagePlan& stage) {
  const int axis = stage.vector_axis.value();
  return plan.looped.contains(axis) ? plan.covered(model, axis) : model.length(axis);
}

/// The large loads that `stage` walks through in order.
std::vector<ValueId> streamed_loads(const CostModel& model, const StagePlan& stage) {
  constexpr double kNearBytes = 2048;
  std::vector<ValueId> loads;
  if (stage.dot || !stage.vector_axis) return loads;
  for (const ValueId id : tile::cone(model.kernel(), stage.stage.roots)) {
    if (!model.kernel()[id].is_direct_load() || model.rolls(id)) continue;
    const int fields = fields_of(model, stage, id);
    const bool is_large =
        model.bytes(id) * fields > 2 * static_cast<double>(model.tuning().l2_bytes);
    if (is_large && model.stride(id, *stage.vector_axis) == Expr(fields)) loads.push_back(id);
  }
  // Of a stencil's loads, only the one that is furthest ahead waits for memory.
  std::map<ValueId, Expr> offsets;
  for (const ValueId id : loads) offsets[id] = model.usual_offset(id);
  std::erase_if(loads, [&](ValueId id) {
    const tile::Instruction& load = model.kernel()[id];
    return std::ranges::any_of(offsets, [&](const auto& other) {
      const Expr lead = other.second - offsets.at(id);
      if (model.kernel()[other.first].buffer() != load.buffer() || lead.has_indices()) return false;
      const double bytes = estimate(lead) * bit_width(load.type) / 8;
      return bytes > 0 && bytes <= kNearBytes;
    });
  });
  return loads;
}

/// How far ahead of `load` lies the element that `stage` reads a memory latency later. If the
/// vector loop is short, that is in one of its next runs.
Expr distance_ahead(const CostModel& model, const Plan& plan, const StagePlan& stage,
                    ValueId load) {
  const bool multiplies = model.first_root(stage.stage).is<inst::Dot>();
  const double bytes = multiplies ? model.tuning().simd.prefetched_bytes_of_products
                                  : model.tuning().simd.prefetched_bytes;
  const int vector_axis = stage.vector_axis.value();
  const double elements = 8 * bytes / bit_width(model.kernel()[load].type);
  const double run = vector_loop_length(model, plan, stage);
  const std::vector<int> outer =
      (((plan.looped | stage.stage.axes()) & model.varying(load)) - AxisSet::of(vector_axis))
          .list();
  const std::optional<Expr> row_stride =
      outer.empty() ? std::nullopt : model.stride(load, outer.back());
  if (row_stride && stage.sweep_rows > 0) return *row_stride * stage.sweep_rows;
  if (!row_stride || run >= 4 * elements || estimate(*row_stride) == run) {
    return static_cast<int64_t>(elements);
  }
  return *row_stride * static_cast<int64_t>(std::ceil(elements / run));
}

/// The innermost parallel axis along which one task follows another.
std::optional<int> task_axis(const CostModel& model, const Plan& plan) {
  std::optional<int> found;
  for (const int axis : model.kernel().parallel_axes().list()) {
    if (static_cast<double>(plan.tile[axis]) < model.length(axis)) found = axis;
  }
  return found;
}

/// Of the stage `first` and the later ones with its loops, that which leaves memory idle for
/// longest.
size_t idlest_stage(const Plan& plan, size_t first, std::span<const double> work) {
  const auto idleness = [&](size_t number) {
    const StagePlan& stage = plan.stages[number];
    const size_t streams = stage.prefetches.size() + (stage.streams ? stage.stage.roots.size() : 0);
    return work[number] / static_cast<double>(streams + 1);
  };
  size_t idlest = first;
  for (size_t later = first + 1; later < plan.stages.size() && !plan.stream; ++later) {
    if (!plan.stages[later].dot && share_loops(plan.stages[first], plan.stages[later]) &&
        idleness(later) > idleness(idlest)) {
      idlest = later;
    }
  }
  return idlest;
}

bool has_aligned_rows(const CostModel& model, const StagePlan& stage, ValueId id) {
  const tile::Instruction& store = model.kernel()[id];
  const int64_t per_line = model.per_line(store.type);
  return known_divisor(replace_index(store.expr, stage.vector_axis.value(), 0)) % per_line == 0;
}

/// Whether the stores of `stage` share their alignment, in rows that are long enough to give up
/// part of a cache line at each end.
bool gains_from_aligning(const CostModel& model, const Plan& plan, const StagePlan& stage) {
  constexpr double kLeastLines = 12;
  const int axis = stage.vector_axis.value();
  const tile::Instruction& first = model.first_root(stage.stage);
  const double run = vector_loop_length(model, plan, stage);
  const int64_t per_line = model.per_line(first.type);
  const bool is_aligned = has_aligned_rows(model, stage, stage.stage.roots.front());
  return stage.masks_are_cheap && run >= kLeastLines * static_cast<double>(per_line) &&
         coefficient_of(first.expr, axis) == Expr(1) &&
         (!is_aligned || stage.cuts.contains(axis)) &&
         std::ranges::all_of(stage.stage.roots, [&](ValueId id) {
           return model.kernel()[id].expr == first.expr && model.kernel()[id].type == first.type;
         });
}

/// Whether each store of `stage` fills one run of memory in a task, from rows that end inside cache
/// lines.
bool gains_from_joining(const CostModel& model, const Plan& plan, const StagePlan& stage) {
  constexpr double kLeastLines = 12;
  // A single pass keeps memory busy all the time, and only loses by a second one.
  if (plan.stages.size() == 1) return false;
  const Kernel& kernel = model.kernel();
  const int column = stage.vector_axis.value();
  const AxisSet rows = (plan.looped | stage.stage.inner) - AxisSet::of(column);
  const Expr& length = kernel.axes[column].extent;
  if (!stage.masks_are_cheap || rows.list().size() != 1 || !plan.looped.includes(rows) ||
      !length.is_constant() || kernel.axes[column].window ||
      vector_loop_length(model, plan, stage) < model.length(column)) {
    return false;
  }
  const int row = rows.list().front();
  const double elements = static_cast<double>(plan.tile[row]) * model.length(column);
  double bytes = 0;
  for (const ValueId id : stage.stage.roots) {
    const tile::Instruction& store = kernel[id];
    const bool is_one_run =
        coefficient_of(store.expr, column) == Expr(1) && coefficient_of(store.expr, row) == length;
    if (!is_one_run || store.operands.size() > 1 || store.combine() ||
        has_aligned_rows(model, stage, id) ||
        elements < kLeastLines * static_cast<double>(model.per_line(store.type))) {
      return false;
    }
    bytes += elements * static_cast<double>(byte_size(store.type));
  }
  return bytes <= static_cast<double>(model.tuning().l2_bytes) / 8;
}

/// Other unaligned rows are written through the cache after all. The first stage with the same
/// loops asks for those lines.
void prefetch_unaligned_rows(const CostModel& model, int next_task, Plan& plan) {
  for (const StagePlan& writer : plan.stages) {
    if (!writer.streams || writer.aligned_store || writer.joins_rows) continue;
    const auto first = std::ranges::find_if(plan.stages, [&](const StagePlan& stage) {
      return !stage.dot && share_loops(stage, writer);
    });
    for (const ValueId store : writer.stage.roots) {
      const std::optional<Expr> step = model.stride(store, next_task);
      if (first != plan.stages.end() && step && !has_aligned_rows(model, writer, store)) {
        first->prefetches.push_back({store, *step * plan.tile[next_task]});
      }
    }
  }
}

}  // namespace

void choose_keeps(const CostModel& model, Plan& plan) {
  const Kernel& kernel = model.kernel();
  std::set<ValueId> kept;
  std::map<ValueId, StagePlan*> last_computed;
  for (StagePlan& stage : plan.stages) {
    // From the results backwards, so that the last shared value of a chain is the one that is kept.
    const auto is_or_becomes_kept = [&](ValueId id) {
      const auto earlier = last_computed.find(id);
      if (kept.contains(id) || earlier == last_computed.end()) return kept.contains(id);
      const bool is_shared = !kernel[id].is<inst::Check>() && !kernel[id].reduces() &&
                             !is_packed(kernel[id].type) && share_loops(*earlier->second, stage);
      const bool is_weight =
          earlier->second->stage.inner == stage.stage.inner && is_factor(kernel, stage, id);
      // It is kept for each point of the stage, so whatever reads it must loop over them all.
      const bool fills_stage = model.varying(id).includes(stage.stage.inner | plan.looped);
      if (fills_stage &&
          (is_weight || (is_shared && is_worth_keeping(model, plan, stage, id, kept)))) {
        earlier->second->keeps.push_back(id);
        kept.insert(id);
      }
      return kept.contains(id);
    };
    for (const ValueId id : tile::cone(kernel, stage.stage.roots, is_or_becomes_kept)) {
      if (kernel[stage.stage.roots.front()].is<inst::Reduce>()) last_computed[id] = &stage;
    }
  }
}

void choose_prefetches(const CostModel& model, Plan& plan) {
  std::set<ValueId> kept;
  std::vector<double> work;
  for (const StagePlan& stage : plan.stages) {
    work.push_back(model.work(computed_by(model.kernel(), stage, kept), stage.vector_axis));
    kept.insert(stage.keeps.begin(), stage.keeps.end());
  }
  const std::optional<int> next_task = task_axis(model, plan);
  std::set<ValueId> served;
  for (size_t first = 0; first < plan.stages.size(); ++first) {
    StagePlan& reader = plan.stages[first];
    for (const ValueId load : streamed_loads(model, reader)) {
      if (!served.insert(load).second) continue;
      const std::optional<Expr> task_stride =
          next_task ? model.stride(load, *next_task) : std::nullopt;
      const bool fits =
          tile_bytes(model, plan, reader, load) <= static_cast<double>(model.tuning().l2_bytes) / 4;
      const size_t idlest = idlest_stage(plan, first, work);
      if (idlest != first && task_stride && fits) {
        plan.stages[idlest].prefetches.push_back(
            {load, *task_stride * plan.tile[next_task.value()]});
      } else {
        reader.prefetches.push_back({load, distance_ahead(model, plan, reader, load)});
      }
    }
  }
  if (next_task) prefetch_unaligned_rows(model, *next_task, plan);
}

void choose_streaming(const CostModel& model, Plan& plan) {
  const double least_bytes = std::min(static_cast<double>(model.tuning().l3_bytes) / 2,
                                      model.tuning().simd.most_cached_bytes);
  const Kernel& kernel = model.kernel();
  for (StagePlan& stage : plan.stages) {
    if (stage.reduces || !stage.vector_axis || tile::scatters(kernel)) continue;
    const std::vector<ValueId>& stores = stage.stage.roots;
    if (model.rolls(stores.front())) continue;
    double bytes = 0;
    int streams = 0;
    for (const ValueId store : stores) {
      bytes += model.bytes(store);
      streams += record_of(kernel, store, *stage.vector_axis).value_or(Record()).field == 0 ? 1 : 0;
    }
    stage.streams = (bytes >= least_bytes) != model.departure().flips_streaming &&
                    streams <= model.tuning().store_streams;
    if (stage.streams && gains_from_aligning(model, plan, stage)) {
      stage.aligned_store = stores.front();
    } else {
      stage.joins_rows = stage.streams && gains_from_joining(model, plan, stage);
    }
  }
}

}  // namespace frit::impl::simd
