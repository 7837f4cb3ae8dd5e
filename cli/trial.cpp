#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "progress.hpp"

namespace frit::cli {
namespace {

/// A tensor for each input, which is empty if no file is given for it.
std::vector<tensor> load_inputs(Source& source, const executable& program) {
  std::vector<std::string> names;
  for (const frit_parameter_t& input : program.inputs()) names.emplace_back(input.name);

  const InputFiles& files = source.input_files(names);
  std::vector<tensor> loaded(names.size());
  for (const auto& [name, file] : files) {
    const size_t position = std::ranges::find(names, name) - names.begin();
    if (position == names.size()) {
      if (std::ranges::count(source.examples(), name) > 0) continue;
      throw std::runtime_error(fmt::format("the graph has no input '{}'; its inputs are [{}]", name,
                                           fmt::join(names, ", ")));
    }
    loaded[position] = file.to_tensor(static_cast<dtype>(program.inputs()[position].dtype));
  }
  if (const std::string missing = describe_missing(files, names);
      !files.empty() && !missing.empty()) {
    fmt::print(stderr, "frit: {}, so they are random\n", missing);
  }
  return loaded;
}

}  // namespace

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

executable::arguments make_arguments(const TrialRequest& request, Source& source,
                                     const executable& program) {
  const std::vector<tensor> loaded = load_inputs(source, program);
  const Progress progress("making the inputs");
  std::vector<named_size> sizes;
  for (const auto& [name, size] : request.sizes) sizes.push_back({name.c_str(), size});
  return program.make_inputs(request.seed, loaded, sizes);
}

std::vector<double> time_runs(const executable& program, stream& queue,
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
  return times;
}

}  // namespace frit::cli
