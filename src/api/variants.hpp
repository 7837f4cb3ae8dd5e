// Giving an executable its variants.
#pragma once

#include <memory>

#include "api/handles.hpp"
#include "graph/source.hpp"

namespace frit::impl::api {

/// `options` may be null.
[[nodiscard]] inline GraphChoices choices_of(const frit_options* options) {
  return options == nullptr ? GraphChoices() : options->choices;
}
/// The graph of `handle`, with the sizes and the outputs of `choices`.
[[nodiscard]] Graph chosen_graph(const frit_graph& handle, const GraphChoices& choices);
/// What the variants of the handle's graph come from: its model, unless it has been changed.
[[nodiscard]] std::shared_ptr<const GraphSource> source_of(const frit_graph& handle);

/// Compiles `base`, which is the base graph of `source` for these `options`. They may be null.
[[nodiscard]] std::unique_ptr<frit_executable> compile_with_variants(
    Graph base, std::shared_ptr<const GraphSource> source, Device& device,
    const frit_options* options);
/// The same for a base graph that has been compiled already.
[[nodiscard]] std::unique_ptr<frit_executable> with_variants(
    std::shared_ptr<const Executable> base, std::shared_ptr<const GraphSource> source,
    const frit_options* options);

}  // namespace frit::impl::api
