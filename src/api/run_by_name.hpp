// Puts the tensors of a run, which the caller names, in the order of the signature.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "api/handles.hpp"

namespace frit::impl::api {

/// A tensor for each of the `required` inputs, and then one or null for each of the `optional`
/// ones. A frozen input may be left out.
[[nodiscard]] std::vector<frit_tensor_t> inputs_in_order(
    std::span<const frit_parameter_t> required, std::span<const frit_named_tensor_t> given,
    std::span<const std::string> optional, std::map<std::string, frit_tensor>& frozen);

/// Calls `run` with a place for each of the `outputs`, and keeps those that are `wanted`. The
/// failure of `run`, a function of the C API, is thrown again.
void run_for_named_outputs(std::span<const frit_parameter_t> outputs,
                           std::span<frit_named_tensor_t> wanted,
                           const std::function<frit_status_t(std::span<frit_tensor_t>)>& run);

}  // namespace frit::impl::api
