// Shared by the tests of the SIMT lowering.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile.hpp"
#include "helpers/check_graph.hpp"
#include "helpers/engines.hpp"
#include "helpers/graphs.hpp"
#include "lower/trials.hpp"

namespace frit::impl::testing {

/// How a graph is compiled and run on GPUs.
struct OnGpus {
  /// For the simulator, unless a GPU is being tested.
  std::vector<std::string_view> names{"sm_90", "gfx942"};
  /// Few cores are busy with small tensors, which then take the forms of large ones.
  int cores = 2;
  MathModes modes;
  std::vector<Trial> trials{Trial{}};

  /// Compares the results with the reference, and gives the most kernels that any GPU needs.
  [[nodiscard]] int kernel_count(std::string_view statements) const {
    std::vector<CompileOptions> options;
    for (Target target : tested_gpus(names)) {
      target.tuning.cores = cores;
      options.push_back({.target = target, .modes = modes});
    }
    return checked_kernel_count(graph_of(statements), trials, options);
  }

  /// For the first of `names`.
  [[nodiscard]] std::string listing(std::string_view statements,
                                    Listing kind = Listing::Kernel) const {
    Target target = find_target(names.front());
    target.tuning.cores = cores;
    return emit_listing(graph_of(statements), {.target = target, .modes = modes}, kind);
  }
};

}  // namespace frit::impl::testing
