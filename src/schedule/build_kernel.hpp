#pragma once

#include <functional>
#include <vector>

#include "fusion/plan.hpp"
#include "kernel/tile.hpp"

namespace frit::impl::schedule {

/// A range check of a kernel: along `axis` of the tensor that the gather or scatter `node` indexes.
struct CheckSite {
  NodeId node = 0;
  int axis = 0;

  bool operator==(const CheckSite&) const = default;
};

/// A kernel, with what its numbers stand for.
struct BoundKernel {
  tile::Kernel kernel;
  std::vector<fusion::BufferId> buffers;
  std::vector<CheckSite> checks;
  /// A buffer that it writes is the memory of an input, so the order of its stores matters.
  bool overwrites_input = false;
  /// It is a product that the vendor's library should run, and so must stay as plain as it is.
  bool is_for_library = false;

  /// The kernel's number for `buffer`, which is added if it is new.
  int number_of(fusion::BufferId buffer);
  /// The same without adding it: one past the last number if it is new.
  [[nodiscard]] int find(fusion::BufferId buffer) const;
  /// Another kernel with the same numbers.
  [[nodiscard]] BoundKernel with(tile::Kernel other) const {
    return {std::move(other), buffers, checks, overwrites_input};
  }
};

/// Gives a new temporary of so many elements.
using AddTemporary = std::function<fusion::BufferId(DType type, const Expr& count)>;

/// The work of `group` in the tile IR, with one axis for each axis of its domain.
[[nodiscard]] BoundKernel build_kernel(const Graph& graph, const fusion::Plan& plan,
                                       const fusion::Group& group);

}  // namespace frit::impl::schedule
