// libFuzzer's entry points. The variable FRIT_FUZZ_READER names the reader.
#include <algorithm>
#include <cstdlib>

#include "cli/files.hpp"
#include "fuzz/mutate.hpp"
#include "fuzz/readers.hpp"
#include "saved/container.hpp"
#include "support/error.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names them.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace frit::impl::testing {
namespace {

const Reader& chosen_reader() {
  static const char* const kName = std::getenv("FRIT_FUZZ_READER");
  const auto found = std::ranges::find(readers(), kName == nullptr ? "" : kName, &Reader::name);
  require(found != readers().end(), Status::InvalidArguments, "FRIT_FUZZ_READER names no reader");
  return *found;
}

/// Changes one section, and gives the file the checksum that goes with it.
std::string mutate_saved(std::string_view bytes, Random& random) {
  const std::string path = scratch_file(bytes, ".fritx");
  try {
    saved::Container file = saved::Container::read(path);
    const char* name = random.one_of({"program", "program", "graph", "target", "options"});
    const std::string contents = mutate_bytes(as_text(file.section(name)), random);
    file.add(name, std::as_bytes(std::span(contents)));
    file.write(path);
  } catch (const Error&) {
    return mutate_bytes(bytes, random);
  }
  return cli::read_file(path);
}

std::string mutate(std::string_view bytes, Random& random) {
  const std::string_view reader = chosen_reader().name;
  if (random.one_in(4)) return mutate_bytes(bytes, random);
  if (reader == "onnx" || reader == "pb") return mutate_protobuf(bytes, random);
  if (reader == "saved") return mutate_saved(bytes, random);
  return reader == "text" || random.one_in(4) ? mutate_text(bytes, random)
                                              : mutate_bytes(bytes, random);
}

}  // namespace

std::string mutate_bytes(std::string_view bytes, Random& random) {
  std::string changed(bytes);
  changed.resize(bytes.size() + random.between(1, 64));
  changed.resize(
      LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(changed.data()), bytes.size(), changed.size()));
  return changed;
}

}  // namespace frit::impl::testing

using namespace frit::impl::testing;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_reader().read({reinterpret_cast<const char*>(data), size}, Steps::Sample);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Random random(seed);
  char* bytes = reinterpret_cast<char*>(data);
  return mutate({bytes, size}, random).copy(bytes, max_size);
}
// NOLINTEND(readability-identifier-naming)
