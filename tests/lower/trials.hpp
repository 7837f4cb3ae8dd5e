#pragma once

#include <cstdint>
#include <vector>

#include "helpers/check_graph.hpp"

namespace frit::impl::testing {

/// A trial for each value of the size `n`.
[[nodiscard]] inline std::vector<Trial> with_sizes(std::initializer_list<int64_t> sizes) {
  std::vector<Trial> trials;
  for (const int64_t size : sizes) trials.push_back({.sizes = {{"n", size}}});
  return trials;
}

}  // namespace frit::impl::testing
