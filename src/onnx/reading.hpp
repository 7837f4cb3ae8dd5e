// Sizes and conditions that the import does not know, and that the run therefore reads.
#pragma once

#include <vector>

#include "onnx/known.hpp"

namespace frit::impl::onnx {

/// The inputs whose elements `node` depends on, also by way of computed sizes.
[[nodiscard]] std::vector<GraphInput> inputs_behind(const Graph& graph, NodeId node);
/// Whether an input is like a shape or a list of axes, as opposed to data.
[[nodiscard]] bool is_parameter(const Graph& graph, const GraphInput& input);

/// What follows from parameters alone can be read in each run, or be fixed to an example's value.
struct Reading {
  bool fixes_parameters = false;
  bool has_read_parameters = false;

  /// Whether the run is to read `value`, which is not known. If so, that is noted.
  [[nodiscard]] bool takes(ops::Value value);
};

/// The elements of `value`, which are few integers. Those that are not known become computed sizes.
[[nodiscard]] Shape read_sizes(Known& known, ops::Value value);

}  // namespace frit::impl::onnx
