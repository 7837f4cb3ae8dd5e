// Plain data as compact bytes, which are the same on every machine.
//
// A struct is its fields in order, so a new field is never left out, and always changes the bytes.
// A type with private parts specialises `Codec`.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "support/fields.hpp"
#include "support/shared_bytes.hpp"

namespace frit::impl {

template <class T>
struct Codec;

class Encoder {
 public:
  template <class... Values>
  void put(const Values&... values) {
    (Codec<Values>::put(*this, values), ...);
  }
  void put_integer(int64_t value);
  void put_bytes(ByteSpan bytes);

  [[nodiscard]] ByteSpan bytes() const { return bytes_; }
  [[nodiscard]] std::vector<std::byte> finish() && { return std::move(bytes_); }

 private:
  std::vector<std::byte> bytes_;
};

/// Reading past the end is an `Error`, as are values that nest deeper than the stack allows.
class Decoder {
 public:
  explicit Decoder(ByteSpan bytes) : rest_(bytes) {}

  template <class T>
  [[nodiscard]] T take() {
    descend();
    T value = Codec<T>::take(*this);
    --depth_;
    return value;
  }
  template <class... Values>
  void take_into(Values&... values) {
    ((values = take<Values>()), ...);
  }
  [[nodiscard]] int64_t take_integer();
  /// The length of a list, each of whose items takes a byte at least.
  [[nodiscard]] size_t take_count();
  /// The number of one of `count` alternatives.
  [[nodiscard]] size_t take_kind(size_t count);
  [[nodiscard]] ByteSpan take_bytes();

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  void descend();

  ByteSpan rest_;
  int depth_ = 0;
};

template <class T>
struct Codec {
  static_assert(std::is_aggregate_v<T>, "this type needs a Codec of its own");

  static void put(Encoder& out, const T& value) {
    if constexpr (!std::is_empty_v<T>) {
      visit_fields(value, [&](const auto&... fields) { out.put(fields...); });
    }
  }
  static T take(Decoder& in) {
    T value;
    if constexpr (!std::is_empty_v<T>) {
      visit_fields(value, [&](auto&... fields) { in.take_into(fields...); });
    }
    return value;
  }
};

template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
struct Codec<T> {
  static void put(Encoder& out, T value) { out.put_integer(static_cast<int64_t>(value)); }
  static T take(Decoder& in) { return static_cast<T>(in.take_integer()); }
};

template <>
struct Codec<double> {
  static void put(Encoder& out, double value) { out.put(std::bit_cast<int64_t>(value)); }
  static double take(Decoder& in) { return std::bit_cast<double>(in.take_integer()); }
};

template <>
struct Codec<std::string_view> {
  static void put(Encoder& out, std::string_view text) {
    out.put_bytes(std::as_bytes(std::span(text)));
  }
};

template <>
struct Codec<std::string> : Codec<std::string_view> {
  static std::string take(Decoder& in) { return std::string(as_text(in.take_bytes())); }
};

template <class T>
struct Codec<std::optional<T>> {
  static void put(Encoder& out, const std::optional<T>& value) {
    out.put(value.has_value());
    if (value) out.put(*value);
  }
  static std::optional<T> take(Decoder& in) {
    if (!in.take<bool>()) return std::nullopt;
    return in.take<T>();
  }
};

template <class... Kinds>
struct Codec<std::variant<Kinds...>> {
  using Variant = std::variant<Kinds...>;

  static void put(Encoder& out, const Variant& value) {
    out.put(value.index());
    std::visit([&](const auto& kind) { out.put(kind); }, value);
  }
  static Variant take(Decoder& in) {
    static constexpr std::array kTakers{
        +[](Decoder& from) { return Variant(from.take<Kinds>()); }...};
    return kTakers[in.take_kind(kTakers.size())](in);
  }
};

template <class T, size_t kCount>
struct Codec<std::array<T, kCount>> {
  static void put(Encoder& out, const std::array<T, kCount>& items) {
    for (const T& item : items) out.put(item);
  }
  static std::array<T, kCount> take(Decoder& in) {
    std::array<T, kCount> items;
    for (T& item : items) in.take_into(item);
    return items;
  }
};

template <class Key, class Value>
struct Codec<std::map<Key, Value>> {
  static void put(Encoder& out, const std::map<Key, Value>& entries) {
    out.put(entries.size());
    for (const auto& [key, value] : entries) out.put(key, value);
  }
  static std::map<Key, Value> take(Decoder& in) {
    std::map<Key, Value> entries;
    for (size_t count = in.take_count(); count > 0; --count) {
      in.take_into(entries[in.take<Key>()]);
    }
    return entries;
  }
};

template <class T>
struct Codec<std::span<const T>> {
  static void put(Encoder& out, std::span<const T> items) {
    out.put(items.size());
    for (const T& item : items) out.put(item);
  }
};

template <class T>
struct Codec<std::vector<T>> : Codec<std::span<const T>> {
  static std::vector<T> take(Decoder& in) {
    std::vector<T> items;
    for (size_t count = in.take_count(); count > 0; --count) items.push_back(in.take<T>());
    return items;
  }
};

template <>
struct Codec<std::vector<std::byte>> {
  static void put(Encoder& out, ByteSpan bytes) { out.put_bytes(bytes); }
  static std::vector<std::byte> take(Decoder& in) {
    const ByteSpan bytes = in.take_bytes();
    return {bytes.begin(), bytes.end()};
  }
};

}  // namespace frit::impl
