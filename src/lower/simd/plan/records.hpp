// Accesses that together cover whole records, such as the three channels of each pixel. They move
// whole vectors, and sort the fields in registers.
#pragma once

#include <optional>
#include <vector>

#include "kernel/tile.hpp"

namespace frit::impl::simd {

struct Record {
  std::vector<tile::ValueId> fields;  ///< The accesses, in the order of their addresses.
  int field = 0;                      ///< That of the access which was asked about.

  [[nodiscard]] int size() const { return static_cast<int>(fields.size()); }
};

/// The record of which `access` moves one field, if `axis` steps from record to record.
[[nodiscard]] std::optional<Record> record_of(const tile::Kernel& kernel, tile::ValueId access,
                                              int axis);

/// Records are taken apart in rounds, one for each prime factor of their number of fields.
[[nodiscard]] int least_factor(int number);
/// About how many shuffles each vector of such records takes.
[[nodiscard]] int shuffles_per_field(int fields);

}  // namespace frit::impl::simd
