// Reads the command line, and turns what happens into an exit code.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <exception>
#include <filesystem>

#include "commands.hpp"
#include "frit/frit.h"

namespace frit::cli {
namespace {

constexpr int kDone = 0;
constexpr int kFailed = 1;
constexpr int kMisused = 2;

template <class Integer>
Integer to_integer(const std::string& flag, const std::string& text) {
  Integer number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, number);
  if (failure != std::errc() || stop != end) {
    throw CLI::ValidationError(flag, fmt::format("'{}' is not an integer in range", text));
  }
  return number;
}

/// An option that takes NAME=VALUE, once for each name.
template <class Value, class Convert>
void add_assignments(CLI::App& command, const std::string& flag, const std::string& form,
                     std::map<std::string, Value>& values, const Convert& convert,
                     const std::string& help) {
  const auto read = [=, &values](const std::vector<std::string>& assignments) {
    for (const std::string& text : assignments) {
      const size_t equals = text.find('=');
      if (equals == std::string::npos) {
        throw CLI::ValidationError(flag, fmt::format("'{}' is not of the form {}", text, form));
      }
      const std::string name = CLI::detail::trim_copy(text.substr(0, equals));
      if (!values.emplace(name, convert(CLI::detail::trim_copy(text.substr(equals + 1)))).second) {
        throw CLI::ValidationError(flag, fmt::format("'{}' is given twice", name));
      }
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, read, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

void add_sizes(CLI::App& command, const std::string& flag, std::map<std::string, int64_t>& sizes,
               const std::string& help) {
  const auto convert = [flag](const std::string& text) { return to_integer<int64_t>(flag, text); };
  add_assignments(command, flag, "NAME=SIZE", sizes, convert, help);
}

/// The name of a file may hold a '=' too.
InputArgument to_input(const std::string& text) {
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return {.path = text};
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw CLI::ValidationError(
        "--input",
        fmt::format("'{}' is not of the form NAME=FILE, and no file has that name", text));
  }
  return {CLI::detail::trim_copy(text.substr(0, equals)),
          CLI::detail::trim_copy(text.substr(equals + 1))};
}

/// A command that compiles a graph.
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help,
                      FileRequest& request) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("FILE", request.file,
                  "A graph in the text form, an ONNX model or a saved executable")
      ->required()
      ->type_name("");
  command
      .add_option("--fpmath", request.fpmath,
                  "What f32 may narrow to: strict, bf16, f16, tf32 or any")
      ->type_name("MODE");
  command
      .add_option("--accumulation", request.accumulation,
                  "What sums accumulate in: strict, relaxed, any, s32, f32 or f16")
      ->type_name("MODE");
  add_sizes(command, "--fix", request.fixed_sizes, "Compile a symbolic size as this constant");
  add_sizes(command, "--hint", request.hints, "Plan for this as the typical value of a size");
  command.add_option("--select", request.selected_outputs, "Compute only the selected outputs")
      ->type_name("OUTPUT")
      ->allow_extra_args(false);
  return command;
}

void add_tuning_options(CLI::App& command, FileRequest& request) {
  command.add_flag("--tune", request.tune,
                   "Time other plans for the kernels, and keep the fastest");
  command
      .add_option("--tune-seconds", request.tuning_seconds,
                  fmt::format("Tune for at most about this long ({})", FRIT_TUNING_SECONDS))
      ->type_name("SECONDS");
}

/// The options of a command that runs its FILE.
void add_trial_options(CLI::App& command, TrialRequest& request) {
  add_tuning_options(command, request);
  const auto add_inputs = [&](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      InputArgument input = to_input(text);
      if (input.name && std::ranges::count(request.inputs, input.name, &InputArgument::name) > 0) {
        throw CLI::ValidationError("--input", fmt::format("'{}' is given twice", *input.name));
      }
      request.inputs.push_back(std::move(input));
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--input", add_inputs,
          "Read inputs from a .npy, .npz or .pb file, or a folder of those; the others are random")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  add_sizes(command, "--dim", request.sizes,
            "Set a symbolic size; the others follow from the files, or take their hints");
  const auto set_seed = [&](const std::string& text) {
    request.seed = to_integer<uint64_t>("--seed", text);
  };
  command.add_option_function<std::string>("--seed", set_seed, "Seed the random inputs")
      ->type_name("NUMBER");
  command
      .add_option("--engine", request.engine,
                  "Where to run: cpu, cuda:N, hip:N or sim:TARGET (cpu)")
      ->type_name("ENGINE");
  command.add_flag("--json", request.json, "Print JSON");
}

/// The options of a command that compiles its FILE and does not run it.
void add_offline_options(CLI::App& command, FileRequest& request) {
  command.add_option("--target", request.target, "The architecture (host)")->type_name("TARGET");
  add_assignments(command, "--tie", "OUTPUT=INPUT", request.ties, std::identity(),
                  "Have a state give this output to that input in the next run");
}

void add_run(CLI::App& app, RunRequest& request) {
  CLI::App& command = add_command(app, "run", "Compile a graph and run it", request);
  add_trial_options(command, request);
  command.add_flag("--check", request.check, "Compare the outputs with the slow reference");
  command.add_flag("--time", request.time, "Time the compile, and the run fused and unfused");
  command.add_option("-o,--output", request.output_folder, "Write each output to DIR/NAME.npy")
      ->type_name("DIR");
  command.callback([&] { run_command(request); });
}

void add_bench(CLI::App& app, BenchRequest& request) {
  CLI::App& command = add_command(app, "bench", "Time a run and each of its kernels", request);
  add_trial_options(command, request);
  command.add_option("--trace", request.trace, "Write the launches as a trace for Perfetto")
      ->type_name("FILE");
  command.callback([&] { bench_command(request); });
}

void add_explain(CLI::App& app, ExplainRequest& request) {
  CLI::App& command =
      add_command(app, "explain", "Show what fuses, what does not, and why", request);
  add_offline_options(command, request);
  CLI::Option* dot = command.add_flag("--dot", request.dot, "Print a picture for Graphviz");
  command.add_flag("--json", request.json, "Print JSON")->excludes(dot);
  command.callback([&] { explain_command(request); });
}

void add_compile(CLI::App& app, CompileRequest& request) {
  CLI::App& command = add_command(
      app, "compile", "Save an executable, or a stage of the compilation as text", request);
  add_offline_options(command, request);
  add_tuning_options(command, request);
  command.add_option("--emit", request.form, "The stage to write in place of an executable")
      ->transform(CLI::IsMember({"graph", "kernel", "llvm", "asm"}, CLI::ignore_case))
      ->type_name("");
  command.add_option("-o,--output", request.output, "The file to write, or - for standard output")
      ->required()
      ->type_name("OUT");
  command.callback([&] {
    if (request.form.empty() && request.output == "-") {
      throw CLI::ValidationError("a saved executable is not text: name a file, or add --emit");
    }
    compile_command(request);
  });
}

void add_devices(CLI::App& app, DevicesRequest& request) {
  CLI::App& command =
      *app.add_subcommand("devices", "Show this machine's engines and what they can do");
  command.add_flag("--json", request.json, "Print JSON");
  command.callback([&] { devices_command(request); });
}

void add_arch(CLI::App& app, ArchRequest& request) {
  CLI::App& command =
      *app.add_subcommand("arch", "List the architectures, show one, or compare several");
  CLI::Option* targets =
      command.add_option("TARGET", request.targets, "Such as host, avx2, sm_90 or gfx942")
          ->type_name("");
  command.add_option("--with", request.capabilities, "List only those with this capability")
      ->type_name("CAPABILITY")
      ->allow_extra_args(false)
      ->excludes(targets);
  command.add_option("--family", request.family, "List only those of this family, such as CDNA")
      ->type_name("FAMILY")
      ->excludes(targets);
  CLI::Option* output =
      command.add_option("-o,--output", request.output, "Save them as .yaml, .json or .msgpack")
          ->type_name("FILE");
  command.add_flag("--json", request.json, "Print JSON")->excludes(output);
  command.callback([&] { arch_command(request); });
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Frit fuses tensor operations into native kernels.", "frit");
  app.set_version_flag("--version", fmt::format("frit {}", frit_version()));
  app.require_subcommand(0, 1);
  RunRequest run;
  BenchRequest bench;
  ExplainRequest explain;
  CompileRequest compile;
  DevicesRequest devices;
  ArchRequest arch;
  add_run(app, run);
  add_bench(app, bench);
  add_explain(app, explain);
  add_compile(app, compile);
  add_devices(app, devices);
  add_arch(app, arch);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kMisused;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kMisused;
  }
  if (std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the standard output");
  }
  return kDone;
}

}  // namespace
}  // namespace frit::cli

int main(int argc, char** argv) {
  try {
    return frit::cli::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "frit: %s\n", error.what());
    return frit::cli::kFailed;
  }
}
