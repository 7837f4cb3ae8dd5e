// The parts of a task, each built by a file of its own, and what they share.
#pragma once

#include "lower/simd/emit/task.hpp"

namespace frit::impl::simd {

/// Issues the prefetches of `stage` for the vectors at `point`.
void prefetch(const StagePlan& stage, const Point& point);

/// `sum` with the product added of the two factors of `dot`, in the order of its operands.
[[nodiscard]] lane::Value add_product(const tile::Instruction& dot, lane::Value sum, lane::Value a,
                                      lane::Value b);

/// Performs the stores of `plan` at `point`.
void store_all(Point& point, const StagePlan& plan);

/// The plan of the loops that compute `copy`.
[[nodiscard]] StagePlan stage_of(const Context& context, const Copy& copy);

/// Writes the value of `copy` to `saved`, in ascending order of the other axes. A transposing copy
/// writes whole squares, and so up to `copy.lanes - 1` coordinates past the end of both of its
/// axes.
void copy_into(Task& task, const Copy& copy, const Location& saved);

// Each builds one part of a task.
/// The copy is only made if none of the axes `needed_along` is empty.
void lower_copy(Task& task, const Copy& copy, tile::AxisSet needed_along = {});
void lower_reductions(Task& task, const StagePlan& stage);
void lower_stores(Task& task, const StagePlan& stage);
void lower_joined_rows(Task& task, const StagePlan& stage);
/// `owner` is the task's number among those that share its tile.
void lower_row_scatter(Task& task, const StagePlan& stage, const RowScatter& rows,
                       lane::Value owner);

}  // namespace frit::impl::simd
