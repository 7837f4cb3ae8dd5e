#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "commands.hpp"
#include "elements.hpp"
#include "files.hpp"
#include "npy.hpp"
#include "progress.hpp"
#include "run_report.hpp"
#include "source.hpp"
#include "trial.hpp"

namespace frit::cli {
namespace {

std::string file_of(std::string_view output, const std::filesystem::path& folder) {
  return folder / (to_file_name(output) + ".npy");
}

void save(RunReport::Output& output, const std::filesystem::path& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw std::system_error(failure, "cannot make the folder " + folder.string());
  output.file = file_of(output.name, folder);
  save_npy(*output.file, output.elements);
}

RunReport run_once(const RunRequest& request, Source& source, const executable& program,
                   stream& queue, const executable::arguments& arguments) {
  const stream host(engine(engine::kind::cpu, 0));
  RunReport report{.sizes = arguments.sizes, .kernels = program.kernel_count()};
  for (size_t position = 0; position < arguments.inputs.size(); ++position) {
    RunReport::Input& input =
        report.inputs.emplace_back(program.inputs()[position].name, arguments.inputs[position]);
    if (source.input_files().contains(input.name))
      input.file = source.input_files().at(input.name).path;
  }

  // The check comes first, since a run may update its inputs.
  std::vector<comparison> checks;
  if (request.check) {
    const graph& meaning = source.get_graph();
    const Progress progress("evaluating the reference");
    checks = program.check(meaning, arguments.inputs, arguments.sizes);
  }
  const Progress progress("running");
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

}  // namespace

void run_command(const RunRequest& request) {
  const engine owner(request.engine);
  stream queue(owner);
  Source source(request);
  if (request.time) setenv("FRIT_CACHE_MEGABYTES", "0", /*replace=*/1);  // It shows a cold compile.
  const Clock::time_point start = Clock::now();
  const executable program = source.make_executable(owner);
  const double compile_seconds = seconds_since(start);
  if (request.output_folder) {
    for (const frit_parameter_t& output : program.outputs()) {
      source.require_not_an_input(file_of(output.name, *request.output_folder));
    }
  }

  const executable::arguments arguments = make_arguments(request, source, program);
  const executable variant = [&] {
    const Progress progress("compiling", /*is_shown=*/!request.tunes());
    return program.variant(queue, arguments.inputs, arguments.sizes);
  }();
  RunReport report = run_once(request, source, variant, queue, arguments);
  if (request.time) {
    compile_options options = source.options_to_run();
    options.fusion = false;
    options.tune = false;
    const Progress progress("measuring");
    const executable unfused(owner, source.get_graph(), options);
    report.timing = {.compile_seconds = compile_seconds,
                     .fused_seconds = median(time_runs(program, queue, arguments)),
                     .unfused_seconds = median(time_runs(unfused, queue, arguments)),
                     .unfused_kernels =
                         unfused.variant(queue, arguments.inputs, arguments.sizes).kernel_count()};
  }

  request.json ? print_json(report) : print_text(report);
  for (const RunReport::Output& output : report.outputs) {
    if (output.check && output.check->mismatches > 0) {
      throw std::runtime_error(fmt::format("output '{}' differs from the reference", output.name));
    }
  }
}

}  // namespace frit::cli
