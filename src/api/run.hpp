// What the C functions that run have in common.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/handles.hpp"

namespace frit::impl::api {

/// The handle's first executable. A stream of another engine is an `Error`.
[[nodiscard]] const std::shared_ptr<const Executable>& executable_on(frit_executable_t handle,
                                                                     frit_stream_t stream);
/// The variant that serves a call on `stream`, which comes `after` those events.
[[nodiscard]] std::shared_ptr<const Executable> variant_for(frit_executable_t handle,
                                                            frit_stream_t stream,
                                                            std::span<const TensorRef> inputs,
                                                            std::span<const NamedSize> named,
                                                            std::span<const Event> after);
[[nodiscard]] std::vector<Event> events_argument(const frit_event_t* events, int count);

/// Only a state has the buffers that tied outputs are written into.
void require_no_ties(const Executable& executable);

/// Refuses constant data that `run` would write. The parameters are those of its signature, and its
/// inputs have been checked for null.
void require_writable(const frit_run_t& run, std::span<const frit_parameter_t> inputs,
                      std::span<const frit_parameter_t> outputs);

/// `frit_executable_with_inputs`, which frit::runtime never needs.
[[nodiscard]] std::unique_ptr<frit_executable> with_optional_inputs(
    const frit_executable& executable, const std::vector<std::string>& names,
    std::span<const frit_tensor_t> examples);

}  // namespace frit::impl::api
