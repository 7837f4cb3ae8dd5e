#include "kernel/footprint.hpp"

#include <algorithm>

#include "symbolic/bounds.hpp"

namespace frit::impl::tile {
namespace {

std::optional<Footprint> footprint_of(const Instruction& access, std::span<const int> axes) {
  if (is_packed(access.type)) return std::nullopt;
  const int64_t element = byte_size(access.type);
  Footprint footprint{.is_stored = access.is<inst::Store>()};
  Expr rest = access.expr * element;
  for (const int axis : axes) {
    const std::optional<Expr> step = coefficient_of(rest, axis);
    if (!step || step->has_indices() || !provably_nonnegative(*step)) return std::nullopt;
    footprint.steps.push_back(*step);
    rest = replace_index(rest, axis, 0);
  }
  const std::optional<Expr> first = lower_bound(rest);
  const std::optional<Expr> last = upper_bound(rest);
  if (!first || !last) return std::nullopt;
  footprint.first = *first;
  footprint.bytes = *last + element - *first;
  return footprint;
}

/// The footprint that covers both.
std::optional<Footprint> joined(Footprint a, const Footprint& b) {
  if (a.steps != b.steps || a.is_stored != b.is_stored) return std::nullopt;
  const Expr end = max(a.first + a.bytes, b.first + b.bytes);
  a.first = min(a.first, b.first);
  a.bytes = end - a.first;
  return a;
}

/// Whether no step along one axis goes back behind those along the next. For a load this is only a
/// matter of speed, so the hints decide.
bool moves_forward(const Kernel& kernel, const Footprint& footprint, std::span<const int> axes) {
  double inner_distance = 0;
  for (size_t position = axes.size(); position-- > 0;) {
    const double step = estimate(footprint.steps[position]);
    if (step < inner_distance) return false;
    inner_distance += step * (kernel.axes[axes[position]].estimated_length() - 1);
  }
  return true;
}

/// Widens a store's footprint to the step between two of them, if they then tile the buffer.
std::optional<Footprint> as_tiling(const Kernel& kernel, Footprint footprint,
                                   std::span<const int> axes) {
  for (size_t inner = 1; inner < axes.size(); ++inner) {
    if (footprint.steps[inner - 1] != footprint.steps[inner] * kernel.axes[axes[inner]].extent) {
      return std::nullopt;
    }
  }
  if (!provably_nonnegative(footprint.first) ||
      !provably_le(footprint.first + footprint.bytes, footprint.steps.back())) {
    return std::nullopt;
  }
  footprint.first = 0;
  footprint.bytes = footprint.steps.back();
  return footprint;
}

}  // namespace

std::optional<Footprint> footprint_of(const Kernel& kernel, int buffer, int axes) {
  const std::vector<int> parallel = kernel.parallel_axes().list();
  if (axes > std::ssize(parallel)) return std::nullopt;
  const std::span<const int> leading = std::span(parallel).first(axes);
  std::optional<Footprint> whole;
  for (const Instruction& value : kernel.values) {
    if (!value.is_access() || value.buffer() != buffer) continue;
    const std::optional<Footprint> own = footprint_of(value, leading);
    whole = own && whole ? joined(*whole, *own) : own;
    if (!whole) return std::nullopt;
  }
  if (!whole || !moves_forward(kernel, *whole, leading)) return std::nullopt;
  return whole->is_stored ? as_tiling(kernel, *whole, leading) : whole;
}

int axes_with_footprints(const Kernel& kernel, std::span<const int> buffers) {
  int axes = 0;
  const auto has_next = [&](int buffer) {
    return footprint_of(kernel, buffer, axes + 1).has_value();
  };
  while (!buffers.empty() && std::ranges::all_of(buffers, has_next)) ++axes;
  return axes;
}

}  // namespace frit::impl::tile
