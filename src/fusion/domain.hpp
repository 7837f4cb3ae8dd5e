// The iteration space of a group.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "symbolic/shape.hpp"

namespace frit::impl::fusion {

/// Indices from this slot on are not axes: they stand for the values that gathers load.
inline constexpr int kFirstLoadedSlot = 1 << 20;

/// Axes, named by the slots of their indices. The points of the parallel axes are independent of
/// each other. At each of them, stages loop over inner axes.
class Domain {
 public:
  struct Axis {
    int slot = 0;
    Expr extent;
    bool parallel = true;

    [[nodiscard]] Expr index() const { return Expr::index(slot, extent); }
  };

  /// Outermost first.
  [[nodiscard]] std::span<const Axis> axes() const { return axes_; }
  [[nodiscard]] const Axis& axis(int slot) const;
  /// The slots of the parallel axes, or of the inner ones, ascending.
  [[nodiscard]] std::vector<int> slots(bool parallel) const;

  /// The slots that `index` varies along now, ascending.
  [[nodiscard]] std::vector<int> slots_in(std::span<const Expr> index) const;

  /// Whether `index` reaches the same elements from neighbouring parallel points, as the windows of
  /// a pool do.
  [[nodiscard]] bool has_overlapping_windows(std::span<const Expr> index) const;

  /// The index of a new innermost axis. An extent of 1 needs none.
  Expr add_axis(const Expr& extent, bool parallel);
  /// Makes every axis inner, apart from `slots`.
  void keep_parallel(std::span<const int> slots);
  /// Coordinates that run over `extents`. Inner axes are reused where they fit, so that stages over
  /// the same row see the same indices. The axes `taken` are not.
  Index bind_inner(std::span<const Expr> extents, std::span<const int> taken = {});

  /// Replaces an axis by two, if `inner_extent` divides its extent.
  bool split(int slot, const Expr& inner_extent);
  /// Splits axes until `expr` divides none that could be split.
  void split_for(const Expr& expr);
  /// `expr` in terms of the axes that splits have left.
  [[nodiscard]] Expr refresh(const Expr& expr) const;

  /// The axes that `index` runs over, if it visits each element of `shape` exactly once.
  [[nodiscard]] std::optional<std::vector<int>> covering_axes(const Index& index,
                                                              const Shape& shape) const;

 private:
  std::vector<Axis> axes_;
  std::map<int, Expr> replacements_;  ///< Of the axes that were split.
  int next_slot_ = 0;
};

}  // namespace frit::impl::fusion
