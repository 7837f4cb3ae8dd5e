// A model's file, and the files of its external data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/shared_bytes.hpp"

namespace frit::impl::onnx {

/// Maps a regular file. Anything else is an `Error`, as is a Git LFS pointer.
[[nodiscard]] SharedBytes map_file(const std::filesystem::path& path);

/// Where a model's tensors come from: its own file, and those in its folder, each mapped once.
class ModelFiles {
 public:
  /// Without the absolute path of the `model`, all external data is refused. `is_mapped` says that
  /// the model's own contents are from `map_file` or a `KeptFile`, and may be released once read.
  ModelFiles(std::optional<std::filesystem::path> model, bool is_mapped)
      : model_(std::move(model)), is_mapped_(is_mapped) {}
  /// For a model in a saved executable, where a location is a position in `stored`.
  explicit ModelFiles(std::span<const SharedBytes> stored);
  /// For a model in memory, with the contents of its external files by their locations.
  explicit ModelFiles(std::map<std::string, SharedBytes> stored) : stored_(std::move(stored)) {}

  /// The model's file, and those that `read` has opened.
  [[nodiscard]] std::vector<std::string> paths() const;

  /// A copy of `part` of the model's own contents.
  [[nodiscard]] SharedBytes copy(std::span<const std::byte> part) const;
  /// A part of the file `location`, which counts from the model's folder. Once its links are
  /// followed it must lie in that folder, or in the one that the model's own link leads to. Hugging
  /// Face's cache links each file of a snapshot to one folder of contents.
  [[nodiscard]] SharedBytes read(const std::string& location, int64_t offset, int64_t length);

 private:
  [[nodiscard]] std::filesystem::path resolve(const std::string& location) const;

  std::optional<std::filesystem::path> model_;
  bool is_mapped_ = false;
  std::map<std::string, SharedBytes> stored_;
  std::map<std::string, SharedBytes> mapped_;
};

}  // namespace frit::impl::onnx
