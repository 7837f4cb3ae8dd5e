// What the opaque handles of the C API point to.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/dims.hpp"
#include "api/modes.hpp"
#include "frit/frit.h"
#include "graph/source.hpp"
#include "runtime/executable.hpp"
#include "runtime/stream.hpp"
#include "runtime/variant_selector.hpp"
#include "support/metadata.hpp"

namespace frit::impl {
class Variants;
}

// NOLINTBEGIN(readability-identifier-naming): the C API names them.

struct frit_engine {
  frit_engine_kind_t kind;
  frit::impl::Device& device;
  std::shared_ptr<frit::impl::Allocator> callers_allocator;  ///< Null for the device's own.
  std::atomic<int> owners = 1;                               ///< The caller, and each stream.

  [[nodiscard]] frit::impl::Allocator& allocator() const {
    return callers_allocator ? *callers_allocator : device;
  }
};

struct frit_stream {
  frit_engine* engine;
  frit::impl::Stream stream;
};

struct frit_event {
  frit::impl::Event event;
};

struct frit_tensor {
  frit::impl::Tensor tensor;
  bool is_constant = false;  ///< Its memory must not be written.
};

struct frit_graph {
  frit::impl::Graph graph;
  uint32_t serial;  ///< The upper half of its values, which tells them from another graph's.
  std::vector<frit_value_t> last_results;
  std::vector<std::string> files;  ///< That it was read from, as absolute paths.
  /// The model whose base graph it was imported as, if any, and its `extent_of` then.
  std::shared_ptr<const frit::impl::GraphSource> origin;
  std::array<size_t, 4> imported_extent{};
  frit::impl::Metadata metadata;
  // What inspection has handed out, which must last as long as the graph.
  std::map<std::vector<frit::impl::Expr>, frit::impl::api::Dims> dims;
  std::set<std::string> texts;
};

struct frit_options {
  std::optional<frit::impl::Target> target;
  bool fuse = true;
  frit::impl::MathModes modes = frit::impl::api::default_modes();
  std::map<std::string, frit::impl::Tensor> frozen;  ///< By the name of the input.
  std::map<std::string, std::string> ties;           ///< The input, by the output.
  frit::impl::GraphChoices choices;
  bool has_size_classes = true;
  double tuning_seconds = 0;
};

struct frit_executable {
  explicit frit_executable(std::shared_ptr<const frit::impl::Executable> first);

  std::shared_ptr<const frit::impl::Executable> shared;  ///< With the runs that are queued.
  const frit::impl::Executable& executable = *shared;
  std::shared_ptr<const frit::impl::Variants> variants;  ///< It may be null.
  /// Those variants as frit::runtime knows them. Null if `executable` serves all calls.
  const frit::impl::VariantSelector* selector = nullptr;
  frit::impl::GraphChoices choices;                      ///< That it was compiled with.
  std::span<const std::string> optional_inputs;          ///< Those of `variants`.
  std::map<std::string, frit_tensor> frozen;             ///< By the name of the input.
  std::shared_ptr<const frit::impl::Metadata> metadata;  ///< It may be null.
  // The signature as the C API shows it.
  std::vector<frit_symbol_t> symbols;
  std::vector<frit_parameter_t> inputs;
  std::vector<frit_parameter_t> outputs;
  std::vector<frit::impl::api::Dims> dims;
};

// NOLINTEND(readability-identifier-naming)

namespace frit::impl::api {

[[nodiscard]] frit_graph_t new_graph(Graph graph);

/// Hands `executable` over, with `metadata`.
[[nodiscard]] inline frit_executable_t with_metadata(std::unique_ptr<frit_executable> executable,
                                                     Metadata metadata) {
  executable->metadata = std::make_shared<const Metadata>(std::move(metadata));
  return executable.release();
}

/// The entry of `frit_metadata_t` at `position`.
[[nodiscard]] inline frit_metadata_t metadata_at(const Metadata& metadata, int position) {
  if (position < 0 || position >= std::ssize(metadata)) return {};
  const auto& [key, value] = *std::next(metadata.begin(), position);
  return {key.c_str(), value.c_str(), value.size()};
}

/// A graph only grows, so while these counts stay it computes the same.
[[nodiscard]] inline std::array<size_t, 4> extent_of(const Graph& graph) {
  return {graph.sizes().size(), graph.inputs().size(), graph.outputs().size(),
          graph.requirements().size()};
}

}  // namespace frit::impl::api
