// Saving executables, and the sections that every later release reads. docs/saved.md lists them.
#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "api/boundary.hpp"
#include "api/compile.hpp"
#include "api/freeze.hpp"
#include "api/model_source.hpp"
#include "api/onnx.hpp"
#include "api/recompile.hpp"
#include "api/variants.hpp"
#include "device/cpu/cpu_device.hpp"
#include "saved/program_part.hpp"
#include "support/os/kept_file.hpp"
#include "support/os/replace_file.hpp"
#include "text/parse.hpp"
#include "text/print.hpp"

namespace frit::impl::api {
namespace {

void add_source(saved::Container& file, const Graph& graph, const CompileOptions& options) {
  const std::string text = text::print(
      graph, [&](const prim::Constant& constant) { return file.add_data(constant.data); });
  file.add("graph", std::as_bytes(std::span(text)));
  saved::Settings settings{{"fusion", options.fuse ? "1" : "0"},
                           {"fpmath", fmt::format("{}", options.modes.fpmath)},
                           {"accumulation", fmt::format("{}", options.modes.accumulation)},
                           {"release", frit_version()}};
  if (options.modes.is_deterministic) settings.emplace("deterministic", "1");
  file.add_settings("options", settings);
  file.add_pairs("ties", options.ties);
}

Graph saved_graph(const saved::Container& file) {
  std::vector<prim::Constant> constants;
  for (const SharedBytes& data : file.data()) constants.push_back({data});
  return text::parse(as_text(file.section("graph")), constants);
}

/// Without a target.
frit_options saved_options(const saved::Container& file) {
  const saved::Settings settings = file.settings("options");
  return {.fuse = saved::setting(settings, "fusion") != "0",
          .modes = {parse_fpmath_mode(saved::setting(settings, "fpmath")),
                    parse_accumulation_mode(saved::setting(settings, "accumulation")),
                    settings.contains("deterministic")},
          .ties = file.pairs("ties")};
}

std::optional<Target> known_target(std::string_view name) {
  for (const std::span<const Target> targets : {cpu_targets(), gpu_targets()}) {
    const auto found = std::ranges::find(targets, name, &Target::name);
    if (found != targets.end()) return *found;
  }
  return std::nullopt;
}

/// A file with few weights is kept, as is one from memory, which is not `opened`. Any other is read
/// again for each variant.
std::function<saved::Container()> file_reader(const saved::Container& file,
                                              std::shared_ptr<const OpenFile> opened) {
  if (opened == nullptr || std::cmp_less_equal(opened->status().st_size, KeptFile::kLargestCopy)) {
    return [file] { return file; };
  }
  return [opened = std::move(opened), checksum = file.file_checksum()] {
    saved::Container again = saved::Container::read(*opened);
    require(again.file_checksum() == checksum, Status::InvalidGraph,
            "the file has been written over since it was loaded");
    return again;
  };
}

/// The graph to save. Its model goes into `file` too, if the graph is still that model's.
Graph graph_to_save(const frit_graph& handle, const frit_options* options, saved::Container& file) {
  const GraphChoices choices = choices_of(options);
  if (options != nullptr && !options->frozen.empty()) {
    const Graph given = chosen_graph(handle, choices);
    std::ignore = to_options(options, given, host_target());  // Refuses a name that is no input's.
    return freeze(given, options->frozen);
  }
  const auto model = std::dynamic_pointer_cast<const ModelSource>(source_of(handle));
  try {
    if (model != nullptr) return model->save(choices, file);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The model's file has been written over. The graph that was read from it still stands.
  }
  return chosen_graph(handle, choices);
}

/// Unless `options` is null, it becomes the saved ones.
frit_graph_t new_saved_graph(frit_options* options, const saved::Container& file,
                             const std::shared_ptr<const OpenFile>& opened) {
  LoadedGraph loaded{.graph = saved_graph(file),
                     .source = ModelSource::of_saved(file, file_reader(file, opened)),
                     .metadata = file.pairs("metadata")};
  frit_options settings = saved_options(file);
  settings.target = known_target(saved::target_name(file));
  if (options != nullptr) *options = std::move(settings);
  return new_loaded_graph(std::move(loaded));
}

}  // namespace

std::unique_ptr<frit_executable> new_loaded_executable(
    Program program, Device& device, saved::Container file,
    const std::shared_ptr<const OpenFile>& opened) {
  const frit_options options = saved_options(file);
  const auto read = file_reader(file, opened);
  std::shared_ptr<const GraphSource> source = ModelSource::of_saved(file, read);
  if (source == nullptr)
    source = std::make_shared<SingleGraph>([read] { return saved_graph(read()); });
  file = {};  // Each weight can then go once it is packed.
  return with_variants(std::make_shared<const Executable>(std::move(program), device),
                       std::move(source), &options);
}

Program recompile(const saved::Container& file, const Device& device, std::string_view reason) {
  try {
    const Graph graph = saved_graph(file);
    const frit_options options = saved_options(file);
    return compile_with_cache(graph, to_options(&options, graph, device.target()));
  } catch (const Error& error) {
    fail(error.status(), "{}; and its graph does not compile here: {}", reason, error.what());
  }
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_graph_save_executable(frit_graph_t graph, frit_options_t options,
                                         const char* path) {
  return guard([&] {
    const std::string destination(text_argument(path, "path"));
    require_not_an_input(destination, argument(graph, "graph").files);
    saved::Container file;
    const Graph source = graph_to_save(*graph, options, file);
    frit_options unfrozen = options == nullptr ? frit_options() : *options;
    unfrozen.frozen.clear();
    const CompileOptions chosen = to_options(&unfrozen, source, host_target());
    add_source(file, source, chosen);
    file.add_pairs("metadata", graph->metadata);
    saved::add_program(file, compile_and_tune(source, chosen, unfrozen, cpu_device()));
    file.write(destination);
  });
}

frit_status_t frit_graph_load_saved(frit_graph_t* graph, const char* path, frit_options_t options) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    result = with_saved(std::string(text_argument(path, "path")),
                        std::bind_front(new_saved_graph, options));
  });
}

frit_status_t frit_graph_load_saved_memory(frit_graph_t* graph, const void* data, size_t size,
                                           frit_options_t options) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    result = new_saved_graph(options, saved::Container::read(bytes_argument(data, size)), nullptr);
  });
}
