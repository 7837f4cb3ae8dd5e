// Compiles a graph, runs it between guard pages, and compares the results with the reference:
//
//   EXPECT_EQ(checked_kernel_count(R"(
//     size n
//     input x: f32[n, 37]
//     output y = softmax(x, axis=-1))", {{.sizes = {{"n", 5}}}, {.sizes = {{"n", 0}}}}), 1);
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile.hpp"
#include "reference/compare.hpp"
#include "reference/host_tensor.hpp"

namespace frit::impl::testing {

/// The arguments of one run. All go by name.
struct Trial {
  std::map<std::string, int64_t> sizes;                    ///< Others are at their hints.
  std::map<std::string, reference::HostTensor> inputs;     ///< Others are random.
  std::map<std::string, reference::Tolerance> tolerances;  ///< Other outputs get the default.
  int64_t integers_below = 3;  ///< Random integers run from 0, and random floats from -2 to 2.
};

/// Targets with vectors of 4, 8 and 16 floats, all of which run on this machine.
[[nodiscard]] std::vector<Target> targets_of_each_width();

/// `tuning` with many cores, and rules that cut even rows of a few elements into chunks.
[[nodiscard]] Tuning splitting_eagerly(Tuning tuning);

/// `tuning` with rules that form every legal cascade, in the thinnest stripes.
[[nodiscard]] Tuning cascading_eagerly(Tuning tuning);

/// `tuning` with rules that make filters of the taps of every convolution that allows it.
[[nodiscard]] Tuning moving_taps_eagerly(Tuning tuning);

/// Compiles `graph` once for each of `options`, and runs every trial on each program, with the
/// strides that the graph declares. A wrong result, a changed input, or a write outside an output's
/// elements fails the current test. Gives the most kernels that a program launches. Where the
/// tested engine is a GPU, or a simulator, its target replaces those of CPUs.
int checked_kernel_count(const Graph& graph, const std::vector<Trial>& trials,
                         const std::vector<CompileOptions>& options);
/// The same, fused, for `targets_of_each_width`.
int checked_kernel_count(const Graph& graph, const std::vector<Trial>& trials = {Trial{}});
/// The same for `graph_of(statements)`.
int checked_kernel_count(std::string_view statements, const std::vector<Trial>& trials = {Trial{}});

}  // namespace frit::impl::testing
