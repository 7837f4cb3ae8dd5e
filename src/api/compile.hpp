// What the C functions that compile have in common.
#pragma once

#include "api/handles.hpp"
#include "compiler/compile.hpp"

namespace frit::impl::api {

/// `options` may be null. The frozen inputs are in the order of their names.
[[nodiscard]] CompileOptions to_options(const frit_options* options, const Graph& graph,
                                        const Target& default_target);
/// Compiles by way of the user's disk cache.
[[nodiscard]] Program compile_with_cache(Graph graph, CompileOptions options);
/// The same, with the plans that are fastest on `device` if `given` asks for tuning.
[[nodiscard]] Program compile_and_tune(Graph graph, CompileOptions options,
                                       const frit_options& given, Device& device);

}  // namespace frit::impl::api
