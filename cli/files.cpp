#include "files.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

#include "support/os/replace_file.hpp"

namespace frit::cli {

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and only fails to be read.
  if (file.fail()) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const std::string& path, std::string_view contents) {
  impl::replace_file(path, std::array{std::as_bytes(std::span(contents))});
}

std::string to_file_name(std::string_view name) {
  std::string escaped;
  for (const char c : name) {
    const bool is_special = c == '/' || c == '%' || static_cast<unsigned char>(c) < ' ';
    escaped += is_special ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

}  // namespace frit::cli
