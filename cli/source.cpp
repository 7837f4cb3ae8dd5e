#include "source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "progress.hpp"
#include "support/os/replace_file.hpp"

namespace frit::cli {
namespace {

/// A pipe is not looked into, since that would take its first bytes away.
bool is_saved_executable(const std::string& path) {
  constexpr std::string_view kMagic = FRIT_SAVED_MAGIC;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(kMagic.size(), '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), kMagic.size()).gcount());
  return !start.empty() && kMagic.starts_with(start);
}

/// Nothing unless the file is an ONNX model that Frit can read twice.
std::optional<onnx_model> find_model(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  try {
    return onnx_model::load(path);
  } catch (const error&) {
    return std::nullopt;
  }
}

bool needs_examples(const onnx_model& model) {
  try {
    std::ignore = model.to_graph();
    return false;
  } catch (const error& failure) {
    return failure.status == frit_invalid_arguments;
  }
}

/// `model`, with the optional inputs among `files` open.
onnx_model with_optional_inputs(const onnx_model& model, const InputFiles& files) {
  const std::vector<std::string> required = model.input_names();
  std::vector<std::string> others;
  for (const auto& [name, file] : files) {
    if (std::ranges::count(required, name) == 0) others.push_back(name);
  }
  return model.with_inputs(others);
}

}  // namespace

std::vector<std::string> files_of_environment() {
  const char* path = std::getenv("FRIT_ARCHITECTURE_FILE");
  return path == nullptr ? std::vector<std::string>() : std::vector<std::string>{path};
}

Source::Source(const FileRequest& request)
    : request_(request), is_saved_(is_saved_executable(request.file)) {}

const InputFiles& Source::input_files(std::span<const std::string> names) {
  if (!input_files_) input_files_ = read_input_files(request_.inputs, names);
  return *input_files_;
}

graph Source::read_graph() {
  if (request_.inputs.empty()) {
    try {
      return graph::load(request_.file);
    } catch (const error& failure) {
      if (failure.status != frit_invalid_arguments) throw;  // Else it may only lack examples.
    }
  }
  const std::optional<onnx_model> model = find_model(request_.file);
  if (!model) return graph::load(request_.file);
  return import_model(with_optional_inputs(*model, input_files(model->input_names())));
}

graph Source::import_model(const onnx_model& model) {
  const std::vector<std::string> names = model.input_names();
  const InputFiles& files = input_files(names);
  const std::string missing = describe_missing(files, names);
  // A graph that is made for examples no longer knows the names of the model's inner values.
  const bool uses_examples =
      missing.empty() && (request_.selected_outputs.empty() || needs_examples(model));
  std::vector<tensor> examples;
  for (const std::string& name : names) {
    if (uses_examples) examples.push_back(files.at(name).to_tensor(dtype::u8));
  }
  try {
    const graph imported = model.to_graph(examples);
    if (uses_examples) examples_ = names;
    return imported;
  } catch (const error& failure) {
    if (failure.status != frit_invalid_arguments) throw;
    if (!missing.empty()) throw std::runtime_error(fmt::format("{}; {}", failure.what(), missing));
    return model.to_graph();  // A file of raw bytes only gets its type from the graph.
  }
}

const graph& Source::get_graph() {
  if (graph_) return *graph_;
  const Progress progress("reading the graph");
  if (!is_saved_) return graph_.emplace(read_graph());
  auto [saved, options] = load_saved_graph(request_.file);
  saved_options_ = std::move(options);
  return graph_.emplace(std::move(saved));
}

void Source::require_not_an_input(const std::string& output) {
  std::vector<std::string> inputs = files_of_environment();
  inputs.push_back(request_.file);
  for (const InputArgument& input : request_.inputs)
    std::ranges::copy(paths_of(input), std::back_inserter(inputs));
  if (!is_saved_) std::ranges::copy(get_graph().source_files(), std::back_inserter(inputs));
  impl::require_not_an_input(output, inputs);
}

compile_options Source::options() {
  if (is_saved_) std::ignore = get_graph();
  compile_options options = saved_options_.value_or(compile_options{.fpmath = fpmath_mode::strict});
  if (request_.fpmath) {
    options.fpmath = parse_fpmath_mode(*request_.fpmath);
  } else if (!is_saved_) {
    options.fpmath = get_default_fpmath_mode();
  }
  if (request_.accumulation) options.accumulation = parse_accumulation_mode(*request_.accumulation);
  if (request_.target) options.target = *request_.target;
  options.dims = request_.fixed_sizes;
  options.hints = request_.hints;
  options.tune = request_.tunes();
  options.tuning_seconds = request_.tuning_seconds.value_or(options.tuning_seconds);
  options.outputs = request_.selected_outputs;
  if (!request_.ties.empty()) options.state = request_.ties;
  return options;
}

compile_options Source::options_to_run() {
  compile_options chosen = options();
  chosen.target.clear();
  return chosen;
}

executable Source::make_executable(const engine& owner) {
  const bool changes_graph = !request_.fixed_sizes.empty() || !request_.hints.empty() ||
                             !request_.selected_outputs.empty();
  if (is_saved_ && !request_.fpmath && !request_.accumulation && !changes_graph &&
      !request_.tunes()) {
    const Progress progress("loading");
    return load_executable(owner, request_.file);
  }
  const compile_options chosen = options_to_run();
  const graph& source = get_graph();
  const Progress progress("compiling", /*is_shown=*/!request_.tunes());
  return {owner, source, chosen};
}

}  // namespace frit::cli
