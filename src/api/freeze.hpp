#pragma once

#include <map>
#include <string>

#include "graph/graph.hpp"
#include "runtime/tensor.hpp"

namespace frit::impl::api {

/// `source` with a constant in place of each input that `frozen` has a tensor for. A tensor of
/// another type or shape is an `Error`.
[[nodiscard]] Graph freeze(const Graph& source, const std::map<std::string, Tensor>& frozen);

}  // namespace frit::impl::api
