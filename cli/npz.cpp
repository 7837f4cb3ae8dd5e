#include "npz.hpp"

#include <fmt/core.h>
#include <minizip/unzip.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace frit::cli {

std::vector<std::pair<std::string, std::string>> read_npz(const std::string& path) {
  constexpr std::string_view kSuffix = ".npy";
  const auto require_whole = [&](bool is_whole) {
    if (!is_whole) throw std::runtime_error(path + ": the archive is cut off or damaged");
  };
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
  require_whole(archive != nullptr);
  std::vector<std::pair<std::string, std::string>> arrays;
  std::array<char, 1 << 16> buffer{};
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    require_whole(status == UNZ_OK &&
                  unzGetCurrentFileInfo64(archive.get(), nullptr, buffer.data(), buffer.size(),
                                          nullptr, 0, nullptr, 0) == UNZ_OK &&
                  unzOpenCurrentFile(archive.get()) == UNZ_OK);
    auto& [name, contents] = arrays.emplace_back(buffer.data(), "");
    if (!name.ends_with(kSuffix)) {
      throw std::runtime_error(fmt::format("{}: this is no .npz file: it holds '{}'", path, name));
    }
    name.resize(name.size() - kSuffix.size());
    while (const int count = unzReadCurrentFile(archive.get(), buffer.data(), buffer.size())) {
      require_whole(count > 0);
      contents.append(buffer.data(), count);
    }
    require_whole(unzCloseCurrentFile(archive.get()) == UNZ_OK);  // It compares the checksum.
  }
  return arrays;
}

}  // namespace frit::cli
