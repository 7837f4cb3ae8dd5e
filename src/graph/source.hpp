// What the graphs of an executable's variants come from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/specialize.hpp"
#include "support/error.hpp"

namespace frit::impl {

/// What one call gives for an input.
struct Example {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  std::function<std::vector<std::byte>()> read;  ///< The elements, row-major.
};

/// Immutable, and safe to use from many threads.
class GraphSource {
 public:
  virtual ~GraphSource() = default;

  /// Without a `call`, the base graph, which is for the usual calls. With one, the graph for that
  /// call. All have the same inputs, and as many outputs.
  ///
  /// A graph for a call states what it took from the call's shapes as requirements. So another call
  /// that fits it, and has the same elements in the inputs that were `read`, would get the same
  /// graph.
  [[nodiscard]] virtual Graph graph_for(std::span<const Example> call,
                                        const GraphChoices& choices) const = 0;
  /// Whether a call that the base graph refuses may have a graph of its own.
  [[nodiscard]] virtual bool follows_calls() const { return false; }

  /// The inputs that have a default, and so are constants of the graphs.
  [[nodiscard]] virtual std::span<const std::string> optional_inputs() const { return {}; }
  /// A source whose graphs have these optional inputs too, after the others.
  [[nodiscard]] virtual std::shared_ptr<const GraphSource> with_inputs(
      std::span<const std::string> /*names*/) const {
    internal_error("this source has no optional inputs");
  }
};

/// A source that has one graph for all calls.
class SingleGraph : public GraphSource {
 public:
  explicit SingleGraph(std::function<Graph()> make) : make_(std::move(make)) {}

  [[nodiscard]] Graph graph_for(std::span<const Example> /*call*/,
                                const GraphChoices& choices) const override {
    return specialize(make_(), choices);
  }

 private:
  std::function<Graph()> make_;
};

}  // namespace frit::impl
