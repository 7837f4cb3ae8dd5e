#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/simulation.hpp"

namespace frit::impl::sim {

/// Who makes an access, and when. It can also stand for several accesses.
struct Visitor {
  static constexpr int32_t kNobody = -1;
  static constexpr int32_t kSeveral = -2;

  int32_t block = kNobody;
  int32_t thread = kNobody;
  uint32_t phase = 0;  ///< How many barriers the block has passed.
};

/// Watches the buffers that one launch both reads and writes, as in an update in place. A read
/// whose outcome would depend on the order of the threads is an `Error`. Two writes are none, since
/// a scatter may name an element twice. The blocks must run one after another.
class UpdatedMemory {
 public:
  UpdatedMemory(const KernelHeader& header, const KernelCall& call);

  [[nodiscard]] bool is_empty() const;
  /// An access within the bounds of the buffer `site.base`.
  void record(const Site& site, Visitor visitor, int64_t offset);

 private:
  struct Cell {
    Visitor readers;
    Visitor writers;
    bool is_assumed_constant = false;
  };
  static constexpr size_t kPageCells = 256;

  const KernelCall& call_;
  std::vector<bool> is_watched_;  ///< By buffer.
  int64_t cell_bytes_;
  std::unordered_map<uint64_t, std::array<Cell, kPageCells>> pages_;
};

}  // namespace frit::impl::sim
