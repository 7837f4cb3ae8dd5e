// What the kernels that scan, sort or merge have in common: a task for each row, and their stores.
#pragma once

#include <functional>

#include "lower/common/job.hpp"
#include "lower/simd/emit/loops.hpp"
#include "symbolic/shape.hpp"

namespace frit::impl::simd {

class OrderedRows {
 public:
  /// A task takes `lanes` neighbouring rows.
  OrderedRows(const LoweringJob& job, int lanes);

  [[nodiscard]] lane::Builder& builder() { return builder_; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const tile::Instruction& root() const { return context_.kernel[root_]; }
  /// The most elements that a task's row has.
  [[nodiscard]] const Expr& longest_row() const { return longest_row_; }
  /// The inner axes that the stores run along.
  [[nodiscard]] std::vector<int> stored_axes() const { return stores_.stage.inner.list(); }

  /// Performs the stores at `point`, where the root gives `result`, and a sort or a merge `key`.
  void store(Point& point, lane::Value result, std::optional<lane::Value> key = {}) const;

  /// Builds the function, in which each task runs `body` on its row. It can be called once.
  [[nodiscard]] Lowered build(double nanoseconds_per_element,
                              const std::function<void(Point& row)>& body);

 private:
  Point row_of(lane::Value task);

  lane::Builder builder_;
  Context context_;
  tile::ValueId root_;
  StagePlan stores_;
  int lanes_;
  Shape tasks_;  ///< Along each parallel axis.
  Expr longest_row_ = 1;
};

/// Binds the `axes` of `point` to the coordinates of the row-major `position` in `shape`.
void move_to(Point& point, std::span<const int> axes, const Shape& shape, lane::Value position);

}  // namespace frit::impl::simd
