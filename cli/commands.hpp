// The commands. A failure is an exception.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace frit::cli {

/// One --input. Without a name, the file or the folder names its tensors itself.
struct InputArgument {
  std::optional<std::string> name;
  std::string path;
};

/// What the commands that take a FILE have in common.
struct FileRequest {
  std::string file;
  std::optional<std::string> fpmath;
  std::optional<std::string> accumulation;
  std::optional<std::string> target;
  std::vector<InputArgument> inputs;
  std::vector<std::string> selected_outputs;
  bool tune = false;
  std::optional<double> tuning_seconds;
  std::map<std::string, int64_t> fixed_sizes;
  std::map<std::string, int64_t> hints;
  std::map<std::string, std::string> ties;

  [[nodiscard]] bool tunes() const { return tune || tuning_seconds; }
};

/// And those that run it.
struct TrialRequest : FileRequest {
  std::map<std::string, int64_t> sizes;
  std::string engine = "cpu";
  uint64_t seed = 0;
  bool json = false;
};

struct RunRequest : TrialRequest {
  std::optional<std::string> output_folder;
  bool check = false;
  bool time = false;
};

struct BenchRequest : TrialRequest {
  std::optional<std::string> trace;
};

struct ExplainRequest : FileRequest {
  bool dot = false;
  bool json = false;
};

struct CompileRequest : FileRequest {
  std::string form;  ///< "graph", "kernel", "llvm" or "asm". Empty for a saved executable.
  std::string output;
};

struct ArchRequest {
  std::vector<std::string> targets;  ///< With none, all that pass the two filters.
  std::vector<std::string> capabilities;
  std::optional<std::string> family;
  std::optional<std::string> output;
  bool json = false;
};

struct DevicesRequest {
  bool json = false;
};

void arch_command(const ArchRequest& request);
void devices_command(const DevicesRequest& request);
void run_command(const RunRequest& request);
void bench_command(const BenchRequest& request);
void explain_command(const ExplainRequest& request);
void compile_command(const CompileRequest& request);

}  // namespace frit::cli
