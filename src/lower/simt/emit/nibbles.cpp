#include "lower/simt/emit/nibbles.hpp"

#include <array>

#include "kernel/lane_operators.hpp"

namespace frit::impl::simt {
namespace {

using lane::Value;
using lane::Values;
using tile::Instruction;
using tile::Kernel;
using tile::ValueId;

/// A word has so many nibbles. Its two halves give a pair with one shift and one mask.
constexpr size_t kNibbles = 8;

/// `id` before its casts to i32 and f32, which keep the value of any small integer.
ValueId before_casts(const Kernel& kernel, ValueId id) {
  const auto keeps_values = [&](const Instruction& value) {
    return value.op() == Op::Cast && (value.type == DType::I32 || value.type == DType::F32);
  };
  while (keeps_values(kernel[id])) id = kernel[id].operands.front();
  return id;
}

bool is_nibble(const Instruction& value) {
  return value.is<inst::Load>() && (value.type == DType::I4 || value.type == DType::U4);
}

bool is_unsigned_nibble_constant(const Instruction& value) {
  for (int number = 0; number < 16; ++number) {
    if (value.is_constant(number)) return true;
  }
  return false;
}

struct Dequantization {
  ValueId level = 0;
  std::optional<ValueId> zero_point;
  ValueId scale = 0;
};

std::optional<Dequantization> find_dequantization(const Kernel& kernel, const Instruction& cast) {
  const Instruction& product = kernel[cast.operands.front()];
  if (product.op() != Op::Mul || product.type != DType::F32) return std::nullopt;
  const Instruction& widened = kernel[product.operands[1]];
  if (widened.op() != Op::Cast || kernel[widened.operands[0]].type != cast.type)
    return std::nullopt;
  Dequantization found{.level = before_casts(kernel, product.operands[0]),
                       .scale = widened.operands[0]};
  if (const Instruction& difference = kernel[found.level]; difference.op() == Op::Sub) {
    if (difference.type != DType::I32 && difference.type != DType::F32) return std::nullopt;
    found.level = before_casts(kernel, difference.operands[0]);
    found.zero_point = before_casts(kernel, difference.operands[1]);
    const Instruction& zero_point = kernel[*found.zero_point];
    const bool fits = is_nibble(zero_point) ? zero_point.type == kernel[found.level].type
                                            : kernel[found.level].type == DType::U4 &&
                                                  is_unsigned_nibble_constant(zero_point);
    if (!fits) return std::nullopt;
  }
  return is_nibble(kernel[found.level]) ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<Values> dequantize_in_pairs(Thread& thread, ValueId id,
                                          std::span<const Point> points) {
  const Kernel& kernel = thread.kernel();
  const DType type = kernel[id].type;
  const bool has_pairs =
      type == DType::F16 || (type == DType::BF16 && thread.problem().gpu.has_bf16_pairs);
  if (kernel[id].op() != Op::Cast || !has_pairs || points.size() % kNibbles != 0) return {};
  const std::optional<Dequantization> parts = find_dequantization(kernel, kernel[id]);
  if (!parts) return std::nullopt;

  lane::Builder& builder = thread.builder();
  // In the float whose last bit is worth 1, a nibble in the low bits is added to the number. A
  // signed one is first raised by 8. The same bias of the zero point takes all that away again.
  const uint64_t unit = Scalar::from_int(type, int64_t{1} << info(type).mantissa_bits).bits();
  const auto bias = static_cast<int64_t>(unit + (kernel[parts->level].type == DType::I4 ? 8 : 0));
  // One instruction can mask and bias a pair, but it has room for only one constant.
  const Value biases = cast(thread.indices().from_host(bias | (bias << 16)), DType::U32);
  const auto biased_pair = [&](Value low, Value high) {
    const auto nibble = [](Value number) {
      return cast(cast(number, DType::I32), DType::U32) & 15;
    };
    return (nibble(low) | (nibble(high) << 16)) ^ biases;
  };
  const Values levels = thread.values(parts->level, points);
  const Values zero_points = parts->zero_point ? thread.values(*parts->zero_point, points)
                                               : Values(points.size(), builder.zero(DType::I32));
  const Values scales = thread.values(parts->scale, points);
  Values weights(points.size());
  for (size_t low = 0; low < points.size(); ++low) {
    if (low % kNibbles >= kNibbles / 2) continue;
    const size_t high = low + (kNibbles / 2);
    const Value steps = builder.map_pairs(Op::Sub, type, biased_pair(levels[low], levels[high]),
                                          biased_pair(zero_points[low], zero_points[high]));
    const Value scale =
        builder.repack(builder.vector(std::array{scales[low], scales[high]}), DType::U32);
    const Value pair = builder.repack(builder.map_pairs(Op::Mul, type, steps, scale), type);
    weights[low] = builder.element(pair, 0);
    weights[high] = builder.element(pair, 1);
  }
  return weights;
}

}  // namespace frit::impl::simt
