// The database and the host that this process goes by. Users' queries and the compiler both come
// here, so they get the same answers. All that these functions give lasts for ever.
#pragma once

#include <span>
#include <string_view>

#include "target/database.hpp"

namespace frit::impl {

/// The file that FRIT_ARCHITECTURE_FILE names, or else the built-in rows. It is read once, but a
/// file that cannot be read is an `Error` every time.
[[nodiscard]] const Database& database_in_use();

/// The best of its rows that this machine can run within the cap, with this machine's caches.
[[nodiscard]] const Architecture& host_architecture();
/// Every row that `host_architecture` may give.
[[nodiscard]] std::span<const Architecture> host_architectures();
/// From now on the host has no instruction that the CPU `name` lacks; "host" lifts the cap. This
/// overrides FRIT_MAX_CPU_ISA.
void cap_host(std::string_view name);

/// "host", or the name of a row.
[[nodiscard]] const Architecture& find_architecture(std::string_view name);

}  // namespace frit::impl
