// The tensors that --input names: in .npy, .npz and .pb files, and in folders of those.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "commands.hpp"
#include "frit/frit.hpp"

namespace frit::cli {

struct InputFile {
  std::string path;
  std::string npy;  ///< The contents of a .npy file, whose type may depend on the input's.
  tensor parsed;    ///< In place of `npy`.

  /// In the host's memory. Raw bytes of the width of `wanted` take that type.
  [[nodiscard]] tensor to_tensor(dtype wanted) const;
};

using InputFiles = std::map<std::string, InputFile>;

/// By the name of the input. `names` are the graph's inputs in order, for a file such as input_0.pb
/// whose tensor has none of them.
[[nodiscard]] InputFiles read_input_files(std::span<const InputArgument> arguments,
                                          std::span<const std::string> names);

/// The files that `argument` stands for.
[[nodiscard]] std::vector<std::string> paths_of(const InputArgument& argument);

/// As in "no file is given for the inputs [a, b]". Empty if each of `names` has one.
[[nodiscard]] std::string describe_missing(const InputFiles& files,
                                           std::span<const std::string> names);

}  // namespace frit::cli
