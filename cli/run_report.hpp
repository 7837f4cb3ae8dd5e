// What `frit run` found, and the two ways to print it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frit/frit.hpp"

namespace frit::cli {

struct RunReport {
  struct Input {
    std::string name;
    tensor elements;
    std::optional<std::string> file;  ///< None if it is random.
  };
  struct Output {
    std::string name;
    tensor elements;
    std::string preview;
    std::optional<std::string> file;
    std::optional<comparison> check;
  };
  struct Timing {
    double compile_seconds = 0;
    double fused_seconds = 0;
    double unfused_seconds = 0;
    int unfused_kernels = 0;
  };

  std::vector<named_size> sizes;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  int kernels = 0;
  std::optional<Timing> timing;
};

void print_text(const RunReport& report);
void print_json(const RunReport& report);

}  // namespace frit::cli
