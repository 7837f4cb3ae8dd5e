// One task of a kernel: a tile of its parallel axes, and the scratch memory for it.
#pragma once

#include "lower/simd/loops.hpp"
#include "lower/simd/plan.hpp"
#include "lower/simd/point.hpp"

namespace frit::impl::simd {

class Task {
 public:
  /// The task with the number `task`. Tasks count through the tiles in row-major order.
  Task(Context& context, const Plan& plan, lane::Value task);

  [[nodiscard]] static Expr count(const tile::Kernel& kernel, const Plan& plan);

  /// Outside the loops of every stage.
  [[nodiscard]] Point& point() { return point_; }
  [[nodiscard]] tile::AxisSet looped() const { return plan_.looped; }

  /// Scratch memory with an element for each point of the tile's `axes`, outermost first. The last
  /// two are padded to a multiple of `padding`.
  Location allocate(DType type, std::span<const int> axes, int64_t padding = 1);
  [[nodiscard]] const Expr& scratch_bytes() const { return scratch_bytes_; }

  /// Loops for a stage, given what earlier stages have left in scratch memory.
  [[nodiscard]] Loops loops_for(const StagePlan& stage) const;

 private:
  const Plan& plan_;
  Point point_;
  Expr scratch_bytes_;
};

/// Issues the prefetches of `stage` for the vectors at `point`.
void prefetch(const StagePlan& stage, const Point& point);

// Each builds one part of a task.
void lower_transposition(Task& task, const Transposition& transposition);
void lower_reductions(Task& task, const StagePlan& stage);
void lower_stores(Task& task, const StagePlan& stage);

}  // namespace frit::impl::simd
