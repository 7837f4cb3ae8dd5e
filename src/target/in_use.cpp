#include "target/in_use.hpp"

#include <atomic>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/suggest.hpp"
#include "target/database_file.hpp"
#include "target/host.hpp"

namespace frit::impl {
namespace {

constexpr const char* kFileVariable = "FRIT_ARCHITECTURE_FILE";
constexpr const char* kCapVariable = "FRIT_MAX_CPU_ISA";

std::atomic<const Architecture*> chosen_host = nullptr;

Database read_database() {
  std::optional<Database> from_file = read_environment(kFileVariable, load_database);
  return from_file ? *std::move(from_file) : built_in_database();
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
  const auto capped = [](std::string_view cap) { return &best_within(cap); };
  return *read_environment(kCapVariable, capped).value_or(&best);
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
  const std::optional<std::string> path =
      read_environment(kFileVariable, [](std::string text) { return text; });
  require(!path, Status::InvalidArguments, "{}: '{}' has no CPU that this machine can run",
          kFileVariable, path.value_or(""));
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
