// Whole files. A failure names the file and the cause.
#pragma once

#include <string>
#include <string_view>

namespace frit::cli {

[[nodiscard]] std::string read_file(const std::string& path);
/// The file has its old contents or all of the new ones, whatever fails.
void write_file(const std::string& path, std::string_view contents);

/// `name`, with what has a meaning in a path written as %XX.
[[nodiscard]] std::string to_file_name(std::string_view name);

}  // namespace frit::cli
