// Loads and stores of one thread. Neighbours in memory become one wide access wherever the index
// algebra proves them aligned, so no other part of the lowering deals in vectors.
#pragma once

#include <span>
#include <vector>

#include "kernel/lane_builder.hpp"
#include "lower/simt/emit/indices.hpp"

namespace frit::impl::simt {

/// An element. Where the conditions fail, it is not stored and loads as zero.
struct Access {
  Expr offset;
  Conditions conditions;
};

/// Neighbours under the same conditions, aligned to their count.
struct Run {
  Access first;
  std::vector<std::vector<size_t>> members;  ///< For each element, the accesses to it.

  [[nodiscard]] int count() const { return static_cast<int>(members.size()); }
};

/// A buffer, or a part of shared memory.
class Region {
 public:
  /// The base of a packed `type` is its bytes.
  Region(lane::Value base, DType type, lane::Memory memory, bool may_align)
      : base_(base), type_(type), memory_(memory), may_align_(may_align) {}

  [[nodiscard]] DType type() const { return type_; }
  /// What the accesses so far take the base to be a multiple of.
  [[nodiscard]] int alignment() const { return alignment_; }

  /// They hold every access whose conditions can hold.
  [[nodiscard]] std::vector<Run> runs(std::span<const Access> accesses) const;
  /// The address of an access of `count` elements.
  [[nodiscard]] lane::Address address(Indices& indices, const Expr& offset, int count);

  [[nodiscard]] lane::Values load(Indices& indices, std::span<const Access> accesses);
  /// Accesses that may hit the same element are stored in no particular order.
  void store(Indices& indices, std::span<const Access> accesses, const lane::Values& values);

 private:
  [[nodiscard]] lane::Values load_run(Indices& indices, const Run& run);

  lane::Value base_;
  DType type_;
  lane::Memory memory_;
  bool may_align_;
  int alignment_ = 1;
};

/// Hands out a block's shared memory.
class SharedMemory {
 public:
  explicit SharedMemory(lane::Builder& builder) : builder_(builder) {}

  [[nodiscard]] Region allocate(DType type, int64_t count);
  /// Waits for all the threads to be done with what was allocated, and then reuses it.
  void recycle();

  [[nodiscard]] int64_t used_bytes() const { return used_bytes_; }
  [[nodiscard]] int64_t peak_bytes() const { return peak_bytes_; }

 private:
  lane::Builder& builder_;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace frit::impl::simt
