#include "onnx/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "support/error.hpp"

namespace frit::impl::onnx {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path, std::string_view cause) {
  fail(Status::InvalidGraph, "cannot read {}: {}", path.string(), cause);
}

std::string last_cause() {
  return std::generic_category().message(errno);
}

bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

SharedBytes map_file(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) fail_to_read(path, last_cause());
  const std::shared_ptr<void> closer(nullptr, [file](void*) { close(file); });
  struct stat facts{};
  if (fstat(file, &facts) != 0) fail_to_read(path, last_cause());
  if (S_ISDIR(facts.st_mode)) fail_to_read(path, "Is a directory");
  if (!S_ISREG(facts.st_mode)) fail_to_read(path, "it is not a regular file");
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) return share({});
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) fail_to_read(path, last_cause());
  const std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
  SharedBytes bytes = share({static_cast<const std::byte*>(start), size}, mapping);
  if (is_lfs_pointer(as_text(bytes))) {
    fail_to_read(path, "it is a Git LFS pointer; fetch the file itself with `git lfs pull`");
  }
  return bytes;
}

std::string_view as_text(const SharedBytes& bytes) {
  return {reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

bool is_lfs_pointer(std::string_view contents) {
  return contents.starts_with("version https://git-lfs");
}

std::filesystem::path ExternalData::resolve(const std::string& location) const {
  require(folder_.has_value(), Status::InvalidGraph,
          "its data is in the external file '{}', so the model must be loaded by its path",
          location);
  require(!location.empty() && location.find('\0') == std::string::npos, Status::InvalidGraph,
          "its external data has no valid location");
  const auto require_inside = [&](bool is_inside) {
    require(is_inside, Status::InvalidGraph,
            "its external data '{}' lies outside the model's folder", location);
  };
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  require_inside(relative.is_relative() && *relative.begin() != "..");
  std::error_code problem;
  const std::filesystem::path folder = std::filesystem::canonical(*folder_, problem);
  std::filesystem::path path;
  if (!problem) path = std::filesystem::canonical(folder / relative, problem);
  require(!problem, Status::InvalidGraph, "its external data {} is missing: {}",
          (*folder_ / relative).string(), problem.message());
  require_inside(lies_in(path, folder));
  return path;
}

SharedBytes ExternalData::read(const std::string& location, int64_t offset, int64_t length) {
  if (!mapped_.contains(location)) mapped_.emplace(location, map_file(resolve(location)));
  const SharedBytes& file = mapped_.at(location);
  require(offset <= std::ssize(*file) && length <= std::ssize(*file) - offset, Status::InvalidGraph,
          "its external data '{}' is cut off: it has {} bytes, but {} are needed from offset {}",
          location, file->size(), length, offset);
  return share(file->subspan(offset, length), file);
}

}  // namespace frit::impl::onnx
