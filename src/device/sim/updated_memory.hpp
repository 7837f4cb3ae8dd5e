#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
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
/// races if another thread's write may come before or after it. That is allowed where the value
/// does not matter, as for a thread past the end. The blocks must run one after another.
class UpdatedMemory {
 public:
  UpdatedMemory(const KernelHeader& header, const KernelCall& call);

  [[nodiscard]] bool is_empty() const;
  /// Takes the address of an access to the buffer `site.base`, and gives the one to use.
  [[nodiscard]] std::byte* record(const Site& site, Visitor visitor, std::byte* address);
  /// After a launch with races, undoes its writes, and repeats it with wrong values for the reads
  /// that race. It is an `Error` if that changes what is written, or the fault.
  void check_races(Fault fault, const std::function<Fault()>& launch);

 private:
  using Bytes = std::array<std::byte, kGpuAccessBytes>;
  struct Cell {
    Visitor readers;
    Visitor writers;
    bool is_assumed_constant = false;
  };
  struct Write {
    std::byte* address = nullptr;
    int bytes = 0;
    Bytes value{};

    bool operator==(const Write&) const = default;
  };
  static constexpr size_t kPageCells = 256;

  std::span<Cell> cells_at(const std::byte* address, int bytes);
  void find_races(const Site& site, Visitor visitor, const std::byte* address);
  std::byte* spoil_if_racing(const Site& site, Visitor visitor, std::byte* address);
  /// Gives the writes so far, with the values that they have left.
  [[nodiscard]] std::vector<Write> outcome() const;

  const KernelCall& call_;
  std::vector<bool> is_watched_;  ///< By buffer.
  int64_t cell_bytes_;
  std::unordered_map<uint64_t, std::array<Cell, kPageCells>> pages_;
  std::vector<Write> writes_;  ///< To any buffer, with the values before them.
  std::string first_race_;
  bool repeats_ = false;
  alignas(kGpuAccessBytes) Bytes wrong_value_{};
};

}  // namespace frit::impl::sim
