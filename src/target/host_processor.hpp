#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "target/capability.hpp"

namespace frit::impl {

/// This machine's cores and caches, as far as they are known. Only the cost models need them, so
/// frit::runtime knows none.
[[nodiscard]] std::vector<std::pair<Capability, int64_t>> measure_host_processor();

}  // namespace frit::impl
