#include "support/os/build_id.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>

#include "support/arithmetic.hpp"

namespace frit::impl {
namespace {

using Segment = ElfW(Phdr);

ByteSpan build_id_among(ByteSpan notes, int64_t alignment) {
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note{};
    std::memcpy(&note, notes.data(), sizeof note);
    const int64_t start = round_up(int64_t{sizeof note} + note.n_namesz, alignment);
    const int64_t end = round_up(start + note.n_descsz, alignment);
    if (end > std::ssize(notes)) break;
    if (note.n_type == NT_GNU_BUILD_ID) return notes.subspan(start, note.n_descsz);
    notes = notes.subspan(end);
  }
  return {};
}

/// If `object` holds this very function, it sets the `ByteSpan` at `result` and ends the search.
int look_for_build_id(dl_phdr_info* object, size_t /*size*/, void* result) {
  const std::span<const Segment> segments(object->dlpi_phdr, object->dlpi_phnum);
  const uintptr_t here = reinterpret_cast<uintptr_t>(&look_for_build_id) - object->dlpi_addr;
  const auto holds_this = [&](const Segment& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this)) return 0;
  ByteSpan& id = *static_cast<ByteSpan*>(result);
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE || !id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
    const auto* notes = reinterpret_cast<const std::byte*>(object->dlpi_addr + segment.p_vaddr);
    id = build_id_among({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

}  // namespace

ByteSpan build_id() {
  ByteSpan id;
  dl_iterate_phdr(look_for_build_id, &id);
  return id;
}

}  // namespace frit::impl
