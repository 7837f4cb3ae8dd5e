#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "frit/frit.hpp"
#include "input_files.hpp"

namespace frit::cli {

/// The architecture file that the environment names, if it does. Every command reads it.
[[nodiscard]] std::vector<std::string> files_of_environment();

/// The FILE of a command. Its contents tell its kind, whatever its name.
class Source {
 public:
  explicit Source(const FileRequest& request);

  [[nodiscard]] const graph& get_graph();
  /// Those of a saved executable, or the defaults, with the modes of the command line over them.
  [[nodiscard]] compile_options options();
  /// The same, but for the engine's own target.
  [[nodiscard]] compile_options options_to_run();
  /// The code of a saved executable is used, unless the command line names a mode, a size or an
  /// output.
  [[nodiscard]] executable make_executable(const engine& owner);

  /// Refuses an `output` that is FILE or any other file that the command reads.
  void require_not_an_input(const std::string& output);

  /// Those of the command line, which are read once. `names` are the inputs, in order.
  [[nodiscard]] const InputFiles& input_files(std::span<const std::string> names = {});
  /// If the graph of an ONNX model was made for its inputs, their names. It may lack some of them.
  [[nodiscard]] const std::vector<std::string>& examples() const { return examples_; }

 private:
  graph read_graph();
  graph import_model(const onnx_model& model);

  const FileRequest& request_;
  bool is_saved_;
  std::vector<std::string> examples_;
  std::optional<InputFiles> input_files_;
  std::optional<graph> graph_;
  std::optional<compile_options> saved_options_;
};

}  // namespace frit::cli
