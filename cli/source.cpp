#include "source.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "npy.hpp"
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

/// Nothing unless FILE is an ONNX model, and files are given for inputs. The optional inputs among
/// those are open.
std::optional<onnx_model> model_with_inputs(const FileRequest& request) {
  std::error_code ignored;
  if (request.input_files.empty() || !std::filesystem::is_regular_file(request.file, ignored)) {
    return std::nullopt;
  }
  try {
    const onnx_model model = onnx_model::load(request.file);
    const std::vector<std::string> required = model.input_names();
    std::vector<std::string> others;
    for (const auto& [name, path] : request.input_files) {
      if (std::ranges::count(required, name) == 0) others.push_back(name);
    }
    return model.with_inputs(others);
  } catch (const error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::string> files_of_environment() {
  const char* path = std::getenv("FRIT_ARCHITECTURE_FILE");
  return path == nullptr ? std::vector<std::string>() : std::vector<std::string>{path};
}

Source::Source(const FileRequest& request)
    : request_(request), is_saved_(is_saved_executable(request.file)) {}

graph Source::read_graph() {
  const std::optional<onnx_model> model = model_with_inputs(request_);
  if (!model) return graph::load(request_.file);
  const std::vector<std::string> names = model->input_names();
  const auto has_file = [&](const std::string& name) {
    return request_.input_files.contains(name);
  };
  if (!std::ranges::all_of(names, has_file)) return model->to_graph();

  const engine host("cpu");
  std::vector<tensor> tensors;
  for (const std::string& name : names) {
    tensors.push_back(load_npy(request_.input_files.at(name), host, dtype::u8));
  }
  try {
    examples_ = names;
    return model->to_graph(tensors);
  } catch (const error& failure) {
    // A file of raw bytes only gets its type from the graph.
    if (failure.status != frit_invalid_arguments) throw;
    examples_.clear();
    return model->to_graph();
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
  for (const auto& [name, path] : request_.input_files) inputs.push_back(path);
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
  if (!request_.ties.empty()) options.state = request_.ties;
  return options;
}

compile_options Source::options_to_run() {
  compile_options chosen = options();
  chosen.target.clear();
  return chosen;
}

executable Source::make_executable(const engine& owner) {
  const bool chooses_sizes = !request_.fixed_sizes.empty() || !request_.hints.empty();
  if (is_saved_ && !request_.fpmath && !request_.accumulation && !chooses_sizes) {
    const Progress progress("loading");
    return load_executable(owner, request_.file);
  }
  const compile_options chosen = options_to_run();
  const graph& source = get_graph();
  const Progress progress("compiling");
  return {owner, source, chosen};
}

}  // namespace frit::cli
