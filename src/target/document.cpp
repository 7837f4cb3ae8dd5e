// Both libraries are used through their events. Their own trees would hide a repeated key,
// recurse without limit on a damaged file, and allocate while they are destroyed.
#include "target/document.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <utility>

#include "support/error.hpp"
#include "support/json.hpp"
#include "support/overloaded.hpp"

namespace frit::impl {
namespace {

using Json = nlohmann::json;

class Builder {
 public:
  /// Text is a key where one is due.
  void add_text(const std::string& text) { wants_key() ? add_key(text) : add({text}); }

  void add(Document value) {
    if (wants_key()) refuse("a key that is not text");
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      open_.back().entries.push_back({*std::exchange(open_.back().key, {}), std::move(value)});
    }
  }

  void begin_map() {
    constexpr size_t kDeepest = 8;
    if (open_.size() == kDeepest) refuse("too deep a map");
    open_.emplace_back();
  }

  void end_map() {
    Document map{std::move(open_.back().entries)};
    open_.pop_back();
    add(std::move(map));
  }

  [[noreturn]] void refuse(std::string_view what) const {
    std::vector<std::string> keys;
    for (const OpenMap& map : open_) {
      if (map.key) keys.push_back(*map.key);
    }
    fail(Status::InvalidArguments, "it has {} at /{}", what, join(keys, "/"));
  }

  [[nodiscard]] bool wants_key() const { return !open_.empty() && !open_.back().key; }
  [[nodiscard]] Document finish() && { return std::move(root_); }

 private:
  struct OpenMap {
    Document::Map entries;
    std::optional<std::string> key;  ///< Of the value that comes next.
  };

  void add_key(const std::string& key) { open_.back().key = key; }

  std::vector<OpenMap> open_;
  Document root_;
};

/// Each event returns true to go on.
class JsonEvents final : public nlohmann::json_sax<Json> {
 public:
  explicit JsonEvents(Builder& builder) : builder_(builder) {}

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({value}); }
  bool number_integer(int64_t value) override { return add({value}); }
  bool number_unsigned(uint64_t value) override {
    if (!std::in_range<int64_t>(value)) builder_.refuse("too large an integer");
    return add({static_cast<int64_t>(value)});
  }
  bool string(std::string& text) override {
    builder_.add_text(text);
    return true;
  }
  bool key(std::string& text) override { return string(text); }
  bool start_object(size_t /*count*/) override {
    builder_.begin_map();
    return true;
  }
  bool end_object() override {
    builder_.end_map();
    return true;
  }

  bool number_float(double /*value*/, const std::string& /*text*/) override {
    builder_.refuse("a number that is not an integer");
  }
  bool binary(binary_t& /*bytes*/) override { builder_.refuse("raw bytes"); }
  bool start_array(size_t /*count*/) override { builder_.refuse("a list"); }
  bool end_array() override { return true; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    fail(Status::InvalidArguments, "{}", error.what());
  }

 private:
  bool add(Document value) {
    builder_.add(std::move(value));
    return true;
  }

  Builder& builder_;
};

class YamlEvents final : public YAML::EventHandler {
 public:
  explicit YamlEvents(Builder& builder) : builder_(builder) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {
    if (std::exchange(has_started_, true)) builder_.refuse("a second document");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override { builder_.add({}); }
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t /*anchor*/,
                const std::string& text) override {
    const bool has_no_quotes = tag == "?";
    if (has_no_quotes && !builder_.wants_key()) {
      if (bool flag = false; YAML::convert<bool>::decode(YAML::Node(text), flag)) {
        return builder_.add({flag});
      }
      if (int64_t number = 0; YAML::convert<int64_t>::decode(YAML::Node(text), number)) {
        return builder_.add({number});
      }
    }
    builder_.add_text(text);
  }
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    builder_.begin_map();
  }
  void OnMapEnd() override { builder_.end_map(); }

  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {
    builder_.refuse("an alias");
  }
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    builder_.refuse("a list");
  }
  void OnSequenceEnd() override {}

 private:
  Builder& builder_;
  bool has_started_ = false;
};

void read_yaml(std::string_view bytes, Builder& builder) {
  std::istringstream stream{std::string(bytes)};
  YamlEvents events(builder);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    fail(Status::InvalidArguments, "{}", error.what());
  }
}

/// Null for a map.
Json plain_value(const Document& document) {
  return std::visit(
      Overloaded{[](std::monostate) { return Json(); }, [](const Document::Map&) { return Json(); },
                 [](const auto& value) { return Json(value); }},
      document.value);
}

std::string to_json(const Document& document) {
  const auto* map = std::get_if<Document::Map>(&document.value);
  if (map == nullptr) return plain_value(document).dump();
  json::Members members;
  for (const auto& [key, value] : *map) members.emplace_back(key, to_json(value));
  return json::object(members);
}

void write_msgpack(const Document& document, std::string& bytes) {
  const auto* map = std::get_if<Document::Map>(&document.value);
  if (map == nullptr) return Json::to_msgpack(plain_value(document), bytes);
  constexpr char kMap32 = '\xDF';
  bytes += kMap32;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(map->size() >> shift);
  for (const auto& [key, value] : *map) {
    Json::to_msgpack(Json(key), bytes);
    write_msgpack(value, bytes);
  }
}

void write_yaml(const Document& document, YAML::Emitter& out) {
  const auto write_map = [&](const Document::Map& map) {
    out << YAML::BeginMap;
    for (const auto& [key, value] : map) {
      out << YAML::Key << key << YAML::Value;
      write_yaml(value, out);
    }
    out << YAML::EndMap;
  };
  // Without quotes, text such as "1" or "no" would come back as something else.
  const auto write_text = [&](const std::string& text) { out << YAML::DoubleQuoted << text; };
  const auto write_plain = [&](const auto& value) { out << value; };
  std::visit(
      Overloaded{[&](std::monostate) { out << YAML::Null; }, write_map, write_text, write_plain},
      document.value);
}

}  // namespace

Document decode(std::string_view bytes, Encoding encoding) {
  Builder builder;
  if (encoding == Encoding::Yaml) {
    read_yaml(bytes, builder);
  } else {
    JsonEvents events(builder);
    using Format = Json::input_format_t;
    Json::sax_parse(bytes, &events, encoding == Encoding::Json ? Format::json : Format::msgpack);
  }
  return std::move(builder).finish();
}

std::string encode(const Document& document, Encoding encoding) {
  if (encoding == Encoding::Yaml) {
    YAML::Emitter out;
    write_yaml(document, out);
    return std::string(out.c_str()) + "\n";
  }
  if (encoding == Encoding::Json) return to_json(document) + "\n";
  std::string bytes;
  write_msgpack(document, bytes);
  return bytes;
}

}  // namespace frit::impl
