#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "target/target.hpp"

namespace frit::impl::sim {

/// Bytes that lie within shared memory. Their number is a power of two, and divides `first`.
struct SharedRange {
  int64_t first = 0;
  int bytes = 0;
};

/// A block's shared memory, with a record of who has touched each byte since the last barrier. An
/// access whose outcome would depend on the order of the threads is an `Error`.
class SharedMemory {
 public:
  /// For a new block, in which nothing has been written.
  void reset(int64_t bytes);
  void pass_barrier() { ++phase_; }
  [[nodiscard]] uint32_t phase() const { return phase_; }

  // Each records an access, and gives its address.
  std::byte* read(int thread, SharedRange range);
  std::byte* write(int thread, SharedRange range);
  /// The bytes are out of bounds to all until `finish_copy`, which counts as a write.
  std::byte* start_copy(int thread, SharedRange range);
  void finish_copy(SharedRange range);

 private:
  static constexpr int16_t kNobody = -1;
  enum class State : uint8_t { Unwritten, Written, Copying };

  /// The threads are of the phase in which the cell was last touched, or the one that is copying.
  struct Cell {
    uint32_t phase = 0;
    State state = State::Unwritten;
    int16_t writer = kNobody;
    int16_t reader = kNobody;
    int16_t other_reader = kNobody;
  };
  struct alignas(kGpuAccessBytes) Line {
    std::array<std::byte, kGpuAccessBytes> bytes;
  };

  /// Calls `visit(cell, its first byte)` for the cells of `range`, and gives the range's address.
  template <class Visit>
  std::byte* touch(SharedRange range, Visit visit);
  void split_cells();
  std::byte* change(int thread, SharedRange range, State state);

  std::vector<Line> lines_;
  /// Each stands for as many bytes as the block's narrowest access so far.
  std::vector<Cell> cells_;
  int cell_shift_ = 0;
  uint32_t phase_ = 0;  ///< How many barriers the block has passed.
};

}  // namespace frit::impl::sim
