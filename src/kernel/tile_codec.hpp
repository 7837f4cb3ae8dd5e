// What an `Encoder` needs for tile kernels, and for plans that refer to them.
#pragma once

#include <bit>

#include "kernel/tile.hpp"
#include "symbolic/expr_codec.hpp"

namespace frit::impl {

template <>
struct Codec<tile::AxisSet> {
  static void put(Encoder& out, tile::AxisSet axes) { out.put(std::bit_cast<uint64_t>(axes)); }
  static tile::AxisSet take(Decoder& in) {
    return std::bit_cast<tile::AxisSet>(in.take<uint64_t>());
  }
};

/// No kernel has a complex value.
template <>
struct Codec<Scalar> {
  static void put(Encoder& out, Scalar value) { out.put(value.type(), value.bits()); }
  static Scalar take(Decoder& in) {
    const auto type = in.take<DType>();
    return Scalar::from_bits(type, in.take<uint64_t>());
  }
};

}  // namespace frit::impl
