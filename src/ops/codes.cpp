#include "ops/codes.hpp"

#include <bit>
#include <limits>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/reductions.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The bits of a group of codes.
int group_bits(const CodePacking& packing) {
  constexpr int64_t kMaxRadix = 256;
  require(packing.radix >= 2 && packing.radix <= kMaxRadix && packing.group > 0,
          Status::InvalidArguments, "the radix {} is not in [2, {}], or a group of {} is empty",
          packing.radix, kMaxRadix, packing.group);
  int64_t values = 1;
  for (int64_t digit = 0; digit < packing.group; ++digit) {
    require(values <= std::numeric_limits<int64_t>::max() / packing.radix, Status::InvalidArguments,
            "{} codes of radix {} do not fit in 63 bits", packing.group, packing.radix);
    values *= packing.radix;
  }
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(values - 1)));
}

int word_bits(DType type) {
  require(type == DType::U8 || type == DType::U32, Status::InvalidDataType,
          "the words are {}, not u8 or u32", type);
  return bit_width(type);
}

/// `x` with `count` elements along `axis`, and a new last axis of `sources` elements. The element
/// `(i, j)` is `x[source(i, j)]`, or 0 past the end.
template <class Source>
Value runs_of(Value x, int axis, const Expr& count, int64_t sources, Source source) {
  Shape shape = x.shape();
  shape[axis] = count;
  shape.emplace_back(sources);
  if (element_count(shape) == 0) return full(x.graph(), 0, x.dtype(), shape);
  Index index = identity_index(shape);
  index[axis] = source(index[axis], index.back());
  index.pop_back();
  return {x.graph(), x.graph().view(x.id(), shape, {index, Scalar::from_int(x.dtype(), 0)})};
}

/// Joins u64 numbers of `from` bits along `axis` into a stream, and cuts `count` of `to` bits off
/// it.
Value recut(Value numbers, int axis, int from, int to, const Expr& count) {
  const auto source = [&](const Expr& position, const Expr& piece) {
    return floor_div(position * to, from) + piece;
  };
  const int64_t most = ((to + from - 2) / from) + 1;
  const Value pieces = runs_of(numbers, axis, count, most, source);
  const Index index = identity_index(pieces.shape());
  const Expr offset = (source(index[axis], index.back()) * from) - (index[axis] * to);
  const auto places = [&](const Expr& shift) {
    return cast(iota(numbers.graph(), max(shift, 0), pieces.shape()), DType::U64);
  };
  const Value placed = map(Op::Shl, {map(Op::Shr, {pieces, places(-offset)}), places(offset)});
  const auto mask = static_cast<int64_t>((uint64_t{1} << to) - 1);
  return reduce(Reduction::Sum, placed, {-1}) & full(numbers.graph(), mask, DType::U64, {});
}

/// What the digit at each of the i64 `positions` of a group counts for.
Value place_values(Value positions, const CodePacking& packing) {
  const Value exponents = cast(positions, DType::U64);
  return pow(full(positions.graph(), packing.radix, DType::U64, {}), exponents);
}

}  // namespace

Value pack_codes(Value codes, const CodePacking& packing, DType type) {
  require(codes.dtype() == DType::U8, Status::InvalidDataType, "the codes are {}, not u8",
          codes.dtype());
  const int axis = resolve_axis(packing.axis, codes.rank());
  const int bits = group_bits(packing);
  const Expr groups = ceil_div(codes.size(axis), packing.group);
  const Value digits = runs_of(
      cast(codes, DType::U64), axis, groups, packing.group,
      [&](const Expr& group, const Expr& digit) { return (group * packing.group) + digit; });
  const Value terms = digits * place_values(arange(codes.graph(), 0, packing.group, 1), packing);
  const Expr words = ceil_div(groups * bits, word_bits(type));
  return cast(recut(reduce(Reduction::Sum, terms, {-1}), axis, bits, word_bits(type), words), type);
}

Value unpack_codes(Value words, const CodePacking& packing, const Expr& count) {
  Graph& graph = words.graph();
  const int axis = resolve_axis(packing.axis, words.rank());
  const int bits = group_bits(packing);
  require_nonnegative(graph, count, fmt::format("the count {} is negative", count));
  const Expr groups = ceil_div(count, packing.group);
  require_equal(graph, words.size(axis), ceil_div(groups * bits, word_bits(words.dtype())));
  const Value numbers =
      recut(cast(words, DType::U64), axis, word_bits(words.dtype()), bits, groups);
  if (packing.group == 1) return cast(numbers, DType::U8);
  Shape shape = words.shape();
  shape[axis] = count;
  Index index = identity_index(shape);
  const Value places =
      place_values(iota(graph, floor_mod(index[axis], packing.group), shape), packing);
  index[axis] = floor_div(index[axis], packing.group);
  const Value radix = full(graph, packing.radix, DType::U64, {});
  return cast(map(Op::Rem, {view(numbers, shape, index) / places, radix}), DType::U8);
}

}  // namespace frit::impl::ops
