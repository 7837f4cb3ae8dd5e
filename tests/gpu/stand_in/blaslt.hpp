// A cuBLASLt and a hipBLASLt for the stand-in machine. They check their arguments and compute the
// products. Their calls count, and fail, as the driver's do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)
namespace stand_in {

struct Blas {
  // What a test sets up.
  bool has_algorithms = true;
  size_t workspace_bytes = 1000;

  std::vector<int> compute_types;  ///< Of each product.
  int held_count = 0;              ///< Handles and descriptors.
};

[[nodiscard]] Blas& blas();

}  // namespace stand_in
#pragma GCC visibility pop
