// Architectures by name.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "target/architecture.hpp"

namespace frit::impl {

class Database {
 public:
  /// Two rows with one name are an `Error`.
  explicit Database(std::vector<Architecture> rows);

  [[nodiscard]] std::span<const Architecture> rows() const { return rows_; }
  /// In any spelling that `parse_target_name` reads. An unknown name is an `Error` that gives the
  /// nearest.
  [[nodiscard]] const Architecture& find(std::string_view name) const;

  [[nodiscard]] Database with(Capability capability) const;
  /// A family that neither these rows nor Frit's own have is an `Error` that gives the nearest.
  [[nodiscard]] Database in_family(std::string_view family) const;

 private:
  std::vector<Architecture> rows_;
};

/// The CPUs and the GPUs of AMD and NVIDIA that Frit knows by itself.
[[nodiscard]] Database built_in_database();

}  // namespace frit::impl
