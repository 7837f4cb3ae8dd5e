// A place in a loop nest, and the values of a tile kernel there.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernel/lane_builder.hpp"
#include "kernel/tile.hpp"
#include "lower/simd/plan/records.hpp"
#include "math/features.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

/// Memory, and the offset in it of the element at each point.
struct Location {
  lane::Value base;
  Expr offset;
  std::optional<DType> packed;  ///< The type that the offset counts, if the base is its bytes.

  /// The elements `count` coordinates further along `axis`, which the offset is linear in.
  [[nodiscard]] Location shifted(int axis, int64_t count) const {
    return {base, offset + (coefficient_of(offset, axis).value() * count), packed};
  }
};

/// What all the points of a kernel share.
struct Context {
  const tile::Kernel& kernel;
  const Target& target;
  std::vector<tile::AxisSet> varying;
  math::Features features;
  lane::Builder& builder;
  std::map<tile::ValueId, Location> in_scratch;  ///< What earlier stages have left there.
};

/// `copies` vectors of `count` consecutive coordinates on one axis. The first lies a multiple of
/// `count` into the range of that axis.
struct Lanes {
  std::optional<int> axis;
  int count = 1;
  int copies = 1;
  std::optional<lane::Value> mask;  ///< Of the last vector, whose first lane is always on.

  [[nodiscard]] std::optional<lane::Value> mask_of(int copy) const {
    return copy == copies - 1 ? mask : std::nullopt;
  }
};

/// Entering a loop copies the point, so what is computed inside is forgotten at the loop's end.
class Point {
 public:
  explicit Point(Context& context);

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] lane::Builder& builder() const { return context_->builder; }
  [[nodiscard]] const Lanes& lanes() const { return lanes_; }

  /// The part of `axis` that loops from here on cover.
  [[nodiscard]] const tile::Range& range(int axis) const { return ranges_[axis]; }
  void set_range(int axis, tile::Range range) { ranges_[axis] = std::move(range); }
  /// Narrows the range of `axis`, and simplifies conditions and offsets by that from here on.
  void confine(int axis, const tile::Range& piece);
  /// Simplifies by the range of `axis` as it is, given that it is at most `length` long.
  void confine_to_block(int axis, int64_t length);
  /// Whether `axis`, or the piece that it is confined to, can have no coordinates at all. A load
  /// that ignores the axis is then only valid inside its loop.
  [[nodiscard]] bool may_be_empty(int axis) const;

  /// Gives the index `slot` a value. For the vector axis it is that of the first lane.
  void bind(int slot, lane::Value value);
  /// Moves along an `axis` that is bound already, and forgets the values that vary along it.
  void advance(int axis, int64_t steps);
  /// A slot for the counter of a loop that starts here. No enclosing loop has it.
  [[nodiscard]] int new_slot() const {
    return tile::kFirstFreeSlot + static_cast<int>(indices_.size());
  }
  void vectorise(const Lanes& lanes) { lanes_ = lanes; }
  [[nodiscard]] tile::AxisSet bound_axes() const { return bound_; }

  /// The value of `expr` in the first lane, as an i64.
  [[nodiscard]] lane::Value scalar(const Expr& expr) const;
  /// The value of `expr` in every lane of a copy: a scalar if it is the same in all.
  [[nodiscard]] lane::Value evaluate(const Expr& expr, int copy) const;

  /// Emits what is needed for the value `id` in one copy.
  lane::Value value(tile::ValueId id, int copy);
  void define(tile::ValueId id, lane::Values copies) { values_[id] = std::move(copies); }
  /// Whether the index of the Check `id` is in range.
  lane::Value passes(tile::ValueId id, int copy);

  [[nodiscard]] Location location(tile::ValueId access) const;
  /// Lanes where `condition` fails touch no memory, nor do those past the end of the loop.
  [[nodiscard]] lane::Value load(const Location& from, int copy, lane::Memory memory,
                                 std::optional<lane::Value> condition = {}) const;
  void store(const Location& to, int copy, lane::Value value,
             std::optional<lane::Value> condition = {}) const;
  /// The record that `access` moves a field of, if there is one in each lane.
  [[nodiscard]] std::optional<Record> record(tile::ValueId access) const;
  /// The address and the mask of each vector that holds a copy's records.
  struct Part {
    lane::Address address;
    std::optional<lane::Value> mask;
  };
  [[nodiscard]] std::vector<Part> parts(const Record& record, int copy) const;
  /// The address of a copy's first lane, if its lanes are consecutive in memory.
  [[nodiscard]] std::optional<lane::Address> contiguous(const Location& location, int copy) const;

 private:
  lane::Values emit(tile::ValueId id);
  lane::Values emit_map(tile::ValueId id, int copies);
  lane::Value emit_check(tile::ValueId id, int copy);
  [[nodiscard]] lane::Value holds(std::span<const Expr> conditions, int copy) const;

  [[nodiscard]] bool varies_by_lane(const Expr& expr) const;
  /// How far apart the lanes of `offset` are, if by a constant.
  [[nodiscard]] std::optional<int64_t> lane_stride(const Expr& offset) const;
  [[nodiscard]] lane::Value first_offset(const Expr& offset, int64_t stride, int copy) const;
  [[nodiscard]] lane::Value lane_offsets(const Expr& offset, int copy) const;
  [[nodiscard]] lane::Value load_field(const Record& record, int copy) const;
  /// That of `load`, if each vector here starts at a record.
  [[nodiscard]] std::optional<Spread> spread(tile::ValueId load) const;
  [[nodiscard]] lane::Value load_spread(tile::ValueId id, const Spread& spread, int copy) const;
  [[nodiscard]] lane::Value load_packed(const Location& from, DType type, int copy,
                                        lane::Memory memory,
                                        std::optional<lane::Value> condition) const;
  [[nodiscard]] std::optional<lane::Value> enabled(int copy,
                                                   std::optional<lane::Value> condition) const;

  Context* context_;
  std::vector<tile::Range> ranges_;
  std::map<int, tile::Range> pieces_;   ///< By axis.
  std::map<int, lane::Value> indices_;  ///< By slot.
  tile::AxisSet bound_;
  Lanes lanes_;
  /// One lane value for each copy, or a single one that serves them all.
  std::map<tile::ValueId, lane::Values> values_;
};

}  // namespace frit::impl::simd
