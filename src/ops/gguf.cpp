// Each decoder takes the bytes as [blocks, bytes of a block], and gives [blocks, weights of one].
#include "ops/gguf.hpp"

#include <algorithm>
#include <array>

#include "ops/conversions.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/indexing.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace gguf {
namespace {

constexpr int kByteBits = 8;

/// Some bytes of each block.
Value bytes_at(Value blocks, int64_t first, int64_t count) {
  return slice(blocks, {1, first, first + count});
}

/// `count` numbers of `type` from the byte `first` on, as f32.
Value numbers_at(Value blocks, int64_t first, DType type, int64_t count = 1) {
  const Value bytes = bytes_at(blocks, first, count * bit_width(type) / kByteBits);
  return cast(reinterpret(bytes, type), DType::F32);
}

Value half_at(Value blocks, int64_t first) {
  return numbers_at(blocks, first, DType::F16);
}

/// The fields of `bits` in `bytes`, as i32. Each `run` bytes give the lowest field of each of them,
/// then the next field of each, and so on.
Value planes(Value bytes, int bits, int64_t run) {
  const Expr count = bytes.size(1);
  const Value runs =
      reshape(cast(bytes, DType::I32), {bytes.size(0), floor_div(count, run), 1, run});
  const int fields = kByteBits / bits;
  return reshape(split_fields(runs, 2, {bits, fields}), {bytes.size(0), count * fields});
}

/// Each of `factors` serves an equal share of the `count` weights of its block.
Value spread(Value factors, const Expr& count) {
  const Shape shape{factors.size(0), count};
  const Index index = identity_index(shape);
  return view(factors, shape, {index[0], floor_div(index[1], floor_div(count, factors.size(1)))});
}

Value scaled(Value codes, Value scales) {
  return cast(codes, DType::F32) * spread(scales, codes.size(1));
}

/// The 32 codes of the older formats, whose low bits start at the byte `first`.
Value four_bits(Value blocks, int64_t first) {
  return planes(bytes_at(blocks, first, 16), 4, 16);
}

Value five_bits(Value blocks, int64_t first) {
  return four_bits(blocks, first + 4) + (planes(bytes_at(blocks, first, 4), 1, 1) * 16);
}

/// The uneven levels of the formats iq4.
Value nonlinear(Value codes) {
  constexpr std::array<int8_t, 16> kLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                                           1,    13,   25,  38,  53,  69,  89,  113};
  const auto bytes = std::as_bytes(std::span(kLevels));
  Graph& graph = codes.graph();
  const Value levels{
      graph, graph.constant({DType::I8, {std::ssize(kLevels)}}, {bytes.begin(), bytes.end()})};
  return slices_at(levels, codes);
}

/// Codes as f4e2m1, but with no negative zero.
Value four_bit_floats(Value codes) {
  const Value plain = select(equals(codes, 8), constant(codes, 0), codes);
  return cast(bitcast(cast(plain, DType::U4), DType::F4E2M1Fn), DType::F32);
}

Value q2_k(Value blocks) {
  const Value factors = cast(planes(bytes_at(blocks, 0, 16), 4, 16), DType::F32);
  const Value codes = planes(bytes_at(blocks, 16, 64), 2, 32);
  return scaled(codes, half_at(blocks, 80) * slice(factors, {1, 0, 16})) -
         spread(half_at(blocks, 82) * slice(factors, {1, 16}), codes.size(1));
}

Value q3_k(Value blocks) {
  const Value codes =
      planes(bytes_at(blocks, 32, 64), 2, 32) + (planes(bytes_at(blocks, 0, 32), 1, 32) * 4);
  const Value scales =
      planes(bytes_at(blocks, 96, 8), 4, 8) + (planes(bytes_at(blocks, 104, 4), 2, 4) * 16);
  return scaled(codes - 4, scaled(scales - 32, half_at(blocks, 108)));
}

/// What q4_k and q5_k share: eight scales and eight offsets, of 6 bits each.
Value with_six_bit_factors(Value blocks, Value codes) {
  const Value low_bits = planes(bytes_at(blocks, 12, 4), 4, 4);
  const auto factors = [&](int64_t which) {
    const Value own = cast(bytes_at(blocks, 4 + (4 * which), 4), DType::I32);
    const Value later = slice(low_bits, {1, 4 * which, 4 * (which + 1)}) + (own / 64 * 16);
    return scaled(concat(std::array{own & 63, later}, 1), half_at(blocks, 2 * which));
  };
  return scaled(codes, factors(0)) - spread(factors(1), codes.size(1));
}

Value q5_k(Value blocks) {
  const Value high = planes(bytes_at(blocks, 16, 32), 1, 32);
  return with_six_bit_factors(blocks, planes(bytes_at(blocks, 48, 128), 4, 32) + (high * 16));
}

Value q6_k(Value blocks) {
  const Value codes =
      planes(bytes_at(blocks, 0, 128), 4, 64) + (planes(bytes_at(blocks, 128, 64), 2, 32) * 16);
  return scaled(codes - 32, half_at(blocks, 208) * numbers_at(blocks, 192, DType::I8, 16));
}

Value iq4_xs(Value blocks) {
  const Value scales =
      planes(bytes_at(blocks, 4, 4), 4, 1) + (planes(bytes_at(blocks, 2, 2), 2, 1) * 16);
  return scaled(nonlinear(planes(bytes_at(blocks, 8, 128), 4, 16)),
                scaled(scales - 32, half_at(blocks, 0)));
}

/// A byte is a fraction of 256, whose first digits in base 3 are codes.
Value tq1_0(Value blocks) {
  const auto digits = [&](int64_t first, int64_t count, int64_t places) {
    const Value exponents = cast(unsqueeze(arange(blocks.graph(), 0, places, 1), {1}), DType::I32);
    const Value bytes = unsqueeze(cast(bytes_at(blocks, first, count), DType::I32), {1});
    const Value fractions = (bytes * pow(constant(bytes, 3), exponents)) & 255;
    return reshape(fractions * 3 / 256, {blocks.size(0), count * places});
  };
  const Value codes = concat(std::array{digits(0, 32, 5), digits(32, 16, 5), digits(48, 4, 4)}, 1);
  return scaled(codes - 1, half_at(blocks, 52));
}

/// Unlike in f8e8m0fnu, the greatest exponent is no NaN. Half of its power is finite.
Value mxfp4(Value blocks) {
  const Value exponent = cast(bytes_at(blocks, 0, 1), DType::F64);
  const Value half_scale = cast(map(Op::Exp2, {exponent - 128}), DType::F32);
  return scaled(four_bit_floats(four_bits(blocks, 1)) * 2, half_scale);
}

/// The scales are f8e4m3fn, but have no sign. Their NaN is 0, or with the sign bit an ordinary
/// number.
Value nvfp4(Value blocks) {
  constexpr double kNan = 127;
  constexpr double kInPlaceOfNan = 480;
  const Value bytes = bytes_at(blocks, 0, 4);
  const Value usual = cast(bitcast(bytes & kNan, DType::F8E4M3Fn), DType::F32);
  const Value scales = select(isnan(usual), cast(kNan < bytes, DType::F32) * kInPlaceOfNan, usual);
  return scaled(four_bit_floats(planes(bytes_at(blocks, 4, 32), 4, 8)), scales);
}

struct Format {
  std::string_view name;
  int64_t weights = 0;  ///< Of a block.
  int64_t bytes = 0;
  Value (*decode)(Value blocks) = nullptr;
};

// clang-format off
#define FORMAT(name, weights, bytes, expression) \
  Format{name, weights, bytes, [](Value b) { return expression; }}
constexpr std::array kFormats{
  FORMAT("q1_0",   128, 18,  scaled((planes(bytes_at(b, 2, 16), 1, 1) * 2) - 1, half_at(b, 0))),
  FORMAT("q2_0",   64,  18,  scaled(planes(bytes_at(b, 2, 16), 2, 1) - 1, half_at(b, 0))),
  FORMAT("q4_0",   32,  18,  scaled(four_bits(b, 2) - 8, half_at(b, 0))),
  FORMAT("q4_1",   32,  20,  scaled(four_bits(b, 4), half_at(b, 0)) + half_at(b, 2)),
  FORMAT("q5_0",   32,  22,  scaled(five_bits(b, 2) - 16, half_at(b, 0))),
  FORMAT("q5_1",   32,  24,  scaled(five_bits(b, 4), half_at(b, 0)) + half_at(b, 2)),
  FORMAT("q8_0",   32,  34,  numbers_at(b, 2, DType::I8, 32) * half_at(b, 0)),
  FORMAT("q8_1",   32,  36,  numbers_at(b, 4, DType::I8, 32) * half_at(b, 0)),
  FORMAT("q2_k",   256, 84,  q2_k(b)),
  FORMAT("q3_k",   256, 110, q3_k(b)),
  FORMAT("q4_k",   256, 144, with_six_bit_factors(b, planes(bytes_at(b, 16, 128), 4, 32))),
  FORMAT("q5_k",   256, 176, q5_k(b)),
  FORMAT("q6_k",   256, 210, q6_k(b)),
  FORMAT("q8_k",   256, 292, numbers_at(b, 4, DType::I8, 256) * numbers_at(b, 0, DType::F32)),
  FORMAT("iq4_nl", 32,  18,  scaled(nonlinear(four_bits(b, 2)), half_at(b, 0))),
  FORMAT("iq4_xs", 256, 136, iq4_xs(b)),
  FORMAT("tq1_0",  256, 54,  tq1_0(b)),
  FORMAT("tq2_0",  256, 66,  scaled(planes(bytes_at(b, 0, 64), 2, 32) - 1, half_at(b, 64))),
  FORMAT("mxfp4",  32,  17,  mxfp4(b)),
  FORMAT("nvfp4",  64,  36,  nvfp4(b)),
};
#undef FORMAT
// clang-format on

}  // namespace
}  // namespace gguf

Value dequantize_gguf(Value bytes, std::string_view format, const Shape& shape) {
  const auto* const found = std::ranges::find(gguf::kFormats, format, &gguf::Format::name);
  if (found == gguf::kFormats.end()) {
    std::vector<std::string_view> names;
    for (const gguf::Format& each : gguf::kFormats) names.push_back(each.name);
    fail(Status::Unimplemented, "the format is '{}', and only these are supported: {}", format,
         join(names));
  }
  require(bytes.dtype() == DType::U8 && bytes.rank() == 1 && !shape.empty(), Status::InvalidShape,
          "it needs a vector of u8, and a shape with an axis");
  const std::string message =
      fmt::format("the rows of shape {} are no whole blocks of {}", shape, found->weights);
  for (const Expr& size : shape) require_nonnegative(bytes.graph(), size, message);
  require_nonnegative(bytes.graph(), -floor_mod(shape.back(), found->weights), message);
  const Expr blocks = floor_div(element_count(shape), found->weights);
  return reshape(found->decode(reshape(bytes, {blocks, found->bytes})), shape);
}

}  // namespace frit::impl::ops
