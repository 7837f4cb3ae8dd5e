// Products and lookups whose weights have a few bits each and a scale for each block. Each op
// dequantises all its weights. Fusion does that only in the kernel that reads them.
#include <array>
#include <span>

#include "onnx/contrib/operands.hpp"
#include "onnx/table.hpp"
#include "ops/contraction.hpp"
#include "ops/conversions.hpp"
#include "ops/creation.hpp"
#include "ops/indexing.hpp"
#include "ops/quantization.hpp"
#include "ops/slicing.hpp"

namespace frit::impl::onnx {
namespace {

/// The type of the codes that share a byte.
DType code_type(Use& use) {
  const int64_t bits = use.integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, Status::Unimplemented,
          "attribute 'bits' is {}, and only 2, 4 and 8 are supported", bits);
  if (bits == 8) return DType::U8;
  return bits == 4 ? DType::U4 : DType::U2;
}

/// The codes in `bytes`, each first in the low bits.
Value unpacked(Value bytes, DType type) {
  require(bytes.dtype() == DType::U8, Status::InvalidDataType, "packed weights are {}, not u8",
          bytes.dtype());
  return reinterpret(bytes, type);
}

/// The zero point of codes that are given none.
Value middle_code(Graph& graph, DType type) {
  return full(graph, int64_t{1} << (bit_width(type) - 1), DType::U8, {});
}

/// The zero points of MatMulNBits, in the shape of `scales`. Packed rows end on a whole byte.
Value block_zero_points(Use& use, DType type, Value scales) {
  const std::optional<Value> given = use.optional(3);
  if (!given) return middle_code(use.graph(), type);
  if (is_float(given->dtype())) return reshape(*given, scales.shape());
  const int per_byte = bit_width(DType::U8) / bit_width(type);
  const Shape rows{scales.size(0), ceil_div(scales.size(1), per_byte) * per_byte};
  return slice(reshape(unpacked(*given, type), rows), {.axis = 1, .stop = scales.size(1)});
}

/// onnxruntime takes the levels below 4 as permissions that it does not use, and ignores 4 where
/// the weights do not suit integers.
bool rounds_activations(Use& use) {
  constexpr int64_t kBytes = 4;
  const int64_t level = use.integer("accuracy_level", 0);
  require(level >= 0 && level <= kBytes, Status::InvalidGraphOp,
          "attribute 'accuracy_level' is {}, and must be from 0 to {}", level, kBytes);
  return level == kBytes && !use.optional(4) && !(use.optional(3) && is_float(use[3].dtype()));
}

Values import_mat_mul_n_bits(Use& use) {
  refuse_flags(use, {"weight_prepacked"});
  const int64_t columns = positive_count(use, "N");
  const int64_t depth = positive_count(use, "K");
  const int64_t block = positive_count(use, "block_size");
  const DType type = code_type(use);
  Value x = widen(use.ranked(0, 1));
  require_equal(use.graph(), x.size(x.rank() - 1), depth);
  const Value scales = reshape(use[2], {columns, ceil_div(Expr(depth), block)});
  const Value zero_points = block_zero_points(use, type, scales);
  Value codes = reshape(unpacked(use[1], type), {columns, scales.size(1) * block});
  Scaling scaling{.scale = scales, .zero_point = zero_points, .blocks = {block}};
  if (use.optional(4)) {
    const Value groups = slice(use.ranked(4, 1, 1), {.stop = depth});
    const auto by_group = [&](Value parameter) {
      return slices_at(broadcast(parameter, scales.shape()), groups, 1);
    };
    codes = slice(codes, {.axis = 1, .stop = depth});
    scaling = {by_group(scales), by_group(zero_points)};
  }
  // Zeros fill the last block, since kernels are fastest on whole ones.
  x = pad_axis(x, -1, 0, codes.size(1) - depth);
  if (rounds_activations(use)) x = round_to_bytes(x, block);
  const Value weights = dequantize(codes, scaling, x.dtype());
  return {matmul(x, permute(weights, {1, 0}), use.optional(5), use[0].dtype())};
}

/// The numbers that the codes of bitsandbytes stand for.
Value bnb_levels(Use& use) {
  using Levels = std::array<float, 16>;
  static constexpr Levels kFloat4{0, 1.F / 192,  2.F / 3,  1,  1.F / 3,  0.5F,  1.F / 6,  0.25F,
                                  0, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5F, -1.F / 6, -0.25F};
  static constexpr Levels kNormalFloat4{-1,           -0.6961928F,  -0.52507305F, -0.3949175F,
                                        -0.28444138F, -0.18477343F, -0.09105004F, 0,
                                        0.0795803F,   0.1609302F,   0.2461123F,   0.33791524F,
                                        0.44070983F,  0.562617F,    0.72295684F,  1};
  const int64_t kind = use.integer("quant_type");
  require(kind == 0 || kind == 1, Status::Unimplemented,
          "attribute 'quant_type' is {}, and only 0 and 1 are supported", kind);
  const ByteSpan bytes = std::as_bytes(std::span(kind == 0 ? kFloat4 : kNormalFloat4));
  return {use.graph(),
          use.graph().constant({DType::F32, {std::ssize(kFloat4)}}, {bytes.begin(), bytes.end()})};
}

/// Its blocks run on from row to row, and a byte has its first code in the high bits.
Values import_mat_mul_bnb4(Use& use) {
  use.ignore({"training_mode"});
  const Shape shape{positive_count(use, "N"), positive_count(use, "K")};
  const Shape flat{element_count(shape)};
  const Value swapped = reshape(unpacked(use[1], DType::U4), {ceil_div(flat[0], 2), 2});
  const Value codes = slice(reshape(flip(swapped, {1}), {-1}), {.stop = flat[0]});
  const Value levels = slices_at(bnb_levels(use), codes);
  const Scaling scaling{.scale = reshape(use[2], {-1}),
                        .blocks = {positive_count(use, "block_size")}};
  const Value weights = reshape(dequantize(levels, scaling, DType::F32), shape);
  return {matmul(widen(use[0]), use.flag("transB", true) ? permute(weights, {1, 0}) : weights, {},
                 use[0].dtype())};
}

Value dequantized_table(Use& use) {
  Value codes = use.ranked(0, 1);
  const Value scales = use.ranked(2, codes.rank(), codes.rank());
  std::optional<Value> zero_points = use.optional(3);
  if (codes.dtype() == DType::U8) {
    const DType type = code_type(use);
    const Slice row{.axis = -1, .stop = scales.size(scales.rank() - 1)};
    codes = unpacked(codes, type);
    zero_points =
        zero_points ? slice(unpacked(*zero_points, type), row) : middle_code(use.graph(), type);
  }
  use.ignore({"bits"});
  const int axis = resolve_axis(use.integer("quantize_axis", 1), codes.rank());
  const int64_t block = use.integer("block_size", 128);
  return dequantize(
      codes, {scales, zero_points, {axis}, {block == 0 ? use.static_size(codes, axis) : block}},
      {});
}

/// An index that is out of range gives zeros.
Values import_gather_block_quantized(Use& use) {
  const Value table = dequantized_table(use);
  const int axis = resolve_axis(use.integer("gather_axis", 0), table.rank());
  require_accepted(Operands::Integer, use[1].dtype());
  const Value indices = cast(use[1], DType::I64);
  const Value size = full(use.graph(), table.size(axis), DType::I64, {});
  const Value is_inside = (-size <= indices) & (indices < size);
  const Value rows =
      slices_at(table, select(is_inside, indices, constant(indices, 0)), axis, Negative::FromEnd);
  return {select(broadcast_from(is_inside, rows.shape(), axis), rows, constant(rows, 0))};
}

}  // namespace

OpRows contrib_packed_weight_ops() {
  return {
      {"com.microsoft.GatherBlockQuantized", 4, import_gather_block_quantized},
      {"com.microsoft.MatMulBnb4", 3, import_mat_mul_bnb4},
      {"com.microsoft.MatMulNBits", 6, import_mat_mul_n_bits, "Not prepacked or empty weights"},
  };
}

}  // namespace frit::impl::onnx
