#include "onnx/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/os/open_file.hpp"
#include "support/os/pages.hpp"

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
  const std::shared_ptr<std::byte> mapping = map_file_pages(file, size);
  if (mapping == nullptr) fail_to_read(path, last_cause());
  SharedBytes bytes = share({mapping.get(), size}, mapping);
  if (is_lfs_pointer(as_text(*bytes))) {
    fail_to_read(path, "it is a Git LFS pointer; fetch the file itself with `git lfs pull`");
  }
  return bytes;
}

ModelFiles::ModelFiles(std::span<const SharedBytes> stored) {
  for (const SharedBytes& bytes : stored) stored_.emplace(std::to_string(stored_.size()), bytes);
}

std::filesystem::path ModelFiles::resolve(const std::string& location) const {
  require(model_.has_value(), Status::InvalidGraph,
          "its data is in the external file '{}', so the model must be loaded by its path, or that "
          "file be given with it",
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
  const std::filesystem::path folder = model_->parent_path();
  std::filesystem::path path = canonical(folder / relative, problem);
  require(!problem, Status::InvalidGraph, "its external data {} is missing: {}",
          (folder / relative).string(), problem.message());
  const std::filesystem::path real_folder = canonical(folder, problem);
  require_inside((!problem && lies_in(path, real_folder)) ||
                 path.parent_path() == canonical(*model_, problem).parent_path());
  return path;
}

std::vector<std::string> ModelFiles::paths() const {
  if (!model_) return {};
  std::vector<std::string> paths{*model_};
  for (const auto& [location, contents] : mapped_)
    paths.push_back(model_->parent_path() / location);
  return paths;
}

SharedBytes ModelFiles::read(const std::string& location, int64_t offset, int64_t length) {
  const bool is_stored = stored_.contains(location);
  if (!is_stored && !mapped_.contains(location))
    mapped_.emplace(location, map_file(resolve(location)));
  const SharedBytes& file = (is_stored ? stored_ : mapped_).at(location);
  require(offset <= std::ssize(*file) && length <= std::ssize(*file) - offset, Status::InvalidGraph,
          "its external data '{}' is cut off: it has {} bytes, but {} are needed from offset {}",
          location, file->size(), length, offset);
  const std::span<const std::byte> part = file->subspan(offset, length);
  if (is_stored) return part.size() == file->size() ? file : share(part, file);
  return share(part, std::shared_ptr<void>(nullptr, [file, part](void*) { release_pages(part); }));
}

SharedBytes ModelFiles::copy(std::span<const std::byte> part) const {
  constexpr size_t kLargeBytes = 256 << 10;
  constexpr size_t kBytesAtOnce = 4 << 20;
  const size_t size = part.size();
  if (size < kLargeBytes) return share_copy(part);
  const MappedMemory memory(size);  // It goes back to the system when the weight is packed.
  for (size_t done = 0; done < size; done += kBytesAtOnce) {
    poll_interrupt();
    const auto piece = part.subspan(done, std::min(kBytesAtOnce, size - done));
    std::ranges::copy(piece, memory.bytes.subspan(done).begin());
    if (is_mapped_) release_pages(piece);
  }
  return share(memory.bytes, memory.owner);
}

}  // namespace frit::impl::onnx
