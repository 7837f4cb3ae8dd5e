// What the C functions that compile have in common.
#pragma once

#include <future>

#include "api/handles.hpp"
#include "compiler/compile.hpp"

namespace frit::impl::api {

/// An ONNX model or the text form, whichever the file holds.
[[nodiscard]] Graph load_graph(const std::string& path);
/// `options` may be null. The frozen inputs are in the order of their names.
[[nodiscard]] CompileOptions to_options(const frit_options* options, const Graph& graph,
                                        const Target& default_target);
/// The passes recurse through the ops of a kernel, which needs more stack than a host's thread may
/// have. So `passes` runs on a thread of its own, unless none can be started.
template <class Passes>
auto on_fresh_stack(const Passes& passes) {
  return std::async(std::launch::async | std::launch::deferred, passes).get();
}

/// Compiles by way of the user's disk cache.
[[nodiscard]] Program compile_with_cache(const Graph& graph, CompileOptions options);

}  // namespace frit::impl::api
