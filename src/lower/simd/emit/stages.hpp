// The parts of a task, each built by a file of its own, and what they share.
#pragma once

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// Issues the prefetches of `stage` for the vectors at `point`.
void prefetch(const StagePlan& stage, const Point& point);

/// `sum` with the product of two factors of `dot` added.
[[nodiscard]] lane::Value add_product(const tile::Instruction& dot, lane::Value sum, lane::Value a,
                                      lane::Value b);

/// Performs the stores of `plan` at `point`.
void store_all(Point& point, const StagePlan& plan);

// Each builds one part of a task.
/// The copy is only made if none of the axes `needed_along` is empty.
void lower_copy(Task& task, const Copy& copy, tile::AxisSet needed_along = {});
void lower_reductions(Task& task, const StagePlan& stage);
void lower_stores(Task& task, const StagePlan& stage);
void lower_joined_rows(Task& task, const StagePlan& stage);

}  // namespace frit::impl::simd
