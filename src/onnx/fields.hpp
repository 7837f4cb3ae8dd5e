// The fields of a protobuf message. protozero asserts on a wrong wire type, so this checks it
// first.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace frit::impl::onnx {

/// A cursor. Each field is read at most once, and `next` skips one that was not.
class WireFields {
 public:
  explicit WireFields(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next() {
    if (is_unread_) reader_.skip();
    is_unread_ = reader_.next();
    return is_unread_;
  }
  [[nodiscard]] uint32_t number() const { return reader_.tag(); }

  std::string_view bytes() {
    const protozero::data_view view = expect(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  std::string text() { return std::string(bytes()); }
  int64_t integer() { return expect(Wire::varint).get_int64(); }
  float real() { return expect(Wire::fixed32).get_float(); }

  /// Appends the values of a repeated field, packed or not.
  void append_integers(std::vector<int64_t>& values) {
    if (reader_.wire_type() == Wire::varint) return values.push_back(integer());
    for (const int64_t value : expect(Wire::length_delimited).get_packed_int64()) {
      values.push_back(value);
    }
  }
  template <class Real>
  void append_floats(std::vector<Real>& values) {
    if (reader_.wire_type() == Wire::fixed32) return values.push_back(real());
    for (const float value : expect(Wire::length_delimited).get_packed_float()) {
      values.push_back(value);
    }
  }
  void append_doubles(std::vector<double>& values) {
    if (reader_.wire_type() == Wire::fixed64) {
      return values.push_back(expect(Wire::fixed64).get_double());
    }
    for (const double value : expect(Wire::length_delimited).get_packed_double()) {
      values.push_back(value);
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& expect(Wire type) {
    require(reader_.wire_type() == type, Status::InvalidGraph,
            "it is damaged, or no ONNX model: field {} has the wrong type", number());
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace frit::impl::onnx
