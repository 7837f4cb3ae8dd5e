// Saving executables, and the sections that every later release reads: "graph" and "options".
#include <algorithm>
#include <string>
#include <vector>

#include "api/boundary.hpp"
#include "api/compile.hpp"
#include "api/freeze.hpp"
#include "api/recompile.hpp"
#include "saved/program_part.hpp"
#include "support/os/replace_file.hpp"
#include "text/parse.hpp"
#include "text/print.hpp"

namespace frit::impl::api {
namespace {

void add_source(saved::Container& file, const Graph& graph, const CompileOptions& options) {
  const std::string text = text::print(
      graph, [&](const prim::Constant& constant) { return file.add_data(constant.data); });
  file.add("graph", std::as_bytes(std::span(text)));
  file.add_settings("options", {{"fusion", options.fuse ? "1" : "0"},
                                {"fpmath", fmt::format("{}", options.modes.fpmath)},
                                {"accumulation", fmt::format("{}", options.modes.accumulation)},
                                {"release", frit_version()}});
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
                    parse_accumulation_mode(saved::setting(settings, "accumulation"))}};
}

std::optional<Target> known_target(std::string_view name) {
  for (const std::span<const Target> targets : {cpu_targets(), gpu_targets()}) {
    const auto found = std::ranges::find(targets, name, &Target::name);
    if (found != targets.end()) return *found;
  }
  return std::nullopt;
}

}  // namespace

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
    const Graph& given = argument(graph, "graph").graph;
    require_not_an_input(destination, graph->files);
    CompileOptions chosen = to_options(options, given, host_target());
    const Graph source = chosen.frozen_inputs.empty() ? given : freeze(given, options->frozen);
    chosen.frozen_inputs.clear();

    saved::Container file;
    add_source(file, source, chosen);
    saved::add_program(file, compile_with_cache(source, chosen));
    file.write(destination);
  });
}

frit_status_t frit_graph_load_saved(frit_graph_t* graph, const char* path, frit_options_t options) {
  return guard([&] {
    frit_graph_t& result = argument(graph, "graph");
    result = with_saved(std::string(text_argument(path, "path")), [&](const auto& file) {
      Graph source = saved_graph(file);
      frit_options settings = saved_options(file);
      settings.target = known_target(saved::target_name(file));
      if (options != nullptr) *options = std::move(settings);
      return new_graph(std::move(source));
    });
  });
}
