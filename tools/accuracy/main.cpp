// Prints the table of errors in docs/numerics.md, and fails if one exceeds the promised bound.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "accuracy/measure.hpp"

namespace frit::impl::accuracy {
namespace {

struct Options {
  std::vector<std::string> ops;
  std::vector<std::string> types{"f32", "f64"};
  Inputs inputs;
  bool show_inputs = false;
};

std::string describe(const WorstCase& worst, Op op, bool show_inputs) {
  std::string error = fmt::format("{:.2f}", std::ceil(worst.ulps * 100) / 100);
  if (!show_inputs) return error;
  if (info(op).arity == 1) return fmt::format("{} at {}", error, worst.x);
  return fmt::format("{} at {}, {}", error, worst.x, worst.y);
}

/// Returns the largest error.
double print_table(const Options& options) {
  const std::vector<Target> targets = distinct_targets();
  std::vector<std::string> headings{"op"};
  for (const std::string& type : options.types) {
    for (const Target& target : targets) {
      const char* cpu = target.has_fma ? "FMA" : "no FMA";
      headings.push_back(fmt::format("{}, {}", type, target.gpu ? "GPU" : cpu));
    }
  }
  const std::vector<std::string> rules(headings.size(), "---");
  fmt::print("| {} |\n|{}|\n", join(headings, " | "), join(rules, "|"));

  double largest = 0;
  for (const std::string& name : options.ops) {
    const Op op = find_op(name).value();
    std::vector<std::string> cells{name};
    for (const std::string& type : options.types) {
      for (const auto& worst : measure(op, find_dtype(type).value(), targets, options.inputs)) {
        cells.push_back(describe(worst, op, options.show_inputs));
        largest = std::max(largest, worst.ulps);
      }
    }
    fmt::print("| {} |\n", join(cells, " | "));
    std::fflush(stdout);
  }
  return largest;
}

int run(int argc, char** argv) {
  Options options;
  for (const Op op : measurable_ops()) options.ops.emplace_back(to_string(op));

  CLI::App app("Measures the worst error of the math functions, in ULP.");
  app.add_option("ops", options.ops, "The functions; all by default")
      ->check(CLI::IsMember(options.ops));
  app.add_option("--type", options.types, "The types; both by default")
      ->check(CLI::IsMember(options.types));
  app.add_option("--samples", options.inputs.samples, "How many random inputs")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--seed", options.inputs.seed, "Picks the random inputs")->capture_default_str();
  app.add_option("--stride", options.inputs.stride,
                 "Give unary f32 functions every n-th bit pattern instead; 1 is exhaustive")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 32));
  app.add_flag("--show-inputs", options.show_inputs, "Print where each worst error occurs");
  CLI11_PARSE(app, argc, argv);
  return print_table(options) <= kErrorBound ? 0 : 1;
}

}  // namespace
}  // namespace frit::impl::accuracy

int main(int argc, char** argv) {
  try {
    return frit::impl::accuracy::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
