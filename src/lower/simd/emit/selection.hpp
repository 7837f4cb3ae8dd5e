// Finds the keys of a row that can have some ranks, by counting in vectors. Its time does not
// depend on the order of the keys, and it has no branch on a single one until it has found them.
#pragma once

#include <functional>

#include "kernel/lane_builder.hpp"

namespace frit::impl::simd {

class Selection {
 public:
  /// `keys` is scratch memory that holds `length` keys, and has the room that is given below.
  Selection(lane::Value keys, lane::Value length, int lanes);

  /// The elements that it needs, as a multiple of the row's length and a constant.
  static constexpr int64_t kRoomForEachKey = 2;
  [[nodiscard]] static int64_t spare_room(int lanes) {
    return int64_t{4} * kVectorsInAStep * lanes;
  }

  struct Kept {
    lane::Value count;
    lane::Value first_rank;  ///< That of the least of them.
  };
  /// Gets a key's place in the row and among those that are kept. A key that is not kept after all
  /// has the same number as the next.
  using Keep = std::function<void(lane::Value key, lane::Value place, lane::Value number)>;

  /// Keeps, in the order of the row, a set of keys with consecutive ranks that include [first,
  /// end).
  [[nodiscard]] Kept keep_ranks(lane::Value first, lane::Value end, const Keep& keep) const;

 private:
  static constexpr int kVectorsInAStep = 4;

  /// The key with some rank, and how many are less.
  struct Pivot {
    lane::Value key;
    lane::Value below;
  };

  [[nodiscard]] int64_t step() const { return int64_t{kVectorsInAStep} * lanes_; }
  [[nodiscard]] lane::Value load(lane::Value place) const;
  [[nodiscard]] lane::Value count_below(lane::Value bound, lane::Value begin,
                                        lane::Value end) const;
  [[nodiscard]] Pivot pivot_at(lane::Value rank, lane::Value begin, lane::Value end) const;
  void take_minima(lane::Value count) const;

  lane::Builder& builder_;
  lane::Value keys_;
  lane::Value length_;
  int lanes_;
  lane::Value greatest_;
  lane::Value padded_;  ///< The length in whole steps. The minima lie after it.
};

}  // namespace frit::impl::simd
