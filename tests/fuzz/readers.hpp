// Every reader of files, as a function of arbitrary bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace frit::impl::testing {

/// Compiling takes far longer than reading, so a fuzzer takes only some steps with each graph.
enum class Steps : uint8_t { Sample, All };

struct Reader {
  std::string_view name;
  /// Reads the bytes, and uses what they describe. It returns if that works or is refused with a
  /// cause. An exception is a bug, as is a crash or a long wait.
  void (*read)(std::string_view bytes, Steps steps);
};

[[nodiscard]] std::span<const Reader> readers();

/// A file of this process that now holds `bytes`. Its name ends in `extension`.
[[nodiscard]] std::filesystem::path scratch_file(std::string_view bytes,
                                                 std::string_view extension);

}  // namespace frit::impl::testing
