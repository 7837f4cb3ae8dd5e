// Graphs and tensors that are short to write in a test.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"
#include "reference/host_tensor.hpp"

namespace frit::impl::testing {

/// Parses statements of the text form, without the line that names the version.
[[nodiscard]] Graph graph_of(std::string_view statements);

/// `values` are in row-major order.
[[nodiscard]] reference::HostTensor tensor_of(DType dtype, std::vector<int64_t> shape,
                                              const std::vector<double>& values);
[[nodiscard]] std::vector<double> values_of(const reference::HostTensor& tensor);

}  // namespace frit::impl::testing
