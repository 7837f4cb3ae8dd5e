// The database as a file. docs/devices.md gives the format.
#pragma once

#include <string>

#include "target/database.hpp"

namespace frit::impl {

// The extension selects the encoding: .yaml or .yml, .json, or .msgpack. A failure is an `Error`
// that names the file and the cause.
[[nodiscard]] Database load_database(const std::string& path);
void save_database(const Database& database, const std::string& path);

}  // namespace frit::impl
