// An ONNX model as the source of an executable's graphs, also inside a saved executable.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/source.hpp"
#include "onnx/model.hpp"
#include "saved/container.hpp"

namespace frit::impl::api {

using SharedModel = std::shared_ptr<const onnx::ModelProto>;

/// Puts `path`, if there is one, before the message of an `Error` in `work`.
template <class Work>
auto about_file(std::string_view path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (path.empty()) throw;
    fail(error.status(), "{}: {}", path, error.what());
  }
}

/// The graphs of a model, which `read` gives anew for each.
class ModelSource : public GraphSource {
 public:
  /// `earlier` holds the choices that a saved executable was made with.
  ModelSource(const onnx::ModelProto& model, std::string path, std::function<SharedModel()> read,
              GraphChoices earlier = {});

  /// The source in a saved executable, which `read` gives anew. It is null if the file has no
  /// model.
  [[nodiscard]] static std::shared_ptr<const GraphSource> of_saved(
      const saved::Container& file, std::function<saved::Container()> read);
  /// Adds the model to `file`, unless every call has the same graph. Gives the base graph, which
  /// shares its weights with what was added.
  [[nodiscard]] Graph save(const GraphChoices& choices, saved::Container& file) const;

  [[nodiscard]] Graph graph_for(std::span<const Example> call,
                                const GraphChoices& choices) const override;
  [[nodiscard]] bool follows_calls() const override { return true; }
  [[nodiscard]] std::span<const std::string> optional_inputs() const override {
    return optional_inputs_;
  }
  [[nodiscard]] std::shared_ptr<const GraphSource> with_inputs(
      std::span<const std::string> names) const override;

 private:
  [[nodiscard]] GraphChoices with_earlier(GraphChoices choices) const;

  std::string path_;
  std::function<SharedModel()> read_;
  GraphChoices earlier_;
  std::vector<std::string> optional_inputs_;
};

}  // namespace frit::impl::api
