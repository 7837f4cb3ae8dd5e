// All that needs the compiler.
#include "compiler/compile.hpp"

#include "api/boundary.hpp"
#include "api/explanation.hpp"
#include "api/handles.hpp"
#include "graph/inspect.hpp"

namespace frit::impl::api {
namespace {

CompileOptions to_options(const frit_options* options, const Target& default_target) {
  const frit_options given = options == nullptr ? frit_options() : *options;
  return {
      .target = given.target.value_or(default_target), .fuse = given.fuse, .modes = given.modes};
}

Listing to_listing(frit_listing_t listing) {
  switch (listing) {
    case frit_listing_kernel: return Listing::Kernel;
    case frit_listing_llvm: return Listing::Llvm;
    case frit_listing_assembly: return Listing::Assembly;
    default:
      fail(Status::InvalidArguments, "no listing has the number {}", static_cast<int>(listing));
  }
}

}  // namespace
}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_options_create(frit_options_t* options) {
  return guard([&] {
    frit_options_t& result = argument(options, "options");
    result = new frit_options;
  });
}

frit_status_t frit_options_set_target(frit_options_t options, const char* target) {
  return guard(
      [&] { argument(options, "options").target = find_target(text_argument(target, "target")); });
}

frit_status_t frit_options_set_fusion(frit_options_t options, int enabled) {
  return guard([&] { argument(options, "options").fuse = enabled != 0; });
}

frit_status_t frit_options_destroy(frit_options_t options) {
  delete options;
  return frit_success;
}

frit_status_t frit_graph_emit(frit_graph_t graph, frit_options_t options, frit_listing_t listing,
                              char** text) {
  return guard([&] {
    char*& result = argument(text, "text");
    result = new_text(emit_listing(argument(graph, "graph").graph,
                                   to_options(options, host_target()), to_listing(listing)));
  });
}

frit_status_t frit_graph_explain(frit_graph_t graph, frit_options_t options, char** json) {
  return guard([&] {
    char*& result = argument(json, "json");
    const Graph& source = argument(graph, "graph").graph;
    result = new_text(to_json(explain(source, to_options(options, host_target()))));
  });
}

frit_status_t frit_executable_create(frit_executable_t* executable, frit_engine_t engine,
                                     frit_graph_t graph, frit_options_t options) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    const Graph& source = argument(graph, "graph").graph;
    const std::string_view wanted = fusion_device(source);
    require(wanted.empty() || wanted == device.name(), Status::InvalidArguments,
            "the graph's inputs are on {}, but the engine is {}", wanted, device.name());
    Program program = compile(source, to_options(options, device.target()));
    result = new frit_executable(std::move(program), device);
  });
}
