#pragma once

#include "support/encoding.hpp"
#include "symbolic/expr.hpp"

namespace frit::impl {

/// An expression comes back exactly as it was, with no simplification.
template <>
struct Codec<Expr> {
  static void put(Encoder& out, const Expr& expr);
  static Expr take(Decoder& in);
};

}  // namespace frit::impl
