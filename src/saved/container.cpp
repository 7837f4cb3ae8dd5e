#include "saved/container.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <sstream>
#include <utility>

#include "frit/frit.h"
#include "support/checksum.hpp"
#include "support/error.hpp"
#include "support/os/open_file.hpp"
#include "support/os/replace_file.hpp"

namespace frit::impl::saved {
namespace {

constexpr uint64_t kFormatVersion = 1;
constexpr size_t kSectionAlignment = 64;
constexpr std::string_view kMagic = FRIT_SAVED_MAGIC;
constexpr std::string_view kDataSection = "data";

struct FileHeader {
  std::array<char, kMagic.size()> magic{};
  uint64_t version = kFormatVersion;
  uint64_t file_bytes = 0;
  uint64_t checksum = 0;  ///< Of all that follows the header.
  std::array<uint64_t, 4> zeros{};
};

struct SectionHeader {
  uint64_t bytes = 0;  ///< Without the padding.
  std::array<char, 56> name{};
};

static_assert(std::endian::native == std::endian::little &&
              sizeof(FileHeader) == kSectionAlignment &&
              sizeof(SectionHeader) == kSectionAlignment);

size_t padding_after(uint64_t bytes) {
  return -bytes % kSectionAlignment;
}

template <class Header>
std::span<std::byte> bytes_of(Header& header) {
  return std::as_writable_bytes(std::span(&header, 1));
}

template <class... Args>
void require_of_file(bool condition, fmt::format_string<const Args&...> format,
                     const Args&... arguments) {
  require(condition, Status::InvalidArguments, format, arguments...);
}

/// `File` has `read_at`, as an `OpenFile` does.
template <class File>
FileHeader read_header(const File& file, uint64_t size) {
  FileHeader header;
  const size_t count = file.read_at(0, bytes_of(header));
  const std::string_view start = as_text(bytes_of(header).first(count));
  require_of_file(count > 0, "the file is empty");
  require_of_file(!is_lfs_pointer(start),
                  "this is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'");
  require_of_file(kMagic.starts_with(start.substr(0, kMagic.size())),
                  "this is not a saved executable");
  require_of_file(count == sizeof header, "the file is cut off after {} bytes", count);
  require(header.version <= kFormatVersion, Status::Unimplemented,
          "the file has format version {}, which needs a newer Frit: this one reads version {}",
          header.version, kFormatVersion);
  require_of_file(header.version > 0 && header.zeros == FileHeader().zeros,
                  "the file is damaged: its header is malformed");
  require_of_file(size >= header.file_bytes, "the file is cut off: it has {} of its {} bytes", size,
                  header.file_bytes);
  require_of_file(size == header.file_bytes, "the file is damaged: it has {} bytes in place of {}",
                  size, header.file_bytes);
  return header;
}

struct FileInMemory {
  ByteSpan contents;

  [[nodiscard]] size_t read_at(size_t offset, std::span<std::byte> bytes) const {
    const size_t count = std::min(bytes.size(), contents.size() - offset);
    std::ranges::copy(contents.subspan(offset, count), bytes.begin());
    return count;
  }
};

}  // namespace

Container Container::read(const std::string& path) {
  return read(OpenFile(path, O_RDONLY));
}

Container Container::read(const OpenFile& file) {
  return read_sections(file, file.status().st_size);
}

Container Container::read(ByteSpan contents) {
  return read_sections(FileInMemory{contents}, contents.size());
}

template <class File>
Container Container::read_sections(const File& file, uint64_t size) {
  const FileHeader header = read_header(file, size);
  uint64_t left = header.file_bytes - sizeof header;
  std::vector<SharedBytes> blocks;
  std::vector<ByteSpan> pieces;
  const auto read_block = [&](uint64_t bytes) {
    require_of_file(bytes <= left, "the file is damaged: a section runs past its end");
    std::vector<std::byte> block(bytes);
    require_of_file(file.read_at(header.file_bytes - left, block) == bytes,
                    "the file was cut off while it was read");
    left -= bytes;
    pieces.emplace_back(block);
    return blocks.emplace_back(share(std::move(block)));
  };

  Container result;
  while (left > 0) {  // NOLINT(bugprone-infinite-loop): `read_block` lowers it.
    SectionHeader section;
    std::ranges::copy(*read_block(sizeof section), bytes_of(section).begin());
    std::string name(section.name.begin(), std::ranges::find(section.name, '\0'));
    SharedBytes contents = read_block(section.bytes);
    read_block(padding_after(section.bytes));
    if (name == kDataSection) {
      result.data_.push_back(std::move(contents));
    } else {
      result.sections_.emplace(std::move(name), std::move(contents));
    }
  }
  require_of_file(checksum(pieces) == header.checksum,
                  "the file is damaged: its checksum does not match");
  result.file_checksum_ = header.checksum;
  return result;
}

void Container::write(const std::string& path) const {
  static constexpr std::array<std::byte, kSectionAlignment> kPadding{};
  FileHeader header;
  std::deque<SectionHeader> section_headers;
  std::vector<ByteSpan> pieces{bytes_of(header)};
  const auto add_pieces = [&](std::string_view name, ByteSpan contents) {
    SectionHeader& section = section_headers.emplace_back(contents.size());
    name.copy(section.name.data(), section.name.size());
    pieces.insert(pieces.end(), {bytes_of(section), contents,
                                 ByteSpan(kPadding).first(padding_after(contents.size()))});
  };
  for (const auto& [name, contents] : sections_) add_pieces(name, *contents);
  for (const SharedBytes& contents : data_) add_pieces(kDataSection, *contents);

  std::ranges::copy(kMagic, header.magic.begin());
  for (const ByteSpan piece : pieces) header.file_bytes += piece.size();
  header.checksum = checksum(std::span(pieces).subspan(1));
  replace_file(path, pieces);
}

void Container::add(std::string name, ByteSpan bytes) {
  sections_[std::move(name)] = share_copy(bytes);
}

void Container::add_settings(std::string name, const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : settings) text += fmt::format("{} {}\n", key, value);
  add(std::move(name), std::as_bytes(std::span(text)));
}

void Container::add_texts(std::string name, std::span<const std::string> texts) {
  if (texts.empty()) return;
  std::string all;
  for (const std::string& text : texts) all += fmt::format("{} {}\n", text.size(), text);
  add(std::move(name), std::as_bytes(std::span(all)));
}

void Container::add_pairs(std::string name, const Pairs& pairs) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : pairs) texts.insert(texts.end(), {key, value});
  add_texts(std::move(name), texts);
}

int Container::add_data(const SharedBytes& bytes) {
  const auto number = static_cast<int>(std::ranges::find(data_, bytes) - data_.begin());
  if (number == std::ssize(data_)) data_.push_back(bytes);
  return number;
}

ByteSpan Container::section(std::string_view name) const {
  const auto found = sections_.find(name);
  require_of_file(found != sections_.end(), "the file has no section '{}'", name);
  return *found->second;
}

Settings Container::settings(std::string_view name) const {
  std::istringstream lines{std::string(as_text(section(name)))};
  lines.exceptions(std::ios::badbit);  // A failed allocation must not look like the end.
  Settings settings;
  for (std::string key, value; std::getline(lines, key, ' ') && std::getline(lines, value);) {
    settings[key] = value;
  }
  return settings;
}

std::vector<std::string> Container::texts(std::string_view name) const {
  std::vector<std::string> texts;
  for (std::string_view rest = has(name) ? as_text(section(name)) : ""; !rest.empty();) {
    size_t length = 0;
    rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), length).ptr - rest.begin());
    require_of_file(rest.size() >= 2 && length <= rest.size() - 2 && rest.front() == ' ',
                    "the file's section '{}' is malformed", name);
    texts.emplace_back(rest.substr(1, length));
    rest.remove_prefix(length + 2);
  }
  return texts;
}

Pairs Container::pairs(std::string_view name) const {
  const std::vector<std::string> all = texts(name);
  require_of_file(all.size() % 2 == 0, "the file's section '{}' is malformed", name);
  Pairs pairs;
  for (size_t key = 0; key < all.size(); key += 2) pairs[all[key]] = all[key + 1];
  return pairs;
}

const std::string& setting(const Settings& settings, std::string_view key) {
  const auto found = settings.find(key);
  require_of_file(found != settings.end(), "the file does not state its '{}'", key);
  return found->second;
}

}  // namespace frit::impl::saved
