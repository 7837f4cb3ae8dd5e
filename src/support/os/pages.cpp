#include "support/os/pages.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "support/error.hpp"

namespace frit::impl {
namespace {

Pages map_privately(size_t bytes, int protection, int flags, int descriptor) {
  void* const start = mmap(nullptr, bytes, protection, MAP_PRIVATE | flags, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(start), UnmapPages{bytes}};
}

}  // namespace

void UnmapPages::operator()(std::byte* start) const {
  munmap(start, bytes);
}

Pages map_pages(size_t bytes, PageUse use) {
  const int flags = MAP_ANONYMOUS | (use == PageUse::Sparse ? MAP_NORESERVE | MAP_STACK : 0);
  Pages pages = map_privately(bytes, PROT_READ | PROT_WRITE, flags, -1);
  if (pages != nullptr && use != PageUse::Plain) {
    // Only advice: pages of the other size serve too.
    madvise(pages.get(), bytes, use == PageUse::Dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  }
  return pages;
}

Pages map_huge_pages(size_t bytes) {
  std::byte* const ample = map_pages(bytes + kHugePageBytes, PageUse::Dense).release();
  if (ample == nullptr) return nullptr;
  const size_t after = reinterpret_cast<uintptr_t>(ample) % kHugePageBytes;
  const size_t before = kHugePageBytes - after;
  munmap(ample, before);
  if (after > 0) munmap(ample + before + bytes, after);
  return {ample + before, UnmapPages{bytes}};
}

Pages map_file_pages(int descriptor, size_t bytes) {
  return map_privately(bytes, PROT_READ, 0, descriptor);
}

bool make_executable(const Pages& pages) {
  const size_t bytes = pages.get_deleter().bytes;
  if (mprotect(pages.get(), bytes, PROT_READ | PROT_EXEC) != 0) return false;
  char* const first = reinterpret_cast<char*>(pages.get());
  __builtin___clear_cache(first, first + bytes);
  return true;
}

void release_pages(std::span<const std::byte> part) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t before = -reinterpret_cast<uintptr_t>(part.data()) % page;
  if (part.size() < before + page) return;
  madvise(const_cast<std::byte*>(part.data()) + before, (part.size() - before) / page * page,
          MADV_DONTNEED);
}

void release_free_heap() {
  malloc_trim(0);
}

MappedMemory::MappedMemory(size_t size) {
  if (size == 0) return;
  Pages pages = map_pages(size, PageUse::Dense);
  require(pages != nullptr, Status::OutOfMemory, "cannot allocate {} bytes", size);
  bytes = {pages.get(), size};
  owner = std::move(pages);
}

}  // namespace frit::impl
