// Memory that comes straight from the system, in whole pages, and goes back to it when freed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace frit::impl {

inline constexpr int64_t kHugePageBytes = 2 << 20;

struct UnmapPages {
  size_t bytes = 0;
  void operator()(std::byte* start) const;
};

/// Owns a mapping. Where the system refuses one, the functions below give null and set `errno`.
using Pages = std::unique_ptr<std::byte, UnmapPages>;

enum class PageUse : uint8_t {
  Plain,
  Dense,   ///< All of it will be written, so huge pages serve best.
  Sparse,  ///< Little of it will be touched, and only that counts as memory. It may hold stacks.
};

/// Zeros, which may be read and written.
[[nodiscard]] Pages map_pages(size_t bytes, PageUse use);
/// Dense pages that start at a multiple of `kHugePageBytes`, which `bytes` must be too.
[[nodiscard]] Pages map_huge_pages(size_t bytes);
/// The first `bytes` of an open file, which may only be read.
[[nodiscard]] Pages map_file_pages(int descriptor, size_t bytes);

/// Lets the code in `pages` run, and forbids writing. If it cannot, it sets `errno`.
[[nodiscard]] bool make_executable(const Pages& pages);

/// The pages that lie wholly in `part` of a mapping stop counting as this process's memory. Those
/// of a file are read again when they are needed, and the others lose their contents.
void release_pages(std::span<const std::byte> part);

/// Gives the system the pages of the heap that hold only freed blocks.
void release_free_heap();

/// Dense pages with shared ownership. A refusal is an `Error`.
struct MappedMemory {
  explicit MappedMemory(size_t size);

  std::shared_ptr<void> owner;
  std::span<std::byte> bytes;
};

}  // namespace frit::impl
