// NumPy's archives, which are zip files of .npy files.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace frit::cli {

/// The name of each array, and the contents of its .npy file.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> read_npz(const std::string& path);

}  // namespace frit::cli
