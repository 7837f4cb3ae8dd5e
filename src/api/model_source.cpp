#include "api/model_source.hpp"

#include <cstdlib>

#include "onnx/import.hpp"
#include "onnx/read.hpp"
#include "onnx/write.hpp"

namespace frit::impl::api {
namespace {

using Sizes = std::map<std::string, int64_t>;

void add_sizes(saved::Container& file, std::string section, const Sizes& sizes) {
  saved::Settings settings;
  for (const auto& [name, value] : sizes) settings.emplace(name, std::to_string(value));
  file.add_settings(std::move(section), settings);
}

Sizes saved_sizes(const saved::Container& file, std::string_view section) {
  Sizes sizes;
  for (const auto& [name, value] : file.settings(section)) {
    sizes.emplace(name, std::strtoll(value.c_str(), nullptr, 10));
  }
  return sizes;
}

SharedModel saved_model(const saved::Container& file) {
  onnx::ModelFiles files(file.data());
  return std::make_shared<const onnx::ModelProto>(
      onnx::read_model(as_text(file.section("model")), files));
}

}  // namespace

ModelSource::ModelSource(const onnx::ModelProto& model, std::string path,
                         std::function<SharedModel()> read, GraphChoices earlier)
    : path_(std::move(path)), read_(std::move(read)), earlier_(std::move(earlier)) {
  for (const auto& input : model.graph.optional_inputs) optional_inputs_.push_back(input.name);
}

std::shared_ptr<const GraphSource> ModelSource::of_saved(const saved::Container& file,
                                                         std::function<saved::Container()> read) {
  if (!file.has("model")) return nullptr;
  return std::make_shared<ModelSource>(
      *saved_model(file), "", [read = std::move(read)] { return saved_model(read()); },
      GraphChoices{saved_sizes(file, "dims"), saved_sizes(file, "hints"), file.texts("outputs")});
}

Graph ModelSource::save(const GraphChoices& choices, saved::Container& file) const {
  const SharedModel model = about_file(path_, read_);
  const GraphChoices all = with_earlier(choices);
  Graph base = about_file(path_, [&] { return onnx::import_variant(*model, {}, all); });
  if (base.sizes().empty() && optional_inputs_.empty()) return base;
  const std::string bytes = onnx::write_model(
      *model, [&](const SharedBytes& data) { return std::to_string(file.add_data(data)); });
  file.add("model", std::as_bytes(std::span(bytes)));
  add_sizes(file, "dims", all.fixed);
  add_sizes(file, "hints", all.hints);
  file.add_texts("outputs", all.outputs);
  return base;
}

Graph ModelSource::graph_for(std::span<const Example> call, const GraphChoices& choices) const {
  return about_file(path_,
                    [&] { return onnx::import_variant(*read_(), call, with_earlier(choices)); });
}

std::shared_ptr<const GraphSource> ModelSource::with_inputs(
    std::span<const std::string> names) const {
  const auto opened = std::make_shared<ModelSource>(*this);
  opened->read_ = [read = read_, names = std::vector(names.begin(), names.end())] {
    return std::make_shared<const onnx::ModelProto>(onnx::with_inputs(*read(), names));
  };
  for (const std::string& name : names) std::erase(opened->optional_inputs_, name);
  return opened;
}

GraphChoices ModelSource::with_earlier(GraphChoices choices) const {
  choices.fixed.insert(earlier_.fixed.begin(), earlier_.fixed.end());
  choices.hints.insert(earlier_.hints.begin(), earlier_.hints.end());
  if (choices.outputs.empty()) choices.outputs = earlier_.outputs;
  return choices;
}

}  // namespace frit::impl::api
