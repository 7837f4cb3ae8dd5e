#include "files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

namespace frit::cli {
namespace {

[[noreturn]] void fail_to(std::string_view action, const std::string& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot {} {}", action, path));
}

}  // namespace

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and only fails to be read.
  if (file.fail()) fail_to("read", path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents).flush()) fail_to("write", path);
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
