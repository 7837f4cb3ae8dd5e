// Nested maps of plain values, and the three ways to write them down.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace frit::impl {

struct Document {
  struct Entry;
  /// In the order of the file. A key may repeat.
  using Map = std::vector<Entry>;

  std::variant<std::monostate, bool, int64_t, std::string, Map> value;
};

struct Document::Entry {
  std::string key;
  Document value;
};

enum class Encoding : uint8_t { Yaml, Json, Msgpack };

/// Malformed bytes are an `Error`, and so is what a `Document` cannot hold, or deep nesting.
[[nodiscard]] Document decode(std::string_view bytes, Encoding encoding);
[[nodiscard]] std::string encode(const Document& document, Encoding encoding);

}  // namespace frit::impl
