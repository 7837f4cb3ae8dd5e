// Compiling graphs.
#include "api/compile.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "api/boundary.hpp"
#include "api/explanation.hpp"
#include "api/handles.hpp"
#include "api/onnx.hpp"
#include "api/pass_thread.hpp"
#include "api/tensors.hpp"
#include "api/variants.hpp"
#include "compiler/code_memo.hpp"
#include "compiler/tune/tune.hpp"
#include "support/disk_cache.hpp"
#include "support/suggest.hpp"
#include "text/print.hpp"

namespace frit::impl::api {
namespace {

int input_position(const Graph& graph, std::string_view name) {
  std::vector<std::string_view> names;
  for (const GraphInput& input : graph.inputs()) {
    if (input.name == name) return static_cast<int>(names.size());
    names.push_back(input.name);
  }
  fail(Status::InvalidArguments, "there is no input '{}' to freeze; the inputs are [{}]{}", name,
       join(names), suggest(name, names));
}

/// A value for each size of `graph`, by slot.
std::vector<int64_t> hints_but_for(const Graph& graph, std::span<const NamedSize> given) {
  const std::span<const SizeSymbol> symbols = graph.sizes();
  std::vector<int64_t> values;
  for (const SizeSymbol& symbol : symbols) values.push_back(symbol.hint);
  for (const auto& [name, value] : given) {
    const auto found = std::ranges::find(symbols, name, &SizeSymbol::name);
    require(found != symbols.end(), Status::InvalidArguments, "the graph has no size '{}'", name);
    values[found - symbols.begin()] = value;
  }
  return values;
}

frit_executable_t compile_loaded(LoadedGraph loaded, Device& device, const frit_options* options) {
  auto& [graph, files, source, metadata] = loaded;
  if (source == nullptr) {
    source = std::make_shared<SingleGraph>([parsed = graph] { return parsed; });
    graph = specialize(std::move(graph), choices_of(options));
  }
  return with_metadata(compile_with_variants(std::move(graph), std::move(source), device, options),
                       std::move(metadata));
}

Program compile_on_pass_thread(Graph graph, CompileOptions options,
                               std::optional<DiskCache> cache) {
  return on_pass_thread(
      [graph = std::move(graph), options = std::move(options), cache = std::move(cache)]() mutable {
        options.cache = cache ? &*cache : nullptr;
        return compile(graph, options);
      });
}

void log_line(const std::string& line) {
  const char* log = std::getenv("FRIT_LOG");
  if (log != nullptr && std::string_view(log) == "1")
    std::fputs(fmt::format("frit: {}\n", line).c_str(), stderr);
}

std::optional<std::string_view> obstacle_to_tuning(const CompileOptions& options) {
  if (options.target.gpu) return "the target is a GPU";
  if (!options.ties.empty()) return "the graph has state";
  // Timings would choose the order of sums.
  if (options.modes.is_deterministic) return "the results must be deterministic";
  return std::nullopt;
}

/// Only a terminal gets the line, which an empty one wipes.
void show_tuning_progress(const std::string& line) {
  if (isatty(STDERR_FILENO) == 0) return;
  std::fputs(fmt::format("\r\x1b[K{}{}", line.empty() ? "" : "frit: tuning, ", line).c_str(),
             stderr);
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

CompileOptions to_options(const frit_options* options, const Graph& graph,
                          const Target& default_target) {
  const frit_options given = options == nullptr ? frit_options() : *options;
  // A device knows more than its row says, such as that it is simulated.
  const bool is_another = given.target && given.target->row != default_target.row;
  CompileOptions result{.target = is_another ? *given.target : default_target,
                        .fuse = given.fuse,
                        .modes = given.modes,
                        .ties = given.ties};
  for (const auto& [name, tensor] : given.frozen) {
    result.frozen_inputs.push_back(input_position(graph, name));
  }
  return result;
}

Program compile_with_cache(Graph graph, CompileOptions options) {
  const auto start = std::chrono::steady_clock::now();
  const NodeId node_count = graph.node_count();
  Program program =
      compile_on_pass_thread(std::move(graph), std::move(options), DiskCache::of_user());
  const std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;
  log_line(fmt::format("compiled {} nodes for {} in {:.1f} ms; kernels: {}, distinct: {}",
                       node_count, program.target.name, spent.count(), program.launches.size(),
                       program.kernels.size()));
  return program;
}

Program compile_and_tune(Graph graph, CompileOptions options, const frit_options& given,
                         Device& device) {
  if (given.tuning_seconds == 0) return compile_with_cache(std::move(graph), std::move(options));
  if (const std::optional<std::string_view> obstacle = obstacle_to_tuning(options)) {
    log_line(fmt::format("did not tune: {}", *obstacle));
    return compile_with_cache(std::move(graph), std::move(options));
  }
  require(device.can_run(options.target), Status::InvalidArguments,
          "tuning runs the code, and this machine cannot run that for {}", options.target.name);
  if (options.memo == nullptr) options.memo = std::make_shared<CodeMemo>();
  const auto compile_trial = [&](const Departures& departures) {
    CompileOptions changed = options;
    changed.departures = departures;
    return compile_on_pass_thread(graph, std::move(changed), std::nullopt);
  };
  std::vector<TensorRef> frozen;
  for (const auto& [name, tensor] : given.frozen) frozen.push_back(tensor.ref());
  const std::optional<DiskCache> cache = DiskCache::of_user();
  Program untuned = compile_with_cache(graph, options);
  options.departures = tune(untuned, {compile_trial, device, frozen, given.tuning_seconds,
                                      cache ? &*cache : nullptr, show_tuning_progress, log_line});
  if (options.departures.empty()) return untuned;
  return compile_with_cache(std::move(graph), std::move(options));
}

}  // namespace frit::impl::api

using namespace frit::impl;
using namespace frit::impl::api;

frit_status_t frit_graph_emit(frit_graph_t graph, frit_options_t options, frit_listing_t listing,
                              char** text) {
  return guard([&] {
    char*& result = argument(text, "text");
    const Graph source = chosen_graph(argument(graph, "graph"), choices_of(options));
    if (listing == frit_listing_graph) {
      result = new_text(text::print(source));
      return;
    }
    const CompileOptions chosen = to_options(options, source, host_target());
    result =
        new_text(on_pass_thread([=] { return emit_listing(source, chosen, to_listing(listing)); }));
  });
}

frit_status_t frit_graph_explain(frit_graph_t graph, frit_options_t options, int size_count,
                                 const frit_size_t* sizes, char** json) {
  return guard([&] {
    char*& result = argument(json, "json");
    const Graph source = chosen_graph(argument(graph, "graph"), choices_of(options));
    const std::vector<int64_t> values = hints_but_for(source, sizes_argument(sizes, size_count));
    const CompileOptions chosen = to_options(options, source, host_target());
    result = new_text(to_json(on_pass_thread([=] { return explain(source, chosen, values); })));
  });
}

frit_status_t frit_executable_create(frit_executable_t* executable, frit_engine_t engine,
                                     frit_graph_t graph, frit_options_t options) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    const frit_graph& given = argument(graph, "graph");
    result = with_metadata(compile_with_variants(chosen_graph(given, choices_of(options)),
                                                 source_of(given), device, options),
                           given.metadata);
  });
}

frit_status_t frit_executable_compile_file(frit_executable_t* executable, frit_engine_t engine,
                                           const char* path, frit_options_t options) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    result = compile_loaded(
        load_graph(std::string(text_argument(path, "path")), choices_of(options)), device, options);
  });
}

frit_status_t frit_executable_compile_memory(frit_executable_t* executable, frit_engine_t engine,
                                             const void* data, size_t size,
                                             frit_options_t options) {
  return guard([&] {
    frit_executable_t& result = argument(executable, "executable");
    Device& device = argument(engine, "engine").device;
    result = compile_loaded(load_graph(bytes_argument(data, size), choices_of(options)), device,
                            options);
  });
}
