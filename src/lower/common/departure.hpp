// How a plan differs from the one that the cost model would choose. Any departure is legal for any
// kernel. It changes speed, and at most the order of a sum; one that does not apply changes
// nothing.
#pragma once

#include <compare>
#include <span>
#include <string>

namespace frit::impl {

struct Departure {
  /// Of a dot's register tiles on a CPU, and of the whole plan on a GPU. 0 is the model's best.
  int rank = 0;
  int most_vectors = 4;  ///< In one step of a loop that is no dot.
  // Each of these doubles a size so many times, or halves it if it is negative.
  int rows = 0;     ///< Of the task of a dot; and the points of any other task.
  int columns = 0;  ///< Of the task of a dot.
  int depth = 0;    ///< Of the blocks of a dot, or of the keys of an attention.
  /// Stores bypass the cache where they would not, and the reverse.
  bool flips_streaming = false;
  bool omits_prefetches = false;

  auto operator<=>(const Departure&) const = default;
};

/// `size`, doubled or halved as a field of a `Departure` asks.
[[nodiscard]] double scaled(double size, int doublings);

/// The departures worth trying, each in one field, the most promising first.
[[nodiscard]] std::span<const Departure> single_departures();
/// `base`, with each field in which `change` departs taken from that.
[[nodiscard]] Departure combined(Departure base, const Departure& change);

/// As in "rank 1, rows x2".
[[nodiscard]] std::string to_string(const Departure& departure);

}  // namespace frit::impl
