#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "progress.hpp"
#include "source.hpp"
#include "trial.hpp"
#include "words.hpp"

namespace frit::cli {
namespace {

using BenchJson = nlohmann::ordered_json;

constexpr double kGiga = 1e9;

struct KernelRow {
  std::string name;
  double seconds = 0;
  int64_t tasks = 0;
  std::optional<double> bytes;
  std::optional<double> flops;
  std::optional<double> integer_ops;
  std::vector<std::string> ops;
};

struct Benchmark {
  std::vector<named_size> sizes;
  std::vector<double> run_seconds;
  std::vector<KernelRow> kernels;
  std::vector<kernel_time> launches;  ///< Of all the profiled runs, in order.
};

std::vector<kernel_time> profile(const executable& program, const engine& owner,
                                 const executable::arguments& arguments, size_t runs) {
  stream queue(owner, stream::flags::profiling);
  const std::vector<tensor> results = program.run(queue, arguments.inputs, arguments.sizes);
  reset_profiling(queue.wait());
  for (size_t run = 0; run < runs; ++run) {
    program.run_into(queue, arguments.inputs, results, arguments.sizes);
  }
  return get_kernel_times(queue.wait());
}

std::vector<KernelRow> median_rows(std::span<const kernel_time> launches,
                                   std::span<const int64_t> tasks) {
  const size_t kernel_count = tasks.size();
  std::vector<KernelRow> rows;
  for (size_t kernel = 0; kernel < kernel_count; ++kernel) {
    std::vector<double> seconds;
    for (size_t launch = kernel; launch < launches.size(); launch += kernel_count) {
      seconds.push_back(static_cast<double>(launches[launch].duration) / kGiga);
    }
    rows.push_back({launches[kernel].name, median(seconds), tasks[kernel]});
  }
  return rows;
}

/// Code that was saved for other options, or by another release, may be cut into other kernels.
void add_work(std::vector<KernelRow>& rows, const BenchJson& explained) {
  if (explained.size() != rows.size()) return;
  for (size_t kernel = 0; kernel < rows.size(); ++kernel) {
    rows[kernel].ops = explained[kernel].at("ops");
    // Its time is that of all its launches, and only the run knows how many those are.
    if (!explained[kernel].at("within").empty()) continue;
    rows[kernel].bytes = explained[kernel].at("bytes");
    rows[kernel].flops = explained[kernel].at("flops");
    rows[kernel].integer_ops = explained[kernel].at("integer_ops");
  }
}

/// Makes `options` say what `variant` was compiled for, and gives whether `program` differs in
/// that.
bool choose_size_class(const executable& program, const executable& variant,
                       compile_options& options) {
  bool differs = false;
  for (size_t slot = 0; const frit_symbol_t& symbol : variant.symbols()) {
    const frit_symbol_t& general = program.symbols()[slot++];
    if (symbol.hint == general.hint && symbol.min == general.min && symbol.max == general.max)
      continue;
    (symbol.min == symbol.max ? options.dims : options.hints)[symbol.name] = symbol.hint;
    differs = true;
  }
  options.size_classes = false;
  return differs;
}

Benchmark measure(const BenchRequest& request, Source& source, const engine& owner,
                  executable program) {
  constexpr size_t kMostProfiledRuns = 100;
  executable::arguments arguments = make_arguments(request, source, program);
  const std::vector<named_size> shown = arguments.sizes;
  compile_options options = source.options_to_run();
  const graph& meaning = source.get_graph();
  stream queue(owner);
  if (choose_size_class(program, program.variant(queue, arguments.inputs, shown), options)) {
    // The kernels that are measured must be those that the same options explain.
    std::erase_if(arguments.sizes,
                  [&](named_size size) { return options.dims.contains(size.name); });
    program = executable(owner, meaning, options);
  }
  if (owner.get_name() != "cpu") options.target = owner.get_architecture().name();

  const Progress progress("measuring");
  Benchmark result{shown, time_runs(program, queue, arguments)};
  result.launches =
      profile(program, owner, arguments, std::min(result.run_seconds.size(), kMostProfiledRuns));
  result.kernels =
      median_rows(result.launches, program.task_counts(arguments.inputs, arguments.sizes));
  add_work(result.kernels,
           BenchJson::parse(explain(meaning, options, arguments.sizes)).at("kernels"));
  return result;
}

std::string as_rate(std::optional<double> amount, double seconds) {
  return amount && seconds > 0 ? fmt::format("{:.1f}", *amount / seconds / kGiga) : "-";
}

/// The first few, on one line.
std::string summary_of(std::span<const std::string> ops) {
  constexpr size_t kRoom = 50;
  std::string text;
  size_t shown = 0;
  while (shown < ops.size() && (shown == 0 || text.size() + ops[shown].size() < kRoom)) {
    text += (shown == 0 ? "" : ", ") + ops[shown];
    ++shown;
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return shown == ops.size() ? text : fmt::format("{} and {} more", text, ops.size() - shown);
}

void print_table(const Benchmark& result) {
  static constexpr std::string_view kRow = "{:<10} {:>10} {:>6} {:>8} {:>8} {:>8}  {}\n";
  for (const named_size& size : result.sizes) fmt::print("size {} = {}\n", size.name, size.value);
  double total = 0;
  for (const KernelRow& row : result.kernels) total += row.seconds;
  fmt::print(kRow, "kernel", "time", "share", "GB/s", "GFLOP/s", "GIOP/s", "computes");
  for (const KernelRow& row : result.kernels) {
    fmt::print(kRow, row.name, as_time(row.seconds),
               fmt::format("{:.1f}%", total > 0 ? 100 * row.seconds / total : 0),
               as_rate(row.bytes, row.seconds), as_rate(row.flops, row.seconds),
               as_rate(row.integer_ops, row.seconds), summary_of(row.ops));
  }
  fmt::print("{:<10} {:>10}  for {}, the median of {}\n", "a run",
             as_time(median(result.run_seconds)), counted(std::ssize(result.kernels), "kernel"),
             counted(std::ssize(result.run_seconds), "run"));
}

BenchJson describe_work(const KernelRow& row) {
  const auto or_null = [](std::optional<double> amount) {
    return amount ? BenchJson(*amount) : BenchJson();
  };
  return {{"bytes", or_null(row.bytes)},
          {"flops", or_null(row.flops)},
          {"integer_ops", or_null(row.integer_ops)},
          {"ops", row.ops}};
}

std::string text_of(const BenchJson& document, int indent) {
  return document.dump(indent, ' ', /*ensure_ascii=*/false, BenchJson::error_handler_t::replace);
}

BenchJson report_of(const Benchmark& result) {
  BenchJson report = {{"version", 1},
                      {"sizes", BenchJson::object()},
                      {"runs", result.run_seconds.size()},
                      {"seconds", median(result.run_seconds)},
                      {"kernels", BenchJson::array()}};
  for (const named_size& size : result.sizes) report["sizes"][size.name] = size.value;
  for (const KernelRow& row : result.kernels) {
    BenchJson entry = {{"name", row.name}, {"seconds", row.seconds}, {"tasks", row.tasks}};
    entry.update(describe_work(row));
    report["kernels"].push_back(entry);
  }
  return report;
}

/// In the JSON trace format, whose times are microseconds.
BenchJson trace_of(const Benchmark& result, std::string_view engine_name) {
  const auto microseconds = [](int64_t time) { return static_cast<double>(time) / 1e3; };
  BenchJson events = BenchJson::array();
  events.push_back({{"name", "thread_name"},
                    {"ph", "M"},
                    {"pid", 1},
                    {"tid", 1},
                    {"args", {{"name", engine_name}}}});
  std::optional<int64_t> origin;
  for (size_t number = 0; const kernel_time& launch : result.launches) {
    const KernelRow& row = result.kernels[number++ % result.kernels.size()];
    if (launch.start == 0) continue;  // The run never reached it.
    origin = origin.value_or(launch.start);
    events.push_back({{"name", launch.name},
                      {"cat", "kernel"},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", microseconds(launch.start - *origin)},
                      {"dur", microseconds(launch.duration)},
                      {"args", describe_work(row)}});
  }
  return {{"traceEvents", events}};
}

}  // namespace

void bench_command(const BenchRequest& request) {
  const engine owner(request.engine);
  Source source(request);
  if (request.trace) source.require_not_an_input(*request.trace);
  const executable program = source.make_executable(owner);
  const Benchmark result = measure(request, source, owner, program);
  if (request.trace) write_file(*request.trace, text_of(trace_of(result, owner.get_name()), -1));
  if (request.json) {
    fmt::print("{}\n", text_of(report_of(result), 2));
  } else {
    print_table(result);
  }
}

}  // namespace frit::cli
