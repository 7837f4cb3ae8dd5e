// What the planners of dots in vector registers and in tile registers share.
#pragma once

#include "lower/simd/plan/cost.hpp"
#include "lower/simd/plan/plan.hpp"

namespace frit::impl::simd {

struct DotChoice {
  StagePlan stage;          ///< Its cost counts the copies too.
  double product_cost = 1;  ///< Of one vector of products, beside which copies are weighed.
  double scalar_cost = 0;   ///< Of copying one element of each factor.
  double vector_cost = 0;
  double copied_share = 1;  ///< Of the scalar factor, whose windows may overlap.
  bool sweeps = false;  ///< It reads the vector factor in long runs, a few rows of it at a time.

  [[nodiscard]] DotPlan& dot() { return stage.dot.value(); }
  [[nodiscard]] const DotPlan& dot() const { return stage.dot.value(); }
  [[nodiscard]] int column() const { return stage.vector_axis.value(); }
};

/// Starts a choice in which the operand `vector_side` of the dot is loaded in `vectors` at once,
/// along the axis `column`.
[[nodiscard]] DotChoice start_choice(const CostModel& model, const StagePlan& stage,
                                     int vector_side, int column, int vectors);

/// The axes along which the vector factor stays the same.
[[nodiscard]] tile::AxisSet row_axes(const CostModel& model, const DotChoice& choice);
/// The product of their planned lengths.
[[nodiscard]] double planned_rows(const CostModel& model, const DotChoice& choice);

/// Chooses what is packed of the vector factor. Unless that leaves it ready to load, it gets a
/// copy, which is made along the columns or along one of `other_axes`.
void choose_vector_source(const CostModel& model, tile::AxisSet other_axes, DotChoice& choice);

/// Whether another dot needs the value `id` too, and so could lay it out in panels of its own.
[[nodiscard]] bool serves_other_dots(const CostModel& model, const DotChoice& choice,
                                     tile::ValueId id);

/// Adds to the cost of the products that of copying the factors, and of turning the result.
void add_cost_of_copies(const CostModel& model, DotChoice& choice);

}  // namespace frit::impl::simd
