// A tiny ONNX model, written without protobuf.
#pragma once

#include <frit/frit.hpp>
#include <string>

namespace frit {

/// A protobuf field that holds a short string or message.
inline std::string proto_field(int number, const std::string& payload) {
  return std::string{static_cast<char>((number << 3) | 2), static_cast<char>(payload.size())} +
         payload;
}

inline std::string proto_number(int number, int value) {
  return {static_cast<char>(number << 3), static_cast<char>(value)};
}

/// `y = op(x, k)`, where `x` is i64[n] and `k` is i64[1].
inline std::string onnx_bytes(const std::string& op) {
  const auto input = [](const std::string& name, const std::string& dimension) {
    const std::string tensor =
        proto_number(1, to_onnx(dtype::i64)) + proto_field(2, proto_field(1, dimension));
    return proto_field(11, proto_field(1, name) + proto_field(2, proto_field(1, tensor)));
  };
  const std::string node =
      proto_field(1, "x") + proto_field(1, "k") + proto_field(2, "y") + proto_field(4, op);
  const std::string body = proto_field(1, node) + input("x", proto_field(2, "n")) +
                           input("k", proto_number(1, 1)) + proto_field(12, proto_field(1, "y"));
  return proto_number(1, 10) + proto_field(7, body) + proto_field(8, proto_number(2, 21));
}

}  // namespace frit
