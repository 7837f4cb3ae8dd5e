// Small unsigned numbers, called codes, that are packed with no regard for the ends of words.
#pragma once

#include <cstdint>

#include "ops/value.hpp"

namespace frit::impl::ops {

/// Each `group` codes are the digits of one number, the lowest first. These numbers follow each
/// other along `axis`, each in as few bits as any of them needs, from the low bits of a word on.
struct CodePacking {
  int64_t radix = 2;  ///< Every code is less.
  int64_t group = 1;
  int64_t axis = -1;
};

/// From u8 codes to words of the unsigned `type`.
[[nodiscard]] Value pack_codes(Value codes, const CodePacking& packing, DType type);
/// The reverse, for `count` codes along the axis.
[[nodiscard]] Value unpack_codes(Value words, const CodePacking& packing, const Expr& count);

}  // namespace frit::impl::ops
