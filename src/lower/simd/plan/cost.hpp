// Rough costs of tile instructions on a CPU, in vector instructions.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernel/tile.hpp"
#include "lower/common/job.hpp"
#include "lower/common/lowered.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

/// The widest stride that is loaded with whole vectors and a shuffle, not lane by lane.
inline constexpr int64_t kMaxShuffledStride = 4;

/// The parallel axes, apart from those that pick a window: a task has a single window.
[[nodiscard]] tile::AxisSet tileable_axes(const tile::Kernel& kernel);

class CostModel {
 public:
  explicit CostModel(const LoweringJob& job)
      : kernel_(job.kernel),
        target_(job.target),
        buffers_(job.buffers),
        fpmath_(job.fpmath),
        departure_(job.departure),
        varying_(tile::varying_axes(job.kernel)) {}

  [[nodiscard]] const tile::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] FpmathMode fpmath() const { return fpmath_; }
  [[nodiscard]] const Departure& departure() const { return departure_; }
  [[nodiscard]] const Tuning& tuning() const { return target_.tuning; }
  [[nodiscard]] tile::AxisSet varying(tile::ValueId id) const { return varying_[id]; }
  [[nodiscard]] const tile::Instruction& first_root(const tile::Stage& stage) const {
    return kernel_[stage.roots.front()];
  }
  /// How many elements of `type` fill a line of the cache.
  [[nodiscard]] int64_t per_line(DType type) const {
    return target_.cache_line_bytes / byte_size(type);
  }
  [[nodiscard]] std::optional<int64_t> constant_bits(int buffer) const {
    return buffers_[buffer].constant_bits;
  }
  /// Whether the kernel overwrites what it loads, and so must compute no point twice.
  [[nodiscard]] bool updates_input() const {
    return std::ranges::any_of(buffers_, &BufferTraits::is_updated);
  }
  /// Whether the buffer of `access` rolls, and so stays in the cache however large its tensor is.
  [[nodiscard]] bool rolls(tile::ValueId access) const {
    return buffers_[kernel_[access].buffer()].rolls;
  }
  [[nodiscard]] std::vector<int> rolling_buffers() const;
  /// Whether an access and the axes that it varies along are free of sizes.
  [[nodiscard]] bool is_static(tile::ValueId access) const;
  /// What has to be computed for the value `id`, given the results of earlier stages.
  [[nodiscard]] std::vector<tile::ValueId> computed_for(tile::ValueId id) const;

  /// The estimated length of an axis, and number of points of several; at least 1.
  [[nodiscard]] double length(int axis) const;
  [[nodiscard]] double points(tile::AxisSet axes) const;
  /// The length that a dot is planned for. A small hint must not ruin the larger sizes.
  [[nodiscard]] double planned_length(int axis) const;
  /// The estimated bytes that a load or a store moves in the whole kernel.
  [[nodiscard]] double bytes(tile::ValueId access) const;

  /// The step of a load or a store along `axis`, if it is the same in most of the axis.
  [[nodiscard]] std::optional<Expr> stride(tile::ValueId access, int axis) const;
  /// The offset of a load or a store in most of the domain.
  [[nodiscard]] Expr usual_offset(tile::ValueId access) const;
  /// The axis along which `load` is contiguous, if transposing it beats gathering along `axis`.
  [[nodiscard]] std::optional<int> transposable_axis(tile::ValueId load, int axis) const;

  /// How many lanes `values` get if `axis` is vectorised.
  [[nodiscard]] int lanes(std::span<const tile::ValueId> values, int axis) const;
  /// One instruction, with contiguous accesses.
  [[nodiscard]] double work(tile::ValueId id) const;
  /// Those of `values` that vary along `axis`, or all of them.
  [[nodiscard]] double work(std::span<const tile::ValueId> values, std::optional<int> axis) const;
  /// One vector of those of `values` that vary along `axis`, with their accesses as they are.
  [[nodiscard]] double vector_work(std::span<const tile::ValueId> values, int axis,
                                   int lanes) const;
  /// Adding one vector of products to the sums of `dot`.
  [[nodiscard]] double product_cost(const tile::Instruction& dot) const;
  /// One element of `stage`, vectorised along `axis` or not at all.
  [[nodiscard]] double cost_per_element(const tile::Stage& stage, std::optional<int> axis) const;

 private:
  /// The inner axes that are short enough to be transposed whole, and that no store runs along.
  [[nodiscard]] tile::AxisSet short_rows() const;
  [[nodiscard]] double transposing_cost(int from, int lanes) const;
  [[nodiscard]] double vector_cost(tile::ValueId id, int axis, int lanes) const;

  const tile::Kernel& kernel_;
  const Target& target_;
  std::span<const BufferTraits> buffers_;
  FpmathMode fpmath_;
  Departure departure_;
  std::vector<tile::AxisSet> varying_;
};

}  // namespace frit::impl::simd
