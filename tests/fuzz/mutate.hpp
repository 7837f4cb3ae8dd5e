// Changes that keep the structure of a format, and so get further than changes of bytes.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "helpers/random.hpp"

namespace frit::impl::testing {

/// Mostly a small integer, and else one at which arithmetic goes wrong.
[[nodiscard]] inline int64_t telling_integer(Random& random) {
  if (!random.one_in(4)) return random.one_in(4) ? random.between(-4, 70) : random.between(-1, 4);
  if (random.one_in(4)) {
    return random.one_of({INT64_MIN, INT64_MIN + 1, INT64_MAX - 1, INT64_MAX});
  }
  const int64_t power = int64_t{1} << random.one_of({8, 12, 16, 20, 31, 32, 40, 60, 61, 62});
  return (random.one_in(4) ? -power : power) + random.between(-1, 1);
}

/// libFuzzer's own changes.
[[nodiscard]] std::string mutate_bytes(std::string_view bytes, Random& random);
/// Replaces a number or a word, or applies another op.
[[nodiscard]] std::string mutate_text(std::string_view text, Random& random);
/// Changes, drops or repeats a field, at any depth.
[[nodiscard]] std::string mutate_protobuf(std::string_view message, Random& random);

}  // namespace frit::impl::testing
