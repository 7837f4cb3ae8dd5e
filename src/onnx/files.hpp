// A model's file, and the files of its external data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "support/shared_bytes.hpp"

namespace frit::impl::onnx {

/// Maps a regular file. Anything else is an `Error`, as is a Git LFS pointer.
[[nodiscard]] SharedBytes map_file(const std::filesystem::path& path);

/// Where a model's tensors come from: its own file, and those in its folder, each mapped once.
class ModelFiles {
 public:
  /// Without a `folder`, all external data is refused. `is_mapped` says that the model's own
  /// contents are from `map_file`.
  ModelFiles(std::optional<std::filesystem::path> folder, bool is_mapped)
      : folder_(std::move(folder)), is_mapped_(is_mapped) {}

  /// A copy of `part` of the model's own contents.
  [[nodiscard]] SharedBytes copy(std::span<const std::byte> part) const;
  /// A part of the file `location`, which must lie in the folder once its links are followed.
  [[nodiscard]] SharedBytes read(const std::string& location, int64_t offset, int64_t length);

 private:
  [[nodiscard]] std::filesystem::path resolve(const std::string& location) const;

  std::optional<std::filesystem::path> folder_;
  bool is_mapped_;
  std::map<std::string, SharedBytes> mapped_;
};

}  // namespace frit::impl::onnx
