// The commands. A failure is an exception.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frit/executable.hpp"

namespace frit::cli {

/// The math modes, as the command line names them.
struct Modes {
  std::optional<std::string> fpmath;
  std::string accumulation = "strict";

  [[nodiscard]] compile_options options() const {
    return {.fpmath = fpmath ? parse_fpmath_mode(*fpmath) : get_default_fpmath_mode(),
            .accumulation = parse_accumulation_mode(accumulation)};
  }
};

struct RunRequest {
  std::string file;
  Modes modes;
  std::map<std::string, std::string> input_files;
  std::map<std::string, int64_t> sizes;
  std::string engine = "cpu";
  std::optional<std::string> output_folder;
  uint64_t seed = 0;
  bool check = false;
  bool time = false;
  bool json = false;
};

struct ExplainRequest {
  std::string file;
  Modes modes;
  std::string target;
  bool dot = false;
  bool json = false;
};

struct CompileRequest {
  std::string file;
  Modes modes;
  std::string target;
  std::string form;  ///< "graph", "kernel", "llvm" or "asm".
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
void explain_command(const ExplainRequest& request);
void compile_command(const CompileRequest& request);

}  // namespace frit::cli
