// Accesses that together cover whole records, such as the three channels of each pixel. They move
// whole vectors, and sort the fields in registers.
#pragma once

#include <optional>
#include <vector>

#include "kernel/tile.hpp"
#include "target/target.hpp"

namespace frit::impl::simd {

struct Record {
  std::vector<tile::ValueId> fields;  ///< The accesses, in the order of their addresses.
  int field = 0;                      ///< That of the access which was asked about.

  [[nodiscard]] int size() const { return static_cast<int>(fields.size()); }
};

/// The record of which `access` moves one field, if `axis` steps from record to record.
[[nodiscard]] std::optional<Record> record_of(const tile::Kernel& kernel, tile::ValueId access,
                                              int axis);

/// A load that gives one field of a record to as many consecutive coordinates as the record has
/// fields, as the outputs of a convolution's group share each of its inputs. Another axis runs over
/// all the fields, so a whole vector of records may be loaded, and its lanes looked up.
struct Spread {
  int64_t size = 0;  ///< Of a record.
  int field_axis = 0;
  Expr offset;  ///< Of the element that lies at each coordinate, whatever its field.
};

/// None unless `target` can do that with vectors of `lanes` along `axis`.
[[nodiscard]] std::optional<Spread> spread_of(const tile::Kernel& kernel, tile::ValueId load,
                                              int axis, const Target& target, int lanes);

/// Records are taken apart in rounds, one for each prime factor of their number of fields.
[[nodiscard]] int least_factor(int number);
/// About how many shuffles each vector of such records takes.
[[nodiscard]] int shuffles_per_field(int fields);

}  // namespace frit::impl::simd
