#include "target/in_use.hpp"

#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "support/suggest.hpp"
#include "target/database_file.hpp"
#include "target/host.hpp"

namespace frit::impl {
namespace {

constexpr const char* kFileVariable = "FRIT_ARCHITECTURE_FILE";
constexpr const char* kCapVariable = "FRIT_MAX_CPU_ISA";

std::atomic<const Architecture*> chosen_host = nullptr;

/// An empty variable counts as unset.
std::string environment(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? "" : text;
}

Database read_database() {
  const std::string path = environment(kFileVariable);
  if (path.empty()) return built_in_database();
  try {
    return load_database(path);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", kFileVariable, error.what());
  }
}

const Architecture& best_within(std::string_view cap_name) {
  if (plain_name(cap_name) == "host") return host_architectures().front();
  const Architecture& cap = database_in_use().find(cap_name);
  for (const Architecture& row : host_architectures()) {
    if (is_within(row, cap)) return row;
  }
  fail(Status::InvalidArguments, "{} cannot cap this machine, which is {}", cap.name(),
       host_architectures().front().name());
}

const Architecture& best_within_environment() {
  const Architecture& best = host_architectures().front();
  const std::string cap = environment(kCapVariable);
  try {
    return cap.empty() ? best : best_within(cap);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", kCapVariable, error.what());
  }
}

}  // namespace

// These are never destroyed, since other threads may compile while the process ends.
const Database& database_in_use() {
  static const Database& database = *new Database(read_database());
  return database;
}

std::span<const Architecture> host_architectures() {
  static const auto& rows = *new std::vector<Architecture>(host_candidates(database_in_use()));
  if (!rows.empty()) return rows;
  const std::string path = environment(kFileVariable);
  require(path.empty(), Status::InvalidArguments, "{}: '{}' has no CPU that this machine can run",
          kFileVariable, path);
  fail(Status::Unimplemented,
       "this processor is not supported: Frit needs x86-64 with SSE4.2, or AArch64");
}

const Architecture& host_architecture() {
  if (const Architecture* chosen = chosen_host) return *chosen;
  static const Architecture& by_default = best_within_environment();
  return by_default;
}

void cap_host(std::string_view name) {
  chosen_host = &best_within(name);
}

const Architecture& find_architecture(std::string_view name) {
  return plain_name(name) == "host" ? host_architecture() : database_in_use().find(name);
}

}  // namespace frit::impl
