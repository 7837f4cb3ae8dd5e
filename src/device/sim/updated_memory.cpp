#include "device/sim/updated_memory.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "support/error.hpp"

namespace frit::impl::sim {
namespace {

bool overlap(std::span<std::byte> a, std::span<std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

bool comes_before(Visitor earlier, Visitor later) {
  if (earlier.block == Visitor::kNobody) return true;
  return earlier.block == later.block &&
         (earlier.thread == later.thread || earlier.phase < later.phase);
}

void add_visitor(Visitor& earlier, Visitor later) {
  if (comes_before(earlier, later)) {
    earlier = later;
  } else if (earlier.block == later.block) {
    earlier.thread = Visitor::kSeveral;
  } else {
    earlier.block = Visitor::kSeveral;
  }
}

std::string describe_visitor(Visitor visitor) {
  if (visitor.block == Visitor::kSeveral) return "several blocks";
  if (visitor.thread == Visitor::kSeveral) return fmt::format("threads of block {}", visitor.block);
  return fmt::format("thread {} of block {}", visitor.thread, visitor.block);
}

}  // namespace

UpdatedMemory::UpdatedMemory(const KernelHeader& header, const KernelCall& call)
    : call_(call), is_watched_(call.extents.size()), cell_bytes_(header.narrowest_access) {
  for (size_t written = 0; written < call.extents.size(); ++written) {
    if ((header.written_buffers & bit_of_buffer(written)) == 0) continue;
    for (size_t read = 0; read < call.extents.size(); ++read) {
      if ((header.read_buffers & bit_of_buffer(read)) == 0) continue;
      if (!overlap(call.extents[read], call.extents[written])) continue;
      is_watched_[read] = true;
      is_watched_[written] = true;
    }
  }
}

bool UpdatedMemory::is_empty() const {
  return std::ranges::none_of(is_watched_, std::identity());
}

std::byte* UpdatedMemory::record(const Site& site, Visitor visitor, std::byte* address) {
  if (site.writes()) {
    std::memcpy(writes_.emplace_back(Write{address, site.bytes}).value.data(), address, site.bytes);
  }
  if (!is_watched_[site.base]) return address;
  if (repeats_) return site.writes() ? address : spoil_if_racing(site, visitor, address);
  find_races(site, visitor, address);
  return address;
}

std::span<UpdatedMemory::Cell> UpdatedMemory::cells_at(const std::byte* address, int bytes) {
  const uint64_t first = reinterpret_cast<uintptr_t>(address) / cell_bytes_;
  return std::span(pages_[first / kPageCells]).subspan(first % kPageCells, bytes / cell_bytes_);
}

void UpdatedMemory::find_races(const Site& site, Visitor visitor, const std::byte* address) {
  const bool writes = site.writes();
  const int64_t offset = address - static_cast<const std::byte*>(call_.buffers[site.base]);
  for (Cell& cell : cells_at(address, site.bytes)) {
    const Visitor others = writes ? cell.readers : cell.writers;
    if (first_race_.empty() && !comes_before(others, visitor)) {
      first_race_ = fmt::format("{} {} byte {} of buffer {}, which {} {} with no barrier between",
                                describe_visitor(visitor), writes ? "writes" : "reads", offset,
                                site.base, describe_visitor(others), writes ? "read" : "wrote");
    }
    add_visitor(writes ? cell.writers : cell.readers, visitor);
    cell.is_assumed_constant |= site.space == Space::ReadOnlyBuffer;
    require(!cell.is_assumed_constant || cell.writers.block == Visitor::kNobody,
            Status::RuntimeError,
            "a race: byte {} of buffer {} is both written, and read as if nothing wrote it", offset,
            site.base);
  }
}

std::byte* UpdatedMemory::spoil_if_racing(const Site& site, Visitor visitor, std::byte* address) {
  const std::span<Cell> cells = cells_at(address, site.bytes);
  for (int byte = 0; byte < site.bytes; ++byte) {
    const Visitor writers = cells[byte / cell_bytes_].writers;
    const bool is_ordered = comes_before(writers, visitor) || comes_before(visitor, writers);
    wrong_value_.at(byte) = is_ordered ? address[byte] : ~address[byte];
  }
  return wrong_value_.data();
}

std::vector<UpdatedMemory::Write> UpdatedMemory::outcome() const {
  std::vector<Write> writes = writes_;
  for (Write& write : writes) std::memcpy(write.value.data(), write.address, write.bytes);
  return writes;
}

void UpdatedMemory::check_races(Fault fault, const std::function<Fault()>& launch) {
  if (first_race_.empty()) return;
  const std::vector<Write> expected = outcome();
  for (const Write& write : std::views::reverse(writes_)) {
    std::memcpy(write.address, write.value.data(), write.bytes);
  }
  writes_.clear();
  repeats_ = true;
  const Fault again = launch();
  require(again.check == fault.check && again.index == fault.index && outcome() == expected,
          Status::RuntimeError,
          "the simulator found that a race in a buffer changes the result; the first race: {}",
          first_race_);
}

}  // namespace frit::impl::sim
