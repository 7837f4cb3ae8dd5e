#include "lower/simt/plan/problem.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "symbolic/bounds.hpp"

namespace frit::impl::simt {
namespace {

using tile::AxisSet;
using tile::Instruction;
using tile::ValueId;

/// Neighbours that lie at most this far apart still share the sectors of memory.
constexpr int64_t kWidestNearStride = 8;

/// The distance between neighbours along `axis`, if they are near.
std::optional<int64_t> near_stride(const Expr& offset, int axis) {
  const int64_t stride = tile::constant_step(offset, axis);
  return stride != 0 && std::abs(stride) <= kWidestNearStride ? std::optional(stride)
                                                              : std::nullopt;
}

int aligned_width(const Problem& problem, const Instruction& access, int axis, int64_t stride) {
  if (!problem.buffers[access.buffer()].may_align) return 1;
  const int widest = std::min(8 * kGpuAccessBytes / bit_width(access.type), kMaxWidth);
  const Expr start = replace_index(access.expr, axis, 0);
  if (stride == 1 || stride == -1) return alignment_of(stride == 1 ? start : start + 1, widest);
  // Other accesses may fill the gaps.
  return std::max(
      1, alignment_of(start - start.constant_term(), widest) / alignment_of(stride, widest));
}

Grain grain_along(const Problem& problem, std::span<const ValueId> values, int axis) {
  Grain grain{axis};
  double most_bytes = 0;
  for (const ValueId id : values) {
    const Instruction& access = problem.kernel[id];
    if (!access.is_access()) continue;
    const std::optional<int64_t> stride = near_stride(access.expr, axis);
    if (!stride) continue;
    const double bytes = problem.points(problem.varying[id]) * bit_width(access.type) / 8 /
                         static_cast<double>(std::abs(*stride));
    grain.bytes += bytes;
    const int width = aligned_width(problem, access, axis, *stride);
    if (width > 1 && bytes > most_bytes) {
      most_bytes = bytes;
      grain.width = width;
    }
  }
  // Wide points would spread the narrow accesses of a thread over more sectors.
  constexpr double kLeastShare = 1.0 / 16;
  if (most_bytes < kLeastShare * grain.bytes) grain.width = 1;
  return grain;
}

}  // namespace

Problem::Problem(const LoweringJob& job)
    : kernel(job.kernel),
      target(job.target),
      gpu(target.gpu.value()),
      tuning(target.tuning),
      buffers(job.buffers),
      fpmath(job.fpmath),
      varying(tile::varying_axes(kernel)),
      stages(tile::ordered_stages(kernel)) {}

double Problem::points(std::span<const int> axes) const {
  double product = 1;
  for (const int axis : axes) product *= kernel.axes[axis].estimated_length();
  return product;
}

Expr Problem::size(std::span<const int> axes) const {
  Expr product = 1;
  for (const int axis : axes) product = product * kernel.axes[axis].visited_length();
  return product;
}

int Problem::alignment(std::span<const int> axes) const {
  if (axes.empty()) return 1;
  const tile::Axis& last = kernel.axes[axes.back()];
  return alignment_of(last.window.value_or(tile::Range()).begin,
                      alignment_of(last.visited_length(), alignment_of(last.extent, kMaxWidth)));
}

std::vector<ValueId> Problem::needed_by(std::span<const ValueId> roots) const {
  return tile::cone(kernel, roots, [&](ValueId id) {
    return !kernel[id].is<inst::Store>() && !kernel[id].inner.empty();
  });
}

double Problem::cost(std::span<const ValueId> values) const {
  double total = 0;
  for (const ValueId id : values) {
    const Instruction& value = kernel[id];
    const std::optional<Op> op = value.op() ? value.op() : value.combine();
    total += op ? info(*op).cost : 1;
    total += static_cast<double>(value.expr.complexity() + std::ssize(value.conditions));
  }
  return total;
}

std::vector<ValueId> Problem::all_values() const {
  std::vector<ValueId> ids(kernel.values.size());
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

bool Problem::updates() const {
  return std::ranges::any_of(buffers, &BufferTraits::is_updated);
}

Grain find_grain(const Problem& problem, std::span<const ValueId> values, AxisSet axes) {
  Grain best;
  for (const int axis : axes.list()) {
    const Grain grain = grain_along(problem, values, axis);
    if (grain.bytes >= best.bytes) best = grain;
  }
  return best;
}

int alignment_of(const Expr& expr, int limit) {
  return static_cast<int>(std::gcd(known_divisor(expr), int64_t{limit}));
}

int power_of_two_above(double value, int least, int most) {
  int power = least;
  while (power < value && power < most) power *= 2;
  return power;
}

}  // namespace frit::impl::simt
