// What this machine's processor is.
#pragma once

#include <vector>

#include "target/database.hpp"

namespace frit::impl {

/// Whether this machine has every instruction that `row` allows.
[[nodiscard]] bool runs_on_host(const Architecture& row);

/// The rows that this machine can run, the best first, with this machine's caches and cores.
[[nodiscard]] std::vector<Architecture> host_candidates(const Database& database);

/// Whether `row` is a CPU that allows no instruction that `cap` lacks.
[[nodiscard]] bool is_within(const Architecture& row, const Architecture& cap);

}  // namespace frit::impl
