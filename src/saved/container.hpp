// The file of a saved executable: a header and named sections. docs/saved.md gives the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/os/open_file.hpp"
#include "support/shared_bytes.hpp"

namespace frit::impl::saved {

using Settings = std::map<std::string, std::string, std::less<>>;
using Pairs = std::map<std::string, std::string>;

class Container {
 public:
  /// A file that is of another kind, cut off, damaged or newer is an `Error` that says which.
  [[nodiscard]] static Container read(const std::string& path);
  [[nodiscard]] static Container read(const OpenFile& file);
  [[nodiscard]] static Container read(ByteSpan contents);
  void write(const std::string& path) const;

  void add(std::string name, ByteSpan bytes);
  /// As a line for each, with a space after its key.
  void add_settings(std::string name, const Settings& settings);
  /// For text with any bytes: each as its length, a space, itself and a newline. Without any, no
  /// section is added.
  void add_texts(std::string name, std::span<const std::string> texts);
  /// As texts: each key, and then its value.
  void add_pairs(std::string name, const Pairs& pairs);
  /// The number of the "data" section with these very bytes, which is added if there is none.
  int add_data(const SharedBytes& bytes);

  [[nodiscard]] bool has(std::string_view name) const { return sections_.contains(name); }
  /// A section that is not there is an `Error`.
  [[nodiscard]] ByteSpan section(std::string_view name) const;
  [[nodiscard]] Settings settings(std::string_view name) const;
  // These are empty if the section is not there.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] Pairs pairs(std::string_view name) const;
  [[nodiscard]] const std::vector<SharedBytes>& data() const { return data_; }
  /// That of the file which it was read from.
  [[nodiscard]] uint64_t file_checksum() const { return file_checksum_; }

 private:
  template <class File>
  [[nodiscard]] static Container read_sections(const File& file, uint64_t size);

  std::map<std::string, SharedBytes, std::less<>> sections_;  ///< But for the data.
  std::vector<SharedBytes> data_;
  uint64_t file_checksum_ = 0;
};

/// One that is not there is an `Error`.
[[nodiscard]] const std::string& setting(const Settings& settings, std::string_view key);

}  // namespace frit::impl::saved
