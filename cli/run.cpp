#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <stdexcept>

#include "commands.hpp"
#include "elements.hpp"
#include "files.hpp"
#include "npy.hpp"
#include "run_report.hpp"

namespace frit::cli {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// A tensor for each input, which is empty if no file is given for it.
std::vector<tensor> load_inputs(const RunRequest& request, const executable& program) {
  const engine host(engine::kind::cpu, 0);
  std::vector<std::string_view> names;
  for (const frit_parameter_t& input : program.inputs()) names.emplace_back(input.name);

  std::vector<tensor> loaded(names.size());
  for (const auto& [name, path] : request.input_files) {
    const size_t position = std::ranges::find(names, name) - names.begin();
    if (position == names.size()) {
      throw std::runtime_error(fmt::format("the graph has no input '{}'; its inputs are [{}]", name,
                                           fmt::join(names, ", ")));
    }
    loaded[position] = load_npy(path, host, static_cast<dtype>(program.inputs()[position].dtype));
  }
  return loaded;
}

executable::arguments make_arguments(const RunRequest& request, const executable& program) {
  std::vector<named_size> sizes;
  for (const auto& [name, size] : request.sizes) sizes.push_back({name.c_str(), size});
  return program.make_inputs(request.seed, load_inputs(request, program), sizes);
}

void save(RunReport::Output& output, const std::filesystem::path& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw std::system_error(failure, "cannot make the folder " + folder.string());
  output.file = folder / (to_file_name(output.name) + ".npy");
  save_npy(*output.file, output.elements);
}

RunReport run_once(const RunRequest& request, const graph& source, const executable& program,
                   stream& queue, const executable::arguments& arguments) {
  const stream host(engine(engine::kind::cpu, 0));
  RunReport report{.sizes = arguments.sizes, .kernels = program.kernel_count()};
  for (size_t position = 0; position < arguments.inputs.size(); ++position) {
    RunReport::Input& input =
        report.inputs.emplace_back(program.inputs()[position].name, arguments.inputs[position]);
    if (request.input_files.contains(input.name)) input.file = request.input_files.at(input.name);
  }

  // The check comes first, since a run may update its inputs.
  std::vector<comparison> checks;
  if (request.check) checks = program.check(source, arguments.inputs, arguments.sizes);
  const std::vector<tensor> results = program.run(queue, arguments.inputs, arguments.sizes);
  queue.wait();
  for (size_t position = 0; position < results.size(); ++position) {
    tensor result = results[position];
    if (result.device() != "cpu") result = result.to(host.get_engine(), queue);
    RunReport::Output& output =
        report.outputs.emplace_back(program.outputs()[position].name, result);
    if (request.check) output.check = checks[position];
    if (request.output_folder) save(output, *request.output_folder);
    if (!request.json) output.preview = preview(output.elements, host);
  }
  return report;
}

/// The median time of a run, after one that warms the caches and the pool.
double seconds_per_run(const executable& program, stream& queue,
                       const executable::arguments& arguments) {
  constexpr size_t kLeastRuns = 5;
  constexpr double kLeastSeconds = 0.3;
  const std::vector<tensor> results = program.run(queue, arguments.inputs, arguments.sizes);
  queue.wait();
  std::vector<double> times;
  const Clock::time_point first = Clock::now();
  while (times.size() < kLeastRuns || seconds_since(first) < kLeastSeconds) {
    const Clock::time_point start = Clock::now();
    program.run_into(queue, arguments.inputs, results, arguments.sizes);
    queue.wait();
    times.push_back(seconds_since(start));
  }
  const auto median = times.begin() + (std::ssize(times) / 2);
  std::ranges::nth_element(times, median);
  return *median;
}

}  // namespace

void run_command(const RunRequest& request) {
  const engine owner(request.engine);
  stream queue(owner);
  compile_options options = request.modes.options();
  const graph source = load_graph(request.file);
  const Clock::time_point start = Clock::now();
  const executable program(owner, source, options);
  const double compile_seconds = seconds_since(start);

  const executable::arguments arguments = make_arguments(request, program);
  RunReport report = run_once(request, source, program, queue, arguments);
  if (request.time) {
    options.fusion = false;
    const executable unfused(owner, source, options);
    report.timing = {.compile_seconds = compile_seconds,
                     .fused_seconds = seconds_per_run(program, queue, arguments),
                     .unfused_seconds = seconds_per_run(unfused, queue, arguments),
                     .unfused_kernels = unfused.kernel_count()};
  }

  request.json ? print_json(report) : print_text(report);
  for (const RunReport::Output& output : report.outputs) {
    if (output.check && output.check->mismatches > 0) {
      throw std::runtime_error(fmt::format("output '{}' differs from the reference", output.name));
    }
  }
}

}  // namespace frit::cli
