// A kernel, with all that the choice of its form rests on.
#pragma once

#include <span>
#include <vector>

#include "lower/common/job.hpp"

namespace frit::impl::simt {

/// The most neighbours that one thread loads at once.
inline constexpr int kMaxWidth = 32;

struct Problem {
  explicit Problem(const LoweringJob& job);

  /// The estimated number of points that one task visits along `axes`.
  [[nodiscard]] double points(std::span<const int> axes) const;
  [[nodiscard]] double points(tile::AxisSet axes) const { return points(axes.list()); }
  /// Their exact number.
  [[nodiscard]] Expr size(std::span<const int> axes) const;
  /// The greatest width whose multiples the last of `axes` starts and ends at.
  [[nodiscard]] int alignment(std::span<const int> axes) const;
  /// The values that `roots` need, up to the results of reductions, scans and sorts.
  [[nodiscard]] std::vector<tile::ValueId> needed_by(std::span<const tile::ValueId> roots) const;
  /// Rough instructions to compute all of `values` at one point.
  [[nodiscard]] double cost(std::span<const tile::ValueId> values) const;
  [[nodiscard]] std::vector<tile::ValueId> all_values() const;
  /// Whether the kernel writes the memory of one of its inputs.
  [[nodiscard]] bool updates() const;

  const tile::Kernel& kernel;
  const Target& target;
  const Gpu& gpu;
  const Tuning& tuning;
  std::span<const BufferTraits> buffers;
  FpmathMode fpmath;
  std::vector<tile::AxisSet> varying;
  std::vector<tile::Stage> stages;
};

/// The axis that accesses are contiguous along.
struct Grain {
  int axis = -1;     ///< Negative if there is none.
  double bytes = 0;  ///< That those accesses move.
  /// How many neighbours fill one wide access to the largest tensor, as far as they are aligned.
  int width = 1;
};

/// Of `axes`, the one along which the loads and stores among `values` move the most bytes.
[[nodiscard]] Grain find_grain(const Problem& problem, std::span<const tile::ValueId> values,
                               tile::AxisSet axes);

/// The greatest power of two, up to `limit`, that divides every value of `expr`.
[[nodiscard]] int alignment_of(const Expr& expr, int limit);
/// The least power of two that is at least `value`, within [least, most].
[[nodiscard]] int power_of_two_above(double value, int least, int most);

}  // namespace frit::impl::simt
