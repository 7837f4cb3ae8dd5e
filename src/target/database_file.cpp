#include "target/database_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/os/replace_file.hpp"
#include "support/suggest.hpp"
#include "target/document.hpp"

namespace frit::impl {
namespace {

constexpr int64_t kVersion = 1;
constexpr Status kBad = Status::InvalidArguments;

using Map = Document::Map;

Encoding encoding_of(const std::string& path) {
  const std::string extension = plain_name(std::filesystem::path(path).extension().string());
  if (extension == ".yaml" || extension == ".yml") return Encoding::Yaml;
  if (extension == ".json") return Encoding::Json;
  require(extension == ".msgpack", kBad, "its name must end in .yaml, .yml, .json or .msgpack");
  return Encoding::Msgpack;
}

template <class T>
const T& expect(const Document& document, std::string_view name, std::string_view kind) {
  const T* value = std::get_if<T>(&document.value);
  require(value != nullptr, kBad, "{} must be {}", name, kind);
  return *value;
}

const Map& expect_map(const Document& document, std::string_view name) {
  const Map& map = expect<Map>(document, name, "a map");
  std::set<std::string_view> keys;
  for (const auto& [key, value] : map) {
    require(keys.insert(key).second, kBad, "'{}' is given twice in {}", key, name);
  }
  return map;
}

const Document* find_field(const Map& map, std::string_view key) {
  const auto found = std::ranges::find(map, key, &Document::Entry::key);
  return found == map.end() ? nullptr : &found->value;
}

const Document& field(const Map& map, std::string_view key) {
  const Document* found = find_field(map, key);
  require(found != nullptr, kBad, "'{}' is missing", key);
  return *found;
}

void allow_only(const Map& map, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : map) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    fail(kBad, "unknown key '{}'{}", key, name_nearest(key, keys));
  }
}

CapabilityValues read_values(const Document& document) {
  CapabilityValues values;
  for (const auto& [name, entry] : expect_map(document, "'capabilities'")) {
    const Capability capability = capability_named(name);
    if (is_flag(capability)) {
      values[capability] = expect<bool>(entry, name, "true or false") ? 1 : 0;
    } else if (!std::holds_alternative<std::monostate>(entry.value)) {
      values[capability] = expect<int64_t>(entry, name, "an integer");
      require(values[capability] != 0, kBad, "{} must not be 0: leave it out", name);
    }
  }
  return values;
}

Architecture read_row(const std::string& name, const Document& document) {
  const Map& row = expect_map(document, "it");
  allow_only(row, {"instruction_set", "family", "capabilities", "types"});
  const auto text = [&](std::string_view key) {
    return expect<std::string>(field(row, key), key, "text");
  };
  ArchitectureFacts facts{.name = name,
                          .family = text("family"),
                          .instruction_set = instruction_set_named(text("instruction_set")),
                          .values = read_values(field(row, "capabilities"))};
  if (const Document* types = find_field(row, "types")) {
    for (const auto& [type, limit] : expect_map(*types, "'types'")) {
      facts.type_limits[parse_dtype(type)] =
          type_support_named(expect<std::string>(limit, type, "text"));
    }
  }
  return Architecture(std::move(facts));
}

Database from_document(const Document& document) {
  const Map& top = expect_map(document, "its content");
  const Document* stated = find_field(top, "version");
  require(stated != nullptr, kBad, "it has no 'version', so it may have been cut short");
  const int64_t version = expect<int64_t>(*stated, "'version'", "an integer");
  require(version == kVersion, kBad, "it has version {}, and this Frit reads version {}", version,
          kVersion);
  allow_only(top, {"architectures", "version"});

  std::vector<Architecture> rows;
  for (const auto& [name, row] : expect_map(field(top, "architectures"), "'architectures'")) {
    try {
      rows.push_back(read_row(name, row));
    } catch (const Error& error) {
      fail(kBad, "the target '{}': {}", name, error.what());
    }
  }
  return Database(std::move(rows));
}

void add(Map& map, std::string_view key, Document value) {
  map.push_back({std::string(key), std::move(value)});
}

Map to_map(const Architecture& row) {
  Map values;
  for (const Capability capability : kAllCapabilities) {
    if (!row.has(capability)) continue;
    add(values, to_string(capability),
        is_flag(capability) ? Document{true} : Document{row.get(capability)});
  }
  Map types;
  for (const auto& [type, limit] : row.facts().type_limits) {
    add(types, to_string(type), {std::string(to_string(limit))});
  }

  Map fields;
  add(fields, "instruction_set", {std::string(to_string(row.instruction_set()))});
  add(fields, "family", {row.facts().family});
  add(fields, "capabilities", {std::move(values)});
  if (!types.empty()) add(fields, "types", {std::move(types)});
  return fields;
}

/// The version comes last: YAML that is cut short is still YAML, and this gives it away.
Document to_document(const Database& database) {
  Map rows;
  for (const Architecture& row : database.rows()) add(rows, row.name(), {to_map(row)});
  Map top;
  add(top, "architectures", {std::move(rows)});
  add(top, "version", {kVersion});
  return {std::move(top)};
}

std::string system_message() {
  return std::generic_category().message(errno);
}

std::string read_file(const std::string& path) {
  std::error_code failure;
  const bool is_file = std::filesystem::is_regular_file(path, failure);
  require(is_file, kBad, "{}", failure ? failure.message() : "it is not a file");
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), kBad, "{}", system_message());
  return {std::istreambuf_iterator<char>(file), {}};
}

/// A message may quote any bytes of a damaged file.
std::string printable(std::string message) {
  std::ranges::replace_if(message, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  return message;
}

}  // namespace

Database load_database(const std::string& path) {
  try {
    const Encoding encoding = encoding_of(path);
    return from_document(decode(read_file(path), encoding));
  } catch (const Error& error) {
    fail(kBad, "cannot load the architecture file '{}': {}", path, printable(error.what()));
  }
}

void save_database(const Database& database, const std::string& path) {
  std::string bytes;
  try {
    bytes = encode(to_document(database), encoding_of(path));
  } catch (const Error& error) {
    fail(error.status(), "cannot save the architecture file '{}': {}", path, error.what());
  }
  replace_file(path, std::array{std::as_bytes(std::span(bytes))});
}

}  // namespace frit::impl
