#include "device/sim/updated_memory.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <string>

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

std::string describe_others(Visitor others) {
  if (others.block == Visitor::kSeveral) return "several blocks";
  if (others.thread == Visitor::kSeveral) return fmt::format("threads of block {}", others.block);
  return fmt::format("thread {} of block {}", others.thread, others.block);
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

void UpdatedMemory::record(const Site& site, Visitor visitor, int64_t offset) {
  if (!is_watched_[site.base]) return;
  const bool writes = site.writes();
  const uint64_t first =
      (reinterpret_cast<uintptr_t>(call_.buffers[site.base]) + offset) / cell_bytes_;
  auto& page = pages_[first / kPageCells];
  for (Cell& cell : std::span(page).subspan(first % kPageCells, site.bytes / cell_bytes_)) {
    const Visitor others = writes ? cell.readers : cell.writers;
    if (!comes_before(others, visitor)) {
      fail(Status::RuntimeError,
           "a race: thread {} {} byte {} of buffer {}, which {} {} with no barrier between",
           visitor.thread, writes ? "writes" : "reads", offset, site.base, describe_others(others),
           writes ? "read" : "wrote");
    }
    add_visitor(writes ? cell.writers : cell.readers, visitor);
    cell.is_assumed_constant |= site.space == Space::ReadOnlyBuffer;
    require(!cell.is_assumed_constant || cell.writers.block == Visitor::kNobody,
            Status::RuntimeError,
            "a race: byte {} of buffer {} is both written, and read as if nothing wrote it", offset,
            site.base);
  }
}

}  // namespace frit::impl::sim
