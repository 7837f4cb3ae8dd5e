#include "codegen/link.hpp"

#include <elf.h>

#include <cstring>
#include <map>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace frit::impl {
namespace {

/// Entry `position` of the array of records that starts at `offset`.
template <class Record>
Record read(std::string_view bytes, size_t offset, size_t position = 0) {
  const size_t start = offset + (position * sizeof(Record));
  invariant(start + sizeof(Record) <= bytes.size(), "an object file is cut short");
  Record record;
  std::memcpy(&record, bytes.data() + start, sizeof(Record));
  return record;
}

/// The 32-bit `word` at `place`, changed to refer to `target`. Both are offsets in the image.
uint32_t relocate(uint32_t kind, uint32_t word, int64_t place, int64_t target) {
  constexpr int kPageBits = 12;
  const auto with_page_offset = [&](int scale_bits) {
    return word | ((static_cast<uint32_t>(target) & 0xfff) >> scale_bits << 10);
  };
  switch (kind) {
    case R_X86_64_PC32:
    case R_AARCH64_PREL32: return static_cast<uint32_t>(target - place);
    case R_AARCH64_ADR_PREL_PG_HI21: {
      const auto pages = static_cast<uint32_t>((target >> kPageBits) - (place >> kPageBits));
      return word | ((pages & 3) << 29) | (((pages >> 2) & 0x7ffff) << 5);
    }
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return with_page_offset(0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return with_page_offset(1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return with_page_offset(2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return with_page_offset(3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return with_page_offset(4);
    default: internal_error(fmt::format("a kernel has a relocation of kind {}", kind));
  }
}

class Linker {
 public:
  explicit Linker(std::string_view object) : object_(object) {
    const auto header = read<Elf64_Ehdr>(object, 0);
    for (size_t position = 0; position < header.e_shnum; ++position) {
      sections_.push_back(read<Elf64_Shdr>(object, header.e_shoff, position));
    }
  }

  std::vector<std::byte> run() && {
    place_sections(SHF_ALLOC | SHF_EXECINSTR);
    place_sections(SHF_ALLOC);
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_RELA && starts_.contains(section.sh_info)) apply(section);
    }
    return std::move(image_);
  }

 private:
  void place_sections(uint64_t flags) {
    for (size_t position = 0; position < sections_.size(); ++position) {
      const Elf64_Shdr& section = sections_[position];
      if (section.sh_type != SHT_PROGBITS) continue;
      if ((section.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != flags) continue;
      const auto alignment = static_cast<int64_t>(std::max<uint64_t>(section.sh_addralign, 1));
      const int64_t start = round_up(std::ssize(image_), alignment);
      const std::string_view contents = object_.substr(section.sh_offset, section.sh_size);
      image_.resize(start + contents.size());
      std::memcpy(image_.data() + start, contents.data(), contents.size());
      starts_[position] = start;
    }
  }

  void apply(const Elf64_Shdr& relocations) {
    const Elf64_Shdr& symbols = sections_.at(relocations.sh_link);
    for (size_t position = 0; position < relocations.sh_size / sizeof(Elf64_Rela); ++position) {
      const auto entry = read<Elf64_Rela>(object_, relocations.sh_offset, position);
      const auto symbol = read<Elf64_Sym>(object_, symbols.sh_offset, ELF64_R_SYM(entry.r_info));
      if (!starts_.contains(symbol.st_shndx)) {
        const size_t name = sections_.at(symbols.sh_link).sh_offset + symbol.st_name;
        internal_error(fmt::format("a kernel calls {}", &object_.at(name)));
      }
      const int64_t place = starts_[relocations.sh_info] + static_cast<int64_t>(entry.r_offset);
      const int64_t target =
          starts_[symbol.st_shndx] + static_cast<int64_t>(symbol.st_value) + entry.r_addend;
      uint32_t word = 0;
      std::memcpy(&word, &image_.at(place), sizeof(word));
      word = relocate(ELF64_R_TYPE(entry.r_info), word, place, target);
      std::memcpy(&image_.at(place), &word, sizeof(word));
    }
  }

  std::string_view object_;
  std::vector<Elf64_Shdr> sections_;
  std::map<size_t, int64_t> starts_;  ///< Where each placed section lies in the image.
  std::vector<std::byte> image_;
};

}  // namespace

std::vector<std::byte> link_image(std::string_view object) {
  return Linker(object).run();
}

}  // namespace frit::impl
