// One task of a kernel: a tile of its parallel axes, and the scratch memory for it.
#pragma once

#include "lower/simd/emit/loops.hpp"
#include "lower/simd/emit/point.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

class Task {
 public:
  /// The task with the number `task`. Tasks count through the tiles in row-major order.
  Task(Context& context, const Plan& plan, lane::Value task);

  [[nodiscard]] static Expr count(const tile::Kernel& kernel, const Plan& plan);

  /// Outside the loops of every stage, and inside those of the scope.
  [[nodiscard]] Point& point() { return scope_.point; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] tile::AxisSet looped() const { return plan_.looped; }

  /// The most coordinates of `axis` that the loops from here on cover.
  [[nodiscard]] int64_t longest(int axis) const { return scope_.longest[axis]; }
  [[nodiscard]] bool may_be_empty(tile::AxisSet axes) const;

  /// Scratch memory with an element for each point of the tile's `axes`, outermost first. Those in
  /// `padded` have room for a multiple of `padding`. An axis that is the unit of `joins` serves
  /// their other axes too.
  Location allocate(DType type, std::span<const int> axes, tile::AxisSet padded = {},
                    int64_t padding = 1, std::span<const Copy::Join> joins = {});
  /// The coordinate of `join.other` from which a loop along the unit reaches all the others.
  [[nodiscard]] Expr start_of(const Copy::Join& join) const;
  /// Scratch memory that starts a cache line, for a layout of the caller's own.
  lane::Value reserve(DType type, const Expr& elements);
  void fill(const Location& location, const Loops& loops, std::span<const int> axes,
            lane::Value value) const;
  [[nodiscard]] const Expr& scratch_bytes() const { return scratch_bytes_; }

  // Each of these runs `body` in a scope. What that allocates or saves is gone afterwards.

  /// With the range of `axis` narrowed to each block of `length` coordinates in turn.
  void over_blocks(int axis, int64_t length, const std::function<void()>& body);
  void when(lane::Value condition, const std::function<void()>& body);
  void unless_empty(tile::AxisSet axes, const std::function<void()>& body);

  /// Loops for a stage, given what earlier stages have left in scratch memory.
  [[nodiscard]] Loops loops_for(const StagePlan& stage) const;

 private:
  struct Scope {
    Point point;
    std::vector<int64_t> longest;  ///< By axis.
    tile::AxisSet filled;          ///< The axes that are known not to be empty.
    Expr used_bytes;
  };

  void run_in(Scope scope, const std::function<void()>& body);

  const Plan& plan_;
  Scope scope_;
  Expr scratch_bytes_;
};

}  // namespace frit::impl::simd
