// The tile level of the kernel IR: SSA over named axes, with no loops and no threads.
//
// A value is a tile that varies along a set of axes. Maps broadcast by axis, a reduction removes
// axes, and addresses are expressions of the index algebra, in which index `k` is axis `k`. How the
// axes are cut up among threads and lanes is for each lowering to decide.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel/tile_instruction.hpp"

namespace frit::impl::tile {

/// The coordinates [begin, end).
struct Range {
  Expr begin;
  Expr end;

  [[nodiscard]] Expr length() const { return end - begin; }
  auto operator<=>(const Range&) const = default;
};

struct Axis {
  Expr extent;
  /// The points of the parallel axes are independent. Stages loop over the other, inner, axes.
  bool parallel = true;
  /// Restricts an inner axis to a part that depends on parallel axes. Each is as long as the first,
  /// unless the axis ends before.
  std::optional<Range> window;
  /// All reductions and dots can run block by block along this inner axis. See `Stream`.
  bool streamed = false;

  /// The most coordinates that one point of the other axes visits.
  [[nodiscard]] Expr visited_length() const;
  /// The number that every point visits, if that is one constant.
  [[nodiscard]] std::optional<int64_t> fixed_length() const;
  /// The most, at the sizes' hints, and at least 1.
  [[nodiscard]] double estimated_length() const;
  /// Whether it can be empty while the kernel runs. Loads that ignore it may then be invalid.
  [[nodiscard]] bool may_be_empty() const;

  auto operator<=>(const Axis&) const = default;
};

/// In expressions, the result of the Check instruction `id` is the index with this slot. It is 0
/// where the check fails, and a store that lists the check is dropped there. On a GPU a store may
/// also list a bool, and is dropped where that is false.
[[nodiscard]] constexpr int checked_slot(ValueId id) {
  return AxisSet::kCapacity + static_cast<int>(id);
}

/// From this slot on, past those of all checks, a lowering may number indices of its own.
inline constexpr int kFirstFreeSlot = 1 << 24;

/// The widest records, such as the channels of a pixel, that a CPU takes apart in its registers.
inline constexpr int64_t kMostFields = 16;

/// Reductions, or stores, that share their loops; or one dot.
struct Stage {
  AxisSet inner;
  std::vector<ValueId> roots;
  AxisSet kept;  ///< The inner axes that the result of a dot varies along.

  [[nodiscard]] AxisSet axes() const { return inner | kept; }
  [[nodiscard]] bool has_axes_of(const Stage& other) const {
    return inner == other.inner && kept == other.kept;
  }
};

/// The parts of a kernel that has a streamed axis. With `shift` the greater of `maximum` and the
/// least finite number, each of the `totals` is linear in exp(x - shift). So a lowering may use the
/// maximum of the blocks so far, if it rescales the totals whenever that grows.
///
/// The other dots vary along the axis, and only x needs them. x is the first operand of `maximum`.
/// A block adds nothing, and may be skipped, if one of the `conditions` of `maximum` fails in all
/// of it, or if its second operand, a bound on x, is too far below the maximum for exp to see.
///
/// Without a maximum, the totals are plain dots that need no rescaling. They all have the same
/// `conditions`, which say in the same way when a block may be skipped.
struct Stream {
  int axis = 0;
  AxisSet summed;  ///< `axis`, and any others that the totals run over.
  std::optional<ValueId> maximum;
  std::vector<ValueId> totals;
};

struct Kernel {
  std::vector<Axis> axes;  ///< Within each kind, from the slowest in memory to the fastest.
  std::vector<Instruction> values;  ///< Operands come before their users.

  [[nodiscard]] const Instruction& operator[](ValueId id) const { return values[id]; }
  [[nodiscard]] Expr index(int axis) const { return Expr::index(axis, axes[axis].extent); }
  [[nodiscard]] AxisSet parallel_axes() const;
  /// The first instruction of a kind.
  template <class Kind>
  [[nodiscard]] std::optional<ValueId> find() const {
    const auto found = std::ranges::find_if(values, &Instruction::is<Kind>);
    return found == values.end() ? std::nullopt : std::optional<ValueId>(found - values.begin());
  }
  template <class Kind>
  [[nodiscard]] bool has() const {
    return find<Kind>().has_value();
  }
  /// Whether it has a reduction or a dot.
  [[nodiscard]] bool reduces() const { return has<inst::Reduce>() || has<inst::Dot>(); }
  [[nodiscard]] bool has_windows() const;
  /// Adds `instruction`, and gives its id.
  ValueId add(Instruction instruction);

  auto operator<=>(const Kernel&) const = default;
};

[[nodiscard]] std::vector<Expr> extents_of(const Kernel& kernel, AxisSet axes);
/// The product of those extents.
[[nodiscard]] Expr point_count(const Kernel& kernel, AxisSet axes);

/// The parallel axes that pick the window of an inner one.
[[nodiscard]] AxisSet window_pickers(const Kernel& kernel);

/// How much `expr` grows with each step along `axis` if that is a constant, or else 0.
[[nodiscard]] int64_t constant_step(const Expr& expr, int axis);
/// The axes whose indices `expr` holds.
[[nodiscard]] AxisSet axes_in(const Expr& expr);
/// For each value, the axes that it varies along. The roots of stages span all parallel axes.
[[nodiscard]] std::vector<AxisSet> varying_axes(const Kernel& kernel);

/// Whether a store can hit one element from several points of its inner axes.
[[nodiscard]] bool scatters(const Kernel& kernel);

/// The kernel's scan, sort or merge. It then has one stage, which stores.
[[nodiscard]] std::optional<ValueId> find_ordered(const Kernel& kernel);

/// The stages in an order that runs each after the reductions that it needs, and overwrites no
/// element before its last read.
[[nodiscard]] std::vector<Stage> ordered_stages(const Kernel& kernel);

[[nodiscard]] std::optional<Stream> find_stream(const Kernel& kernel);
/// The least finite f32 or f64.
[[nodiscard]] Scalar least_shift(DType type);

/// The values that `roots` are computed from, roots included, ascending. A value that `is_boundary`
/// accepts is listed, but its operands are not followed; nor are those of other stages' roots.
[[nodiscard]] std::vector<ValueId> cone(const Kernel& kernel, std::span<const ValueId> roots,
                                        const std::function<bool(ValueId)>& is_boundary = {});

/// Whether all that the float `id` can be is a number of the narrow `type`.
[[nodiscard]] bool is_widened_from(const Kernel& kernel, ValueId id, DType type);

/// Whether the value `id` is a reduction or a dot, or is computed from one.
[[nodiscard]] bool needs_reduction(const Kernel& kernel, ValueId id);

/// Whether the value `id` is a dot with such a factor, and whether any value is.
[[nodiscard]] bool is_chained_dot(const Kernel& kernel, ValueId id);
[[nodiscard]] bool has_chain(const Kernel& kernel);

/// If the value `id` selects the constant `fill` wherever a test of the axes fails: that test's
/// conditions. Otherwise none.
[[nodiscard]] std::span<const Expr> mask_conditions(const Kernel& kernel, ValueId id, double fill);

/// An instruction of another kernel, with `new_ids` for the values that it refers to. `axis_of`
/// gives the expression for the index of each of that kernel's axes.
[[nodiscard]] Instruction renumbered(Instruction instruction, std::span<const ValueId> new_ids,
                                     const IndexReplacer& axis_of = {});

/// The instructions of `source` over other `axes`. `axis_of` gives the new number of each axis that
/// they use. No instruction loops over one that has become parallel.
[[nodiscard]] Kernel with_axes(const Kernel& source, std::vector<Axis> axes,
                               const std::function<int(int)>& axis_of);

/// Applies `change` to every expression of the instructions.
void rewrite_expressions(Kernel& kernel, const std::function<Expr(const Expr&)>& change);
/// Drops what no store depends on, and renumbers the rest.
void remove_dead_code(Kernel& kernel);

/// A failure is an internal error.
void verify(const Kernel& kernel);
[[nodiscard]] std::string to_string(const Kernel& kernel);

}  // namespace frit::impl::tile
