// The form of a kernel whose stages are matrix products. A block computes a tile of the results,
// and hands it through shared memory to a pointwise epilogue.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "lower/simt/matrix/tile_plan.hpp"

namespace frit::impl::simt {

/// The products that run along the same depth, and so share a loop and equal factors.
struct DepthLoop {
  Dimension depth;
  int stages = 1;
  /// If not 0, so many steps are summed from zero and then added to the totals. In one long chain
  /// of multiply-adds, rounding errors would pile up.
  int steps_per_block = 0;
  std::vector<Product> products;
  std::vector<TilePlan> tiles;
  std::vector<std::array<size_t, 2>> tiles_of;  ///< By product.
};

struct Epilogue {
  bool is_along_rows = false;  ///< Its accesses are contiguous from one row to the next.
  int width = 1;
  int copies = 1;
  int passes = 1;  ///< Each takes the sums of some of the rows' waves.
  int pitch = 0;
};

struct MatmulPlan {
  std::vector<int> batch;
  Dimension rows;
  Dimension columns;
  int row_waves = 1;
  int column_waves = 1;
  int threads = 0;
  std::vector<DepthLoop> loops;
  Epilogue epilogue;

  /// Its sums lie as those of all the others do.
  [[nodiscard]] const Unit& unit() const { return loops.front().products.front().unit; }
};

/// Up to `most`, the best first, or none if the kernel does not have this form.
[[nodiscard]] std::vector<MatmulPlan> plan_matmul(const Problem& problem, size_t most);
[[nodiscard]] std::string to_string(const MatmulPlan& plan);

[[nodiscard]] Lowered lower_matmul(const Problem& problem, const MatmulPlan& plan);

}  // namespace frit::impl::simt
