// A model's file, and the files of its external data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/shared_bytes.hpp"

namespace frit::impl::onnx {

/// Maps a regular file. Anything else is an `Error`, as is a Git LFS pointer.
[[nodiscard]] SharedBytes map_file(const std::filesystem::path& path);

[[nodiscard]] std::string_view as_text(const SharedBytes& bytes);
[[nodiscard]] bool is_lfs_pointer(std::string_view contents);

/// The files in a model's folder, each mapped once.
class ExternalData {
 public:
  /// Without a `folder`, all external data is refused.
  explicit ExternalData(std::optional<std::filesystem::path> folder) : folder_(std::move(folder)) {}

  /// A part of the file `location`, which must lie in the folder once its links are followed.
  [[nodiscard]] SharedBytes read(const std::string& location, int64_t offset, int64_t length);

 private:
  [[nodiscard]] std::filesystem::path resolve(const std::string& location) const;

  std::optional<std::filesystem::path> folder_;
  std::map<std::string, SharedBytes> mapped_;
};

}  // namespace frit::impl::onnx
