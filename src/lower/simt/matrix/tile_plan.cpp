#include "lower/simt/matrix/tile_plan.hpp"

#include <bit>
#include <numeric>

#include "support/arithmetic.hpp"

namespace frit::impl::simt {
namespace {

using tile::AxisSet;
using tile::ValueId;

constexpr int kLeastAsyncBytes = 4;

/// The grain of `values` along the fastest axis of `dimension`, with a width that its tiles keep.
Grain grain_of(const Problem& problem, std::span<const ValueId> values,
               const Dimension& dimension) {
  if (dimension.axes.empty()) return {};
  Grain grain = find_grain(problem, values, AxisSet::of(dimension.axes.back()));
  grain.width = std::gcd(std::min(grain.width, problem.alignment(dimension.axes)), dimension.tile);
  return grain;
}

int source_bits(const Problem& problem, std::span<const ValueId> values) {
  const ValueId largest = std::ranges::max(values, {}, [&](ValueId id) {
    const tile::Instruction& value = problem.kernel[id];
    // A block's scale varies along the same axes as its elements, but more slowly.
    const bool is_load = value.is<inst::Load>();
    return std::pair(is_load ? problem.points(problem.varying[id]) : 0, -value.expr.complexity());
  });
  return bit_width(problem.kernel[largest].type);
}

bool is_deeper(const Problem& problem, const Grain& depth, const Grain& outer) {
  if (depth.bytes != outer.bytes || depth.bytes == 0) return depth.bytes >= outer.bytes;
  return problem.points(AxisSet::of(depth.axis)) >= problem.points(AxisSet::of(outer.axis));
}

bool can_copy_async(const Problem& problem, const TilePlan& plan) {
  const tile::Instruction& source = problem.kernel[plan.factor.value];
  const bool is_plain =
      source.is<inst::Load>() && source.type == plan.factor.type && !plan.factor.rounds_to_tf32;
  return problem.gpu.has_async_copy && is_plain && plan.is_deep_in_memory == plan.is_deep_in_tile &&
         byte_size(source.type, plan.run) >= kLeastAsyncBytes;
}

void choose_orientation(const Problem& problem, TilePlan& plan) {
  const DType type = plan.factor.type;
  plan.loads_matrices =
      problem.gpu.has_matrix_loads && plan.unit.instruction && bit_width(type) <= 32;
  // A matrix load can transpose 16-bit elements.
  const bool suits_both = plan.loads_matrices && bit_width(type) == 16;
  plan.is_deep_in_tile = suits_both ? plan.is_deep_in_memory : plan.unit.instruction.has_value();
  const bool reads_lines = plan.loads_matrices || !plan.unit.instruction;
  plan.pitch = reads_lines ? padded_pitch("", type, plan.line_length(), kGpuAccessBytes)
                           : padded_pitch(plan.unit.factors.at(plan.side).minor, type,
                                          plan.line_length(), 4);
}

}  // namespace

int64_t TilePlan::bytes(int stages) const {
  return round_up(byte_size(factor.type, elements() * buffers(stages)), kGpuAccessBytes);
}

int64_t TilePlan::staged_elements(int threads) const {
  return is_async ? 0 : ceil_div(int64_t{outer.tile} * depth.tile, threads);
}

TilePlan plan_tile(const Problem& problem, const Product& product, int side, Dimension outer,
                   Dimension depth, int threads) {
  TilePlan plan{product.factors.at(side), product.unit, side, std::move(outer), std::move(depth)};
  const std::vector<ValueId> values = problem.needed_by({&plan.factor.value, 1});
  plan.source_bits = source_bits(problem, values);
  const Grain along_depth = grain_of(problem, values, plan.depth);
  const Grain along_outer = grain_of(problem, values, plan.outer);
  plan.is_deep_in_memory = is_deeper(problem, along_depth, along_outer);
  choose_orientation(problem, plan);
  plan.run = (plan.is_deep_in_memory ? along_depth : along_outer).width;
  plan.is_async = can_copy_async(problem, plan);
  if (plan.is_async) return plan;

  const auto share =
      static_cast<int>(std::bit_floor(static_cast<uint64_t>(plan.staged_elements(threads))));
  if (plan.is_deep_in_memory != plan.is_deep_in_tile) {
    constexpr int kWidestTurn = 4;
    const int wanted = std::min({64 / bit_width(plan.factor.type), kWidestTurn, share});
    plan.turn = std::gcd(wanted, plan.line_length());
  }
  plan.run = std::min(plan.run, share / plan.turn);
  return plan;
}

std::string to_string(const TilePlan& plan) {
  return fmt::format(
      "tile of %{} as {}: {} lines of {} along the {}, pitch {}, pieces of {} x {}{}{}",
      plan.factor.value, plan.factor.type, plan.lines(), plan.line_length(),
      plan.is_deep_in_tile ? "depth" : "outer axes", plan.pitch, plan.turn, plan.run,
      plan.is_async ? ", copied asynchronously" : "", plan.has_one_buffer ? ", in one buffer" : "");
}

std::vector<int> in_memory_order(const Problem& problem, std::span<const ValueId> roots,
                                 AxisSet axes) {
  return axes.ending_with(find_grain(problem, problem.needed_by(roots), axes).axis);
}

int padded_pitch(const Bits& bits, DType type, int length, int least_bytes) {
  // Lanes are served in the order of their numbers. The first ones may lie along the line.
  const auto own_bits = std::min(bits.find_first_of("012345"), bits.size());
  const int64_t own_bytes =
      std::min<int64_t>(byte_size(type, int64_t{1} << own_bits), kGpuAccessBytes);
  const int64_t bytes = own_bytes << std::countr_one(static_cast<unsigned>(lane_mask(bits)));
  const auto step = static_cast<int>(std::max<int64_t>(bytes, least_bytes) / byte_size(type));
  // Odd multiples of a step reach every part of the banks.
  return static_cast<int>(ceil_div(length, step) | 1) * step;
}

}  // namespace frit::impl::simt
